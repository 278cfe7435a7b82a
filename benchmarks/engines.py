"""The writer, the reader and the two together, beside their peers. The engines take turns, so that drift hits all."""

from __future__ import annotations

import json
import zlib
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from itertools import compress
from pathlib import Path
from statistics import mean, median
from typing import Any

from benchmarks import peers
from benchmarks.processes import Engine, busy_neighbour, confined_to
from benchmarks.word_path import FOREIGN
from monitor.detector.assess import Assessor
from monitor.detector.assessment import Assessment
from monitor.errors import MonitorError
from monitor.generator.bart.decoding import Hypothesis
from monitor.generator.bart.generator import BartGenerator, load_bart
from monitor.generator.base import StaleStory
from monitor.intake.documents import ReadOptions
from monitor.intake.read import read_bytes
from monitor.reader.input import encode_excerpt
from monitor.reader.reading import Reader
from monitor.runtime.assemble import BEAMS, build_detector, build_proposer, load_reader
from monitor.runtime.replay import replay
from monitor.settings import Settings
from training.corpus.labelled import LabelledPair

BATCH_SIZES = (1, 4, 8, 16)

_TURNS = 8


def compare_writers(pairs: Sequence[LabelledPair], settings: Settings, work: Path) -> dict[str, Any]:
    stories = (StaleStory(pair.headline, pair.old_body or "", pair.new_body, pair.stale_words) for pair in pairs)
    prompts = list(map(_generator(settings).prompt, stories))
    with ExitStack() as stack:
        peer = "ctranslate2" if settings.device == "cpu" else "transformers"
        builds = {"ctranslate2": peers.ctranslate2_writer, "transformers": peers.transformers_writer}
        engines = {"ours": stack.enter_context(Engine(_our_writer, settings))}
        for name in dict.fromkeys((peer, "transformers")):
            engines[name] = stack.enter_context(Engine(builds[name], work, *_sizes(settings)))
        results = _alternate(engines, [[prompt] for prompt in prompts])
        engines = {name: engines[name] for name in ("ours", peer)}
        by_length, rates = sorted(prompts, key=len), {name: dict[int, float]() for name in engines}
        for size in BATCH_SIZES:
            batches = [by_length[start : start + size] for start in range(0, len(prompts), size)]
            for name, timed in _alternate(engines, batches).items():
                rates[name][size] = len(prompts) / timed["seconds"]
    return {name: result | {"per_second": rates.get(name)} for name, result in results.items()}


def compare_readers(pairs: Sequence[LabelledPair], settings: Settings) -> dict[str, Any]:
    tokenizer = _our_reader(settings).model.tokenizer
    inputs = [encode_excerpt(pair.excerpt(), tokenizer) for pair in pairs]
    with Engine(_reading, settings, False) as ours, Engine(_reading, settings, True) as theirs:
        return _alternate({"ours": ours, "transformers": theirs}, inputs)


def compare_pipelines(lines: Sequence[bytes], settings: Settings, work: Path) -> dict[str, Any]:
    with Engine(_pipeline, settings, None) as ours, Engine(_pipeline, settings, work) as theirs:
        results = _alternate({"ours": ours, "transformers": theirs}, _turns(lines), warm_up=_WARM_UP)
    return {name: {"per_second": len(lines) / r["seconds"], "megabytes": r["megabytes"]} for name, r in results.items()}


def time_beside_neighbour(lines: Sequence[bytes], settings: Settings) -> dict[str, float]:
    """Revisions a second. Each rate has its own process, or the second would find the first's paragraphs cached."""
    seconds = {"idle": 0.0, "busy": 0.0}
    with (
        confined_to(settings.threads),
        Engine(_pipeline, settings, None) as idle,
        Engine(_pipeline, settings, None) as busy,
    ):
        idle.time(_WARM_UP)
        busy.time(_WARM_UP)
        for turn in _turns(lines):
            seconds["idle"] += idle.time(turn)[0]
            with busy_neighbour():
                seconds["busy"] += busy.time(turn)[0]
    return {name: len(lines) / total for name, total in seconds.items()}


def _turns(lines: Sequence[bytes]) -> list[bytes]:
    """Each has the whole histories of an eighth of the articles."""
    shares = [zlib.crc32(str(json.loads(line)["article_id"]).encode()) % _TURNS for line in lines]
    return [b"\n".join(compress(lines, (share == turn for share in shares))) for turn in sorted(set(shares))]


def _alternate(engines: dict[str, Engine], inputs: Sequence[Any], warm_up: Any = None) -> dict[str, dict[str, float]]:
    times = {name: list[float]() for name in engines}
    for item in [warm_up or inputs[-1], *inputs]:
        for name, engine in engines.items():
            times[name].append(engine.time(item)[0])
    return {
        name: {
            "median_ms": 1000 * median(seconds),
            "mean_ms": 1000 * mean(seconds),
            "seconds": sum(seconds),
            "megabytes": engines[name].megabytes(),
        }
        for name, (_, *seconds) in times.items()
    }


def _sizes(settings: Settings) -> tuple[int, int, str]:
    return BEAMS, settings.threads, settings.device


def _generator(settings: Settings) -> BartGenerator:
    return BartGenerator(load_bart(None, settings.cache_dir, settings.device, settings.threads), BEAMS)


def _our_writer(settings: Settings) -> peers.Write:
    generator = _generator(settings)
    end = generator.model.manifest.end_token
    return lambda prompts: generator.search(prompts, [prompt[: prompt.index(end) + 1] for prompt in prompts])


def _our_reader(settings: Settings) -> Reader:
    reader = load_reader(settings)
    assert reader
    return reader


def _reading(settings: Settings, is_peer: bool) -> Callable[[Any], object]:
    model = peers.transformers_reader(settings.threads, settings.device) if is_peer else _our_reader(settings).model
    return lambda encoded: model.run(encoded.ids, encoded.types)


class _Ungated(Assessor):
    def passes_gate(self, found: Assessment) -> bool:
        return True


class _PeerGenerator(BartGenerator):
    write_with: peers.Write

    def search(self, prompts: Sequence[list[int]], headlines: Sequence[Sequence[int]]) -> list[list[Hypothesis]]:
        return self.write_with(prompts)


def _pipeline(settings: Settings, work: Path | None) -> Callable[[bytes], int]:
    """With `work`, the same code runs both models in transformers, has no gate or screen, and checks all."""
    detector, proposer = build_detector(settings), build_proposer(settings)
    if work:
        reader, ours = Reader(peers.transformers_reader(settings.threads, settings.device)), detector.judge.assessor
        detector = replace(
            detector, judge=replace(detector.judge, assessor=_Ungated(ours.classifier, reader, ours.calibration))
        )
        generator = _PeerGenerator(_generator(settings).model, BEAMS)
        generator.write_with = peers.transformers_writer(work, *_sizes(settings))
        proposer = replace(proposer, generators=[generator, *proposer.generators[1:]], reader=reader, checks_all=True)

    def run(lines: bytes) -> int:
        records = read_bytes(lines, "bench", ReadOptions())
        decisions = list(replay(records, detector, proposer, lambda: datetime.now(UTC)))
        # A revision that fails is quick, and would flatter the rate.
        if failed := [decision.reason for decision in decisions if decision.outcome == "rejected"]:
            raise MonitorError(f"{len(failed)} revisions were rejected, the first because {failed[0]}")
        return len(decisions)

    return run


_WARM_UP = b"""{"article_id": "warm", "headline": "Two swans rescued", "body": "Two swans were rescued from a pond."}
{"article_id": "warm", "body": "Five swans were rescued from a pond."}
""" + b"\n".join(FOREIGN)
