"""TF-IDF vectors and NMF topic weights, from arrays that scikit-learn fitted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]

_UPDATES = 30


class Topics:
    """A fitted NMF topic model, as plain arrays."""

    def __init__(self, vocabulary: Sequence[str], idf: Vector, components: Vector) -> None:
        self.vocabulary, self.idf, self.components = list(vocabulary), idf, components
        self._index = {word: index for index, word in enumerate(vocabulary)}
        self._by_word = np.ascontiguousarray(components.T)
        self._gram = components @ components.T

    def tfidf(self, tokens: Iterable[str]) -> Vector:
        vector = np.zeros(len(self.idf), np.float32)
        counts = {self._index[token]: count for token, count in Counter(tokens).items() if token in self._index}
        vector[list(counts)] = list(counts.values())
        vector *= self.idf
        return vector / np.float32(np.linalg.norm(vector) or 1)

    def weights(self, vectors: Sequence[Vector]) -> Vector:
        """One row of topic weights for each vector, by NMF's multiplicative update with the topics held fixed."""
        target = np.stack([vector[(used := np.flatnonzero(vector))] @ self._by_word[used] for vector in vectors])
        weights = target.copy()
        for _ in range(_UPDATES):
            weights *= target / (weights @ self._gram + 1e-9)
        return np.asarray(weights, np.float32)


def cosine(a: Vector, b: Vector) -> float:
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) or 1))
