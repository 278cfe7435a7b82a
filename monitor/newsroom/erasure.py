"""Erase a story from a database, whichever role's it is, and forget verdicts after their time."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from monitor.infra.clock import TRUSTED
from monitor.infra.database import Database
from monitor.messages import Erasure
from monitor.newsroom.activity import note_activity

_BY_COLUMN = (
    *("arrivals", "articles", "jobs", "proposals", "bodies", "decisions", "stories"),
    *("notified", "alerted", "outbox", "followed", "story_keys"),
)
ARTICLE_ID_IN = dict.fromkeys(_BY_COLUMN, "article_id") | {
    "verdicts": "json_extract(CAST(feedback AS TEXT), '$.article_id')",
    "pending_verdicts": "json_extract(CAST(feedback AS TEXT), '$.article_id')",
    "misses": "json_extract(CAST(job AS TEXT), '$.proposal.article_id')",
    "dead_letters": "json_extract(CAST(letter AS TEXT), '$.article_id')",
}
"""Each table from which a story is erased, and what names the story there."""


@contextmanager
def scrubbing_transaction(db: Database) -> Iterator[None]:
    """A transaction after which the file is scrubbed, if a story was erased in it.

    An erasure that is delivered again changes nothing, so a marker file remembers a scrub that has not succeeded yet.
    """
    last_erasure, marker = "SELECT max(rowid) FROM erasures", db.path.with_suffix(".unscrubbed")
    before = db.value(last_erasure)
    with db.transaction():
        yield
        if db.value(last_erasure) != before:
            marker.touch()
    if marker.exists():
        db.scrub()
        marker.unlink(missing_ok=True)


def erase(db: Database, erasure: Erasure) -> None:
    """One that has been carried out before is skipped. The text stays in the file until `Database.scrub`."""
    article_id = erasure.article_id
    with db.transaction():
        if is_erased(db, article_id, erasure.erased_at):
            return
        db.run("REPLACE INTO erasures VALUES (?, ?)", article_id, erasure.erased_at.timestamp())
        # If the story comes back, its proposals have to count above those that a webhook's reader has seen.
        highest = """SELECT coalesce(max(json_extract(CAST(state AS TEXT), '$.sequence')), 0) FROM articles
            WHERE article_id = ? AND json_valid(CAST(state AS TEXT))"""
        db.run(f"UPDATE meta SET sequence_floor = max(sequence_floor, ({highest}))", article_id)
        for table, story in ARTICLE_ID_IN.items():
            db.run(f"DELETE FROM {table} WHERE {story} = ?", article_id)
        # A record whose id could not be read may still have it somewhere in its copy.
        sql = """DELETE FROM dead_letters WHERE json_extract(CAST(letter AS TEXT), '$.article_id') IS NULL
            AND instr(json_extract(CAST(letter AS TEXT), '$.record'), ?)"""
        db.run(sql, json.dumps(article_id.removeprefix(f"{erasure.brand}::")))
        db.run("UPDATE activity SET detail = NULL WHERE article_id = ?", article_id)
        note_activity(db, "erase", erasure.editor, erasure.brand, article_id)


def is_known(db: Database, article_id: str) -> bool:
    """The log does not count, or a mistyped id would be known from the first attempt to erase it."""
    tests = (f"SELECT 1 FROM {table} WHERE {story} = ? LIMIT 1" for table, story in ARTICLE_ID_IN.items())
    return any(db.row(sql, article_id) for sql in tests)


def is_erased(db: Database, article_id: str | None, at: datetime) -> bool:
    """Whether what was said of the story at this time has been erased since."""
    return bool(db.row("SELECT 1 FROM erasures WHERE article_id = ? AND erased_at >= ?", article_id, at.timestamp()))


def forget_verdicts(db: Database, days: float) -> list[str]:
    """Returns their proposals' ids. Reported misses go too. The log keeps who did it, and loses the words."""
    before = TRUSTED.time() - days * 86_400
    with db.transaction():
        forgotten = db.rows("DELETE FROM verdicts WHERE decided_at < ? RETURNING proposal_id", before)
        created_at = "json_extract(CAST(job AS TEXT), '$.proposal.created_at')"
        db.run(f"DELETE FROM misses WHERE julianday({created_at}) < julianday(?, 'unixepoch')", before)
        sql = "UPDATE activity SET detail = NULL WHERE at < ? AND detail NOTNULL AND action NOT LIKE '%mute'"
        db.run(sql, before)
    return [proposal_id for (proposal_id,) in forgotten]
