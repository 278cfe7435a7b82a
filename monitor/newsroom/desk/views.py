"""Read the desk: lists of proposals and stories, and a story's timeline."""

from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from monitor.brands import BrandSet
from monitor.infra.database import Database
from monitor.messages import PAST_TENSE, Decision, Feedback, Job, Proposal
from monitor.newsroom.alerts.wording import story_link
from monitor.newsroom.desk.board import CLEARED, latest_proposal
from monitor.newsroom.desk.cards import marked
from monitor.text.links import is_url, search_keys
from monitor.text.words import searchable

BY_URGENCY = "later, behind, score DESC, stale_since"
"""`now` above `later` and `wrong` above `behind`, then the surest, and of those the one that has waited longest."""

_MOST_WORDS = 30
_STORY = "article_id, decided_at, outcome, headline, source, section, url, brand"


def list_proposals(
    db: Database, brands: BrandSet, status: str, limit: int, offset: int = 0, **equal: str | None
) -> list[Proposal]:
    """The open ones by urgency. `equal` names columns."""
    filters = {name: value for name, value in equal.items() if value is not None}
    tests = "".join(f" AND {name} = ?" for name in filters)
    order = BY_URGENCY if status == "open" else "coalesce(closed_at, opened_at) DESC"
    sql = (
        f"SELECT * FROM proposals WHERE ? IN (status, 'all') AND {brands.sql}{tests} ORDER BY {order} LIMIT ? OFFSET ?"
    )
    return [
        Proposal.model_validate_json(row["proposal"]).model_copy(
            update={"status": row["status"], "sequence": row["sequence"]}
        )
        for row in db.rows(sql, status, *filters.values(), limit, offset)
    ]


def mentioning(search: str) -> tuple[str, list[str]]:
    """A test that `words` has every word, and its values. An address is found however it is spelled."""
    words = [search_keys(word) if is_url(word) else [word] for word in search.split()[:_MOST_WORDS]]
    tests = (f"({' OR '.join(['instr(words, ?)'] * len(forms))})" for forms in words)
    return " AND ".join(tests) or "1", [searchable(form) for forms in words for form in forms]


def closed_rows(db: Database, brands: BrandSet, search: str, limit: int) -> list[int]:
    """The latest first."""
    mentions, words = mentioning(search)
    sql = (
        f"SELECT rowid FROM proposals WHERE closed_at IS NOT NULL AND opened_at NOTNULL AND {brands.sql} AND {mentions}"
    )
    return [row[0] for row in db.rows(f"{sql} ORDER BY closed_at DESC LIMIT ?", *words, limit)]


def changed_rows(db: Database, brands: BrandSet, held: Sequence[int], since: int) -> list[int]:
    """Those of a desk's cards that have changed after the stamp `since`."""
    sql = "SELECT rowid FROM proposals WHERE rowid IN (SELECT value FROM json_each(?)) AND changed > ?"
    return [row for (row,) in db.rows(f"{sql} AND {brands.sql}", json.dumps(held), since)]


def gone_rows(db: Database, brands: BrandSet, held: Sequence[int]) -> list[int]:
    """Those of a desk's cards that it may no longer show, because they have been erased."""
    shown = f"SELECT 1 FROM proposals WHERE rowid = value AND {brands.sql}"
    sql = f"SELECT value FROM json_each(?) WHERE NOT EXISTS ({shown})"
    return [row for (row,) in db.rows(sql, json.dumps(held))]


def list_stories(db: Database, brands: BrandSet, search: str, limit: int) -> list[dict[str, Any]]:
    """The one at that very address first, and then the latest to change."""
    mentions, words = mentioning(search)
    sql = f"""SELECT {_STORY} FROM stories WHERE {brands.sql} AND {mentions}
        ORDER BY url_key IN (SELECT value FROM json_each(?)) IS TRUE DESC, decided_at DESC LIMIT ?"""
    return [_story(db, row) for row in db.rows(sql, *words, json.dumps(search_keys(search.strip())), limit)]


def find_story(db: Database, article_id: str) -> dict[str, Any] | None:
    row = db.row(f"SELECT {_STORY} FROM stories WHERE article_id = ?", article_id)
    return _story(db, row) if row else None


def _story(db: Database, row: Any) -> dict[str, Any]:
    """`desk` is `open`, `flagged` by an editor, or what has closed its proposal since its last revision."""
    last, desk = latest_proposal(db, row["article_id"]), None
    if last and last["status"] == "open":
        desk = "flagged" if Proposal.model_validate_json(last["proposal"]).flagged_by else "open"
    elif last and last["closed_by"] == CLEARED and row["outcome"] == "stale":
        desk = _second_opinion_outcome(Proposal.model_validate_json(last["proposal"]))
    elif last and last["closed_by"] in PAST_TENSE and last["closed_at"] >= row["decided_at"]:
        desk = last["closed_by"]
    sql = """SELECT json_extract(CAST(decision AS TEXT), '$.checked') FROM decisions
        WHERE article_id = ? AND decided_at = ? ORDER BY rowid DESC"""
    checked = db.value(sql, row["article_id"], row["decided_at"])
    return dict(row) | {"url": story_link(row["url"]), "checked": checked, "desk": desk}


def _second_opinion_outcome(closing: Proposal) -> str:
    return "cleared" if closing.second_opinion == "fits" else "unconfirmed"


def timeline(db: Database, article_id: str) -> list[dict[str, Any]]:
    """The story's last 50 decisions, its verdicts and the misses that editors reported, newest first."""
    sql = "SELECT decision FROM decisions WHERE article_id = ? ORDER BY decided_at DESC LIMIT 50"
    names = {"version", "outcome", "checked", "kind", "score", "reason", "headline", "decided_at"}
    decisions = (Decision.model_validate_json(row[0]) for row in db.rows(sql, article_id))
    entries = [decision.model_dump(include=names) | {"changes": marked(decision.changes)} for decision in decisions]
    sql = "SELECT feedback, reopened_at FROM verdicts JOIN proposals USING (proposal_id) WHERE article_id = ?"
    for stored, reopened_at in db.rows(sql, article_id):
        verdict = Feedback.model_validate_json(stored)
        entry = verdict.model_dump(include={"editor", "reason", "headline", "decided_at"})
        entries.append(entry | {"outcome": verdict.action, "reopened": bool(reopened_at)})
    for (stored,) in db.rows(
        "SELECT job FROM misses JOIN proposals USING (proposal_id) WHERE article_id = ?", article_id
    ):
        miss = Job.model_validate_json(stored).proposal
        entry = {"editor": miss.flagged_by, "headline": miss.current_headline, "decided_at": miss.created_at}
        entries.append(entry | {"outcome": "flagged"})
    sql = "SELECT proposal, closed_at FROM proposals WHERE article_id = ? AND closed_by = ?"
    for stored, closed_at in db.rows(sql, article_id, CLEARED):
        cleared, after = Proposal.model_validate_json(stored), datetime.fromtimestamp(closed_at + 0.001, UTC)
        entry = cleared.model_dump(include={"version", "reason"}) | {"headline": cleared.current_headline}
        entries.append(entry | {"outcome": _second_opinion_outcome(cleared), "decided_at": after})
    return sorted(entries, key=lambda entry: entry["decided_at"], reverse=True)
