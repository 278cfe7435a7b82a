"""The benchmarks' figures as ratios, and as the table of docs/performance.md."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from benchmarks.service import BACKLOG, DESKS, OPEN_PROPOSALS
from training.evaluation.tables import Table

_PEERS = {"ctranslate2": "CTranslate2 int8", "transformers": "transformers"}


class Row(NamedTuple):
    what: str
    ours: float
    beside: str = ""
    theirs: float | None = None
    more_is_better: bool = False
    key: str = ""
    """Its name under `served`."""

    @property
    def ratio(self) -> float | None:
        """Above 1 where we win."""
        return self.theirs and (self.ours / self.theirs if self.more_is_better else self.theirs / self.ours)


def served(results: dict[str, Any]) -> dict[str, float | None]:
    return {row.key: row.ratio for row in _rows(results) if row.key}


def table(results: dict[str, Any]) -> Table:
    def figure(value: float | None) -> str:
        return "" if value is None else f"{value:,.{int(value < 30)}f}"

    rows = [
        [r.what, figure(r.ours), r.beside, figure(r.theirs), f"{r.ratio:.2f}" if r.ratio else ""]
        for r in _rows(results)
    ]
    return Table(results["machine"], ["Measurement", "Ours", "Compared with", "Its figure", "Our advantage"], rows)


def _rows(results: dict[str, Any]) -> Iterator[Row]:
    if writer := results.get("writer"):
        ours = writer["ours"]
        for key, name in (peers := [(key, name) for key, name in _PEERS.items() if key in writer]):
            yield Row(
                "One story's candidates, mean ms", ours["mean_ms"], name, writer[key]["mean_ms"], key=f"writer_vs_{key}"
            )
        key, name = peers[0]
        best, theirs = (max(engine["per_second"].values()) for engine in (ours, writer[key]))
        yield Row("Stories a second, at the best batch size", best, name, theirs, True, f"writer_batched_vs_{key}")
        yield Row("The writer's process, MB", ours["megabytes"], name, writer[key]["megabytes"])
    if reader := results.get("reader"):
        ours, peer = reader["ours"], reader["transformers"]
        yield Row(
            "One reading, mean ms", ours["mean_ms"], "transformers", peer["mean_ms"], key="reader_vs_transformers"
        )
    if pipeline := results.get("pipeline"):
        ours, peer = (pipeline[name]["per_second"] for name in ("ours", "transformers"))
        yield Row(
            "Revisions to proposals, a second", ours, "transformers, no gate", peer, True, "pipeline_vs_transformers"
        )
    if rates := results.get("neighbour"):
        yield Row("Revisions a second beside a busy process", rates["busy"], "The same, idle", rates["idle"], True)
    if words := results.get("words"):
        yield Row("Words only, revisions a second", words["ours"], "The first release", words.get("release"), True)
        if "kafka" in words:
            yield Row("The same through Kafka", words["kafka"], "With no Kafka", words["ours"], True)
    for name, alerts in results.get("alerts", {}).items():
        yield Row(f"`{name}`: revision to alert, median ms", alerts["median_ms"])
        yield Row(f"`{name}`: the 99th percentile of {alerts['alerts']}", alerts["p99_ms"])
        yield Row(
            f"`{name}`: behind {BACKLOG:,} jobs, mean ms",
            alerts["backlog_ms"],
            "The same stories, idle",
            alerts["idle_ms"],
        )
        yield Row(f"`{name}`: peak MB", alerts["megabytes"])
    if desks := results.get("desks"):
        yield Row(
            f"A post with {OPEN_PROPOSALS:,} open proposals and {DESKS} desks, ms",
            desks["desks_ms"],
            "No desk",
            desks["no_desk_ms"],
        )
    for kind, (usual, long) in results.get("long_articles", {}).items():
        yield Row(f"20,000 words, {kind}, ms", long, "Ten of 2,000 words", 10 * usual)
