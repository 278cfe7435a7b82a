"""Join the reader and the gate into chances of `wrong` and `behind`, and choose thresholds, on validation pairs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from monitor.detector.assess import Assessor, passes_gate
from monitor.detector.calibration import Calibration, score_features
from monitor.detector.classifier import SENSITIVITIES, Classifier
from monitor.errors import InputError
from monitor.reader.reading import Reader
from training.corpus.labelled import LabelledPair
from training.models.classifier import f_score

_KINDS = ("wrong", "behind")
_GATE_RECALL = 0.98
"""Of the alerts that are needed, the share that must reach the reader."""
_WRONG_CAUGHT = {"quiet": 0, "balanced": 0.84, "eager": 0.93}
"""Each sensitivity is the best F-score that catches this share of the `wrong` headlines."""
_FITS_FLAGGED_ALONE = 0.008
_SCREEN_RECALL, _SCREEN_MARGIN = 0.98, 0.7
"""A screen's threshold is this far below the score that keeps this share of the alerts, since they are few."""
_THRESHOLDS = np.arange(0.02, 0.98, 0.01)


def calibrate(reader: Reader, gate: Classifier, files: Sequence[Sequence[LabelledPair]]) -> Calibration:
    """Each file counts the same, however many pairs it has."""
    files = [pairs for pairs in ([pair for pair in file if pair.old_body] for file in files) if pairs]
    pairs = [pair for file in files for pair in file]
    if len({pair.needs_alert for pair in pairs}) < 2:
        raise InputError("calibration needs validation pairs that fit and pairs that do not, each with an old_body")
    file_of = np.array([number for number, file in enumerate(files) for _ in file])
    needed, wrong = np.array([(pair.needs_alert, pair.label == "wrong") for pair in pairs]).T
    assessor = Assessor(gate, reader)

    found = [assessor.by_words(pair.headline, pair.old_body or "", pair.new_body) for pair in pairs]
    gate_threshold = float(
        np.quantile([1 if f.swaps else f.score for f in found], 1 - _GATE_RECALL, weights=needed, method="inverted_cdf")
    )
    # Words that are sure of an alert on easy validation pairs must not keep harder ones from the reader.
    gate_threshold = min(gate_threshold, gate.thresholds["eager"])
    is_read = np.array([passes_gate(assessment, gate_threshold) for assessment in found])
    is_fitted = is_read & [not assessment.swaps for assessment in found]
    is_fitted = is_fitted if len(set(needed[is_fitted])) == 2 else np.ones_like(is_read)
    rows = [score_features(reader.read(f.excerpt), *assessor.context(f)) for f in compress(found, is_fitted)]
    weights = (len(pairs) / len(files) / np.bincount(file_of))[file_of][is_fitted]
    labels = np.array([pair.label for pair in pairs])[is_fitted]
    (wrong_weights, wrong_bias), (behind_weights, behind_bias) = (_odds(kind, rows, labels, weights) for kind in _KINDS)
    alone = [assessor.as_it_stands(pair.headline, pair.new_body) for pair in pairs if not pair.needs_alert]
    strict = np.quantile([assessment.score if assessment else 0 for assessment in alone], 1 - _FITS_FLAGGED_ALONE)
    calibration = Calibration(
        gate_threshold=gate_threshold,
        weights=wrong_weights,
        bias=wrong_bias,
        behind_weights=behind_weights,
        behind_bias=behind_bias,
        thresholds={},
        strict_threshold=max(0.5, round(strict, 3)),
    )

    assessor = replace(assessor, calibration=calibration)
    found = [assessor.compare(pair.headline, pair.old_body or "", pair.new_body) for pair in pairs]
    scores, chances = np.array([(assessment.score, assessment.wrong) for assessment in found]).T
    thresholds, urgent = _thresholds(scores, needed, wrong, file_of), _urgent_threshold(chances, needed, wrong, file_of)
    return calibration.model_copy(update={"thresholds": thresholds, "urgent_threshold": urgent})


