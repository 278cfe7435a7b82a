"""Time one engine, in a process of its own, so that its start and its memory are its own.

Every engine gets the same merged weights and the same token ids. Only generation is timed.
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

BATCH = 8
BEAMS = (1, 4, 20)
LONGEST = 48

Prompts = list[list[int]]
Write = Callable[[Prompts, int], list[str]]


def _ours(folder: Path, threads: int, device: str) -> Write:
    from monitor.generator.bart.decoding import beam_search, greedy
    from monitor.generator.bart.engine import OnnxBart
    from monitor.generator.bart.generator import BartGenerator

    model = OnnxBart(folder, device, threads)
    encode = BartGenerator(model, 1).encode

    def write(prompts: Prompts, beams: int) -> list[str]:
        if beams == 1:
            best = greedy(model, encode(prompts), [prompt[1:] for prompt in prompts])
        else:
            best = [found[0] for found in beam_search(model, encode(prompts), beams)]
        return [model.tokenizer.decode(list(hypothesis.tokens)) for hypothesis in best]

    return write


def _transformers(folder: Path, threads: int, device: str) -> Write:
    import torch
    from transformers import AutoTokenizer, BartForConditionalGeneration

    torch.set_num_threads(threads)
    tokenizer, model = (
        AutoTokenizer.from_pretrained(folder),
        BartForConditionalGeneration.from_pretrained(folder).to(device),
    )

    def write(prompts: Prompts, beams: int) -> list[str]:
        search = (
            {"no_repeat_ngram_size": 2, "length_penalty": 0.0, "early_stopping": True}
            if beams > 1
            else {"no_repeat_ngram_size": 0}
        )
        inputs = tokenizer.pad({"input_ids": prompts}, return_tensors="pt").to(device)
        written = model.generate(**inputs, num_beams=beams, max_new_tokens=LONGEST, forced_bos_token_id=0, **search)
        return list(tokenizer.batch_decode(written, skip_special_tokens=True))

    return write


def _ctranslate2(folder: Path, threads: int, device: str) -> Write:
    # It would import torch for its converters, and be charged that time and memory.
    sys.modules["torch"] = sys.modules["transformers"] = None  # type: ignore[assignment]
    import ctranslate2
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    model = ctranslate2.Translator(str(folder), device, compute_type="int8", intra_threads=threads)

    def write(prompts: Prompts, beams: int) -> list[str]:
        results = model.translate_batch(
            [[tokenizer.id_to_token(token) for token in prompt] for prompt in prompts],
            [["<s>"]] * len(prompts),
            beam_size=beams,
            length_penalty=0,
            no_repeat_ngram_size=2 if beams > 1 else 0,
            max_decoding_length=LONGEST,
        )
        return [
            tokenizer.decode([tokenizer.token_to_id(token) or 0 for token in result.hypotheses[0]])
            for result in results
        ]

    return write


def peak_megabytes() -> float:
    """Unlike getrusage's, this figure does not start from the parent's."""
    status = Path("/proc/self/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return next((int(line.split()[1]) / 1000 for line in lines if line.startswith("VmHWM")), float("nan"))


def measure(engine: str, folder: Path, threads: int, device: str, prompts: Prompts, timed: int) -> dict[str, Any]:
    started = time.perf_counter()
    write = {"transformers": _transformers, "ctranslate2": _ctranslate2}.get(engine, _ours)(folder, threads, device)
    write(prompts[-1:], 1)
    result: dict[str, Any] = {"start_seconds": time.perf_counter() - started}
    for beams in BEAMS:
        times = []
        for prompt in prompts[: timed if beams == 1 else max(1, timed // (2 if beams < 10 else 4))]:
            started = time.perf_counter()
            write([prompt], beams)
            times.append(1000 * (time.perf_counter() - started))
        result[f"beams_{beams}"] = {"median_ms": median(times), "p99_ms": sorted(times)[int(0.99 * len(times))]}
    order, texts, started = (
        sorted(range(len(prompts)), key=lambda n: len(prompts[n])),
        dict[int, str](),
        time.perf_counter(),
    )
    for batch in (order[start : start + BATCH] for start in range(0, len(order), BATCH)):
        texts |= dict(zip(batch, write([prompts[n] for n in batch], 1), strict=True))
    result["per_second"] = len(prompts) / (time.perf_counter() - started)
    return result | {"peak_megabytes": peak_megabytes(), "texts": [texts[n].strip() for n in range(len(prompts))]}


if __name__ == "__main__":
    request = json.load(sys.stdin)
    print(json.dumps(measure(**request | {"folder": Path(request["folder"])})))
