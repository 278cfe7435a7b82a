"""The detector and the generator over SQLite. A revision, its decision, its state and its job commit together."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from monitor.detector.decide import Detector
from monitor.detector.state import ArticleState, DamagedState
from monitor.generator.propose import Proposer
from monitor.infra import metrics
from monitor.infra.database import Database
from monitor.infra.logs import log, log_decision, log_proposal
from monitor.intake.validate import Record, validate
from monitor.messages import Arrival, DeadLetter, Erasure, Event, Flag, Job, Proposal, Tick, Verdict
from monitor.newsroom.desk.board import HISTORY, Board
from monitor.runtime.embedded.arrivals import Arrivals, Waiting
from monitor.runtime.priority import LIVE_RECORDS, Priority
from monitor.runtime.step import CLOSING, Effects, apply_event, rank_of, rejection, skip_if_superseded

_RECORDS_AT_ONCE, _STORED_AT_ONCE, _BATCH_SECONDS = 50, 100, 1


class _Plan(NamedTuple):
    """Effects that were worked out before their transaction, and hold if what is stored is still `before`."""

    before: tuple[ArticleState | None, int]
    effects: Effects


class Pipeline:
    """Takes revisions, verdicts and ticks, and writes the text of the jobs that they leave."""

    def __init__(
        self,
        database: Database,
        detector: Detector,
        board: Board,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
        trusted: Callable[[], datetime] | None = None,
    ) -> None:
        self._db, self._detector, self._board, self._clock = database, detector, board, clock
        self._trusted = trusted or clock
        self.listeners: list[Callable[[Proposal], None]] = [board.record]
        """Each is given every proposal, inside the transaction that ends its job."""
        self.on_job: Callable[[Proposal], None] = lambda _: None
        """Is given each proposal that waits for its text."""
        self.arrivals, self.priority = Arrivals(database, self._set_aside), Priority()
        self._storing = Priority()
        """Its own, so that a producer who only waits for the disk does not wait for the reader's turns."""
        self._work, self._arrived = asyncio.Event(), {False: asyncio.Event(), True: asyncio.Event()}

    async def submit(self, records: Sequence[Record]) -> list[DeadLetter]:
        letters, start, is_import = list[DeadLetter](), 0, len(records) > LIVE_RECORDS
        while start < len(records):
            async with self.priority.turn(is_import) as must_stop:
                items = map(self._validate, records[start : start + _RECORDS_AT_ONCE])
                start += await asyncio.to_thread(self._take, items, letters, is_import, must_stop)
            self._work.set()
        return letters

    async def store(self, records: Sequence[Record]) -> list[DeadLetter]:
        """Like `submit`, but returns before the detector has seen them. `decide_stored` does the rest."""
        letters, is_import = list[DeadLetter](), len(records) > LIVE_RECORDS
        await asyncio.to_thread(self.arrivals.require_room, is_import)
        for start in range(0, len(records), _STORED_AT_ONCE):
            async with self._storing.turn(is_import):
                letters += await asyncio.to_thread(self._store, records[start : start + _STORED_AT_ONCE], is_import)
            self._arrived[is_import].set()
        return letters

    async def decide_stored(self, is_import: bool) -> None:
        while True:
            self._arrived[is_import].clear()
            while items := await asyncio.to_thread(self.arrivals.oldest, is_import, _RECORDS_AT_ONCE):
                async with self.priority.turn(is_import) as must_stop:
                    await asyncio.to_thread(self._take, items, [], is_import, must_stop)
                self._work.set()
            await self._arrived[is_import].wait()

    def submit_from_desk(self, event: Verdict | Flag | Erasure) -> None:
        self._apply(event, f"the desk's {event.kind}")

    def _validate(self, record: Record) -> Waiting | DeadLetter:
        with metrics.STAGE_SECONDS.labels("intake").time():
            revision = validate(record, self._detector.brands)
        return revision if isinstance(revision, DeadLetter) else Waiting(revision, record.position)

    def _store(self, records: Sequence[Record], is_import: bool) -> list[DeadLetter]:
        items = list(map(self._validate, records))
        letters = [item for item in items if isinstance(item, DeadLetter)]
        with self._db.transaction():
            self.arrivals.add([item for item in items if isinstance(item, Waiting)], is_import)
            for letter in letters:
                self._emit(rejection(letter, self._clock()))
        return letters

    def _take(
        self,
        items: Iterable[Waiting | DeadLetter],
        letters: list[DeadLetter],
        is_import: bool,
        must_stop: Callable[[], bool],
    ) -> int:
        """Returns how many it took. The reader runs before the transaction, so that the desk does not wait for it."""
        read: list[DeadLetter | tuple[Waiting, _Plan, bool]] = []
        states, rows = dict[str, ArticleState | None](), dict[str, int]()
        count, deadline = 0, time.monotonic() + _BATCH_SECONDS
        for item in items:
            count += 1
            if isinstance(item, DeadLetter):
                read.append(item)
                continue
            article_id = item.revision.article_id
            for waiting in (*self.arrivals.before(item, rows.get(article_id, 0)), item):
                plan = self._plan(Arrival(revision=waiting.revision), waiting.position, states.get(article_id))
                states[article_id], rows[article_id] = plan.effects.state, waiting.row or rows.get(article_id, 0)
                read.append((waiting, plan, waiting is item))
            if time.monotonic() > deadline or must_stop():
                break
        with self._db.transaction():
            for entry in read:
                if isinstance(entry, DeadLetter):
                    self._emit(rejection(entry, self._clock()))
                    letters.append(entry)
                    continue
                (revision, position, row), plan, is_own = entry
                if row is None or self.arrivals.remove(row):
                    letter = self._apply(Arrival(revision=revision), position, plan, is_import).dead_letter
                    letters += [letter] if letter and is_own else []
        return count

    def _plan(self, event: Event, position: str, state: ArticleState | None = None) -> _Plan:
        before = (state, self._floor()) if state else self._stored(event.article_id)
        now = self._clock()
        detector = self._detector.trusting(self._trusted(), now)
        return _Plan(before, apply_event(detector, *before, event, now, position))

    def _stored(self, article_id: str) -> tuple[ArticleState | None, int]:
        stored = self._db.value("SELECT state FROM articles WHERE article_id = ?", article_id)
        try:
            return None if stored is None else ArticleState.decode(stored), self._floor()
        except DamagedState:
            # Its next proposal has to count above those that the desk has.
            highest = "SELECT coalesce(max(sequence), 0) FROM proposals WHERE article_id = ?"
            self._db.run(f"UPDATE meta SET sequence_floor = max(sequence_floor, ({highest}))", article_id)
            self._set_aside("DELETE FROM articles WHERE article_id = ?", article_id, f"the state of {article_id}")
            return None, self._floor()

    def _floor(self) -> int:
        return int(self._db.value("SELECT sequence_floor FROM meta"))

    def _apply(self, event: Event, position: str, plan: _Plan | None = None, is_import: bool = False) -> Effects:
        db, article_id = self._db, event.article_id
        with db.transaction():
            (before, floor), effects = (
                plan if plan and plan.before == self._stored(article_id) else self._plan(event, position)
            )
            if effects.floor > floor:
                db.run("UPDATE meta SET sequence_floor = ?", effects.floor)
            if (state := effects.state) is None:
                db.run("DELETE FROM articles WHERE article_id = ?", article_id)
            elif state is not before:
                times = [moment and moment.timestamp() for moment in (state.wake_at, state.touched_at)]
                db.run("REPLACE INTO articles VALUES (?, ?, ?, ?)", article_id, *times, state.encode())
            return self._emit(effects, is_import)

    def _emit(self, effects: Effects, is_import: bool = False) -> Effects:
        if effects.dead_letter:
            self._db.run(
                "INSERT INTO dead_letters VALUES (?, ?)", self._clock().timestamp(), effects.dead_letter.encode()
            )
        if effects.decision:
            log_decision(effects.decision)
            self._board.note(effects.decision)
        if effects.job:
            self._queue(effects.job, is_import)
        return effects

    def _queue(self, job: Job, is_import: bool) -> None:
        """A closing message needs no model, and so does not wait."""
        proposal = job.proposal
        waiting = self._db.value("SELECT job FROM jobs WHERE article_id = ?", proposal.article_id)
        if waiting and (older := self._job(waiting)) and skip_if_superseded(older, proposal.sequence):
            self._db.run("DELETE FROM jobs WHERE article_id = ?", proposal.article_id)
        if proposal.status == "open":
            rank = rank_of(proposal) - CLOSING * is_import  # below every live job
            self._db.run("REPLACE INTO jobs VALUES (?, ?, ?)", proposal.article_id, job.encode(), rank)
            self.on_job(proposal)
        else:
            self._announce(proposal)

    def _announce(self, proposal: Proposal) -> None:
        for listener in self.listeners:
            listener(proposal)
        log_proposal(proposal)

    async def generate(self, proposer: Proposer) -> None:
        while True:
            self._work.clear()
            if not await asyncio.to_thread(self.generate_batch, proposer):
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._work.wait(), 1)
                    await asyncio.sleep(proposer.max_wait_seconds)

    def generate_batch(self, proposer: Proposer) -> bool:
        sql = "SELECT job FROM jobs ORDER BY rank DESC, rowid DESC LIMIT ?"
        stored = [row[0] for row in self._db.rows(sql, proposer.live_batch_size)]
        jobs = {encoded: job for encoded in stored if (job := self._job(encoded))}
        for (encoded, job), proposal in zip(jobs.items(), proposer.propose(list(jobs.values())), strict=True):
            with self._db.transaction():
                # The story may have moved on while the model ran.
                if self._db.run("DELETE FROM jobs WHERE article_id = ? AND job = ?", proposal.article_id, encoded):
                    self._board.keep_bodies(job)
                    self._announce(proposal)
        return bool(stored)

    def _job(self, stored: bytes) -> Job | None:
        try:
            return Job.model_validate_json(stored)
        except ValueError:
            self._set_aside("DELETE FROM jobs WHERE job = ?", stored, "a job")
            return None

    def _set_aside(self, sql: str, key: object, position: str) -> None:
        with self._db.transaction():
            self._db.run(sql, key)
            self._emit(Effects(dead_letter=DeadLetter(cause=DamagedState.cause, position=position)))
        log.error(DamagedState.cause, position=position)
        metrics.DEAD_LETTERS.inc()

    async def keep_time(self) -> None:
        while True:
            if await asyncio.to_thread(self.tick):
                self._work.set()
            else:
                await asyncio.sleep(0.5)

    def tick(self) -> bool:
        """End the embargoes and expire the articles that are due. False when none is."""
        now = self._trusted()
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
        self._db.run("DELETE FROM dead_letters WHERE created_at < ?", (self._trusted() - HISTORY).timestamp())

    def waiting_jobs(self) -> int:
        return int(self._db.value("SELECT count(*) FROM jobs"))
