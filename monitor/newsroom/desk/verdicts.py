"""What editors do at the desk: give a verdict, take it back, reopen it, flag a headline, mute, and erase."""

from __future__ import annotations

import asyncio
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime

from pydantic import BaseModel, ConfigDict, Field

from monitor.infra import limits, metrics
from monitor.infra.logs import log
from monitor.messages import PAST_TENSE, Erasure, Feedback, Flag, Mute, Proposal, Report, Verdict, VerdictAction
from monitor.newsroom.activity import note_activity
from monitor.newsroom.alerts.outbox import Outbox
from monitor.newsroom.cms import CmsPublisher, NotPublished
from monitor.newsroom.desk.board import Board
from monitor.newsroom.desk.cards import can_publish, is_latest, still_stands
from monitor.newsroom.erasure import is_erased, is_known
from monitor.newsroom.reports import MUTES, Reports

PUBLISHING = "cms:publish"
"""The outbox's channel for headlines on their way to a CMS."""

_MOST_MUTES = 1000


class VerdictRequest(BaseModel):
    """The body of the request with which an editor gives a verdict on a proposal."""

    model_config = ConfigDict(str_strip_whitespace=True)

    action: VerdictAction
    headline: str | None = Field(None, max_length=limits.HEADLINE_CHARACTERS)
    """For `edit`, the new headline. For `accept`, the proposal or alternative that the editor saw."""
    reason: str | None = Field(None, max_length=500)
    editor: str | None = Field(None, max_length=100)
    current_headline: str | None = Field(None, max_length=limits.HEADLINE_CHARACTERS)
    """The headline that the editor saw. If the story has another by now, the verdict is refused."""
    undoable: bool = False
    """Nothing leaves the desk for `undo_seconds`."""


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Verdicts:
    """Its methods raise Refusal. A final verdict goes to each of its brand's `channels` in the outbox."""

    def __init__(
        self,
        board: Board,
        reports: Reports,
        channels: Callable[[str], Sequence[str]],
        publishers: Mapping[str, CmsPublisher],
        undo_seconds: float = 0,
        expire_days: float = 30,
    ) -> None:
        self._expire_days = expire_days
        self.board, self.reports, self.publishers, self.undo_seconds = board, reports, publishers, undo_seconds
        self._db, self._outbox, self._channels = board.db, Outbox(board.db), channels
        self.on_event: Callable[[Verdict | Flag | Erasure], None] = lambda _: None
        """Hands it to the detector, inside the transaction."""
        self.on_report: Callable[[Report], None] = lambda _: None
        for action in PAST_TENSE:
            metrics.VERDICTS.labels(action)

    def give(self, proposal_id: str, request: VerdictRequest, owner: str = "") -> Feedback:
        """The first verdict on a proposal wins, and only its `owner` can take it back."""
        with self._db.transaction():
            proposal = self._require_open(proposal_id)
            if request.current_headline not in (None, proposal.current_headline):
                raise Refusal(409, "The headline has changed since you read it. Please look again.")
            sql = "SELECT old_body, new_body FROM bodies WHERE article_id = ? AND sequence = ?"
            bodies = self._db.row(sql, proposal.article_id, proposal.sequence) or (
                "\n".join(evidence.old for evidence in proposal.evidence),
                "\n".join(evidence.new for evidence in proposal.evidence),
            )
            feedback = Feedback(
                **proposal.model_dump(include=Feedback.model_fields.keys() - {"reason", "schema_version"}),
                **request.model_dump(include={"action", "reason", "editor"}),
                headline=_chosen(proposal, request),
                old_body=bodies[0],
                new_body=bodies[1],
                decided_at=datetime.now(UTC),
            )
            if request.undoable and self.undo_seconds:
                due_at = time.time() + self.undo_seconds
                self._db.run(
                    "INSERT INTO pending_verdicts VALUES (?, ?, ?, ?)", proposal_id, due_at, feedback.encode(), owner
                )
                self.board.touch(proposal_id)
            else:
                self._finalise(feedback)
        return feedback

    def undo(self, proposal_id: str, owner: str = "") -> None:
        with self._db.transaction():
            if not (pending := self._db.row("SELECT * FROM pending_verdicts WHERE proposal_id = ?", proposal_id)):
                raise Refusal(409, "It is too late to take that back, but the proposal can be reopened.")
            if pending["owner"] != owner:
                name = Feedback.model_validate_json(pending["feedback"]).editor or "the editor who gave it"
                raise Refusal(403, f"Only {name} can take that verdict back.")
            self._db.run("DELETE FROM pending_verdicts WHERE proposal_id = ?", proposal_id)
            self.board.touch(proposal_id)

    async def keep_finalising(self) -> None:
        while True:
            await asyncio.to_thread(self.finalise_due)
            await asyncio.sleep(0.25)

    def finalise_due(self) -> None:
        for (proposal_id,) in self._db.rows("SELECT proposal_id FROM pending_verdicts WHERE due_at <= ?", time.time()):
            with self._db.transaction():
                sql = "DELETE FROM pending_verdicts WHERE proposal_id = ? AND due_at <= ? RETURNING feedback"
                if stored := self._db.value(sql, proposal_id, time.time()):
                    self._finalise(Feedback.model_validate_json(stored))

    def _finalise(self, feedback: Feedback) -> None:
        """If the story has moved on while the verdict could be taken back, it is kept but changes no headline."""
        at, proposal_id = feedback.decided_at.timestamp(), feedback.proposal_id
        row = self._db.rows("SELECT status, proposal FROM proposals WHERE proposal_id = ?", proposal_id)[0]
        self.board.keep_verdict(feedback)
        said = feedback.headline or feedback.reason
        note_activity(self._db, feedback.action, feedback.editor, feedback.brand, feedback.article_id, said)
        self.board.index(proposal_id)
        self.board.touch(proposal_id)
        metrics.VERDICTS.labels(feedback.action).inc()
        log.info("verdict", article_id=feedback.article_id, proposal_id=proposal_id, action=feedback.action)
        if row["status"] != "open":
            return
        closing = {"status": "resolved", "reason": f"An editor {PAST_TENSE[feedback.action]} it."}
        closed = Proposal.model_validate_json(row["proposal"]).model_copy(update=closing)
        self.board.close(proposal_id, feedback.action, at, closed)
        for channel in self._channels(feedback.brand):
            self._outbox.add(channel, feedback.article_id, feedback.encode())
        if feedback.headline and can_publish(self.publishers, feedback):
            self._outbox.add(PUBLISHING, feedback.article_id, feedback.encode())
            self._note_publication(proposal_id, "waiting")
        self.on_event(feedback.verdict())

    async def publish(self, payload: bytes) -> None:
        """A failure waits for a person: a retry some hours on could put an old headline over a newer story."""
        feedback = Feedback.model_validate_json(payload)
        try:
            await asyncio.to_thread(self._require_latest, feedback.proposal_id)
            await self.publishers.get(feedback.brand, CmsPublisher(())).publish(feedback)
        except (NotPublished, Refusal) as error:
            log.warning("not published", article_id=feedback.article_id, status=error.status)
            await asyncio.to_thread(self._note_publication, feedback.proposal_id, "failed", str(error))
        else:
            await asyncio.to_thread(self._note_published, feedback)

    def _note_published(self, feedback: Feedback) -> None:
        with self._db.transaction():
            self._note_publication(feedback.proposal_id, "published")
            headline = None if is_erased(self._db, feedback.article_id, feedback.decided_at) else feedback.headline
            note_activity(self._db, "publish", feedback.editor, feedback.brand, feedback.article_id, headline)

    def publish_again(self, proposal_id: str, editor: str | None = None) -> None:
        with self._db.transaction():
            sql = "SELECT feedback FROM verdicts WHERE proposal_id = ? AND publication = 'failed'"
            if not (stored := self._db.value(sql, proposal_id)):
                raise Refusal(409, "This headline is not waiting for another try.")
            feedback = Feedback.model_validate_json(stored)
            feedback = feedback.model_copy(update={"editor": editor or feedback.editor})
            self._outbox.add(PUBLISHING, self._require_latest(proposal_id).article_id, feedback.encode())
            self._note_publication(proposal_id, "waiting")

    def _note_publication(self, proposal_id: str, state: str, error: str | None = None) -> None:
        with self._db.transaction():
            sql = "UPDATE verdicts SET publication = ?, publication_error = ? WHERE proposal_id = ?"
            self._db.run(sql, state, error, proposal_id)
            self.board.touch(proposal_id)

    def reopen(self, proposal_id: str, editor: str | None) -> None:
        """Its verdict stays in the history, and leaves the training data."""
        with self._db.transaction():
            proposal = self._require_latest(proposal_id)
            sql = "SELECT * FROM proposals LEFT JOIN verdicts USING (proposal_id) WHERE proposal_id = ?"
            if not still_stands(self._db.rows(sql, proposal_id)[0]):
                raise Refusal(409, "The story has moved on. If its headline is wrong now, say so on the story's page.")
            self.flag(
                Flag(article_id=proposal.article_id, editor=editor, proposal_id=proposal_id, title=proposal.title)
            )
            self._db.run("UPDATE verdicts SET reopened_at = ? WHERE proposal_id = ?", time.time(), proposal_id)
            self.board.touch(proposal_id)

    def flag(self, flag: Flag) -> None:
        with self._db.transaction():
            story = self._db.row("SELECT * FROM stories WHERE article_id = ?", flag.article_id)
            if not story or not story["headline"] or story["outcome"] == "withdrawn":
                raise Refusal(404, "No published story with a headline has that id.")
            sql = "SELECT max(decided_at) FROM verdicts JOIN proposals USING (proposal_id) WHERE article_id = ?"
            touched_at = max(story["decided_at"], self._db.value(sql, flag.article_id) or 0)
            if time.time() - touched_at > self._expire_days * 86_400:
                raise Refusal(409, "The story has been quiet for so long that the monitor no longer has its text.")
            if self._db.row("SELECT 1 FROM proposals WHERE article_id = ? AND +status = 'open'", flag.article_id):
                raise Refusal(409, "This story has an open proposal already.")
            note_activity(
                self._db, "reopen" if flag.proposal_id else "flag", flag.editor, story["brand"], flag.article_id
            )
            self.on_event(flag)

    def mute(self, mute: Mute) -> None:
        """One whose time has passed unmutes."""
        with self._db.transaction():
            others = [
                m for m in self.reports.mutes() if (m.scope, m.name, m.brand) != (mute.scope, mute.name, mute.brand)
            ]
            if len(others) >= _MOST_MUTES:
                raise Refusal(422, f"At most {_MOST_MUTES:,} stories and sections can be muted.")
            report = Report(reporter=MUTES, reported_at=datetime.now(UTC), mutes=(*others, mute))
            self.reports.put(report)
            self.on_report(report)
            self.board.touch()
            is_lifted, is_story = mute.until and mute.until <= report.reported_at, mute.scope == "story"
            until = "" if is_lifted else f", until {mute.until:%Y-%m-%d %H:%M} UTC" if mute.until else ", for good"
            what = mute.name if is_story else None, ("the story" if is_story else f"the section {mute.name}") + until
            note_activity(self._db, "unmute" if is_lifted else "mute", mute.editor, mute.brand, *what)

    def erase(self, erasure: Erasure) -> Erasure:
        with self._db.transaction():
            was_known = is_known(self._db, erasure.article_id)
            self.board.erase(erasure)
            self.on_event(erasure)
        self._db.scrub()
        return erasure.model_copy(update={"was_known": was_known})

    def _proposal_row(self, proposal_id: str) -> sqlite3.Row:
        if not (row := self._db.row("SELECT * FROM proposals WHERE proposal_id = ?", proposal_id)):
            raise Refusal(404, "There is no such proposal.")
        return row

    def _require_latest(self, proposal_id: str) -> Proposal:
        row = self._proposal_row(proposal_id)
        if not is_latest(self._db, row):
            raise Refusal(409, "The story has a newer proposal.")
        if row["is_moot"]:
            raise Refusal(409, "The story or its headline has changed since.")
        return Proposal.model_validate_json(row["proposal"])

    def _require_open(self, proposal_id: str) -> Proposal:
        for table in ("verdicts", "pending_verdicts"):
            if stored := self._db.value(f"SELECT feedback FROM {table} WHERE proposal_id = ?", proposal_id):
                first = Feedback.model_validate_json(stored)
                outcome = f": “{first.headline}”" if first.headline else "."
                raise Refusal(
                    409, f"{first.editor or 'Another editor'} has already {PAST_TENSE[first.action]} this{outcome}"
                )
        row = self._proposal_row(proposal_id)
        if row["status"] != "open":
            raise Refusal(409, f"The story has moved on: this proposal was closed by {row['closed_by']}.")
        return Proposal.model_validate_json(row["proposal"])


def _chosen(proposal: Proposal, request: VerdictRequest) -> str | None:
    if request.action == "dismiss":
        return None
    headline = " ".join((request.headline or "").split())
    if request.action == "edit":
        if headline in ("", proposal.current_headline):
            raise Refusal(422, "An edit needs a new headline. To keep the current one, dismiss the proposal.")
        return headline
    if not proposal.proposed_headline:
        raise Refusal(422, "There is no proposed headline to accept. Use Edit to write one.")
    if headline not in ("", proposal.proposed_headline, *proposal.alternatives):
        raise Refusal(409, "The proposal has changed since you read it. Please look again.")
    return headline or proposal.proposed_headline
