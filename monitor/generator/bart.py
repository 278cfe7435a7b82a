"""The BART generator: find or build the ONNX model, and write candidates with it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from export.build import cached_export
from export.checkpoint import ADAPTER_CONFIG, Checkpoint, ExportError
from export.manifest import MANIFEST
from export.runtime import OnnxBart, check_device
from monitor.errors import ModelError
from monitor.generator.brief import Brief, Candidate
from monitor.generator.decoding import beam_search, greedy
from monitor.generator.prompt import MAX_INPUT_TOKENS, REPRESENTATION, build_prompt
from monitor.text.language import is_english
from monitor.text.normalise import plain_punctuation

SHIPPED_ADAPTER = Path(__file__).parents[1] / "models" / "bart-adapter"


def load_bart(folder: Path | None, cache: Path, device: str, threads: int) -> OnnxBart:
    """`folder` is an export, or an adapter or checkpoint to export into the cache. None is the shipped adapter."""
    folder = folder or SHIPPED_ADAPTER
    if not any((folder / name).exists() for name in (MANIFEST, ADAPTER_CONFIG, "config.json")):
        raise ModelError(f"{folder} is not a model; give a folder that `export` or `train bart` wrote")
    try:
        check_device(device)
        exported = (
            folder if (folder / MANIFEST).exists() else cached_export(Checkpoint.at(str(folder)), cache / "models")
        )
        model = OnnxBart(exported, device, threads)
    except ExportError as error:
        raise ModelError(str(error)) from error
    if model.manifest.representation not in (REPRESENTATION, None):
        raise ModelError(f"{folder} reads the input {model.manifest.representation}, which this release cannot build")
    return model


class BartGenerator:
    def __init__(self, model: OnnxBart, beams: int) -> None:
        self.model, self._beams = model, beams

    def write(self, briefs: Sequence[Brief]) -> list[list[Candidate]]:
        english = [brief for brief in briefs if is_english(brief.change.new)]
        written = dict(zip(english, self._write(english), strict=True)) if english else {}
        return [written.get(brief, []) for brief in briefs]

    def _write(self, briefs: Sequence[Brief]) -> list[list[Candidate]]:
        tokenizer = self.model.tokenizer
        texts = (build_prompt(b.headline.text, b.change, [swap.new_sentence for swap in b.swaps]) for b in briefs)
        prompts = [
            [*ids[:-1][: MAX_INPUT_TOKENS - 1], ids[-1]] for ids in (tokenizer.encode(text).ids for text in texts)
        ]
        source = self.model.encode(prompts)
        if self._beams == 1:
            found = [[hypothesis] for hypothesis in greedy(self.model, source, [prompt[1:] for prompt in prompts])]
        else:
            headlines = [tokenizer.encode(plain_punctuation(brief.headline.text)).ids for brief in briefs]
            found = beam_search(self.model, source, self._beams, headlines)
        return [[Candidate(tokenizer.decode(list(h.tokens)).strip(), "bart", h.log_prob) for h in hs] for hs in found]
