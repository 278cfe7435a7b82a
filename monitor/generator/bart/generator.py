"""The BART generator: find or build the ONNX model, and write candidates with it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import cast

from export.build import Target, cached_export
from export.checkpoint import ADAPTER_CONFIG, Checkpoint, ExportError
from export.manifest import MANIFEST, Precision
from monitor.errors import ModelError
from monitor.generator.bart.decoding import Hypothesis, beam_search
from monitor.generator.bart.engine import OnnxBart, Source
from monitor.generator.bart.representations import REPRESENTATIONS, InputFormat, Representation
from monitor.generator.base import Candidate, StaleStory
from monitor.infra.onnx_sessions import uses_cuda
from monitor.infra.paths import MODELS
from monitor.text.language import is_english
from monitor.text.lexicon import variants

SHIPPED_ADAPTER = MODELS / "bart-adapter"

SHORTLIST = 4096
"""BART's tokens are numbered by how common they are."""

_CHARACTERS_PER_TOKEN = 20
_WORD = re.compile(r"[^\W\d_]{2,30}")


def load_bart(
    folder: Path | None, cache: Path, device: str, threads: int, precision: Precision | None = None
) -> OnnxBart:
    """`folder` is an export, or an adapter or checkpoint to export into the cache. None is the shipped adapter.

    With no `precision` the device's quickest is used. float32 is the reference, and has no shortlist.
    """
    folder = folder or SHIPPED_ADAPTER
    if not any((folder / name).exists() for name in (MANIFEST, ADAPTER_CONFIG, "config.json")):
        raise ModelError(f"{folder} is not a model; give a folder that `export` or `train bart` wrote")
    try:
        quickest: Precision = "float16" if uses_cuda(device) else "int8"
        target = Target(precision or quickest, None if precision == "float32" else SHORTLIST)
        exported = (
            folder
            if (folder / MANIFEST).exists()
            else cached_export(Checkpoint.at(str(folder)), cache / "models", target)
        )
        model = OnnxBart(exported, device, threads)
    except ExportError as error:
        raise ModelError(str(error)) from error
    if model.manifest.representation not in (*REPRESENTATIONS, None):
        raise ModelError(f"{folder} reads the input {model.manifest.representation}, which this release cannot build")
    return model


def input_format(model: OnnxBart) -> InputFormat:
    """A checkpoint that was not trained here is given the default."""
    manifest = model.manifest
    return InputFormat(
        cast(Representation, manifest.representation or "lead-changes"), manifest.treebank, manifest.max_tokens
    )


class BartGenerator:
    def __init__(self, model: OnnxBart, beams: int, *, by_mean: bool = False) -> None:
        """`by_mean` puts hypotheses in order of their mean log-probability, as the paper's decoder does."""
        self.model, self._beams, self._by_mean, self._input = model, beams, by_mean, input_format(model)
        self._spellings = lru_cache(20_000)(self._spell)
        self._spellings("rose")  # the dictionary takes a second to load, which the first alert should not wait for

    def write(self, stories: Sequence[StaleStory]) -> list[list[Candidate]]:
        english = [story for story in stories if is_english(story.change.new)]
        if not english:
            return [[] for _ in stories]
        shown = [story if self._input.tags else story.in_sentence_case() for story in english]
        headlines = [self.model.tokenizer.encode(self._input.answer(story.headline.text)).ids for story in shown]
        found = zip(english, self.search(list(map(self.prompt, shown)), headlines), strict=True)
        written = {story: [self._candidate(hypothesis, story) for hypothesis in group] for story, group in found}
        return [written.get(story, []) for story in stories]

    def prompt(self, story: StaleStory) -> list[int]:
        text = self._input.prompt(story.headline.text, story.change, story.focus, story.stale_words)
        ids = self.model.tokenizer.encode(text[: _CHARACTERS_PER_TOKEN * self._input.max_tokens]).ids
        return [*ids[:-1][: self._input.max_tokens - 1], ids[-1]]

    def encode(self, prompts: Sequence[Sequence[int]]) -> Source:
        """A headline may use any form of a word that the model has read, with or without a capital."""
        texts = (self.model.tokenizer.decode(list(prompt)) for prompt in prompts)
        return self.model.encode(
            prompts, [{t for word in _WORD.findall(text) for t in self._spellings(word)} for text in texts]
        )

    def _spell(self, word: str) -> list[int]:
        forms = {word, *variants(word.lower())}
        capitals = {form.capitalize() for form in forms}
        # A word is cut differently after a space and at the start of a line.
        text = " ".join(["", *forms, *capitals]) + "\n".join(["", word, *capitals])
        return list(self.model.tokenizer.encode(text, add_special_tokens=False).ids)

    def search(self, prompts: Sequence[list[int]], headlines: Sequence[Sequence[int]]) -> list[list[Hypothesis]]:
        found = beam_search(self.model, self.encode(prompts), self._beams, headlines)
        if self._by_mean:
            found = [sorted(group, key=lambda h: -h.log_prob / (len(h.tokens) + 1)) for group in found]
        return found

    def _candidate(self, hypothesis: Hypothesis, story: StaleStory) -> Candidate:
        written = self.model.tokenizer.decode(list(hypothesis.tokens))
        text = self._input.headline(written, story.headline.text, story.change.new_body)
        return Candidate(text, "bart", hypothesis.log_prob)
