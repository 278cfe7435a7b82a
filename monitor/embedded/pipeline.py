"""The detector and the generator over SQLite. A revision, its decision, its state and its job commit together."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from monitor import metrics
from monitor.database import Database
from monitor.desk.board import HISTORY, Desk
from monitor.detector.decide import Detector, Step
from monitor.detector.isolation import step_or_letter
from monitor.detector.state import ArticleState
from monitor.generator.propose import Proposer
from monitor.intake.validate import Record, validate
from monitor.logs import log_decision, log_proposal
from monitor.messages import Arrival, DeadLetter, Event, Job, Proposal, Tick, Verdict

_RECORDS_AT_ONCE, _BATCH_SECONDS = 50, 1


class _Planned(NamedTuple):
    """A step that was worked out before its transaction, and holds if the article's state is still `before`."""

    before: ArticleState
    step: Step | DeadLetter


class Pipeline:
    def __init__(self, database: Database, detector: Detector, desk: Desk) -> None:
        self._db, self._detector, self._desk = database, detector, desk
        self.listeners: list[Callable[[Proposal], None]] = [desk.record]
        """Each is given every proposal, inside the transaction that ends its job."""
        self._work = asyncio.Event()

    async def submit(self, records: Sequence[Record]) -> list[DeadLetter]:
        letters, start = list[DeadLetter](), 0
        while start < len(records):
            start += await asyncio.to_thread(self._take, records[start : start + _RECORDS_AT_ONCE], letters)
            self._work.set()
        return letters

    def judge(self, verdict: Verdict) -> None:
        self._apply(verdict, "a verdict")

    def _take(self, records: Sequence[Record], letters: list[DeadLetter]) -> int:
        """Returns how many it took. The reader runs before the transaction, so that the desk does not wait for it."""
        read: list[DeadLetter | tuple[Arrival, str, _Planned]] = []
        states, deadline = dict[str, ArticleState](), time.monotonic() + _BATCH_SECONDS
        for record in records:
            with metrics.STAGE_SECONDS.labels("intake").time():
                revision = validate(record)
            if isinstance(revision, DeadLetter):
                read.append(revision)
                continue
            event = Arrival(revision=revision)
            planned = self._plan(event, record.position, states.get(event.article_id))
            states[event.article_id] = planned.step.state if isinstance(planned.step, Step) else planned.before
            read.append((event, record.position, planned))
            if time.monotonic() > deadline:
                break
        with self._db.transaction():
            for item in read:
                if letter := self._reject(item) if isinstance(item, DeadLetter) else self._apply(*item):
                    letters.append(letter)
        return len(read)

    def _plan(self, event: Event, position: str, before: ArticleState | None = None) -> _Planned:
        before = before or self._state(event.article_id)
        return _Planned(before, step_or_letter(self._detector, before, event, datetime.now(UTC), position))

    def _state(self, article_id: str) -> ArticleState:
        stored = self._db.value("SELECT state FROM articles WHERE article_id = ?", article_id)
        return ArticleState.decode(stored) if stored else ArticleState(sequence=self._floor())

    def _apply(self, event: Event, position: str, planned: _Planned | None = None) -> DeadLetter | None:
        db, article_id = self._db, event.article_id
        with db.transaction():
            stored = self._state(article_id)
            before, step = planned if planned and planned.before == stored else self._plan(event, position, stored)
            if isinstance(step, DeadLetter):
                if isinstance(event, Tick):  # or it would fail again every second
                    db.run("UPDATE articles SET release_at = NULL, touched_at = NULL WHERE article_id = ?", article_id)
                return self._reject(step)
            if step.expired:
                db.run("UPDATE meta SET sequence_floor = max(sequence_floor, ?)", step.state.sequence)
                db.run("DELETE FROM articles WHERE article_id = ?", article_id)
            elif step.state is not before:
                times = [moment and moment.timestamp() for moment in (step.state.release_at, step.state.touched_at)]
                db.run("REPLACE INTO articles VALUES (?, ?, ?, ?)", article_id, *times, step.state.encode())
            if step.decision:
                log_decision(step.decision)
                self._desk.note(step.decision)
            if step.job:
                self._queue(step.job)
        return None

    def _floor(self) -> int:
        return int(self._db.value("SELECT sequence_floor FROM meta"))

    def _queue(self, job: Job) -> None:
        """A story has one job at most: its newest. A closing message needs no model, and so does not wait."""
        proposal = job.proposal
        metrics.SUPERSEDED_JOBS.inc(self._db.run("DELETE FROM jobs WHERE article_id = ?", proposal.article_id))
        if proposal.status == "open":
            self._db.run("INSERT INTO jobs VALUES (?, ?)", proposal.article_id, job.encode())
        else:
            self._announce(proposal)

    def _announce(self, proposal: Proposal) -> None:
        for listener in self.listeners:
            listener(proposal)
        log_proposal(proposal)

    def _reject(self, letter: DeadLetter) -> DeadLetter:
        now = datetime.now(UTC)
        log_decision(letter.decision(now))
        self._db.run("INSERT INTO dead_letters VALUES (?, ?)", now.timestamp(), letter.encode())
        return letter

    async def generate(self, proposer: Proposer) -> None:
        while True:
            self._work.clear()
            if not await asyncio.to_thread(self._generate_batch, proposer):
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._work.wait(), 1)
                    await asyncio.sleep(proposer.patience)

    def _generate_batch(self, proposer: Proposer) -> bool:
        stored = [row[0] for row in self._db.rows("SELECT job FROM jobs ORDER BY rowid LIMIT ?", proposer.batch_size)]
        jobs = [Job.model_validate_json(job) for job in stored]
        for encoded, job, proposal in zip(stored, jobs, proposer.propose(jobs), strict=True):
            with self._db.transaction():
                # The story may have moved on while the model ran.
                if self._db.run("DELETE FROM jobs WHERE article_id = ? AND job = ?", proposal.article_id, encoded):
                    self._desk.keep_bodies(job)
                    self._announce(proposal)
        return bool(jobs)

    async def keep_time(self) -> None:
        while True:
            if await asyncio.to_thread(self._tick):
                self._work.set()
            else:
                await asyncio.sleep(0.5)

    def _tick(self) -> bool:
        now = datetime.now(UTC)
        due = self._db.rows(
            "SELECT article_id FROM articles WHERE release_at < ? OR (release_at IS NULL AND touched_at < ?) LIMIT 100",
            now.timestamp(),
            (now - self._detector.quiet).timestamp(),
        )
        for (article_id,) in due:
            tick = Tick(article_id=article_id)
            self._apply(tick, "a tick", self._plan(tick, "a tick"))
        return bool(due)

    def prune(self) -> None:
        self._db.run("DELETE FROM dead_letters WHERE created_at < ?", (datetime.now(UTC) - HISTORY).timestamp())

    def waiting_jobs(self) -> int:
        return int(self._db.value("SELECT count(*) FROM jobs"))
