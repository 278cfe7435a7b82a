"""A proposal as the desk draws it, with what has been done about it."""

from __future__ import annotations

from typing import Any

from monitor.infra.database import Database
from monitor.messages import Evidence, Feedback, Proposal, title_label
from monitor.newsroom.alerts.wording import story_link
from monitor.newsroom.cms import Publisher
from monitor.text.marking import Run, mark_change, mark_words

_ROW = """
    SELECT p.rowid, p.*, w.due_at, coalesce(w.feedback, v.feedback) AS feedback, publication, publication_error
    FROM proposals AS p LEFT JOIN verdicts AS v USING (proposal_id) LEFT JOIN pending_verdicts AS w USING (proposal_id)
    WHERE p.rowid = ?
"""


def stored_card(db: Database, publisher: Publisher, number: int) -> dict[str, Any]:
    """`number` is the proposal's row."""
    row = db.rows(_ROW, number)[0]
    proposal = Proposal.model_validate_json(row["shown"] or row["proposal"])
    verdict = row["feedback"] and Feedback.model_validate_json(row["feedback"])
    return card_of(proposal) | {
        **{name: row[name] for name in ("status", "changed", "closed_at", "closed_by", "fixed_at")},
        "number": number,
        "opened_at": row["stale_since"],
        "closing": Proposal.model_validate_json(row["proposal"]).reason if row["status"] != "open" else None,
        "can_publish": publisher.can_publish(proposal.edit_url, proposal.title),
        "verdict": verdict
        and verdict.model_dump(include={"action", "editor", "headline", "reason"})
        | {"is_pending": bool(row["due_at"]), "publication": row["publication"], "error": row["publication_error"]},
    }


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
