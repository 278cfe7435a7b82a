"""The logistic regression that says how likely an editor is to change the headline. It is stored as plain arrays."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from zipfile import BadZipFile

import numpy as np

from monitor.detector.paper_features import paper_features
from monitor.detector.topics import Topics
from monitor.detector.tracking_features import tracking_features
from monitor.errors import ModelError
from monitor.text.diff import Change
from monitor.text.sentences import Sentence

FORMAT = 1
SHIPPED = Path(__file__).parents[1] / "models" / "classifier.npz"

FeatureSet = Literal["paper", "tracking", "both"]


@dataclass(frozen=True)
class Features:
    """A feature set, with what was fitted for it. `tracking` needs nothing."""

    name: FeatureSet
    topics: Topics | None = None
    wires: list[str] = field(default_factory=list)

    def of(self, headline: Sentence, change: Change, source: str | None) -> dict[str, float]:
        features = tracking_features(headline, change) if self.name != "paper" else {}
        return features | (paper_features(headline, change, source, self.topics, self.wires) if self.topics else {})


@dataclass(frozen=True)
class Classifier:
    features: Features
    weights: dict[str, float]
    bias: float
    threshold: float
    """The score with the best F1 on validation data."""

    def score(self, headline: Sentence, change: Change, source: str | None = None) -> float:
        values = self.features.of(headline, change, source)
        logit = self.bias + sum(weight * values[name] for name, weight in self.weights.items())
        return 0.5 + math.tanh(logit / 2) / 2

    def save(self, path: Path) -> None:
        arrays = {
            "format": np.array(FORMAT),
            "feature_set": np.array(self.features.name),
            "names": np.array(list(self.weights), str),
            "weights": np.array(list(self.weights.values())),
            "bias": np.array(self.bias),
            "threshold": np.array(self.threshold),
            "wires": np.array(self.features.wires, str),
        }
        if topics := self.features.topics:
            arrays |= {"vocabulary": np.array(topics.vocabulary), "idf": topics.idf}
            arrays["components"] = topics.components.astype(np.float16)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: Path | None = None) -> Classifier:
        try:
            with np.load(path or SHIPPED, allow_pickle=False) as arrays:
                if arrays["format"] > FORMAT:
                    raise ModelError(f"{path} has format {arrays['format']}, from a newer release; upgrade this one")
                topics = None
                if "components" in arrays:
                    topics = Topics(
                        arrays["vocabulary"].tolist(), arrays["idf"], arrays["components"].astype(np.float32)
                    )
                features = Features(arrays["feature_set"].item(), topics, arrays["wires"].tolist())
                weights = dict(zip(arrays["names"].tolist(), arrays["weights"].tolist(), strict=True))
                return cls(features, weights, float(arrays["bias"]), float(arrays["threshold"]))
        except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
            mend = "give a file that `headline-monitor train classifier` wrote"
            raise ModelError(f"cannot read the classifier {path or SHIPPED} ({error}); {mend}") from error
