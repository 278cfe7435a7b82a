"""Build the two halves of the core from the settings. Imports are late, so that a detector never loads BART."""

from __future__ import annotations

from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING

from monitor.settings import Settings

if TYPE_CHECKING:
    from monitor.detector.decide import Detector
    from monitor.generator.brief import Generator
    from monitor.generator.propose import Proposer

_BEAMS = 8
_GPU_WAIT_MS = 20


def build_detector(settings: Settings) -> Detector:
    from monitor.detector.classifier import Classifier
    from monitor.detector.decide import Detector

    classifier = Classifier.load(settings.classifier)
    threshold = classifier.thresholds[settings.sensitivity] if settings.threshold is None else settings.threshold
    return Detector(classifier, threshold, timedelta(days=settings.expire_days))


def build_proposer(settings: Settings) -> Proposer:
    from monitor import metrics
    from monitor.generator import rules
    from monitor.generator.propose import Proposer

    generators: list[Generator] = []
    name, model_name, device = settings.generator, None, None
    if name in ("auto", "bart"):
        from monitor.generator.bart import BartGenerator, load_bart

        model = load_bart(settings.model, settings.cache_dir, settings.device, settings.threads, settings.precision)
        beams = settings.beams or model.manifest.beams or _BEAMS
        afresh = beams > 1 and model.manifest.representation == "lead-changes-2"
        generators.append(BartGenerator(model, beams, afresh=afresh))
        model_name, device = model.manifest.name, model.device
        metrics.MODEL.labels(model_name, model.device).set(1)
    if name in ("auto", "hmm"):
        from monitor.generator.hmm.model import Hmm

        generators.append(replace(Hmm.load(settings.hmm), only_untitled=name == "auto"))
    if name == "pointer":
        from monitor.generator.pointer import Pointer

        generators.append(Pointer(settings.model, settings.beams or _BEAMS))
    for rule in (rules.substitution, rules.lead, rules.copy):
        if name == rule.__name__ or (name == "auto" and rule is rules.substitution):
            generators.append(rules.Rule(rule))
    wait_ms = _GPU_WAIT_MS * (device == "cuda") if settings.batch_wait_ms is None else settings.batch_wait_ms
    return Proposer(generators, model_name, settings.batch_size, settings.max_headline_length, device, wait_ms / 1000)
