"""Boosted trees as plain arrays, with a row for each tree and a column for each node."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np


class Trees(NamedTuple):
    names: Any
    feature: Any
    split: Any
    left: Any
    """A leaf is its own child."""
    right: Any
    value: Any

    def total(self, features: Mapping[str, float]) -> float:
        x = np.array([features[name] for name in self.names.tolist()], np.float32)
        trees, node = np.arange(len(self.value)), np.zeros(len(self.value), np.int64)
        while True:
            at = trees, node
            node, before = np.where(x[self.feature[at]] <= self.split[at], self.left[at], self.right[at]), node
            if np.array_equal(node, before):
                return float(self.value[at].sum())
