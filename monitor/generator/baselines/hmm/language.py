"""N-gram language models with absolute discounting, stored as sorted arrays and looked up in bulk."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

UNKNOWN, EDGE = 0, 1
"""Word numbers. EDGE starts and ends a text."""

_BITS = 21


def gram_keys(*words: Any) -> Any:
    """One number for each n-gram. The arguments broadcast."""
    key: Any = np.int64(0)
    for word in words:
        key = (key << _BITS) | np.asarray(word, np.int64)
    return key


@dataclass(frozen=True)
class Grams:
    """One order above unigrams: P(word | context) = share[context, word] + leftover[context] × the order below."""

    keys: Any
    share: Any
    contexts: Any
    leftover: Any

    def probability(self, context: Any, word: Any, lower: Any) -> Any:
        return (
            _find(self.keys, self.share, gram_keys(context, word), 0)
            + _find(self.contexts, self.leftover, context, 1) * lower
        )


@dataclass(frozen=True)
class Language:
    """An n-gram language model with back-off."""

    unigrams: Any
    higher: Sequence[Grams] = ()

    @property
    def order(self) -> int:
        return 1 + len(self.higher)

    def log_probability(self, *words: Any) -> Any:
        """Of the last word, after those before it."""
        probability = self.unigrams[words[-1]]
        for length, grams in enumerate(self.higher[: len(words) - 1], start=1):
            probability = grams.probability(gram_keys(*words[-1 - length : -1]), words[-1], probability)
        return np.log(np.broadcast_to(probability, np.broadcast(*words).shape))

    def arrays(self, name: str) -> dict[str, Any]:
        """Sorted keys compress far better as differences."""
        arrays = {f"{name}.unigrams": self.unigrams}
        for order, grams in enumerate(self.higher, start=2):
            arrays |= {
                f"{name}.{order}.{part}": np.diff(getattr(grams, part), prepend=0) for part in ("keys", "contexts")
            }
            arrays |= {f"{name}.{order}.{part}": getattr(grams, part) for part in ("share", "leftover")}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], name: str) -> Language:
        higher = [
            Grams(
                arrays[f"{p}.keys"].cumsum(),
                arrays[f"{p}.share"],
                arrays[f"{p}.contexts"].cumsum(),
                arrays[f"{p}.leftover"],
            )
            for order in (2, 3)
            if f"{(p := f'{name}.{order}')}.keys" in arrays
        ]
        return cls(arrays[f"{name}.unigrams"], higher)


def _find(keys: Any, values: Any, wanted: Any, default: float) -> Any:
    if not len(keys):
        return np.full(np.shape(wanted), default, np.float32)
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[places] == wanted, values[places], np.float32(default))
