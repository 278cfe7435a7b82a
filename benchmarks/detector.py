"""The detector in one process: each word-level stage, the longest articles, and the whole with the reader."""

from __future__ import annotations

import json
import time
import tracemalloc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from random import Random
from typing import Any

from monitor.detector.state import ArticleState
from monitor.intake.documents import ReadOptions
from monitor.intake.read import read_bytes
from monitor.intake.validate import parse_revision, validate
from monitor.messages import Arrival, Revision
from monitor.runtime.assemble import build_detector
from monitor.settings import Settings
from scripts.made_up_news import sentence

_READ_ARTICLES = 60


def time_stages(lines: Sequence[bytes]) -> dict[str, Any]:
    """Milliseconds for one revision, with nothing remembered from an earlier pass."""
    detector, states, now = build_detector(Settings(detector="words")), dict[str, bytes](), datetime.now(UTC)
    detector.judge.assessor.compare("Two boats sink", "Two boats sank at Orlby.", "Five boats sank at Orlby.")
    seconds = dict.fromkeys(("parse", "validate and normalise", "diff and decide", "load and store state"), 0.0)

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        seconds[name] += time.perf_counter() - started

    for line in lines:
        with stage("parse"):
            (record,) = read_bytes(line, "bench", ReadOptions())
        with stage("validate and normalise"):
            revision = validate(record)
        assert isinstance(revision, Revision)
        with stage("load and store state"):
            state = (
                ArticleState.decode(states[revision.article_id]) if revision.article_id in states else ArticleState()
            )
        with stage("diff and decide"):
            step = detector.step(state, Arrival(revision=revision), now)
        with stage("load and store state"):
            states[revision.article_id] = step.state.encode()
    return {
        "per_second": len(lines) / sum(seconds.values()),
        "stage_ms": {name: 1000 * total / len(lines) for name, total in seconds.items()},
        "state_kilobytes": sum(map(len, states.values())) / len(states) / 1000,
    }


def time_reader(lines: Sequence[bytes], device: str) -> dict[str, float]:
    """With the default settings, over the histories of the first articles."""
    revisions = [parse_revision(json.loads(line)) for line in lines]
    chosen = set(list(dict.fromkeys(revision.article_id for revision in revisions))[:_READ_ARTICLES])
    detector, states = build_detector(Settings.model_validate({"device": device})), dict[str, ArticleState]()
    seconds = []
    for revision in (revision for revision in revisions if revision.article_id in chosen):
        started, state = time.perf_counter(), states.get(revision.article_id, ArticleState())
        states[revision.article_id] = detector.step(state, Arrival(revision=revision), datetime.now(UTC)).state
        seconds.append(time.perf_counter() - started)
    return {"revisions": len(seconds), "per_second": len(seconds) / sum(seconds), "slowest_ms": 1000 * max(seconds)}


def time_long_articles() -> dict[str, dict[str, float]]:
    """The second revision of made-up articles of 2,000 and 20,000 words."""
    detector, results, rng = build_detector(Settings(detector="words")), {}, Random(0)

    def second_revision(kind: str, words: int) -> Iterator[None]:
        lines = [[sentence(rng) for _ in range(words // 24)] for _ in range(2)]
        old, new = {
            "one fact changed": ("\n".join(["Two boats sank.", *lines[0]]), "\n".join(["Five boats sank.", *lines[0]])),
            "rewritten": ("\n".join(lines[0]), "\n".join(lines[1])),
            "one word repeated": ("boats " * words, "boats " * (words // 2) + "sank " + "boats " * (words // 2)),
        }[kind]
        state = ArticleState()
        for body in (old, new):
            revision = parse_revision({"article_id": "a", "headline": "Two boats sink", "body": body})
            state = detector.step(state, Arrival(revision=revision), datetime.now(UTC)).state
            yield

    for kind in ("one fact changed", "rewritten", "one word repeated"):
        for words in (2000, 20_000):
            next(steps := second_revision(kind, words))
            started = time.perf_counter()
            next(steps)
            milliseconds = 1000 * (time.perf_counter() - started)
            tracemalloc.start()
            list(second_revision(kind, words))
            results[f"{words:,} words, {kind}"] = {
                "ms": milliseconds,
                "megabytes": tracemalloc.get_traced_memory()[1] / 1e6,
            }
            tracemalloc.stop()
    return results
