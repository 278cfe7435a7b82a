"""Join the newsroom's parts (ingest, notifier and desk) to Kafka."""

from __future__ import annotations

import asyncio
import json
import math
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from queue import Queue
from typing import TypeVar

from aiokafka.errors import KafkaError
from pydantic import TypeAdapter

from monitor.errors import BrokerError
from monitor.infra.database import Database
from monitor.infra.logs import log, where
from monitor.intake.validate import Record, field_name, validate
from monitor.messages import DeadLetter, Erasure, Feedback, Flag, Message, Report, Revision
from monitor.newsroom.erasure import erase, scrubbing_transaction
from monitor.runtime.kafka.connection import MESSAGE_BYTES, KafkaPublisher, Outgoing, open_publisher
from monitor.runtime.kafka.envelopes import FORMAT, Envelope, outputs_of
from monitor.runtime.kafka.reading import read_topic
from monitor.runtime.kafka.stage import Delivery, Handler, batch_of
from monitor.runtime.kafka.topics import Topics, ensure_topics
from monitor.runtime.step import rejection
from monitor.settings import Settings
from monitor.text.normalise import as_html

M = TypeVar("M", bound=Message)

_CONFIRM_SECONDS = 60
_SEND_AT_ONCE = 500
_FROM_THE_DESK: TypeAdapter[Feedback | Flag | Erasure] = TypeAdapter(Feedback | Flag | Erasure)


@dataclass(frozen=True)
class KafkaInbox:
    """Takes records for the revisions topic. One that is invalid goes straight to the dead letters."""

    topics: Topics
    publisher: KafkaPublisher
    brands: Collection[str] = ()

    async def submit(self, records: Sequence[Record]) -> list[DeadLetter]:
        outputs, letters = await asyncio.to_thread(self._prepare, records)
        await self._publish(outputs)
        return letters

    async def _publish(self, outputs: Sequence[Outgoing]) -> None:
        try:
            await asyncio.wait_for(self.publisher.publish(outputs), _CONFIRM_SECONDS)
        except Exception as error:
            raise BrokerError(f"Kafka has not confirmed the records ({type(error).__name__}); send again") from error

    def _prepare(self, records: Sequence[Record]) -> tuple[list[Outgoing], list[DeadLetter]]:
        outputs, letters, now = [], [], datetime.now(UTC)
        for record in records:
            revision = validate(record, self.brands)
            if isinstance(revision, DeadLetter):
                letters.append(revision)
                outputs += outputs_of(rejection(revision, now), revision.position, self.topics)
            else:
                value = _as_sent(record, revision)
                outputs.append(Outgoing(self.topics.revisions, revision.article_id, value, {FORMAT: "revision"}))
        return outputs, letters

    async def send_feedback(self, payload: bytes) -> None:
        """A flag is for the detector alone."""
        sent = _FROM_THE_DESK.validate_json(payload)
        if isinstance(sent, Erasure):
            return await self.erase(sent)
        event = Envelope(event=sent.verdict() if isinstance(sent, Feedback) else sent, received_at=datetime.now(UTC))
        feedback = [Outgoing(self.topics.feedback, sent.article_id, payload)] if isinstance(sent, Feedback) else []
        await self.publisher.publish([event.to(self.topics), *feedback])
        return None

    async def erase(self, erasure: Erasure) -> None:
        """The detector hears it as an event. The other roles hear it as a report, which is kept for any that is new."""
        report = Report(reporter=f"erasure {erasure.article_id}", reported_at=erasure.erased_at, erasure=erasure)
        event = Envelope(event=erasure, received_at=erasure.erased_at).to(self.topics)
        await self._publish([event, Outgoing(self.topics.status, report.reporter, report.encode())])

    async def tell(self, report: Report) -> None:
        await self._publish([Outgoing(self.topics.status, report.reporter, report.encode())])


async def send_records(
    records: Iterable[Record], settings: Settings, report: Callable[[DeadLetter], None]
) -> tuple[int, int]:
    """Returns how many were sent and how many rejected. A pipe's records go as they come."""
    await ensure_topics(settings, only=Topics.of(settings).named(("revisions", "decisions", "dead_letters")))
    queue: Queue[Record | None] = Queue(_SEND_AT_ONCE)

    def read() -> None:
        try:
            for record in records:
                queue.put(record)
        except Exception as error:
            queue.put(Record("the input", error=f"the reader failed: {where(error)}"))
        queue.put(None)

    threading.Thread(target=read, daemon=True).start()
    total = rejected = 0
    async with open_publisher(settings) as publisher:
        inbox, is_open = KafkaInbox(Topics.of(settings), publisher, settings.brands), True
        while is_open:
            taken = [queue.get() for _ in range(queue.qsize())]
            batch, is_open = list(filter(None, taken)), None not in taken
            for letter in await inbox.submit(batch) if batch else await asyncio.sleep(0.01, []):
                report(letter)
                rejected += 1
            total += len(batch)
    return total - rejected, rejected


async def follow_erasures(settings: Settings, database: Database) -> None:
    """For the poller, which consumes nothing else."""

    def carry_out(erasure: Erasure) -> None:
        with scrubbing_transaction(database):
            erase(database, erasure)

    while True:
        try:
            async for record in read_topic(settings, Topics.of(settings).status, follow=True):
                with suppress(ValueError):
                    if erasure := Report.model_validate_json(record.value or b"").erasure:
                        await asyncio.to_thread(carry_out, erasure)
        except (BrokerError, KafkaError) as error:
            log.warning("cannot hear of erasures, which needs Read on the status topic", cause=type(error).__name__)
            await asyncio.sleep(60)


def _as_sent(record: Record, revision: Revision) -> bytes:
    """The intake normalises the text, so it goes as it came, unless its markup is too large for a message."""
    text = {field_name(name): value for name, value in (record.fields or {}).items() if value is not None}
    fields = revision.model_dump(mode="json", exclude_none=True)
    if revision.titles:
        fields["titles"] = {name: as_html(title) for name, title in revision.titles.items()}
    value = json.dumps(fields | {name: text[name] for name in ("headline", "body") if fields.get(name)}).encode()
    if len(value) > MESSAGE_BYTES // 4:
        fields |= {name: as_html(fields[name]) for name in ("headline", "body") if name in fields}
        value = json.dumps(fields, ensure_ascii=False).encode()
    return value


def stored(
    database: Database, kind: type[M], keep: Callable[[M, Delivery], object], newer_than: float = math.inf
) -> Handler:
    """A handler that has each batch stored and confirmed before its offsets may be committed.

    `newer_than` is in seconds.
    """

    def store(batch: Sequence[Delivery]) -> None:
        with scrubbing_transaction(database):
            for delivery in (delivery for delivery in batch if time.time() - delivery.timestamp < newer_than):
                try:
                    keep(kind.model_validate_json(delivery.value or b""), delivery)
                except (ValueError, OverflowError, TypeError, sqlite3.IntegrityError) as error:
                    cause = type(error).__name__
                    log.warning(
                        f"skipping a record that is not a {kind.__name__}", position=delivery.position, cause=cause
                    )

    async def handle(waiting: Sequence[Delivery]) -> int:
        await asyncio.to_thread(store, batch := batch_of(waiting))
        await database.confirm()
        return len(batch)

    return handle
