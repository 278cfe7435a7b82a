"""The log of who did what to which story, and when."""

from __future__ import annotations

import time
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel

from monitor.brands import BrandSet
from monitor.infra.database import Database
from monitor.messages import VerdictAction

Action = Literal[VerdictAction, "publish", "reopen", "flag", "mute", "unmute", "erase"]


class Activity(BaseModel):
    """One entry of the log."""

    id: int
    at: datetime
    editor: str | None
    action: Action
    brand: str
    article_id: str | None
    detail: str | None
    """The headline, the reason, or what was muted and until when. It goes when its story is erased."""


def note_activity(
    db: Database, action: Action, editor: str | None, brand: str, article_id: str | None, detail: str | None = None
) -> None:
    db.run(
        "INSERT INTO activity VALUES (NULL, ?, ?, ?, ?, ?, ?)", time.time(), editor, action, brand, article_id, detail
    )


def list_activity(
    db: Database, brands: BrandSet, article_id: str | None = None, before: int | None = None, limit: int = -1
) -> list[Activity]:
    """The newest first. `before` is an entry's id."""
    sql = f"""SELECT * FROM activity WHERE {brands.sql} AND (?1 IS NULL OR article_id = ?1)
        AND (?2 IS NULL OR id < ?2) ORDER BY id DESC LIMIT ?3"""
    rows = db.rows(sql, article_id, before, limit)
    return [Activity(**dict(row) | {"at": datetime.fromtimestamp(row["at"], UTC)}) for row in rows]
