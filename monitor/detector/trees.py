"""Boosted trees as plain arrays, with a row for each tree and a column for each node."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np


class Trees(NamedTuple):
    """Boosted trees, as plain arrays."""

    names: Any
    feature: Any
    split: Any
    left: Any
    """A leaf is its own child."""
    right: Any
    value: Any

    def total(self, features: Mapping[str, float]) -> float:
        x = np.array([features[name] for name in self.names.tolist()], np.float32)
        first = node = np.arange(0, self.value.size, self.value.shape[1])
        while True:
            goes_left = x.take(self.feature.take(node)) <= self.split.take(node)
            node, before = first + np.where(goes_left, self.left.take(node), self.right.take(node)), node
            if (node == before).all():
                return float(self.value.take(node).sum())
