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
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from monitor.detector.classifier import SENSITIVITIES, Classifier, Features, FeatureSet
from monitor.detector.paper.features import WIRES
from monitor.detector.paper.topics import Topics
from monitor.detector.trees import Trees
from monitor.errors import InputError
from monitor.text.diff import Change
from monitor.text.sentences import Sentence
from monitor.text.swaps import find_swaps
from monitor.text.words import fold, stem, tokenize
from training.corpus.pairs import Pair, led_stories, read_pairs, read_stories, split_files
from training.models.trees import pack_trees
from training.synthetic.backwards import BackwardEditor

TOPICS, VOCABULARY, MIN_DOCUMENTS = 200, 5000, 10
_PENALTIES = (0.001, 0.003, 0.01, 0.03, 0.1)
_THRESHOLDS = np.arange(0.05, 0.96, 0.01)
_LOGITS = np.log(_THRESHOLDS / (1 - _THRESHOLDS))
_GROUNDED_RECALL = 0.9
"""Many headline changes are only restyling; of those that follow the news, `balanced` must catch this share."""
_MADE_WEIGHT = 0.3


@dataclass(frozen=True)
class FeatureTable:
    """One file's pairs as features."""

    names: list[str]
    values: Any
    positive: Any
    swapped: Any
    must_catch: Any
    """The positives of which `balanced` has to catch a set share."""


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
        results.append(fit_classifier(features, tables, shares, held_out, _GROUNDED_RECALL, seed, report))
    return max(results, key=lambda result: result[0])[1]


def fit_classifier(
    features: Features,
    tables: list[FeatureTable],
    shares: list[float],
    held_out: list[FeatureTable],
    recall: float,
    seed: int,
    report: Callable[[str], None],
) -> tuple[float, Classifier]:
    """The one with the best penalty, and the sum of its validation F1s."""
    trees = None if features.name == "paper" else _fit_trees(tables, shares, seed)
    fitted = [_fit(features, tables, shares, held_out, trees, penalty, recall, seed) for penalty in _PENALTIES]
    f1s, classifier = max(fitted, key=lambda result: sum(result[0]))
    figures = ", ".join(f"{100 * f1:.1f}" for f1 in f1s)
    report(f"{features.name}: validation F1 {figures} at {classifier.threshold:.2f}, {len(classifier.weights)} weights")
    return sum(f1s), classifier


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


def _table(features: Features, pairs: Sequence[Pair]) -> FeatureTable:
    rows, swapped, values = [], [], dict[str, float]()
    for pair in pairs:
        headline, change = Sentence(pair.old_headline), Change(pair.old_body, pair.new_body)
        values = features.of(headline, change, pair.source)
        rows.append(np.array(list(values.values()), np.float32))
        swapped.append(bool(find_swaps(headline, change)))
    updated, grounded = np.array([(pair.updated, pair.updated and pair.grounded) for pair in pairs]).T
    return FeatureTable(list(values), np.stack(rows), updated, np.array(swapped), grounded)


def _stacked(tables: list[FeatureTable], shares: list[float]) -> tuple[Any, Any, Any]:
    """Every table's values and labels, and the weights that give each table its share."""
    weights = np.concatenate(
        [np.full(len(t.positive), s / len(t.positive)) for t, s in zip(tables, shares, strict=True)]
    )
    return np.vstack([t.values for t in tables]), np.concatenate([t.positive for t in tables]), weights / weights.mean()


def _fit_trees(tables: list[FeatureTable], shares: list[float], seed: int) -> Trees:
    """On the tracking features, less the copies for summaries, which trees do not need."""
    used = [i for i, name in enumerate(tables[0].names) if name.startswith("track.") and "summary." not in name]
    values, labels, weights = _stacked(tables, shares)
    model = GradientBoostingClassifier(
        n_estimators=200, learning_rate=0.04, max_depth=4, min_samples_leaf=60, max_features=0.3, random_state=seed
    )
    model.fit(values[:, used], labels, sample_weight=weights)
    return pack_trees(model, [tables[0].names[index] for index in used])


def _fit(
    features: Features,
    tables: list[FeatureTable],
    shares: list[float],
    held_out: list[FeatureTable],
    trees: Trees | None,
    penalty: float,
    recall: float,
    seed: int,
) -> tuple[list[float], Classifier]:
    values, labels, weights = _stacked(tables, shares)
    mean, spread = values.mean(axis=0), values.std(axis=0) + 1e-6
    model = LogisticRegression(
        C=penalty, l1_ratio=1, solver="liblinear", class_weight="balanced", tol=1e-3, random_state=seed
    )
    model.fit((values - mean) / spread, labels, sample_weight=weights)
    coefficients = model.coef_[0] / spread
    bias = float(model.intercept_[0] - coefficients @ mean)

    # Class weights distort the probabilities, and Platt's scaling on the validation pairs restores them.
    logits = [table.values @ coefficients + bias for table in held_out]
    if trees:
        for table, z in zip(held_out, logits, strict=True):
            z += [trees.total(dict(zip(table.names, row, strict=True))) for row in table.values]
    slope, shift = _calibration(logits, held_out)
    flags = [t.swapped | (slope * z + shift >= _LOGITS[:, None]) for t, z in zip(held_out, logits, strict=True)]
    curves = {
        name: np.array([f_score(flagged, table.positive, beta) for flagged, table in zip(flags, held_out, strict=True)])
        for name, beta in SENSITIVITIES.items()
    }
    # Validation sets are small, so the peak of a smoothed curve is a safer choice than the highest point.
    merits = {name: np.convolve(curve.mean(axis=0), np.ones(9), "same") for name, curve in curves.items()}
    for flagged, table in zip(flags, held_out, strict=True):
        merits["balanced"] -= 100 * np.maximum(
            0, recall * table.must_catch.sum() - flagged[:, table.must_catch].sum(axis=1)
        )
    best = {name: int(quality.argmax()) for name, quality in merits.items()}
    thresholds = {name: round(float(_THRESHOLDS[index]), 2) for name, index in best.items()}
    used = {name: slope * float(weight) for name, weight in zip(tables[0].names, coefficients, strict=True) if weight}
    trees = trees and trees._replace(value=slope * trees.value)
    classifier = Classifier(features, used, slope * bias + shift, thresholds, trees)
    return curves["balanced"][:, best["balanced"]].tolist(), classifier


def _calibration(logits: list[Any], tables: list[FeatureTable]) -> tuple[float, float]:
    labels = np.concatenate([table.positive for table in tables])
    if len(set(labels)) < 2:
        return 1, 0
    weights = np.concatenate([np.full(len(z), len(labels) / len(z)) for z in logits])
    model = LogisticRegression().fit(np.concatenate(logits)[:, None], labels, sample_weight=weights)
    return float(model.coef_[0, 0]), float(model.intercept_[0])


def f_score(flagged: Any, updated: Any, beta: float) -> Any:
    """At each threshold."""
    return (
        (1 + beta**2) * (flagged & updated).sum(axis=1) / np.maximum(1, flagged.sum(axis=1) + beta**2 * updated.sum())
    )
