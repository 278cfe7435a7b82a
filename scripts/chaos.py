"""Stream revisions through real Kafka while workers and the broker fail, and check the output against `replay`."""

from __future__ import annotations

import argparse
import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import zlib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError

from monitor.errors import BrokerError
from monitor.infra.logs import configure_logging
from monitor.runtime.kafka.connection import Outgoing, open_publisher
from monitor.runtime.kafka.envelopes import POSITION
from monitor.runtime.kafka.reading import read_topic
from monitor.runtime.kafka.topics import Topics, ensure_topics, open_admin
from monitor.settings import Settings
from scripts.chaos_verdict import MUST_BE_ZERO, compare
from scripts.local_kafka import LocalKafka, why_not
from scripts.made_up_news import revisions

FAULTS = ("kill", "freeze", "wipe", "add", "remove", "broker")

_WEIGHTS = (8, 3, 3, 2, 2, 1)
_SESSION_SECONDS = 6
_COMMAND = (sys.executable, "-m", "monitor")


@dataclass
class Fleet:
    """The workers, which are started again when they exit, as a supervisor would."""

    folder: Path
    broker: str
    generator: str
    workers: dict[str, subprocess.Popen[bytes]] = field(default_factory=dict)
    own_exits: int = 0

    def start(self, name: str) -> None:
        role, number = name.split("-")
        flags = [
            "--broker",
            self.broker,
            "--generator",
            self.generator,
            "--port",
            "0",
            "--data-dir",
            str(self.folder / name),
        ]
        settings = {"SESSION_TIMEOUT": str(_SESSION_SECONDS), "STATE_STORE": ("memory", "rocksdb")[int(number) % 2]}
        variables = os.environ | {f"HEADLINE_MONITOR_{key}": value for key, value in settings.items()}
        with (self.folder / f"{name}.log").open("ab") as log:
            self.workers[name] = subprocess.Popen([*_COMMAND, "worker", role, *flags], stderr=log, env=variables)

    async def stop(self, name: str, how: signal.Signals) -> None:
        worker = self.workers.pop(name)
        worker.send_signal(how)
        await asyncio.to_thread(worker.wait)

    async def supervise(self) -> None:
        while True:
            for name in [name for name, worker in self.workers.items() if worker.poll() is not None]:
                self.own_exits += 1
                self.start(name)
            await asyncio.sleep(1)

    async def suffer(self, fault: str, kafka: LocalKafka, rng: Random) -> None:
        role = rng.choice(("detector", "detector", "generator"))
        name, spare = f"{role}-{rng.randrange(2)}", f"{role}-3"
        if fault == "broker":
            await asyncio.to_thread(kafka.stop, rng.choice((signal.SIGKILL, signal.SIGTERM)))
            await asyncio.to_thread(kafka.start)
        elif fault == "freeze":
            (frozen := self.workers[name]).send_signal(signal.SIGSTOP)
            await asyncio.sleep(_SESSION_SECONDS + rng.uniform(3, 6))
            frozen.send_signal(signal.SIGCONT)
        elif fault in ("add", "remove") and (fault == "add") != (spare in self.workers):
            self.start(spare) if fault == "add" else await self.stop(spare, signal.SIGTERM)
        else:
            name = "detector-1" if fault == "wipe" else name
            await self.stop(name, signal.SIGKILL if fault in ("kill", "wipe") else signal.SIGTERM)
            if fault == "wipe":
                shutil.rmtree(self.folder / name, ignore_errors=True)
            self.start(name)


