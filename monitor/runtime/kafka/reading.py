"""Read a topic outside any consumer group, for `tail`, `dead-letters` and the fault test."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition

from monitor.errors import BrokerError
from monitor.runtime.kafka.connection import client_options, connected
from monitor.runtime.kafka.topics import open_admin
from monitor.settings import Settings


async def read_topic(settings: Settings, topic: str, *, past: bool = True, follow: bool = False) -> AsyncIterator[Any]:
    async with open_admin(settings) as admin:
        described = {found["topic"]: found["partitions"] for found in await admin.describe_topics()}
    if topic not in described:
        raise BrokerError(f"the topic {topic} does not exist; run `headline-monitor topics`")
    options = {"isolation_level": "read_committed", "auto_offset_reset": "earliest" if past else "latest"}
    async with connected(AIOKafkaConsumer(**client_options(settings), **options), settings) as consumer:
        partitions = [TopicPartition(topic, partition["partition"]) for partition in described[topic]]
        consumer.assign(partitions)
        ends = await consumer.end_offsets(partitions)
        while follow or any([await consumer.position(tp) < end for tp, end in ends.items()]):
            for records in (await consumer.getmany(timeout_ms=500)).values():
                for record in records:
                    yield record


async def read_record(settings: Settings, topic: str, partition: int, offset: int) -> bytes | None:
    """None if the topic no longer has it."""
    async with connected(AIOKafkaConsumer(**client_options(settings)), settings) as consumer:
        consumer.assign([tp := TopicPartition(topic, partition)])
        consumer.seek(tp, offset)
        records = (await consumer.getmany(timeout_ms=5000, max_records=1)).get(tp, [])
        return next((record.value for record in records if record.offset == offset), None)