def calibrate_screen(assessor: Assessor, screen: Reader, pairs: Sequence[LabelledPair]) -> Calibration:
    """Add the highest thresholds at which the screen keeps nearly all of the reader's needed alerts."""
    calibration, reader, changes, alone = assessor.calibration, assessor.reader, [], []
    assert calibration and reader
    for pair in (pair for pair in pairs if pair.needs_alert):
        found = assessor.compare(pair.headline, pair.old_body or pair.new_body, pair.new_body)
        gated = assessor.by_words(pair.headline, pair.old_body or pair.new_body, pair.new_body)
        gate, is_summary = assessor.context(gated)
        if not (found.swaps or is_summary) and found.score >= calibration.thresholds["balanced"]:
            changes.append(sum(calibration.chances(screen.read(gated.excerpt.shortened()), gate, is_summary)))
        stands = assessor.as_it_stands(pair.headline, pair.new_body)
        if stands and stands.score >= calibration.strict_threshold:
            alone.append(stands.excerpt.shortened())
    thresholds = {
        "screen_threshold": (changes, calibration.thresholds["eager"]),
        "strict_screen_threshold": ([screen.read(excerpt).wrong for excerpt in alone], 0.5),
        "strict_short_threshold": ([reader.read(excerpt).wrong for excerpt in alone], 0.5),
    }
    return calibration.model_copy(update={name: _keeping(*given) for name, given in thresholds.items()})


def _keeping(scores: Sequence[float], highest: float) -> float:
    lowest = np.quantile(scores or [0], 1 - _SCREEN_RECALL, method="lower")
    return min(highest, round(_SCREEN_MARGIN * float(lowest), 4))


def _odds(kind: str, rows: Sequence[dict[str, float]], labels: Any, weights: Any) -> tuple[dict[str, float], float]:
    """The weights and bias of this kind's log-odds against `fits`. A kind with no pairs is never found."""
    names, used = (kind, "gate", "summary", "gate_of_summary"), (labels == kind) | (labels == "fits")
    if kind not in labels:
        return {}, -20
    values = np.array([[row[name] for name in names] for row in rows])
    model = LogisticRegression().fit(values[used], labels[used] == kind, weights[used])
    return dict(zip(names, model.coef_[0].round(4).tolist(), strict=True)), round(float(model.intercept_[0]), 4)


def _urgent_threshold(chances: Any, needed: Any, wrong: Any, file_of: Any) -> float:
    """The best balance of interruptions that are needed and of `wrong` headlines that cause one."""
    flags, quality = chances >= _THRESHOLDS[:, None], np.zeros(len(_THRESHOLDS))
    for rows in (file_of == number for number in np.unique(file_of)):
        precision = flags[:, rows & needed].sum(axis=1) / np.maximum(1, flags[:, rows].sum(axis=1))
        recall = flags[:, rows & wrong].sum(axis=1) / max(1, (rows & wrong).sum())
        quality += 2 * precision * recall / np.maximum(1e-9, precision + recall)
    return round(float(_THRESHOLDS[np.convolve(quality, np.ones(15), "same").argmax()]), 2)


def _thresholds(scores: Any, needed: Any, wrong: Any, file_of: Any) -> dict[str, float]:
    flags, chosen = scores >= _THRESHOLDS[:, None], {}
    for name, beta in SENSITIVITIES.items():
        curves = [f_score(flags[:, file_of == n], needed[file_of == n], beta) for n in np.unique(file_of)]
        # Validation sets are small, so the peak of a smoothed curve is a safer choice than the highest point.
        quality = np.convolve(np.mean(curves, axis=0), np.ones(9), "same")
        quality -= 100 * np.maximum(0, _WRONG_CAUGHT[name] * wrong.sum() - flags[:, wrong].sum(axis=1))
        chosen[name] = round(float(_THRESHOLDS[quality.argmax()]), 2)
    return chosen | {
        "quiet": max(chosen["quiet"], chosen["balanced"]),
        "eager": min(chosen["eager"], chosen["balanced"]),
    }
