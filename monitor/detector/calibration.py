"""Join the reader's probabilities and the gate's score into one score, and say from which scores to alert."""

from __future__ import annotations

import math
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from monitor.errors import ModelError
from monitor.reader.reading import Reading

FORMAT = 2
CALIBRATION, SCREEN = "calibration.json", "screen"
"""The names, in a reader's folder, of its calibration and of the folder of its screen."""
_TINY = 1e-4


class Calibration(BaseModel):
    """Fitted on validation pairs by `train calibration`, and kept in the reader's folder."""

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    gate_threshold: float
    """Below this score of the gate's, the reader is not asked."""
    weights: dict[str, float]
    bias: float
    """With `weights`, the log-odds of `wrong` against `fits`. In format 1, of either kind of alert."""
    behind_weights: dict[str, float] | None = None
    behind_bias: float = 0
    thresholds: dict[str, float]
    """For quiet, balanced and eager, on the chance of either kind."""
    urgent_threshold: float = 0.5
    """The chance of `wrong` from which a proposal interrupts an editor."""
    strict_threshold: float
    """The reader's probability of `wrong` from which a headline is stale with no earlier version to compare."""
    screen_threshold: float = 0
    """Below this chance of either kind, by the screen's reading, the reader is not asked about a change."""
    strict_screen_threshold: float = 0
    """The same for the screen's probability of `wrong`, where there is no earlier version."""
    strict_short_threshold: float = 0
    """Below this probability of `wrong` from a shortened excerpt, the reader does not go on to the whole one."""

    def chances(self, reading: Reading, gate: float, is_summary: bool) -> tuple[float, float]:
        """Of `wrong` and of `behind`."""
        values = score_features(reading, gate, is_summary)
        wrong = _odds(self.weights, self.bias, values)
        if self.behind_weights is None:
            share = reading.wrong / (reading.wrong + reading.behind + _TINY)
            wrong, behind = share * wrong, (1 - share) * wrong
        else:
            behind = _odds(self.behind_weights, self.behind_bias, values)
        return wrong / (1 + wrong + behind), behind / (1 + wrong + behind)

    def screening_below(self, threshold: float, strict_threshold: float | None) -> Calibration:
        """With the screen's thresholds no higher than these."""
        strict = 1 if strict_threshold is None else strict_threshold
        limits = {"screen_threshold": threshold, "strict_screen_threshold": strict, "strict_short_threshold": strict}
        return self.model_copy(update={name: min(getattr(self, name), limit) for name, limit in limits.items()})

    def save(self, folder: Path) -> None:
        (folder / CALIBRATION).write_text(self.model_dump_json(indent=2) + "\n")

    @classmethod
    def load(cls, folder: Path) -> Calibration:
        path = folder / CALIBRATION
        try:
            calibration = cls.model_validate_json(path.read_bytes())
        except (OSError, ValidationError) as error:
            raise ModelError(
                f"{path} is missing or damaged; run `headline-monitor train calibration {folder}`"
            ) from error
        if calibration.format > FORMAT:
            raise ModelError(f"{path} has format {calibration.format}, from a newer release; upgrade this one")
        return calibration


def score_features(reading: Reading, gate: float, is_summary: bool) -> dict[str, float]:
    return {
        "reader": _log_odds(1 - reading.fits),
        "wrong": math.log((reading.wrong + _TINY) / (reading.fits + _TINY)),
        "behind": math.log((reading.behind + _TINY) / (reading.fits + _TINY)),
        "gate": _log_odds(gate),
        "summary": float(is_summary),
        "gate_of_summary": _log_odds(gate) * is_summary,
    }


def _odds(weights: dict[str, float], bias: float, values: dict[str, float]) -> float:
    return math.exp(min(50, bias + sum(weight * values[name] for name, weight in weights.items())))


def _log_odds(probability: float) -> float:
    probability = min(max(probability, _TINY), 1 - _TINY)
    return math.log(probability / (1 - probability))
