"""The detector on Kafka: events in; decisions, jobs and article state out."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from pydantic import ValidationError

from monitor.detector.decide import Detector, Step
from monitor.detector.isolation import step_or_letter
from monitor.detector.state import ArticleState
from monitor.kafka.connection import Outgoing, Publisher
from monitor.kafka.envelopes import POSITION, SEQUENCE, Entry, Envelope, Mark, rejection
from monitor.kafka.partition import FLOOR, Write
from monitor.kafka.stage import Delivery, batch_of
from monitor.kafka.table import StateTable
from monitor.kafka.topics import Topics
from monitor.kafka.workarounds import App
from monitor.logs import log, log_decision
from monitor.messages import SCHEMA_VERSION, DeadLetter, Tick

_BATCH_SECONDS = 1
_TICKS_AT_ONCE = 500
_TICK_AGAIN_SECONDS = 30


@dataclass
class _Batch:
    """What a batch will publish and write. Nothing in it counts until the broker has confirmed it."""

    table: StateTable
    outputs: list[Outgoing] = field(default_factory=list)
    writes: defaultdict[int, list[Write]] = field(default_factory=lambda: defaultdict(list))
    _entries: dict[tuple[int, str], Entry | None] = field(default_factory=dict)

    def get(self, partition: int, article_id: str) -> Entry | None:
        if (partition, article_id) not in self._entries:
            self._entries[partition, article_id] = self.table.partitions[partition].get(article_id)
        return self._entries[partition, article_id]

    def put(self, partition: int, write: Write) -> None:
        self._entries[partition, write.article_id] = write.entry
        self.writes[partition].append(write)


class KafkaDetector:
    def __init__(self, detector: Detector, table: StateTable, topics: Topics, publisher: Publisher) -> None:
        self._detector, self._table, self._topics, self._publisher = detector, table, topics, publisher
        self._writing = asyncio.Lock()

    async def handle(self, waiting: Sequence[Delivery]) -> int:
        batch = _Batch(self._table)
        async with self._writing:
            count = await asyncio.to_thread(self._apply_some, batch_of(waiting), batch)
            await self._publisher.publish(batch.outputs)
            await self._table.write(batch.writes, self._publisher)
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
        envelope = _opened(delivery)
        if isinstance(envelope, DeadLetter):
            self._reject(envelope, batch)
            return
        number, article_id, origin = delivery.tp.partition, envelope.event.article_id, envelope.origin
        mark = Mark(delivery.offset, 0, delivery.timestamp)
        entry, floor = batch.get(number, article_id), batch.get(number, FLOOR)
        origins = dict(entry.origins) if entry else {}
        if any(known.applied.covers(mark) for known in (entry, floor) if known and (known is entry or not entry)):
            return  # the event came again
        if origin:
            seen = origins.get(origin.partition)
            if seen and seen.covers(origin.mark):
                return  # the intake read its revision again
            origins[origin.partition] = origin.mark.following(seen)

        lowest = floor.state.sequence if floor else 0
        state = entry.state if entry else ArticleState(sequence=lowest)
        position = origin.position if origin else delivery.position
        step = step_or_letter(self._detector, state, envelope.event, envelope.received_at, position)
        if isinstance(step, DeadLetter):
            self._reject(step, batch)
            return
        batch.outputs += self._outputs(step, article_id, position)
        mark = mark.following(entry.applied if entry else None)
        if step.expired:
            raised = mark.following(floor.applied if floor else None)
            state = ArticleState(sequence=max(lowest, step.state.sequence))
            batch.put(number, Write(FLOOR, Entry(state=state, applied=raised), raised))
            batch.put(number, Write(article_id, None, mark))
        elif origin or step.state is not state:
            batch.put(number, Write(article_id, Entry(state=step.state, applied=mark, origins=origins), mark))

    def _outputs(self, step: Step, article_id: str, position: str) -> list[Outgoing]:
        outputs = []
        if step.decision:
            log_decision(step.decision)
            outputs.append(Outgoing(self._topics.decisions, article_id, step.decision.encode(), {POSITION: position}))
        if step.job:
            headers = {SEQUENCE: str(step.job.proposal.sequence)}
            outputs.append(Outgoing(self._topics.jobs, article_id, step.job.encode(), headers))
        return outputs

    def _reject(self, letter: DeadLetter, batch: _Batch) -> None:
        now = datetime.now(UTC)
        log_decision(letter.decision(now))
        batch.outputs += rejection(letter, self._topics, now)

    async def keep_time(self, app: App) -> None:
        """Send a tick for each embargo that has ended and each article that has gone quiet, and write repairs."""
        ticked: dict[str, float] = {}
        while True:
            await asyncio.sleep(0.5)
            async with self._writing:
                if app.rebalancing or app.should_stop:
                    continue
                now, partitions = datetime.now(UTC), self._table.partitions
                ticked = {key: at for key, at in ticked.items() if time.monotonic() - at < _TICK_AGAIN_SECONDS}
                ticks = [
                    Envelope(event=Tick(article_id=key), received_at=now).to(self._topics)._replace(partition=number)
                    for number, partition in partitions.items()
                    for key in partition.due(now, self._detector.quiet, _TICKS_AT_ONCE)
                    if key not in ticked
                ]
                ticked |= {str(tick.key): time.monotonic() for tick in ticks}
                repairs = {number: partition.repairs(_TICKS_AT_ONCE) for number, partition in partitions.items()}
                if count := sum(map(len, repairs.values())):
                    log.warning("repairing state that a worker wrote after losing its partition", articles=count)
                await self._publisher.publish(ticks)
                await self._table.write(repairs, self._publisher)


def _opened(delivery: Delivery) -> Envelope | DeadLetter:
    try:
        envelope = Envelope.model_validate_json(delivery.value or b"")
    except ValidationError:
        return DeadLetter(cause="not an event; send revisions to the revisions topic", position=delivery.position)
    if envelope.schema_version > SCHEMA_VERSION:
        return DeadLetter(
            cause="the event is from a newer release; upgrade detectors first", position=delivery.position
        )
    return envelope
