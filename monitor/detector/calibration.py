"""Join the reader's verdict and the gate's into one score, and say from which scores to alert."""

from __future__ import annotations

import math
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from monitor.errors import ModelError
from monitor.reader.verdict import Reading

FORMAT = 1
CALIBRATION = "calibration.json"


class Calibration(BaseModel):
    """Fitted on validation pairs by `train calibration`, and kept in the reader's folder."""

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    gate_threshold: float
    """Below this score of the gate's, the reader is not asked."""
    weights: dict[str, float]
    bias: float
    thresholds: dict[str, float]
    """For quiet, balanced and eager."""
    strict_threshold: float
    """The reader's probability of `wrong` from which a headline is stale with no earlier version to compare."""

    def score(self, values: dict[str, float]) -> float:
        return 0.5 + math.tanh((self.bias + sum(w * values[name] for name, w in self.weights.items())) / 2) / 2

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
    return {"reader": _log_odds(1 - reading.fits), "gate": _log_odds(gate), "summary": float(is_summary)}


def _log_odds(probability: float) -> float:
    probability = min(max(probability, 1e-4), 1 - 1e-4)
    return math.log(probability / (1 - probability))
