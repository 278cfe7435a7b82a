"""Turn examples into BART's tokens."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from monitor.generator.decoding import MAX_OUTPUT_TOKENS
from training.corruptions import Variant
from training.examples import Example

IGNORED = -100


class Judged(NamedTuple):
    tokens: list[int]
    false_from: int | None
    """The token by which it has gone wrong, or None for a true headline."""


class Encoded(NamedTuple):
    prompt: list[int]
    target: list[int]
    labels: list[int]
    """The target with `IGNORED` for the tokens that are not learned."""
    variants: tuple[Judged, ...] = ()


def encode(examples: Sequence[Example], tokenizer: Any, max_tokens: int) -> list[Encoded]:
    prompts = tokenizer([e.prompt for e in examples], truncation=True, max_length=max_tokens)
    targets = tokenizer(
        [e.target for e in examples], truncation=True, max_length=MAX_OUTPUT_TOKENS, return_offsets_mapping=True
    )
    labels = [
        [IGNORED if example.hides(*span) else token for token, span in zip(tokens, spans, strict=True)]
        for example, tokens, spans in zip(examples, targets.input_ids, targets.offset_mapping, strict=True)
    ]
    variants = [tuple(_judged(variant, tokenizer) for variant in example.variants) for example in examples]
    encoded = map(Encoded, prompts.input_ids, targets.input_ids, labels, variants)
    return [row if e.target else row._replace(target=[], labels=[]) for e, row in zip(examples, encoded, strict=True)]


def _judged(variant: Variant, tokenizer: Any) -> Judged:
    """A word has gone wrong by its last token, and a headline that stops short by the end token."""
    tokens = tokenizer(variant.text, truncation=True, max_length=MAX_OUTPUT_TOKENS).input_ids
    if variant.false_from is None:
        return Judged(tokens, None)
    words = variant.text.split()
    through = variant.text.removesuffix(" ".join(words[variant.false_from + 1 :])).rstrip()
    last = len(tokenizer.encode(through)) - 2 if variant.false_from < len(words) else len(tokens)
    return Judged(tokens, min(last, len(tokens) - 1))
