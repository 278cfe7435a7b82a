"""A proposal as the desk draws it, with what has been done about it."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping
from typing import Any

from monitor.infra.database import Database
from monitor.messages import PAST_TENSE, Evidence, Feedback, Proposal, title_label
from monitor.newsroom.alerts.wording import story_link
from monitor.newsroom.cms import CmsPublisher
from monitor.text.marking import Run, mark_change, mark_words

_ROW = """
    SELECT p.rowid, p.*, w.due_at, w.owner, coalesce(w.feedback, v.feedback) AS feedback, reopened_at, publication,
        publication_error
    FROM proposals AS p LEFT JOIN verdicts AS v USING (proposal_id) LEFT JOIN pending_verdicts AS w USING (proposal_id)
"""
_BEFORE = f"""{_ROW} WHERE article_id = ? AND sequence < ?
    AND (coalesce(w.feedback, v.feedback) NOTNULL OR closed_by != 'newer advice') ORDER BY sequence DESC LIMIT 1"""


def stored_card(db: Database, publishers: Mapping[str, CmsPublisher], number: int) -> dict[str, Any]:
    """`number` is the proposal's row. `overtaken` is the story's last verdict, if that never took effect."""
    row = db.rows(f"{_ROW} WHERE p.rowid = ?", number)[0]
    proposal = Proposal.model_validate_json(row["shown"] or row["proposal"])
    before = db.row(_BEFORE, row["article_id"], row["sequence"])
    latest = is_latest(db, row)
    return card_of(proposal) | {
        **{
            name: row[name]
            for name in ("status", "changed", "closed_at", "closed_by", "fixed_at", "fixed_to", "is_moot")
        },
        "number": number,
        "opened_at": row["stale_since"],
        "closing": Proposal.model_validate_json(row["proposal"]).reason if row["status"] != "open" else None,
        "can_publish": can_publish(publishers, proposal),
        "is_latest": latest,
        "can_reopen": latest and still_stands(row),
        "verdict": _verdict(row),
        "overtaken": _verdict(before) if before and _never_took_effect(before) else None,
    }


def can_publish(publishers: Mapping[str, CmsPublisher], about: Proposal | Feedback) -> bool:
    """A story is only ever written to its own brand's sites."""
    return about.brand in publishers and publishers[about.brand].can_publish(about.edit_url, about.title)


def is_latest(db: Database, row: sqlite3.Row) -> bool:
    return not db.row(
        "SELECT 1 FROM proposals WHERE article_id = ? AND sequence > ?", row["article_id"], row["sequence"]
    )


def still_stands(row: sqlite3.Row) -> bool:
    """Of a proposal joined with its verdict: an editor closed it, and its title is as it was and not being written."""
    is_replaced = row["fixed_at"] or row["is_moot"] or row["publication"] in ("waiting", "published")
    return row["closed_by"] in PAST_TENSE and not is_replaced


def _never_took_effect(row: sqlite3.Row) -> bool:
    return row["closed_by"] == "newer advice" or (row["publication"] == "failed" and still_stands(row))


def _verdict(row: sqlite3.Row) -> dict[str, Any] | None:
    if not row["feedback"]:
        return None
    said = Feedback.model_validate_json(row["feedback"]).model_dump(include={"action", "editor", "headline", "reason"})
    waiting = {"is_pending": bool(row["due_at"]), "owner": row["owner"], "is_reopened": bool(row["reopened_at"])}
    return said | waiting | {"publication": row["publication"], "error": row["publication_error"]}


def card_of(proposal: Proposal) -> dict[str, Any]:
    current = proposal.current_headline
    texts = filter(None, [proposal.proposed_headline, *proposal.alternatives])
    return proposal.model_dump(mode="json") | {
        "reason": proposal.finding,
        "title": title_label(proposal.title),
        "stale": mark_words(current, proposal.stale_words),
        "url": story_link(proposal.url),
        "edit_url": story_link(proposal.edit_url),
        "choices": [{"text": text, "marked": mark_change(current, text)} for text in texts],
        "evidence": marked(proposal.evidence),
    }


def marked(changes: tuple[Evidence, ...]) -> list[tuple[list[Run], list[Run]]]:
    return [mark_change(change.old, change.new) for change in changes]
