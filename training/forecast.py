"""Fit the trees that forecast which words an editor keeps and adds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from monitor.detector.trees import Trees
from monitor.errors import InputError
from monitor.generator.brief import Brief
from monitor.generator.forecast import Forecast, word_features
from monitor.text.sentences import Sentence
from training.pairs import Pair
from training.trees import pack_trees


class _Table(NamedTuple):
    names: list[str]
    values: Any
    labels: Any


def train_forecast(train: Sequence[Pair], valid: Sequence[Pair], seed: int, report: Callable[[str], None]) -> Forecast:
    def fit(part: str, table: _Table, held_out: _Table) -> Trees:
        model = GradientBoostingClassifier(
            n_estimators=120, max_depth=5, min_samples_leaf=40, subsample=0.25, max_features=0.3, random_state=seed
        )
        trees = pack_trees(model.fit(table.values, table.labels), table.names)
        trees.value[0] += np.log(table.labels.mean() / (1 - table.labels.mean()))
        area = roc_auc_score(held_out.labels, model.decision_function(held_out.values))
        report(f"Words {part}: area under the ROC curve {area:.3f} on validation pairs")
        return trees

    with ThreadPoolExecutor() as pool:
        return Forecast(*pool.map(fit, Forecast._fields, _tables(train), _tables(valid)))


def _tables(pairs: Sequence[Pair]) -> list[_Table]:
    tables = [_Table([], [], []) for _ in Forecast._fields]
    for pair in (pair for pair in pairs if pair.updated):
        wanted = Sentence(pair.new_headline).terms
        brief = Brief(pair.old_headline, pair.old_body, pair.new_body)
        for table, features in zip(tables, word_features(brief), strict=True):
            for word, values in features.items():
                table.names[:] = values
                table.values.append(np.array(list(values.values()), np.float32))
                table.labels.append(word in wanted)
    if any(len(set(table.labels)) < 2 for table in tables):
        raise InputError("the training and validation pairs both need headlines that lose words and gain the lead's")
    return [_Table(names, np.stack(values), np.array(labels)) for names, values, labels in tables]
