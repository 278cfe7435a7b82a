"""The whole path through a real broker on the same machine: the detector's rate, and the time to a proposal."""

from __future__ import annotations

import asyncio
import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

import httpx

from monitor.runtime.kafka.connection import Outgoing, open_publisher
from monitor.runtime.kafka.reading import read_topic
from monitor.runtime.kafka.topics import Topics, ensure_topics
from monitor.settings import Settings
from scripts.local_kafka import LocalKafka, free_port
from scripts.made_up_news import history

RATE, SECONDS = 20, 30


def time_through_kafka(lines: Sequence[bytes], folder: Path, device: str) -> dict[str, Any]:
    kafka = LocalKafka(folder)
    settings = Settings(broker=kafka.address)
    with ExitStack() as stack:
        stack.callback(kafka.stop)
        kafka.start()
        asyncio.run(ensure_topics(settings))
        _start("detector", settings, device, stack)
        results = {"per_second": asyncio.run(_rate(lines, settings))}
        started, generator = time.perf_counter(), _start("generator", settings, device, stack)
        results["generator_ready_seconds"] = time.perf_counter() - started
        results |= asyncio.run(_latency(settings))
        status = Path(f"/proc/{generator.pid}/status")
        for line in status.read_text().splitlines() if status.exists() else []:
            if line.startswith("VmHWM"):
                results["generator_megabytes"] = int(line.split()[1]) / 1000
        return results


def _start(role: str, settings: Settings, device: str, stack: ExitStack) -> subprocess.Popen[bytes]:
    flags = ["--broker", settings.broker, "--port", str(port := free_port()), "--device", device]
    flags += ["--detector", "words"]  # the reader is timed by itself, and would hide what Kafka costs
    command, variables = (
        [sys.executable, "-m", "monitor", "worker", role, *flags],
        os.environ | {"HEADLINE_MONITOR_CONFIG": os.devnull},
    )
    worker = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, env=variables))
    stack.callback(worker.kill)
    with httpx.Client(timeout=300) as client:
        while worker.poll() is None:
            try:
                if client.get(f"http://127.0.0.1:{port}/readyz").is_success:
                    return worker
            except httpx.TransportError:
                pass
            time.sleep(0.1)
    raise RuntimeError(f"the {role} exited with {worker.returncode}")


async def _rate(lines: Sequence[bytes], settings: Settings) -> float:
    """From the first revision sent until the broker has the last one's state, after a tenth of them as a warm-up."""
    topics, warm_up = Topics.of(settings), len(lines) // 10
    messages = [Outgoing(topics.revisions, str(json.loads(line)["article_id"]), line) for line in lines]
    async with open_publisher(settings) as publisher:
        for first, last in ((0, warm_up), (warm_up, len(lines))):
            started = time.time()
            await publisher.publish(messages[first:last])
            while sum([1 async for _ in read_topic(settings, topics.decisions)]) < last:  # noqa: ASYNC110
                await asyncio.sleep(2)
    await asyncio.sleep(1)
    finished = max([record.timestamp async for record in read_topic(settings, topics.state)]) / 1000
    return float((len(lines) - warm_up) / (finished - started))


async def _latency(settings: Settings) -> dict[str, float]:
    """One revision in twenty is stale. The time runs from before it is sent until a consumer has its proposal."""
    topics, rng, sent, waits = Topics.of(settings), Random(0), dict[str, float](), list[float]()
    stories = [next(history(f"latency-{number}", rng)) for number in range(SECONDS + 1)]

    def message(story: dict[str, Any], version: int, body: str) -> Outgoing:
        return Outgoing(
            topics.revisions, story["article_id"], json.dumps(story | {"version": version, "body": body}).encode()
        )

    async def listen() -> None:
        async for record in read_topic(settings, topics.proposals, follow=True):
            if started := sent.pop(record.key.decode(), None):
                waits.append(1000 * (time.perf_counter() - started))

    listening = asyncio.create_task(listen())
    async with open_publisher(settings) as publisher:
        await publisher.publish(message(story, 1, story["body"]) for story in stories)
        begun = 0.0
        for second, story in enumerate(stories):
            sent[story["article_id"]] = time.perf_counter()
            await publisher.publish([message(story, 2, story["body"].replace("At least ", "At least 1", 1))])
            while not second and sent:  # the generator is still working off the first part's jobs  # noqa: ASYNC110
                await asyncio.sleep(0.1)
            if not second:
                await _caught_up(settings)
            begun = begun or time.perf_counter()
            quiet = next(history(f"quiet-{second}", rng))
            for step in range(1, RATE):
                await asyncio.sleep(max(0, begun + second + step / RATE - time.perf_counter()))
                await publisher.publish(
                    [message(quiet, step, f"{quiet['body']}\nThe road reopened after {step + 20} minutes.")]
                )
            await asyncio.sleep(max(0, begun + second + 1 - time.perf_counter()))
    await asyncio.sleep(2)
    listening.cancel()
    if sent:
        raise RuntimeError(f"{len(sent)} proposals did not arrive")
    return {"latency_median_ms": median(waits[1:]), "latency_worst_ms": max(waits[1:])}


async def _caught_up(settings: Settings) -> None:
    before, count = -1, 0
    while count != before:
        await asyncio.sleep(3)
        before, count = count, sum([1 async for _ in read_topic(settings, Topics.of(settings).proposals)])
