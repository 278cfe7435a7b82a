"""The intake: parse and validate what producers send, and key it by article id."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from monitor.infra import metrics
from monitor.intake.documents import ReadOptions
from monitor.intake.read import read_bytes
from monitor.intake.validate import validate
from monitor.messages import Arrival, DeadLetter
from monitor.runtime.kafka.connection import Outgoing, Publisher
from monitor.runtime.kafka.envelopes import FORMAT, Envelope, LogPosition, Origin, outputs_of
from monitor.runtime.kafka.stage import Delivery, batch_of
from monitor.runtime.kafka.topics import Topics
from monitor.runtime.step import rejection
from monitor.settings import FORMATS


@dataclass(frozen=True)
class Intake:
    """Handles the revisions topic."""

    topics: Topics
    options: ReadOptions
    publisher: Publisher

    async def handle(self, waiting: Sequence[Delivery]) -> int:
        batch = batch_of(waiting)
        await self.publisher.publish(await asyncio.to_thread(lambda: [m for d in batch for m in self._read(d)]))
        return len(batch)

    def _read(self, delivery: Delivery) -> Iterator[Outgoing]:
        named, now = delivery.headers.get(FORMAT), datetime.now(UTC)
        options = replace(self.options, format=named) if named in FORMATS else self.options
        with metrics.STAGE_SECONDS.labels("intake").time():
            records = read_bytes(delivery.value, delivery.position, ReadOptions() if named == "revision" else options)
            if len(records) == 1:
                records = [replace(records[0], position=delivery.position)]
            revisions = [validate(record) for record in records]
        for item, (record, revision) in enumerate(zip(records, revisions, strict=True)):
            if isinstance(revision, DeadLetter):
                yield from outputs_of(rejection(revision, now), revision.position, self.topics)
            else:
                mark, partition = LogPosition(delivery.offset, item, delivery.timestamp), "{}:{}".format(*delivery.tp)
                origin = Origin(partition=partition, mark=mark, position=record.position)
                yield Envelope(event=Arrival(revision=revision), received_at=now, origin=origin).to(self.topics)
