"""Read the desk: lists of proposals, a story's timeline, and the figures behind the charts."""

from __future__ import annotations

import itertools
import json
import time
from collections import defaultdict
from datetime import UTC, datetime
from statistics import median
from typing import Any

from monitor.infra.database import Database
from monitor.messages import Decision, Feedback, Proposal, title_label
from monitor.newsroom.alerts.wording import story_link
from monitor.text.marking import mark_change, mark_words
from monitor.text.words import fold

_BY_URGENCY = "json_extract(CAST(proposal AS TEXT), '$.kind') IS 'behind', score DESC, opened_at"
"""`wrong` above `behind`, then the surest, and of those the one that has waited longest."""
_FIXES = ("accept", "edit", "a new headline")


def list_proposals(db: Database, status: str, limit: int, offset: int = 0, **equal: str | None) -> list[Proposal]:
    """The open ones by urgency."""
    filters = {name: value for name, value in equal.items() if value is not None}
    tests = "".join(" AND json_extract(CAST(proposal AS TEXT), ?) = ?" for _ in filters)
    order = _BY_URGENCY if status == "open" else "coalesce(closed_at, opened_at) DESC"
    rows = db.rows(
        f"SELECT * FROM proposals WHERE ? IN (status, 'all'){tests} ORDER BY {order} LIMIT ? OFFSET ?",
        status,
        *itertools.chain.from_iterable((f"$.{name}", value) for name, value in filters.items()),
        limit,
        offset,
    )
    return [
        Proposal.model_validate_json(row["proposal"]).model_copy(
            update={"status": row["status"], "sequence": row["sequence"]}
        )
        for row in rows
    ]


def board(db: Database, search: str, source: str, section: str, story: str, limit: int) -> dict[str, Any]:
    """The open proposals that match, as the page draws them. `story`, from an alert's link, is always among them."""
    rows = db.rows(f"SELECT opened_at, proposal FROM proposals WHERE status = 'open' ORDER BY {_BY_URGENCY}")
    everything = [json.loads(row["proposal"]) | {"opened_at": row["opened_at"]} for row in rows]
    words = fold(search).split()
    found = [
        p for p in everything if source in ("", p["source"]) and section in ("", p["section"]) and _mentions(p, words)
    ]
    shown = found[:limit] + [p for p in found[limit:] if p["article_id"] == story]
    return {
        "open": len(everything),
        "matching": len(found),
        "sources": sorted({p["source"] for p in everything if p["source"]}),
        "sections": sorted({p["section"] for p in everything if p["section"]}),
        "cards": [_card(proposal) for proposal in shown],
    }


def _mentions(proposal: dict[str, Any], words: list[str]) -> bool:
    if not words:
        return True
    fields = [proposal[name] or "" for name in ("current_headline", "proposed_headline", "article_id", "source")]
    text = fold(" ".join(fields + [side for evidence in proposal["evidence"] for side in evidence.values()]))
    return all(word in text for word in words)


def _card(proposal: dict[str, Any]) -> dict[str, Any]:
    current, proposed = proposal["current_headline"], proposal["proposed_headline"]
    known = Proposal.model_validate(proposal)
    return proposal | {
        "reason": known.finding,
        "title": title_label(known.title),
        "stale": mark_words(current, known.stale_words),
        "url": story_link(proposal["url"]),
        "choices": [
            {"text": text, "marked": mark_change(current, text)}
            for text in filter(None, [proposed, *proposal["alternatives"]])
        ],
        "evidence": [mark_change(evidence["old"], evidence["new"]) for evidence in proposal["evidence"]],
    }


def timeline(db: Database, article_id: str) -> list[dict[str, Any]]:
    """The story's last 50 decisions and its verdicts, newest first."""
    sql = "SELECT decision FROM decisions WHERE article_id = ? ORDER BY decided_at DESC LIMIT 50"
    decisions = (Decision.model_validate_json(row[0]) for row in db.rows(sql, article_id))
    entries = [d.model_dump(include={"version", "outcome", "reason", "headline", "decided_at"}) for d in decisions]
    for row in db.rows(
        "SELECT feedback FROM verdicts JOIN proposals USING (proposal_id) WHERE article_id = ?", article_id
    ):
        verdict = Feedback.model_validate_json(row[0])
        entries.append(
            verdict.model_dump(include={"editor", "reason", "headline", "decided_at"}) | {"outcome": verdict.action}
        )
    return sorted(entries, key=lambda entry: entry["decided_at"], reverse=True)


def statistics(db: Database, days: int, utc_offset_minutes: int = 0) -> dict[str, Any]:
    """By the hour for a day, and by the day for longer. Proposals count in the period in which they opened."""
    step, count = (3600, 24) if days == 1 else (86_400, days)
    shift = utc_offset_minutes * 60
    start = ((time.time() + shift) // step - count + 1) * step - shift
    periods = defaultdict(list)
    rows = db.rows("SELECT opened_at, closed_at, closed_by FROM proposals WHERE opened_at >= ?", start)
    for row in rows:
        periods[int((row["opened_at"] - start) // step)].append(row)
    return _figures(rows) | {
        "periods": [
            {"start": datetime.fromtimestamp(start + index * step, UTC)} | _figures(periods[index])
            for index in range(count)
        ]
    }


def _figures(rows: list[Any]) -> dict[str, Any]:
    counts = {action: sum(row["closed_by"] == action for row in rows) for action in ("accept", "edit", "dismiss")}
    waits = [row["closed_at"] - row["opened_at"] for row in rows if row["closed_by"] in _FIXES]
    judged = sum(counts.values())
    return counts | {
        "proposals": len(rows),
        "acceptance": (counts["accept"] + counts["edit"]) / judged if judged else None,
        "seconds_to_fix": median(waits) if waits else None,
    }
