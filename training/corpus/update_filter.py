"""The first paper's filter: would a publisher change the headline after this change of the body?"""

from __future__ import annotations

from dataclasses import dataclass

from monitor.detector.assess import Assessor
from monitor.detector.classifier import Classifier
from monitor.settings import Settings
from training.corpus.pairs import Pair


@dataclass(frozen=True)
class UpdateFilter:
    """Keeps the pairs whose change of headline follows from the body."""

    classifier: Classifier
    threshold: float

    @classmethod
    def of(cls, settings: Settings) -> UpdateFilter:
        classifier = Classifier.load(settings.classifier)
        usual = classifier.thresholds[settings.sensitivity]
        return cls(classifier, usual if settings.threshold is None else settings.threshold)

    def passes(self, pair: Pair) -> bool:
        found = Assessor(self.classifier).compare(pair.old_headline, pair.old_body, pair.new_body, pair.source)
        return found.score >= self.threshold
