"""Fit the score that joins the reader and the gate, and choose the thresholds, on validation pairs."""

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
from monitor.reader.verdict import Reader
from training.corpus.labelled import LabelledPair
from training.models.classifier import f_score

_GATE_RECALL = 0.98
"""Of the alerts that are needed, the share that must reach the reader."""
_WRONG_CAUGHT = {"quiet": 0, "balanced": 0.86, "eager": 0.93}
"""Each sensitivity is the best F-score that catches this share of the `wrong` headlines."""
_FITS_FLAGGED_ALONE = 0.008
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
    weights = (len(pairs) / len(files) / np.bincount(file_of))[file_of]
    model = LogisticRegression().fit([list(row.values()) for row in rows], needed[is_fitted], weights[is_fitted])
    calibration = Calibration(
        gate_threshold=gate_threshold,
        weights={name: round(weight, 4) for name, weight in zip(rows[0], model.coef_[0].tolist(), strict=True)},
        bias=round(float(model.intercept_[0]), 4),
        thresholds={},
        strict_threshold=1,
    )

    assessor = replace(assessor, calibration=calibration)
    scores = np.array([assessor.compare(pair.headline, pair.old_body or "", pair.new_body).score for pair in pairs])
    alone = [assessor.as_it_stands(pair.headline, pair.new_body) for pair in pairs if not pair.needs_alert]
    strict = np.quantile([assessment.score if assessment else 0 for assessment in alone], 1 - _FITS_FLAGGED_ALONE)
    chosen = {"thresholds": _thresholds(scores, needed, wrong, file_of), "strict_threshold": max(0.5, round(strict, 3))}
    return calibration.model_copy(update=chosen)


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
