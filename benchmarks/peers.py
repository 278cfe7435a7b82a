"""The shipped weights in transformers and CTranslate2, behind the monitor's own interfaces."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from export.checkpoint import Checkpoint
from monitor.generator.bart.decoding import MAX_OUTPUT_TOKENS, Hypothesis
from monitor.generator.bart.generator import SHIPPED_ADAPTER
from monitor.runtime.assemble import SHIPPED_READER
from training.evaluation.export_check import TransformersReader

Write = Callable[[Sequence[list[int]]], list[list[Hypothesis]]]
"""From a batch of prompts to each one's candidates."""


def convert_writer(folder: Path, device: str) -> None:
    """On a GPU the only peer is transformers."""
    from peft import PeftModel
    from transformers import AutoTokenizer, BartForConditionalGeneration

    checkpoint, merged = Checkpoint.at(str(SHIPPED_ADAPTER)), folder / "transformers"
    base = BartForConditionalGeneration.from_pretrained(checkpoint.folder())
    PeftModel.from_pretrained(base, str(checkpoint.adapter)).merge_and_unload().save_pretrained(merged)
    AutoTokenizer.from_pretrained(checkpoint.folder()).save_pretrained(merged)
    if device == "cpu":
        from ctranslate2.converters import TransformersConverter

        TransformersConverter(str(merged)).convert(str(folder / "ctranslate2"), quantization="int8", force=True)
        shutil.copy(merged / "tokenizer.json", folder / "ctranslate2")


def transformers_reader(threads: int, device: str) -> TransformersReader:
    import torch

    torch.set_num_threads(threads)
    return TransformersReader(Checkpoint.at(str(SHIPPED_READER)), device)


def transformers_writer(folder: Path, beams: int, threads: int, device: str) -> Write:
    import torch
    from transformers import AutoTokenizer, BartForConditionalGeneration

    torch.set_num_threads(threads)
    tokenizer = AutoTokenizer.from_pretrained(folder / "transformers")
    dtype = torch.float16 if device == "cuda" else torch.float32
    model = BartForConditionalGeneration.from_pretrained(folder / "transformers", dtype=dtype).to(device)
    search = {"num_beams": beams, "num_return_sequences": beams, "no_repeat_ngram_size": 2, "length_penalty": 0.0}
    search |= {"early_stopping": True, "max_new_tokens": MAX_OUTPUT_TOKENS, "forced_bos_token_id": 0}

    def write(prompts: Sequence[list[int]]) -> list[list[Hypothesis]]:
        inputs = tokenizer.pad({"input_ids": prompts}, return_tensors="pt").to(device)
        written = model.generate(**inputs, **search, return_dict_in_generate=True, output_scores=True)
        rows = zip(written.sequences.tolist(), written.sequences_scores.tolist(), strict=True)
        found = [Hypothesis(tuple(t for t in row if t not in tokenizer.all_special_ids), score) for row, score in rows]
        return [found[start : start + beams] for start in range(0, len(found), beams)]

    return write


def ctranslate2_writer(folder: Path, beams: int, threads: int, device: str) -> Write:
    # It would import torch for its converters, and be charged that memory.
    sys.modules["torch"] = sys.modules["transformers"] = None  # type: ignore[assignment]
    import ctranslate2

    tokenizer = Tokenizer.from_file(str(folder / "ctranslate2" / "tokenizer.json"))
    model = ctranslate2.Translator(str(folder / "ctranslate2"), device, compute_type="int8", intra_threads=threads)
    search = {"beam_size": beams, "num_hypotheses": beams, "no_repeat_ngram_size": 2, "length_penalty": 0}

    def hypotheses(result: Any) -> list[Hypothesis]:
        pairs = zip(result.hypotheses, result.scores, strict=True)
        return [Hypothesis(tuple(tokenizer.token_to_id(t) or 0 for t in tokens[1:]), score) for tokens, score in pairs]

    def write(prompts: Sequence[list[int]]) -> list[list[Hypothesis]]:
        tokens, starts = [list(map(tokenizer.id_to_token, prompt)) for prompt in prompts], [["<s>"]] * len(prompts)
        found = model.translate_batch(
            tokens, starts, max_decoding_length=MAX_OUTPUT_TOKENS, return_scores=True, **search
        )
        return list(map(hypotheses, found))

    return write