async def run(count: int, faults: int, seed: int, generator: str, folder: Path) -> Counter[str]:
    rng, stream = Random(seed), list(revisions(count, seed))
    plan = [*rng.sample(FAULTS, len(FAULTS)), *rng.choices(FAULTS, _WEIGHTS, k=faults)][:faults]
    kafka = LocalKafka(folder / "kafka")
    settings, fleet = Settings(broker=kafka.address), Fleet(folder, kafka.address, generator)
    supervisor = asyncio.create_task(fleet.supervise())
    try:
        kafka.start()
        await ensure_topics(settings)
        for name in ("detector-0", "detector-1", "generator-0", "generator-1"):
            fleet.start(name)
        # Each fault strikes while its share of the stream is on its way.
        size = -(-count // (faults + 1))
        await _send(stream[:size], settings, 0)
        await _drained(settings)
        for number, fault in enumerate(plan, start=1):
            print(f"fault {number} of {faults}: {fault}", file=sys.stderr, flush=True)
            seconds = rng.uniform(5, 9)
            sending = asyncio.create_task(_send(stream[number * size : (number + 1) * size], settings, seconds))
            await asyncio.sleep(rng.uniform(1, seconds - 1))
            await fleet.suffer(fault, kafka, rng)
            await sending
        await _drained(settings)
        topics = Topics.of(settings)
        accepted = {
            f"{record.topic}, partition {record.partition}, offset {record.offset}": record.value
            async for record in read_topic(settings, topics.revisions)
        }
        decisions = [
            (dict(r.headers)[POSITION].decode(), json.loads(r.value))
            async for r in read_topic(settings, topics.decisions)
        ]
        proposals = [json.loads(record.value) async for record in read_topic(settings, topics.proposals)]
    finally:
        supervisor.cancel()
        for name in list(fleet.workers):
            await fleet.stop(name, signal.SIGKILL)
        kafka.stop()
    replay = [*_COMMAND, "replay", "-", "--all", "--generator", generator]
    replayed = await asyncio.to_thread(subprocess.check_output, replay, input=b"\n".join(accepted.values()))
    counts = compare(dict(zip(accepted, map(json.loads, replayed.splitlines()), strict=True)), decisions, proposals)
    counts.update(
        {f"faults: {fault}": plan.count(fault) for fault in FAULTS} | {"workers that exited": fleet.own_exits}
    )
    return counts


async def _send(stream: list[dict[str, Any]], settings: Settings, seconds: float) -> None:
    """With no key and with librdkafka's partitioner. What the broker does not confirm is sent again."""
    topic, partitions = Topics.of(settings).revisions, settings.partitions
    waiting = [
        Outgoing(topic, None, json.dumps(r).encode(), partition=zlib.crc32(r["article_id"].encode()) % partitions)
        for r in stream
    ]
    while waiting:
        try:
            async with open_publisher(settings) as publisher:
                while waiting:
                    await publisher.publish(waiting[:20])
                    del waiting[:20]
                    await asyncio.sleep(seconds * min(1, 20 / len(stream)))
        except (KafkaError, BrokerError):
            await asyncio.sleep(1)


async def _drained(settings: Settings, seconds: float = 180) -> None:
    """Returns when every group has committed all of its input, or when none has moved for `seconds`."""
    topics, before, moved_at = Topics.of(settings), None, time.monotonic()
    inputs = (("detector", topics.revisions), ("detector", topics.events), ("generator", topics.jobs))
    async with open_admin(settings) as admin, AIOKafkaConsumer(bootstrap_servers=settings.broker) as consumer:
        while time.monotonic() - moved_at < seconds:
            await asyncio.sleep(1)
            lags = []
            for role, topic in inputs:
                try:
                    done = await admin.list_consumer_group_offsets(f"headline-monitor-{role}")
                except KafkaError:  # the group's coordinator is still loading
                    done = {}
                ends = await consumer.end_offsets([TopicPartition(topic, n) for n in range(settings.partitions)])
                lags.append(sum(end - (done[tp].offset if tp in done else 0) for tp, end in ends.items()))
            if not any(lags):
                return
            before, moved_at = lags, moved_at if lags == before else time.monotonic()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--revisions", type=int, default=20_000)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--generator", default="substitution")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the logs and the broker's data")
    parser.add_argument("--detector", default="words", choices=("words", "reader"))
    arguments = parser.parse_args()
    os.environ["HEADLINE_MONITOR_DETECTOR"] = arguments.detector  # for the workers, and the replay that checks them
    if reason := why_not():
        sys.exit(reason)
    configure_logging(50)
    with tempfile.TemporaryDirectory() as temporary:
        (folder := arguments.keep or Path(temporary)).mkdir(parents=True, exist_ok=True)
        counts = asyncio.run(run(arguments.revisions, arguments.faults, arguments.seed, arguments.generator, folder))
    for name, number in sorted(counts.items()):
        print(f"{name:26}{number:>8,}")
    sys.exit(any(counts[name] for name in MUST_BE_ZERO))


if __name__ == "__main__":
    main()
