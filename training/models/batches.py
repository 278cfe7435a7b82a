"""Cut examples into batches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from random import Random
from typing import TypeVar

T = TypeVar("T")

_BUCKET = 40


def batched(examples: Sequence[T], size: int) -> list[Sequence[T]]:
    return [examples[start : start + size] for start in range(0, len(examples), size)]


def shuffled_batches(examples: Sequence[T], size: int, length: Callable[[T], int], rng: Random) -> list[Sequence[T]]:
    """One epoch. Examples of like length share a batch, to save on padding."""
    buckets = batched(rng.sample(examples, len(examples)), _BUCKET * size)
    epoch = [batch for bucket in buckets for batch in batched(sorted(bucket, key=length), size)]
    return rng.sample(epoch, len(epoch))
