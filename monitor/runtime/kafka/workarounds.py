"""What reaches into Faust 0.15.3 and its consumer. tests/runtime/kafka/test_workarounds.py holds each in place.

- Faust commits what was acked, and itself acks records that it skips in a rebalance. We commit from the tracker.
- Its recovery resumes partitions, seeks, and then clears its queues, which drops records (upstream issue 596).
  The tracker sees any such hole, and `rewind` fetches it again.
- A fetch that began before a rebalance returns records of the new assignment, changelog included, which Faust
  then throws away. We put them back.
- It reads aborted transactions unless it runs transactions of its own.
- It neither reads nor commits below an offset that it has seen, so a topic that is created anew would go unread.
- After a fatal group error it stays alive and idle, because it never asks aiokafka for errors.
- It does not stop a consumer's thread that has only just been started, and raises on a call to one that has ended.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import aiokafka
import faust
from aiokafka.errors import KafkaError
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from monitor.runtime.kafka.offsets import OffsetTracker

# A fetch that waits on idle partitions also delays the next fetch of busy ones.
_FETCH_WAIT_MS = 100
_ASK_SECONDS = 2


class _Thread(driver.AIOKafkaConsumerThread):
    @property
    def tracker(self) -> OffsetTracker:
        return self.app.tracker  # type: ignore[attr-defined,no-any-return]

    def _create_worker_consumer(self, transport: Any) -> Any:
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level, consumer._fetch_max_wait_ms = "read_committed", _FETCH_WAIT_MS
        return consumer

    async def stop(self) -> None:
        while self._thread and self._thread.is_alive() and not self.started:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await super().stop()

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self.tracker.restart()
        await super().on_partitions_assigned(assigned, generation_id)

    async def seek_to_committed(self) -> Any:
        return await self.call_thread(self._seek_to_committed)

    async def _seek_to_committed(self) -> dict[TP, int]:
        """Unlike aiokafka's, this also goes back in a partition that has no commit yet."""
        consumer, generation = self._ensure_consumer(), self.app.consumer_generation_id
        sources = [TP(*tp) for tp in consumer.assignment() if tp.topic not in self.app.tables.changelog_topics]
        committed = {tp: await consumer.committed(aiokafka.TopicPartition(*tp)) or 0 for tp in sources}
        if generation != self.app.consumer_generation_id:
            return {}
        # Records that were accepted in this generation may still be in hand.
        self.go_to({tp: self.tracker.needed.get(tp, offset) for tp, offset in committed.items()})
        return committed

    async def _seek_wait(self, consumer: Any, partitions: Any) -> None:
        for tp, offset in partitions.items():
            self.tracker.sought(TP(*tp), offset)
        await super()._seek_wait(consumer, partitions)

    def go_to(self, offsets: dict[TP, int]) -> None:
        consumer = self._ensure_consumer()
        for tp in offsets.keys() & consumer.assignment():
            consumer.seek(aiokafka.TopicPartition(*tp), offsets[tp])
            self.tracker.sought(tp, offsets[tp])
            self.consumer._read_offset.pop(tp, None)

    async def _fetch_records(self, *args: Any, **kwargs: Any) -> Any:
        generation = self.app.consumer_generation_id
        found = await super()._fetch_records(*args, **kwargs)
        if generation != self.app.consumer_generation_id:
            for tp, records in found.items():
                self._ensure_consumer().seek(tp, records[0].offset)
            return {}
        for tp, records in found.items():
            self.tracker.fetched(TP(*tp), [record.offset for record in records])
        return found


class _Consumer(driver.Consumer):
    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    def _new_offset(self, tp: TP) -> int | None:
        self._acked[tp].clear()
        self._acked_index[tp].clear()
        self._gap.pop(tp, None)
        return self.app.tracker.finished.get(tp)  # type: ignore[attr-defined,no-any-return]

    def _should_commit(self, tp: TP, offset: int) -> bool:
        return bool(offset != self._committed_offset[tp])

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's check crashes on a partition that has no position yet; the stages have their own."""


class _Transport(driver.Transport):
    Consumer = _Consumer


class _Tables(TableManager):
    async def on_start(self) -> None:
        """Faust first waits a second for tables to be declared. Ours are, before the app starts."""
        await self._update_channels()
        await self.recovery.start()


class App(faust.App):
    """A Faust app that commits from an `OffsetTracker`."""

    def __init__(self, group: str, **options: Any) -> None:
        super().__init__(group, TableManager=_Tables, **options)
        self.tracker = OffsetTracker()

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """Faust would make empty ones in the working directory."""

    @property
    def _client(self) -> Any:
        return self._consumer and self._consumer._thread._consumer  # type: ignore[attr-defined]

    @property
    def is_flowing(self) -> bool:
        """False from the moment that a rebalance or a shutdown starts."""
        return bool(self.consumer.flow_active) and not self.should_stop  # type: ignore[attr-defined]

    async def _in_thread(self, call: Callable[[], Awaitable[Any]]) -> Any:
        """Does nothing once the app is stopping, since the stages' watches outlive the consumer's thread."""
        return None if self.should_stop else await self.consumer._thread.call_thread(call)  # type: ignore[attr-defined]

    async def rewind(self, tp: TP) -> None:
        """Fetch again from the first record that has not been accepted."""
        thread: _Thread = self.consumer._thread  # type: ignore[attr-defined]

        async def seek() -> None:
            thread.go_to({key: offset for key, offset in self.tracker.needed.items() if key == tp})

        await self._in_thread(seek)

    async def start_over(self, tp: TP) -> None:
        thread: _Thread = self.consumer._thread  # type: ignore[attr-defined]

        async def seek() -> None:
            self.tracker.start_over(tp)
            thread.go_to({tp: 0})

        await self._in_thread(seek)

    async def first_records(self, partitions: list[TP]) -> dict[TP, tuple[int, int]]:
        """The offset and time of each partition's first record, where it has one and the broker answers."""

        async def ask() -> Any:
            with suppress(KafkaError, TimeoutError):
                times = {aiokafka.TopicPartition(*tp): 0 for tp in partitions}
                return await asyncio.wait_for(self._client.offsets_for_times(times), _ASK_SECONDS)

        found = await self._in_thread(ask)
        return {TP(*tp): (first.offset, first.timestamp) for tp, first in (found or {}).items() if first}

    def has_topic(self, topic: str) -> bool:
        return not self._client or bool(self._client.partitions_for_topic(topic))

    def group_error(self) -> BaseException | None:
        coordinator = self._client and self._client._coordinator
        if coordinator is None:
            return None
        task = coordinator._coordination_task
        if task.done() and not self.should_stop:
            return (None if task.cancelled() else task.exception()) or RuntimeError("group coordination has ended")
        return coordinator._pending_exception  # type: ignore[no-any-return]

    def unfetched(self, tp: TP) -> int:
        subscription = self._client._subscription.subscription
        state = subscription and subscription.assignment and subscription.assignment.state_value(tp)
        return max(0, (state.highwater or 0) - state._position) if state and state._position is not None else 0
