"""Turn examples into BART's tokens."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from monitor.generator.bart.decoding import MAX_OUTPUT_TOKENS
from training.models.writer.examples import Example

IGNORED = -100


class Encoded(NamedTuple):
    """One example as token ids."""

    prompt: list[int]
    target: list[int]
    labels: list[int]
    """The target with `IGNORED` for the tokens that are not learned."""


def encode(examples: Sequence[Example], tokenizer: Any, max_tokens: int) -> list[Encoded]:
    prompts = tokenizer([e.prompt for e in examples], truncation=True, max_length=max_tokens)
    targets = tokenizer(
        [e.target for e in examples], truncation=True, max_length=MAX_OUTPUT_TOKENS, return_offsets_mapping=True
    )
    labels = [
        [IGNORED if example.hides(*span) else token for token, span in zip(tokens, spans, strict=True)]
        for example, tokens, spans in zip(examples, targets.input_ids, targets.offset_mapping, strict=True)
    ]
    return list(map(Encoded, prompts.input_ids, targets.input_ids, labels))
