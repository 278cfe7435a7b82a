"""Fit the stale-headline classifier, and choose its feature set, penalty and threshold on validation data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from monitor.detector.classifier import Classifier, Features, FeatureSet
from monitor.detector.paper_features import WIRES
from monitor.detector.swaps import find_swaps
from monitor.detector.topics import Topics
from monitor.errors import InputError
from monitor.text.diff import Change
from monitor.text.sentences import Sentence
from monitor.text.words import fold, stem, tokenize
from training.backwards import BackwardEditor
from training.pairs import Pair, led_stories, read_pairs, read_stories, split_files

TOPICS, VOCABULARY, MIN_DOCUMENTS = 200, 5000, 10
_PENALTIES = (0.001, 0.003, 0.01, 0.03, 0.1)
_THRESHOLDS = np.arange(0.05, 0.96, 0.01)
_MADE_WEIGHT = 0.15


@dataclass(frozen=True)
class _Table:
    """One file's pairs as features."""

    names: list[str]
    values: Any
    updated: Any
    swapped: Any


def train_classifier(
    data: Path, feature_sets: Sequence[FeatureSet], made_each: int, seed: int, report: Callable[[str], None]
) -> Classifier:
    """Each file counts the same, however many pairs it has, so that summaries cannot drown out whole articles."""
    train, valid = ([pairs for path in split_files(data, s) if (pairs := read_pairs(path))] for s in ("train", "valid"))
    if len({pair.updated for pairs in train for pair in pairs}) < 2 or not valid:
        raise InputError(f"{data} needs training pairs with and without a headline change, and validation pairs")
    made = _made_pairs(data, made_each, Random(seed))
    everything = [pair for pairs in train for pair in pairs]
    topics = _fit_topics(everything, seed) if set(feature_sets) != {"tracking"} else None
    wires = [source for source, _ in Counter(pair.source for pair in everything).most_common(WIRES)]

    results = []
    for name in feature_sets:
        features = Features(name) if name == "tracking" else Features(name, topics, wires)
        tables, held_out = [_table(features, pairs) for pairs in train], [_table(features, pairs) for pairs in valid]
        shares = [1.0] * len(tables)
        if made:
            tables.append(_table(features, made))
            shares.append(_MADE_WEIGHT * len(train))
        fitted = [_fit(features, tables, shares, held_out, penalty, seed) for penalty in _PENALTIES]
        f1s, classifier = max(fitted, key=lambda result: sum(result[0]))
        figures = ", ".join(f"{100 * f1:.1f}" for f1 in f1s)
        report(f"{name}: validation F1 {figures} at {classifier.threshold:.2f}, {len(classifier.weights)} weights")
        results.append((sum(f1s), classifier))
    return max(results, key=lambda result: result[0])[1]


def _made_pairs(data: Path, each: int, rng: Random) -> list[Pair]:
    """Captures far apart rarely show one small edit alone, so backward edits supply both kinds."""
    path = data / "headlines-train.jsonl.gz"
    if not each or not path.exists():
        return []
    stories = led_stories(read_stories(path))
    articles = [story for story in stories if story.body.count("\n") >= 2]
    pairs: list[Pair] = []
    for group in filter(None, (stories, articles)):
        editor = BackwardEditor(group, rng)
        pairs += [*(pair for pair in editor.updates(each) if pair.updated), *editor.non_updates(2 * each)]
    return pairs


def _fit_topics(pairs: Sequence[Pair], seed: int) -> Topics:
    documents = list(dict.fromkeys(pair.new_body for pair in pairs))
    vectoriser = TfidfVectorizer(
        analyzer=lambda text: [token for token in tokenize(fold(text)) if stem(token)],
        min_df=min(MIN_DOCUMENTS, 1 + len(documents) // 100),
        max_features=VOCABULARY,
        dtype=np.float32,
    )
    matrix = vectoriser.fit_transform(documents)
    nmf = NMF(min(TOPICS, *matrix.shape), init="nndsvda", solver="mu", tol=1e-3, random_state=seed).fit(matrix)
    # Rounded as they will be stored, so that the saved model is the one that was validated.
    components = nmf.components_.astype(np.float16).astype(np.float32)
    return Topics(vectoriser.get_feature_names_out().tolist(), vectoriser.idf_.astype(np.float32), components)


def _table(features: Features, pairs: Sequence[Pair]) -> _Table:
    rows, swapped, values = [], [], dict[str, float]()
    for pair in pairs:
        headline, change = Sentence(pair.old_headline), Change(pair.old_body, pair.new_body)
        values = features.of(headline, change, pair.source)
        rows.append(np.array(list(values.values()), np.float32))
        swapped.append(bool(find_swaps(headline, change)))
    return _Table(list(values), np.stack(rows), np.array([pair.updated for pair in pairs]), np.array(swapped))


def _fit(
    features: Features, tables: list[_Table], shares: list[float], held_out: list[_Table], penalty: float, seed: int
) -> tuple[list[float], Classifier]:
    values, labels = np.vstack([t.values for t in tables]), np.concatenate([t.updated for t in tables])
    weights = np.concatenate([np.full(len(t.updated), s / len(t.updated)) for t, s in zip(tables, shares, strict=True)])
    mean, spread = values.mean(axis=0), values.std(axis=0) + 1e-6
    model = LogisticRegression(
        C=penalty, l1_ratio=1, solver="liblinear", class_weight="balanced", tol=1e-3, random_state=seed
    )
    model.fit((values - mean) / spread, labels, sample_weight=weights / weights.mean())
    coefficients = model.coef_[0] / spread
    bias = float(model.intercept_[0] - coefficients @ mean)

    f1s = np.array([_f1_by_threshold(table, table.values @ coefficients + bias) for table in held_out])
    # Validation sets are small, so the peak of a smoothed curve is a safer choice than the highest point.
    best = int(np.convolve(f1s.mean(axis=0), np.ones(9), "same").argmax())
    used = {name: float(weight) for name, weight in zip(tables[0].names, coefficients, strict=True) if weight}
    return f1s[:, best].tolist(), Classifier(features, used, bias, round(float(_THRESHOLDS[best]), 2))


def _f1_by_threshold(table: _Table, logits: Any) -> Any:
    flagged = table.swapped | (logits >= np.log(_THRESHOLDS / (1 - _THRESHOLDS))[:, None])
    return 2 * (flagged & table.updated).sum(axis=1) / np.maximum(1, flagged.sum(axis=1) + table.updated.sum())
