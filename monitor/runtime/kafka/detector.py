"""The detector on Kafka: events in; decisions, jobs and article state out."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from pydantic import ValidationError

from monitor.detector.decide import Detector
from monitor.detector.state import ArticleState
from monitor.infra import limits, metrics
from monitor.infra.clock import TRUSTED
from monitor.infra.logs import log
from monitor.messages import SCHEMA_VERSION, DeadLetter, Erasure, Tick
from monitor.runtime.kafka.connection import MESSAGE_BYTES, KafkaPublisher, Outgoing
from monitor.runtime.kafka.envelopes import Entry, Envelope, LogPosition, outputs_of
from monitor.runtime.kafka.partition import FLOOR, Write
from monitor.runtime.kafka.stage import Delivery, Handler
from monitor.runtime.kafka.table import StateTable
from monitor.runtime.kafka.topics import Topics
from monitor.runtime.kafka.trusted_time import TrustedTime
from monitor.runtime.kafka.workarounds import App
from monitor.runtime.step import Effects, apply_event, rejection

_BATCH_SECONDS = 1
_TICKS_AT_ONCE = 500
_EVENT_BYTES = MESSAGE_BYTES // 5
_TICK_AGAIN_SECONDS = 30


@dataclass
class _Batch:
    """What a batch will publish and write. Nothing in it counts until the broker has confirmed it."""

    table: StateTable
    effects: list[tuple[Effects, str]] = field(default_factory=list)
    """Each with the position of its record."""
    writes: defaultdict[int, list[Write]] = field(default_factory=lambda: defaultdict(list))
    erased_from: set[int] = field(default_factory=set)
    _entries: dict[tuple[int, str], Entry | None] = field(default_factory=dict)

    def get(self, partition: int, article_id: str) -> Entry | None:
        if (partition, article_id) not in self._entries:
            self._entries[partition, article_id] = self.table.partitions[partition].get(article_id)
        return self._entries[partition, article_id]

    def put(self, partition: int, write: Write) -> None:
        self._entries[partition, write.article_id] = write.entry
        self.writes[partition].append(write)

    def outputs(self, topics: Topics) -> list[Outgoing]:
        """Encoding and logging cost far less in one run than between decisions, which empty the processor's caches."""
        return [output for effects, position in self.effects for output in outputs_of(effects, position, topics)]


