"""Run the benchmarks one after another, print their tables, and write the figures to a JSON file."""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from benchmarks.detector import time_long_articles, time_reader, time_stages
from benchmarks.generator import compare_engines, engine_table
from benchmarks.through_kafka import time_through_kafka
from monitor.errors import MonitorError
from monitor.infra.logs import configure_logging
from scripts.local_kafka import why_not
from training.corpus.files import read_lines
from training.corpus.pairs import read_pairs
from training.evaluation.tables import Table

PARTS = ("detector", "generator", "kafka")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="see docs/models.md")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--pairs", type=int, default=160, help="for throughput and quality")
    parser.add_argument("--timed", type=int, default=24, help="for latency; a half and a quarter of it for beams")
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--output", type=Path, default=Path("build/bench.json"))
    arguments = parser.parse_args()
    configure_logging(50)
    parts, data = arguments.only or PARTS, arguments.data
    results: dict[str, Any] = {"machine": _machine(), "device": arguments.device, "threads": arguments.threads}
    print(results["machine"], end="\n\n")
    lines = [line.encode() for path in sorted(data.glob("articles-*")) for line in read_lines(path)]
    if not lines:
        sys.exit(f"{data} has no articles-train, -valid or -test; set --data")
    if "detector" in parts:
        results["detector"], results["long_articles"] = (found := time_stages(lines)), time_long_articles()
        notes = [
            f"{found['per_second']:.0f} revisions a second; {found['state_kilobytes']:.1f} kB of state for an article."
        ]
        print(Table("The detector", ["Stage", "ms"], [[n, f"{ms:.2f}"] for n, ms in found["stage_ms"].items()], notes))
        print(Table("Long articles", ["", "ms", "MB"], [[n, *r.values()] for n, r in results["long_articles"].items()]))
        results["reader"] = time_reader(lines, arguments.device)
        print(Table("With the reader", ["", ""], [[n.replace("_", " "), v] for n, v in results["reader"].items()]))
    if "generator" in parts:
        pairs = [p for name in ("articles", "leads") for p in read_pairs(data / f"{name}-valid.jsonl.gz") if p.updated]
        work = arguments.output.parent / "bench"
        results |= compare_engines(pairs[: arguments.pairs], arguments.timed, arguments.threads, arguments.device, work)
        print(engine_table(results))
    if "kafka" in parts and (reason := why_not()):
        print(f"Not timed through Kafka: {reason}.")
    elif "kafka" in parts:
        with tempfile.TemporaryDirectory() as folder:
            results["kafka"] = time_through_kafka(lines, Path(folder), arguments.device)
        print(
            Table(
                "Through Kafka", ["", ""], [[name.replace("_", " "), value] for name, value in results["kafka"].items()]
            )
        )
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    arguments.output.write_text(json.dumps(results, indent=2) + "\n")


def _machine() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    versions = ", ".join(f"{name} {version(name)}" for name in ("ctranslate2", "transformers", "torch"))
    import onnxruntime

    cpu = f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores"
    return f"{cpu}; Python {platform.python_version()}, ONNX Runtime {onnxruntime.__version__}, {versions}"


if __name__ == "__main__":
    try:
        main()
    except MonitorError as error:
        sys.exit(f"error: {error}")
