"""What the desk holds: each story's proposals and timeline, and the editors' verdicts."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from monitor.infra import limits, metrics
from monitor.infra.database import Database
from monitor.infra.logs import log
from monitor.messages import Decision, Feedback, Job, Proposal, Verdict
from monitor.newsroom.alerts.outbox import Outbox

HISTORY = timedelta(days=90)
"""How long closed proposals, timelines and dead letters are kept. Verdicts stay."""

_DONE = {"accept": "accepted", "edit": "edited", "dismiss": "dismissed"}


class Judgement(BaseModel):
    """An editor's answer to a proposal."""

    model_config = ConfigDict(str_strip_whitespace=True)

    action: Literal["accept", "edit", "dismiss"]
    headline: str | None = Field(None, max_length=limits.HEADLINE_CHARACTERS)
    """For `edit`, the new headline. For `accept`, the proposal or alternative that the editor saw."""
    reason: str | None = Field(None, max_length=500)
    editor: str | None = Field(None, max_length=100)


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Desk:
    def __init__(self, database: Database, outbox: Outbox, channels: Sequence[str]) -> None:
        self.db, self._outbox, self._channels = database, outbox, channels
        self.on_verdict: Callable[[Verdict], None] = lambda _: None
        self.stamp = secrets.token_hex(6)
        """Changes whenever the list of open proposals may have."""
        for action in _DONE:
            metrics.VERDICTS.labels(action)

    def record(self, proposal: Proposal) -> None:
        """Of an article's messages the highest `sequence` counts, in whatever order they come."""
        db, at = self.db, proposal.created_at.timestamp()
        with db.transaction():
            highest = db.value("SELECT max(sequence) FROM proposals WHERE article_id = ?", proposal.article_id)
            if proposal.sequence <= (highest or 0):
                return
            sql = "UPDATE proposals SET status = 'resolved', closed_at = ?, closed_by = 'newer advice'"
            db.run(
                f"{sql} WHERE article_id = ? AND status = 'open' AND proposal_id != ?",
                at,
                proposal.article_id,
                proposal.proposal_id,
            )
            known = db.row("SELECT * FROM proposals WHERE proposal_id = ?", proposal.proposal_id)
            if known and known["status"] != "open":  # an editor has answered it here
                db.run(
                    "UPDATE proposals SET sequence = ? WHERE proposal_id = ?", proposal.sequence, proposal.proposal_id
                )
                return
            is_open = proposal.status == "open"
            was_retitled = (
                known and Proposal.model_validate_json(known["proposal"]).current_headline != proposal.current_headline
            )
            db.run(
                "REPLACE INTO proposals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(proposal.proposal_id, proposal.article_id, proposal.sequence, proposal.status),
                1.0 if is_open and proposal.score is None else proposal.score,
                known["opened_at"] if known else at if is_open else None,
                None if is_open else at,
                None if is_open else "a new headline" if was_retitled else "the story",
                proposal.encode(),
            )
            self.stamp = secrets.token_hex(6)

    def keep_bodies(self, job: Job) -> None:
        """The bodies behind a story's newest proposal, which a verdict needs to be learned from."""
        proposal = job.proposal
        if proposal.status == "open":
            self.db.run(
                """INSERT INTO bodies VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET (sequence, created_at, old_body,
                new_body) = (excluded.sequence, excluded.created_at, excluded.old_body, excluded.new_body)
                WHERE excluded.sequence > sequence""",
                *(proposal.article_id, proposal.sequence, proposal.created_at.timestamp(), job.old_body, job.new_body),
            )

    def note(self, decision: Decision, position: str | None = None) -> None:
        """Add to the story's timeline. A `position` that is there already is a redelivery."""
        if decision.article_id and decision.outcome != "duplicate":
            entry = decision.model_copy(update={"proposal": None}).encode()
            sql = "INSERT OR IGNORE INTO decisions VALUES (?, ?, ?, ?)"
            self.db.run(sql, decision.article_id, position, decision.decided_at.timestamp(), entry)

    def judge(self, proposal_id: str, judgement: Judgement) -> Feedback:
        """The first verdict on a proposal wins. Raises Refusal."""
        db, now = self.db, datetime.now(UTC)
        with db.transaction():
            proposal = self._still_open(proposal_id)
            sql = "SELECT old_body, new_body FROM bodies WHERE article_id = ? AND sequence = ?"
            bodies = db.row(sql, proposal.article_id, proposal.sequence) or (
                "\n".join(evidence.old for evidence in proposal.evidence),
                "\n".join(evidence.new for evidence in proposal.evidence),
            )
            feedback = Feedback(
                **proposal.model_dump(include=Feedback.model_fields.keys() - {"reason", "schema_version"}),
                **judgement.model_dump(exclude={"headline"}),
                headline=_chosen(proposal, judgement),
                old_body=bodies[0],
                new_body=bodies[1],
                decided_at=now,
            )
            db.run(
                "INSERT INTO verdicts VALUES (?, ?, ?, ?)",
                proposal_id,
                feedback.action,
                now.timestamp(),
                feedback.encode(),
            )
            closed = proposal.model_copy(
                update={"status": "resolved", "reason": f"An editor {_DONE[feedback.action]} it."}
            )
            sql = "UPDATE proposals SET (status, closed_at, closed_by, proposal) = ('resolved', ?, ?, ?)"
            db.run(f"{sql} WHERE proposal_id = ?", now.timestamp(), feedback.action, closed.encode(), proposal_id)
            for channel in self._channels:
                self._outbox.add(channel, proposal.article_id, feedback.encode())
            self.on_verdict(feedback.verdict())
            self.stamp = secrets.token_hex(6)
        metrics.VERDICTS.labels(feedback.action).inc()
        log.info("verdict", article_id=proposal.article_id, proposal_id=proposal_id, action=feedback.action)
        return feedback

    def _still_open(self, proposal_id: str) -> Proposal:
        if stored := self.db.value("SELECT feedback FROM verdicts WHERE proposal_id = ?", proposal_id):
            first = Feedback.model_validate_json(stored)
            outcome = f": “{first.headline}”" if first.headline else "."
            raise Refusal(409, f"{first.editor or 'Another editor'} has already {_DONE[first.action]} this{outcome}")
        row = self.db.row("SELECT * FROM proposals WHERE proposal_id = ?", proposal_id)
        if row is None:
            raise Refusal(404, "There is no such proposal.")
        if row["status"] != "open":
            raise Refusal(409, f"The story has moved on: this proposal was closed by {row['closed_by']}.")
        return Proposal.model_validate_json(row["proposal"])

    def count_open(self) -> int:
        return int(self.db.value("SELECT count(*) FROM proposals WHERE status = 'open'"))

    def prune(self) -> None:
        before = (datetime.now(UTC) - HISTORY).timestamp()
        self.db.run("DELETE FROM proposals WHERE closed_at < ?", before)
        self.db.run("DELETE FROM decisions WHERE decided_at < ?", before)
        still_open = "SELECT article_id FROM proposals WHERE status = 'open'"
        yesterday = (datetime.now(UTC) - timedelta(days=1)).timestamp()
        self.db.run(f"DELETE FROM bodies WHERE created_at < ? AND article_id NOT IN ({still_open})", yesterday)


def _chosen(proposal: Proposal, judgement: Judgement) -> str | None:
    if judgement.action == "dismiss":
        return None
    headline = " ".join((judgement.headline or "").split())
    if judgement.action == "edit":
        if headline in ("", proposal.current_headline):
            raise Refusal(422, "An edit needs a new headline. To keep the current one, dismiss the proposal.")
        return headline
    if not proposal.proposed_headline:
        raise Refusal(422, "There is no proposed headline to accept. Write one with edit.")
    if headline not in ("", proposal.proposed_headline, *proposal.alternatives):
        raise Refusal(409, "The proposal has changed since you read it. Please look again.")
    return headline or proposal.proposed_headline