class KafkaDetector:
    def __init__(
        self,
        detector: Detector,
        table: StateTable,
        topics: Topics,
        publisher: KafkaPublisher,
        trusted_time: TrustedTime | None = None,
    ) -> None:
        """Without `trusted_time`, each event's own time is believed."""
        self._detector, self._table, self._topics, self._publisher = detector, table, topics, publisher
        self._trusted_time, self._writing = trusted_time, asyncio.Lock()

    def after_clock_check(self, handler: Handler) -> Handler:
        """For the intake, which tells by the clock whether a story is only scheduled."""

        async def handle(waiting: Sequence[Delivery]) -> int:
            if self._trusted_time and not self._trusted_time.has_seen(self._table.partitions):
                async with self._writing:
                    await self._check_clock()
            return await handler(waiting)

        return handle

    async def _check_clock(self) -> None:
        if self._trusted_time and (writes := self._trusted_time.look(self._table.partitions)):
            await self._table.write(writes, self._publisher)

    async def handle(self, waiting: Sequence[Delivery]) -> int:
        batch = _Batch(self._table)
        async with self._writing:
            await self._check_clock()
            count = await asyncio.to_thread(self._apply_some, waiting, batch)
            await self._publisher.publish(batch.outputs(self._topics))
            await self._table.write(batch.writes, self._publisher)
            for number in batch.erased_from & self._table.partitions.keys():
                await asyncio.to_thread(self._table.partitions[number].store.scrub)
        return count

    def _apply_some(self, deliveries: Sequence[Delivery], batch: _Batch) -> int:
        """In order, and off the event loop. The reader is slow, and alerts and rebalances wait for the batch."""
        deadline = time.monotonic() + _BATCH_SECONDS
        for count, delivery in enumerate(deliveries, start=1):
            self._apply(delivery, batch)
            if time.monotonic() > deadline:
                return count
        return len(deliveries)

    def _apply(self, delivery: Delivery, batch: _Batch) -> None:
        envelope = _parse_envelope(delivery)
        if isinstance(envelope, DeadLetter):
            batch.effects.append((rejection(envelope, datetime.now(UTC)), delivery.position))
            return
        number, article_id, origin = delivery.tp.partition, envelope.event.article_id, envelope.origin
        offset = LogPosition(delivery.offset, 0, delivery.timestamp)
        entry, floor = batch.get(number, article_id), batch.get(number, FLOOR)
        origins = dict(entry.origins) if entry else {}
        if any(known.applied.covers(offset) for known in (entry, floor) if known and (known is entry or not entry)):
            return  # the event came again
        if origin:
            seen = origins.get(origin.partition)
            if seen and seen.covers(origin.mark):
                return  # the intake read its revision again
            origins[origin.partition] = origin.mark.following(seen)

        stored, lowest = entry.state if entry else None, floor.state.sequence if floor else 0
        position = origin.position if origin else delivery.position
        # The event has the time of whichever worker's intake read it, so this worker's own clock has to agree.
        detector = (
            self._detector.trusting(TRUSTED.now(), envelope.received_at) if self._trusted_time else self._detector
        )
        effects = apply_event(detector, stored, lowest, envelope.event, envelope.received_at, position)
        batch.effects.append((effects, position))
        offset = offset.following(entry.applied if entry else None)
        if effects.state and (origin or effects.state is not stored):
            batch.put(number, Write(article_id, Entry(state=effects.state, applied=offset, origins=origins), offset))
        elif stored and not effects.state:
            raised = offset.following(floor.applied if floor else None)
            kept = Entry(
                state=ArticleState(sequence=effects.floor), applied=raised, trusted_at=floor and floor.trusted_at
            )
            batch.put(number, Write(FLOOR, kept, raised))
            batch.put(number, Write(article_id, None, offset))
        if isinstance(envelope.event, Erasure):
            batch.erased_from.add(number)

    async def keep_time(self, app: App) -> None:
        """Send a tick for each embargo that has ended and each article that has gone quiet, and write repairs."""
        ticked: dict[str, float] = {}
        while True:
            await asyncio.sleep(0.5)
            async with self._writing:
                if app.rebalancing or app.should_stop:
                    continue
                await self._check_clock()
                now, partitions = datetime.now(UTC), self._table.partitions
                ticked = {key: at for key, at in ticked.items() if time.monotonic() - at < _TICK_AGAIN_SECONDS}
                ticks = [
                    Envelope(event=Tick(article_id=key), received_at=now).to(self._topics)._replace(partition=number)
                    for number, partition in partitions.items()
                    for key in partition.due(TRUSTED.now(), self._detector.quiet, _TICKS_AT_ONCE)
                    if key not in ticked
                ]
                ticked |= {str(tick.key): time.monotonic() for tick in ticks}
                repairs = {number: partition.repairs(_TICKS_AT_ONCE) for number, partition in partitions.items()}
                if count := sum(map(len, repairs.values())):
                    log.warning("repairing state that a worker wrote after losing its partition", articles=count)
                letters, self._table.set_aside = self._table.set_aside, []
                for letter in letters:
                    log.error(letter.cause, position=letter.position)
                    ticks += outputs_of(Effects(dead_letter=letter), letter.position, self._topics)
                metrics.DEAD_LETTERS.inc(len(letters))
                await self._publisher.publish(ticks)
                await self._table.write(repairs, self._publisher)


def _parse_envelope(delivery: Delivery) -> Envelope | DeadLetter:
    try:
        envelope = Envelope.model_validate_json(delivery.value or b"")
    except ValidationError:
        return DeadLetter(cause="not an event; send revisions to the revisions topic", position=delivery.position)
    if envelope.schema_version > SCHEMA_VERSION:
        return DeadLetter(
            cause="the event is from a newer release; upgrade detectors first", position=delivery.position
        )
    # The intake keeps to the limits, so this is a stranger's, and its state or job might be too large for a message.
    if len(delivery.value or b"") > _EVENT_BYTES or not 0 < len(envelope.event.article_id) <= limits.FIELD_CHARACTERS:
        return DeadLetter(
            cause="the event is over a limit; send revisions to the revisions topic", position=delivery.position
        )
    if envelope.event.article_id == FLOOR:
        return DeadLetter(cause="article_id has a control character in it", position=delivery.position)
    return envelope
