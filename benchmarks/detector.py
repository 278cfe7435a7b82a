"""The word-level path: beside the first release, through Kafka, and on the longest articles."""

from __future__ import annotations

import asyncio
import json
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from random import Random

from benchmarks.processes import running, variables
from benchmarks.word_path import FOREIGN
from monitor.detector.state import ArticleState
from monitor.intake.validate import parse_revision
from monitor.messages import Arrival
from monitor.runtime.assemble import build_detector
from monitor.runtime.kafka.connection import Outgoing, open_publisher
from monitor.runtime.kafka.reading import read_topic
from monitor.runtime.kafka.topics import Topics
from monitor.settings import Settings
from scripts.made_up_news import sentence

RELEASE = "e1af466"

_ROOT = Path(__file__).parents[1]
_RUNS = 3


def compare_word_paths(lines: Sequence[bytes], work: Path, broker: str | None) -> dict[str, float]:
    """Revisions a second, the best of a few turns each. The release needs git history, and Kafka a broker."""
    (articles := work / "articles").write_bytes(b"\n".join(lines))
    archive = subprocess.run(["git", "archive", RELEASE, "monitor", "export"], cwd=_ROOT, capture_output=True)
    trees = {"ours": _ROOT}
    if not archive.returncode:
        trees["release"] = work / "release"
        trees["release"].mkdir()
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=trees["release"], check=True)
    command = [sys.executable, str(_ROOT / "benchmarks" / "word_path.py"), str(articles)]
    rates = defaultdict[str, list[float]](list)
    for run in range(_RUNS):
        for name, tree in trees.items():
            printed = subprocess.check_output(command, env=variables(detector="words") | {"PYTHONPATH": str(tree)})
            rates[name].append(float(printed))
        if broker:
            rates["kafka"].append(_rate_through_kafka(lines, broker, f"words-{run}-"))
    return {name: max(found) for name, found in rates.items()}


def _rate_through_kafka(lines: Sequence[bytes], broker: str, prefix: str) -> float:
    """From the first revision sent until the broker has the last one's state, after a tenth of them as a warm-up."""
    with running("worker", "detector", broker=broker, detector="words", topic_prefix=prefix):
        return asyncio.run(_rate(lines, Settings(broker=broker, topic_prefix=prefix)))


async def _rate(lines: Sequence[bytes], settings: Settings) -> float:
    topics, warm_up, lines = Topics.of(settings), len(FOREIGN) + len(lines) // 10, [*FOREIGN, *lines]
    messages = [Outgoing(topics.revisions, str(json.loads(line)["article_id"]), line) for line in lines]
    async with open_publisher(settings) as publisher:
        for first, last in ((0, warm_up), (warm_up, len(lines))):
            started = time.time()
            await publisher.publish(messages[first:last])
            await asyncio.sleep((last - first) / 300)  # looking would take a core
            while sum([1 async for _ in read_topic(settings, topics.decisions)]) < last:  # noqa: ASYNC110
                await asyncio.sleep(2)
    await asyncio.sleep(1)
    finished = max([record.timestamp async for record in read_topic(settings, topics.state)]) / 1000
    return float((len(lines) - warm_up) / (finished - started))


def time_long_articles() -> dict[str, list[float]]:
    """Milliseconds for the second revision of made-up articles of 2,000 and 20,000 words."""
    detector, rng = build_detector(Settings(detector="words")), Random(0)

    def second_revision(kind: str, words: int) -> float:
        lines = [[sentence(rng) for _ in range(words // 24)] for _ in range(2)]
        old, new = {
            "one fact changed": ("\n".join(["Two boats sank.", *lines[0]]), "\n".join(["Five boats sank.", *lines[0]])),
            "rewritten": ("\n".join(lines[0]), "\n".join(lines[1])),
            "one word repeated": ("boats " * words, "boats " * (words // 2) + "sank " + "boats " * (words // 2)),
        }[kind]
        state, ending = ArticleState(), sentence(rng)  # so that no run finds an earlier one's text in a cache
        for body in (f"{old} {ending}", f"{new} {ending}"):
            revision = parse_revision({"article_id": "a", "headline": "Two boats sink", "body": body})
            started = time.perf_counter()
            state = detector.step(state, Arrival(revision=revision), datetime.now(UTC)).state
        return 1000 * (time.perf_counter() - started)

    return {
        kind: [min(second_revision(kind, words) for _ in range(_RUNS)) for words in (2000, 20_000)]
        for kind in ("one fact changed", "rewritten", "one word repeated")
    }
