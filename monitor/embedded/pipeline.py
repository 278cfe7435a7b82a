"""The detector and the generator over SQLite. A revision, its decision, its state and its job commit together."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from monitor import metrics
from monitor.database import Database
from monitor.desk.board import HISTORY, Desk
from monitor.detector.decide import Detector
from monitor.detector.isolation import step_or_letter
from monitor.detector.state import ArticleState
from monitor.generator.propose import Proposer
from monitor.intake.validate import Record, validate
from monitor.logs import log_decision, log_proposal
from monitor.messages import Arrival, DeadLetter, Event, Job, Proposal, Tick, Verdict

_RECORDS_AT_ONCE = 50


class Pipeline:
    def __init__(self, database: Database, detector: Detector, desk: Desk) -> None:
        self._db, self._detector, self._desk = database, detector, desk
        self.listeners: list[Callable[[Proposal], None]] = [desk.record]
        """Each is given every proposal, inside the transaction that ends its job."""
        self._work = asyncio.Event()

    async def submit(self, records: Sequence[Record]) -> list[DeadLetter]:
        letters = []
        for start in range(0, len(records), _RECORDS_AT_ONCE):
            letters += await asyncio.to_thread(self._take, records[start : start + _RECORDS_AT_ONCE])
            self._work.set()
        return letters

    def judge(self, verdict: Verdict) -> None:
        self._apply(verdict, "a verdict")

    def _take(self, records: Sequence[Record]) -> list[DeadLetter]:
        read, letters = [], []
        for record in records:
            with metrics.STAGE_SECONDS.labels("intake").time():
                read.append((validate(record), record.position))
        with self._db.transaction():
            for revision, position in read:
                if isinstance(revision, DeadLetter):
                    letters.append(self._reject(revision))
                elif letter := self._apply(Arrival(revision=revision), position):
                    letters.append(letter)
        return letters

    def _apply(self, event: Event, position: str) -> DeadLetter | None:
        db, article_id = self._db, event.article_id
        with db.transaction():
            stored = db.value("SELECT state FROM articles WHERE article_id = ?", article_id)
            before = ArticleState.decode(stored) if stored else ArticleState(sequence=self._floor())
            step = step_or_letter(self._detector, before, event, datetime.now(UTC), position)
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
            self._apply(Tick(article_id=article_id), "a tick")
        return bool(due)

    def prune(self) -> None:
        self._db.run("DELETE FROM dead_letters WHERE created_at < ?", (datetime.now(UTC) - HISTORY).timestamp())

    def waiting_jobs(self) -> int:
        return int(self._db.value("SELECT count(*) FROM jobs"))
