"""The intake: parse and validate what producers send, and key it by article id."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from monitor import metrics
from monitor.intake.documents import FORMATS, ReadOptions
from monitor.intake.read import read_bytes
from monitor.intake.validate import validate
from monitor.kafka.connection import Outgoing, Publisher
from monitor.kafka.envelopes import FORMAT, Envelope, Mark, Origin, rejection
from monitor.kafka.stage import Delivery, batch_of
from monitor.kafka.topics import Topics
from monitor.logs import log_decision
from monitor.messages import Arrival, DeadLetter


@dataclass(frozen=True)
class Intake:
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
                log_decision(revision.decision(now))
                yield from rejection(revision, self.topics, now)
            else:
                mark, partition = Mark(delivery.offset, item, delivery.timestamp), "{}:{}".format(*delivery.tp)
                origin = Origin(partition=partition, mark=mark, position=record.position)
                yield Envelope(event=Arrival(revision=revision), received_at=now, origin=origin).to(self.topics)
