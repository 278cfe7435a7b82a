"""Run the benchmarks one after another, print their tables, and write the figures to a JSON file."""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from random import Random
from typing import Any

from benchmarks import detector, engines, report, service
from benchmarks.peers import convert_writer
from monitor.errors import MonitorError
from monitor.infra.logs import configure_logging
from monitor.settings import Settings
from scripts.local_kafka import LocalKafka, why_not
from training.corpus.files import read_lines
from training.corpus.labelled import labelled_files, read_labelled

PARTS = ("writer", "reader", "pipeline", "neighbour", "words", "alerts", "desks")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="see docs/models.md")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--pairs", type=int, default=32, help="for the writer; the reader and the alerts take more")
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--output", type=Path, default=Path("build/bench.json"))
    arguments = parser.parse_args()
    configure_logging(50)
    results: dict[str, Any] = {
        "machine": _machine(arguments.device),
        "device": arguments.device,
        "threads": arguments.threads,
    }
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        for name, figures in _measure(arguments, Path(work)):
            print(f"Timed: {name}", file=sys.stderr)
            results[name] = figures
            arguments.output.write_text(json.dumps(results | {"served": report.served(results)}, indent=2) + "\n")
    print(report.table(results))


def _measure(arguments: argparse.Namespace, work: Path) -> Iterator[tuple[str, Any]]:
    parts, data, count = set(arguments.only or PARTS), arguments.data, arguments.pairs
    settings = Settings(detector="reader", device=arguments.device, threads=arguments.threads)
    pairs = [pair for path in labelled_files(data, "valid") for pair in read_labelled(path)]
    Random(0).shuffle(pairs)
    if parts & {"writer", "pipeline"}:
        convert_writer(work, settings.device)
    if "writer" in parts:
        yield "writer", engines.compare_writers([pair for pair in pairs if pair.needs_alert][:count], settings, work)
    if "reader" in parts:
        yield "reader", engines.compare_readers(pairs[: 2 * count], settings)
    if "pipeline" in parts:
        yield "pipeline", engines.compare_pipelines(_lines(data / "articles-valid.jsonl.gz"), settings, work)
    if "neighbour" in parts:
        yield "neighbour", engines.time_beside_neighbour(_lines(data / "articles-valid.jsonl.gz"), settings)
    if "desks" in parts:
        yield "desks", service.time_desks(data_dir=work / "desks")
    with ExitStack() as stack:
        broker = None
        if parts & {"words", "alerts"} and (reason := why_not()):
            print(f"Not timed through Kafka: {reason}.", file=sys.stderr)
        elif parts & {"words", "alerts"}:
            stack.callback((kafka := LocalKafka(work / "kafka")).stop)
            kafka.start()
            broker = kafka.address
        if "alerts" in parts:
            wrong, given = (
                [p for p in pairs if p.label == "wrong"][: 5 * count // 2],
                dict[str, object](device=settings.device),
            )
            alerts = {"serve": service.time_alerts(["serve"], wrong, data_dir=work / "serve", **given)}
            if broker:
                given |= {"broker": broker, "topic_prefix": "alerts-"}
                alerts["worker all"] = service.time_alerts(["worker", "all"], wrong, data_dir=work / "worker", **given)
            yield "alerts", alerts
        if "words" in parts:
            yield "words", detector.compare_word_paths(_lines(*sorted(data.glob("articles-*"))), work, broker)
            yield "long_articles", detector.time_long_articles()


def _lines(*paths: Path) -> list[bytes]:
    return [line.strip().encode() for path in paths for line in read_lines(path)]


def _machine(device: str) -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    peers = [*["ctranslate2"] * (device == "cpu"), "transformers", "torch"]
    versions = ", ".join(f"{name} {version(name)}" for name in peers)
    import onnxruntime

    cpu = f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores"
    if device == "cuda":
        cpu += (
            "; "
            + subprocess.check_output(["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"], text=True).strip()
        )
    return f"{cpu}; Python {platform.python_version()}, ONNX Runtime {onnxruntime.__version__}, {versions}"


if __name__ == "__main__":
    try:
        main()
    except MonitorError as error:
        sys.exit(f"error: {error}")
