"""Turn scikit-learn's boosted trees into the plain arrays that are served."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier

from monitor.detector.trees import Trees


def pack_trees(model: GradientBoostingClassifier, names: Sequence[str]) -> Trees:
    """Their total leaves out the log-odds that the model starts from."""
    trees = [stage[0].tree_ for stage in model.estimators_]

    def packed(part: Callable[[Any], Any]) -> Any:
        return np.stack([np.resize(part(tree), max(other.node_count for other in trees)) for tree in trees])

    return Trees(
        np.array(names),
        packed(lambda t: np.maximum(t.feature, 0)),
        packed(lambda t: t.threshold),
        packed(lambda t: np.where(t.children_left < 0, np.arange(t.node_count), t.children_left)),
        packed(lambda t: np.where(t.children_right < 0, np.arange(t.node_count), t.children_right)),
        packed(lambda t: model.learning_rate * t.value[:, 0, 0]),
    )
