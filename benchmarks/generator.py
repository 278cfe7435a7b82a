"""The generator beside transformers and CTranslate2, for speed and for quality."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.engines import BEAMS
from export.build import Target, cached_export
from export.checkpoint import Checkpoint
from monitor.generator.bart.engine import OnnxBart
from monitor.generator.bart.generator import SHIPPED_ADAPTER, SHORTLIST, BartGenerator
from monitor.generator.base import StaleStory
from training.corpus.pairs import Pair
from training.evaluation import metrics
from training.evaluation.tables import Table

NAMES = {
    "ours": "Headline Monitor",
    "float32": "The same in float32",
    "ctranslate2": "CTranslate2 int8",
    "transformers": "transformers",
}


def compare_engines(pairs: Sequence[Pair], timed: int, threads: int, device: str, work: Path) -> dict[str, Any]:
    checkpoint = Checkpoint.at(str(SHIPPED_ADAPTER))
    folders = {
        "ours": cached_export(checkpoint, work, Target("float16" if device == "cuda" else "int8", SHORTLIST)),
        "float32": cached_export(checkpoint, work, Target()),
    }
    folders |= _peer_models(checkpoint, folders["float32"].with_suffix(".peers"))
    generator = BartGenerator(OnnxBart(folders["ours"], "cpu"), 1)
    prompts = [generator.prompt(StaleStory(pair.old_headline, pair.old_body, pair.new_body)) for pair in pairs]
    results = {}
    for engine, folder in folders.items():
        print(f"Timing {NAMES[engine]}", file=sys.stderr)
        request = {
            "engine": engine,
            "folder": str(folder),
            "threads": threads,
            "device": device,
            "prompts": prompts,
            "timed": timed,
        }
        result = json.loads(
            subprocess.check_output([sys.executable, "-m", "benchmarks.engines"], input=json.dumps(request), text=True)
        )
        rows = [
            (pair.old_headline, text, pair.new_headline) for pair, text in zip(pairs, result.pop("texts"), strict=True)
        ]
        quality = dict(zip(metrics.NAMES, metrics.score_all(rows).mean(axis=0), strict=True))
        results[engine] = result | {"sari": quality["SARI"], "rouge_l": quality["ROUGE-L"]}
    ours, peers = results["ours"]["beams_1"]["median_ms"], ("ctranslate2", "transformers")
    return {
        "engines": results,
        "greedy_speedup": {peer: results[peer]["beams_1"]["median_ms"] / ours for peer in peers},
    }


def engine_table(results: dict[str, Any]) -> Table:
    columns = [
        "",
        "Greedy, ms",
        "p99",
        *(f"{n} beams, ms" for n in BEAMS[1:]),
        "Batched, a second",
        "Peak MB",
        "Start, s",
        "SARI",
        "ROUGE-L",
    ]
    rows = [
        [
            NAMES[engine],
            *(round(value) for value in r["beams_1"].values()),
            *(round(r[f"beams_{n}"]["median_ms"]) for n in BEAMS[1:]),
            *(r["per_second"], f"{r['peak_megabytes']:,.0f}", r["start_seconds"], r["sari"], r["rouge_l"]),
        ]
        for engine, r in results["engines"].items()
    ]
    notes = [
        f"Greedy: {ratio:.1f} times as fast as {NAMES[peer]}." for peer, ratio in results["greedy_speedup"].items()
    ]
    return Table("Writing one headline", columns, rows, notes)


def _peer_models(checkpoint: Checkpoint, folder: Path) -> dict[str, Path]:
    merged, converted = folder / "merged", folder / "ctranslate2"
    if not (converted / "tokenizer.json").exists():
        from ctranslate2.converters import TransformersConverter
        from peft import PeftModel
        from transformers import AutoTokenizer, BartForConditionalGeneration

        base = BartForConditionalGeneration.from_pretrained(checkpoint.base, revision=checkpoint.revision)
        PeftModel.from_pretrained(base, str(checkpoint.adapter)).merge_and_unload().save_pretrained(merged)
        AutoTokenizer.from_pretrained(checkpoint.base, revision=checkpoint.revision).save_pretrained(merged)
        TransformersConverter(str(merged)).convert(str(converted), quantization="int8", force=True)
        shutil.copy(merged / "tokenizer.json", converted)
    return {"ctranslate2": converted, "transformers": merged}
