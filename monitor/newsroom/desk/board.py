"""What the desk holds of the monitor's output: each story's proposals, bodies and decisions."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from monitor.infra.clock import TRUSTED
from monitor.infra.database import Database
from monitor.messages import PAST_TENSE, Decision, Erasure, Feedback, Job, Proposal
from monitor.newsroom.erasure import erase, forget_verdicts, is_erased
from monitor.text.links import story_key
from monitor.text.words import searchable

HISTORY = timedelta(days=90)
"""How long closed proposals, timelines and dead letters are kept. Verdicts stay for `verdict_days`."""

CLEARED = "a second opinion"
"""What closed a proposal that the language model found needless, or could not be asked about."""

_MOST_NAMES = 40
_NOT_NEWS_OF_A_STORY = ("late", "rejected")


class _Story(NamedTuple):
    """The first columns of a row of `stories`."""

    article_id: str
    decided_at: float
    outcome: str
    headline: str | None
    source: str | None
    section: str | None
    url: str | None

    @classmethod
    def of(cls, row: sqlite3.Row) -> _Story:
        return cls(*(row[name] for name in cls._fields))


class Board:
    def __init__(self, database: Database) -> None:
        self.db = database
        self.stamp = time.time_ns() // 1000
        """Rises whenever a card may look different."""
        self.on_erasure: list[Callable[[], None]] = []
        with database.transaction():  # for what an earlier schema stored
            for (proposal_id,) in database.rows("SELECT proposal_id FROM proposals WHERE words IS NULL"):
                self.index(proposal_id)
            for row in database.rows("SELECT * FROM stories WHERE words IS NULL"):
                self._keep_story(_Story.of(row), row["brand"])

    def record(self, proposal: Proposal) -> None:
        """Of an article's messages the highest `sequence` counts, in whatever order they come."""
        db, at = self.db, proposal.created_at.timestamp()
        with db.transaction():
            last = latest_proposal(db, proposal.article_id)
            if (last and proposal.sequence <= last["sequence"]) or self._is_erased(proposal):
                return
            shown = last and last["status"] == "open" and Proposal.model_validate_json(last["proposal"])
            if proposal.closes_unasked and shown and shown.second_opinion == "confirmed":
                return
            if last and last["status"] == "open" and last["proposal_id"] != proposal.proposal_id:
                self.close(last["proposal_id"], "newer advice", at)
            known = db.row("SELECT * FROM proposals WHERE proposal_id = ?", proposal.proposal_id)
            fixed = (at, proposal.current_headline) if proposal.fixed else (None, None)
            closed_by = CLEARED if proposal.second_opinion else "a new headline" if proposal.fixed else "the story"
            if known and known["closed_by"] == CLEARED and proposal.status == "open":  # on a later revision's text
                db.run("DELETE FROM proposals WHERE proposal_id = ?", proposal.proposal_id)
                known = None
            if known and (known["status"] != "open" or proposal.status != "open"):
                if known["status"] == "open":  # or else an editor has answered it here
                    self.close(proposal.proposal_id, closed_by, at, proposal)
                sql = """UPDATE proposals SET sequence = ?, fixed_at = coalesce(fixed_at, ?),
                    fixed_to = coalesce(?, fixed_to) WHERE proposal_id = ?"""
                db.run(sql, proposal.sequence, *fixed, proposal.proposal_id)
            elif known:
                sql = "UPDATE proposals SET (sequence, proposal, score, later, behind, source, section, words) = "
                db.run(
                    f"{sql} (?, ?, ?, ?, ?, ?, ?, ?) WHERE proposal_id = ?", *_columns(proposal), proposal.proposal_id
                )
            else:
                self._insert(proposal, last, closed_by)
            for proposal_id in {proposal.proposal_id, last["proposal_id"] if last else proposal.proposal_id}:
                self.touch(proposal_id)

    def _insert(self, proposal: Proposal, last: sqlite3.Row | None, closed_by: str) -> None:
        """`last` is the story's proposal before it, and `closed_by` counts only if this one is not open."""
        at = proposal.created_at.timestamp()
        if proposal.status == "open":
            is_unfixed = last and not last["fixed_at"] and last["closed_by"] in (None, "accept", "edit")
            stale_since = last["stale_since"] if last and (is_unfixed or proposal.returned) else None
            opening_and_closing: tuple[object, ...] = at, stale_since or at, None, None
        else:
            opening_and_closing = None, None, at, closed_by
        self.db.run(
            """INSERT INTO proposals (rowid, sequence, proposal, score, later, behind, source, section, words,
            proposal_id, article_id, status, brand, opened_at, stale_since, closed_at, closed_by)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            self._next_number(),
            *_columns(proposal),
            *(proposal.proposal_id, proposal.article_id, proposal.status, proposal.brand),
            *opening_and_closing,
        )

    def erase(self, erasure: Erasure) -> None:
        with self.db.transaction():
            erase(self.db, erasure)
            self.touch()
            for forget in self.on_erasure:
                forget()

    def forget_verdicts(self, days: float) -> None:
        """A proposal that is still in History is no longer shown with its verdict, or found by it."""
        with self.db.transaction():
            for proposal_id in forget_verdicts(self.db, days):
                if self.db.row("SELECT 1 FROM proposals WHERE proposal_id = ?", proposal_id):
                    self.index(proposal_id)
                    self.touch(proposal_id)

    def _is_erased(self, proposal: Proposal) -> bool:
        return is_erased(self.db, proposal.article_id, proposal.created_at)

    def _next_number(self) -> int:
        """Desks know a card by its row, so the row of one that was erased is not used again."""
        sql = "UPDATE meta SET last_card = max(last_card, (SELECT coalesce(max(rowid), 0) FROM proposals)) + 1"
        return int(self.db.value(f"{sql} RETURNING last_card"))

    def index(self, proposal_id: str) -> None:
        """What History's search finds it by: its last open form, why it closed, and its verdict."""
        sql = "SELECT * FROM proposals LEFT JOIN verdicts USING (proposal_id) WHERE proposal_id = ?"
        row = self.db.rows(sql, proposal_id)[0]
        shown, last = (
            Proposal.model_validate_json(stored) for stored in (row["shown"] or row["proposal"], row["proposal"])
        )
        said: list[str | None] = [last.reason, last.current_headline]
        if row["feedback"]:
            verdict = Feedback.model_validate_json(row["feedback"])
            said += [PAST_TENSE[verdict.action], verdict.editor, verdict.headline, verdict.reason]
        words = f"{_words(shown)} {searchable(*said)}"
        self.db.run("UPDATE proposals SET words = ? WHERE proposal_id = ?", words, proposal_id)

    def close(self, proposal_id: str, closed_by: str, at: float, closing: Proposal | None = None) -> None:
        self.db.run(
            """UPDATE proposals SET shown = coalesce(shown, proposal), proposal = coalesce(?, proposal), status = ?,
            closed_at = ?, closed_by = ? WHERE proposal_id = ?""",
            *(closing and closing.encode(), closing.status if closing else "resolved", at, closed_by, proposal_id),
        )
        self.index(proposal_id)
        self.touch(proposal_id)

    def touch(self, proposal_id: str | None = None) -> None:
        with self.db.transaction():
            self.stamp = max(self.stamp + 1, time.time_ns() // 1000)
            self.db.run("UPDATE proposals SET changed = ? WHERE proposal_id = ?", self.stamp, proposal_id)

    def keep_verdict(self, feedback: Feedback) -> None:
        sql = "INSERT INTO verdicts (proposal_id, action, decided_at, feedback, brand) VALUES (?, ?, ?, ?, ?)"
        at = feedback.decided_at.timestamp()
        self.db.run(sql, feedback.proposal_id, feedback.action, at, feedback.encode(), feedback.brand)

    def keep_bodies(self, job: Job) -> None:
        """The bodies behind a story's newest proposal, which a verdict or a flag needs to be learned from."""
        proposal = job.proposal
        if self._is_erased(proposal):
            return
        if proposal.status == "open":
            self.db.run(
                """INSERT INTO bodies VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET (sequence, created_at, old_body,
                new_body) = (excluded.sequence, excluded.created_at, excluded.old_body, excluded.new_body)
                WHERE excluded.sequence > sequence""",
                *(proposal.article_id, proposal.sequence, proposal.created_at.timestamp(), job.old_body, job.new_body),
            )
        if proposal.flagged_by:
            self.db.run("REPLACE INTO misses VALUES (?, ?, ?)", proposal.proposal_id, job.encode(), proposal.brand)

    def note(self, decision: Decision, position: str | None = None) -> None:
        """Add to the story's timeline. The same `position` at the same time is a redelivery."""
        is_news = decision.outcome != "duplicate" and not is_erased(self.db, decision.article_id, decision.decided_at)
        if decision.article_id and is_news:
            at, entry = decision.decided_at.timestamp(), decision.model_copy(update={"proposal": None}).encode()
            if position and decision.outcome != "rejected":  # whose time is that of each attempt
                sql = "UPDATE decisions SET position = NULL WHERE article_id = ? AND position = ? AND decided_at < ?"
                self.db.run(sql, decision.article_id, position, at)
            sql = "INSERT OR IGNORE INTO decisions VALUES (?, ?, ?, ?)"
            if (
                self.db.run(sql, decision.article_id, position, at, entry)
                and decision.outcome not in _NOT_NEWS_OF_A_STORY
            ):
                described = decision.headline, decision.source, decision.section, decision.url
                self._keep_story(_Story(decision.article_id, at, decision.outcome, *described), decision.brand)
                self._mark_moot(decision.article_id, at, decision.outcome)

    def _mark_moot(self, article_id: str, at: float, outcome: str) -> None:
        """A dismissed headline `fits` because it was dismissed, so only a new title ends that."""
        actions = {"fits": ["accept", "edit"], "retitled": list(PAST_TENSE), "withdrawn": list(PAST_TENSE)}.get(outcome)
        sql = """UPDATE proposals SET is_moot = 1 WHERE article_id = ? AND closed_at < ? AND NOT is_moot
            AND closed_by IN (SELECT value FROM json_each(?)) RETURNING proposal_id"""
        with self.db.transaction():
            for (proposal_id,) in self.db.rows(sql, article_id, at, json.dumps(actions)) if actions else ():
                self.touch(proposal_id)

    def _keep_story(self, story: _Story, brand: str) -> None:
        """It is still found by its earlier headlines and addresses."""
        url_key = story.url and story_key(story.url)
        current = story.article_id, story.headline, story.source, story.section, story.url, url_key
        earlier = self.db.value("SELECT words FROM stories WHERE article_id = ?", story.article_id) or ""
        names = dict.fromkeys(filter(None, [*map(searchable, current), *earlier.split("\n")]))
        words = "\n".join(list(names)[:_MOST_NAMES])
        self.db.run("REPLACE INTO stories VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", *story, url_key, words, brand)

    def describe(self, article_id: str, source: str | None, section: str | None, url: str | None) -> None:
        """For a story whose decisions did not say where it is."""
        sql = "SELECT * FROM stories WHERE article_id = ? AND coalesce(source, section, url) IS NULL"
        if row := self.db.row(sql, article_id):
            self._keep_story(_Story.of(row)._replace(source=source, section=section, url=url), row["brand"])

    def count_open(self) -> int:
        return int(self.db.value("SELECT count(*) FROM proposals WHERE status = 'open'"))

    def prune(self) -> None:
        before = (TRUSTED.now() - HISTORY).timestamp()
        self.db.run("DELETE FROM proposals WHERE closed_at < ?", before)
        self.db.run("DELETE FROM decisions WHERE decided_at < ?", before)
        self.db.run("DELETE FROM stories WHERE decided_at < ?", before)
        still_open = "SELECT article_id FROM proposals WHERE status = 'open'"
        yesterday = (TRUSTED.now() - timedelta(days=1)).timestamp()
        self.db.run(f"DELETE FROM bodies WHERE created_at < ? AND article_id NOT IN ({still_open})", yesterday)


def latest_proposal(db: Database, article_id: str) -> sqlite3.Row | None:
    return db.row("SELECT * FROM proposals WHERE article_id = ? ORDER BY sequence DESC LIMIT 1", article_id)


def _columns(proposal: Proposal) -> tuple[object, ...]:
    score = 1.0 if proposal.status == "open" and proposal.score is None else proposal.score
    order = score, proposal.urgency == "later", proposal.kind == "behind"
    return proposal.sequence, proposal.encode(), *order, proposal.source, proposal.section, _words(proposal)


def _words(proposal: Proposal) -> str:
    names = ("current_headline", "proposed_headline", "article_id", "source", "section", "author", "url", "reason")
    evidence = (side for pair in proposal.evidence for side in (pair.old, pair.new))
    return searchable(*(getattr(proposal, name) for name in names), proposal.url and story_key(proposal.url), *evidence)
