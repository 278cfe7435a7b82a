"""Build the two halves of the core from the settings. Imports are late, so that a detector never loads BART."""

from __future__ import annotations

import threading
from dataclasses import replace
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from monitor.brands import DEFAULT_BRAND
from monitor.errors import ModelError, SettingsError
from monitor.infra import metrics
from monitor.infra.logs import log
from monitor.infra.paths import MODELS
from monitor.settings import Settings

if TYPE_CHECKING:
    from export.manifest import Precision
    from monitor.detector.decide import Detector
    from monitor.generator.base import Generator
    from monitor.generator.propose import Proposer
    from monitor.reader.reading import Reader

SHIPPED_READER = MODELS / "reader-adapter"
SHIPPED_RANKING = SHIPPED_READER.with_name("ranking.json")
BEAMS = 8

_EARLIER_CHECKER = MODELS / "checker-adapter"
"""An earlier release shipped this, and settings may still name it."""
_LOADING = threading.Lock()
_GPU_WAIT_MS = 20


def build_detector(settings: Settings) -> Detector:
    from monitor.detector.assess import Assessor
    from monitor.detector.calibration import Calibration
    from monitor.detector.classifier import GATE, Classifier
    from monitor.detector.decide import Detector
    from monitor.detector.titles import TitleJudge

    classifier = Classifier.load(settings.classifier or GATE)
    if classifier.features.name == "gate":
        reader = load_reader(settings)
    elif settings.detector == "reader" or settings.reader:
        raise SettingsError(f"{settings.classifier} is no gate for the reader; give a file that `train gate` wrote")
    else:
        reader = None
    calibration = Calibration.load(settings.reader or SHIPPED_READER) if reader else None
    assessor, strict = Assessor(classifier, reader, calibration), None
    if calibration and settings.check_new_headlines:
        strict = calibration.strict_threshold if settings.strict_threshold is None else settings.strict_threshold
    thresholds = {
        name: assessor.thresholds[brand.sensitivity or "balanced"] if brand.threshold is None else brand.threshold
        for name, brand in settings.all_brands.items()
    }
    if calibration and (screen := load_screen(settings)):
        # A score that is high enough for an alert must come from the reader, however low the thresholds are set.
        lowest = calibration.screening_below(min(thresholds.values()), settings.strict_threshold)
        assessor = replace(assessor, calibration=lowest, screen=screen)
    metrics.DETECTOR.labels(reader.model.name if reader else "words", reader.model.device if reader else "cpu").set(1)
    return Detector(
        TitleJudge(assessor, thresholds.pop(DEFAULT_BRAND), strict, settings.llm.may_see if settings.llm else None),
        timedelta(days=settings.expire_days),
        timedelta(minutes=settings.recheck_minutes),
        thresholds,
    )


def load_reader(settings: Settings) -> Reader | None:
    """None in the word-level mode."""
    return _load(settings, settings.reader)


def load_screen(settings: Settings) -> Reader | None:
    """The one in the reader's folder, if there is one. The reader can do without it, and is then only slower."""
    from monitor.detector.calibration import SCREEN

    folder = (settings.reader or SHIPPED_READER) / SCREEN
    if not settings.screen or not folder.is_dir():
        return None
    with _LOADING:
        return _screen(folder, settings.cache_dir, settings.device, settings.threads, settings.precision)


def load_checker(settings: Settings) -> Reader | None:
    """The reader of candidates, which is the detector's unless another is named."""
    was_shipped = settings.checker and settings.checker.resolve() == _EARLIER_CHECKER.resolve()
    return _load(settings, None if was_shipped else settings.checker or settings.reader)


def _load(settings: Settings, named: Path | None) -> Reader | None:
    """A process loads each folder once, whichever of its roles ask for it."""
    if settings.detector == "words":
        return None
    folder, may_do_without = named or SHIPPED_READER, settings.detector == "auto" and not named
    with _LOADING:
        return _reader(
            folder, settings.cache_dir, settings.device, settings.threads, settings.precision, may_do_without
        )


@cache
def _reader(
    folder: Path, cache_dir: Path, device: str, threads: int, precision: Precision | None, may_do_without: bool
) -> Reader | None:
    from monitor.reader.engine import load_onnx_reader
    from monitor.reader.reading import Reader

    try:
        return Reader(load_onnx_reader(folder, cache_dir, device, threads, precision))
    except ModelError as error:
        if not may_do_without or device == "cuda":
            raise
        log.warning(
            "no reader, so headlines are judged by their words alone and more alerts are needless", cause=str(error)
        )
        return None


@cache
def _screen(folder: Path, cache_dir: Path, device: str, threads: int, precision: Precision | None) -> Reader | None:
    from monitor.reader.engine import load_onnx_reader
    from monitor.reader.reading import Reader

    try:
        return Reader(load_onnx_reader(folder, cache_dir, device, threads, precision, is_screen=True), "screen")
    except ModelError as error:
        log.warning("no screen, so the reader reads everything and the detector is slower", cause=str(error))
        return None


def build_proposer(settings: Settings) -> Proposer:
    from monitor.generator.baselines import rules
    from monitor.generator.llm.client import LlmClient
    from monitor.generator.propose import Proposer
    from monitor.generator.rank import Ranking

    generators: list[Generator] = []
    name, model_name, device, ranking = settings.generator, None, None, None
    if name in ("auto", "bart"):
        from monitor.generator.bart.generator import BartGenerator, load_bart

        model = load_bart(settings.model, settings.cache_dir, settings.device, settings.threads, settings.precision)
        beams = settings.beams or model.manifest.beams or BEAMS
        generators.append(BartGenerator(model, beams))
        ranking = Ranking.load(settings.ranking or SHIPPED_RANKING)
        model_name, device = model.manifest.name, model.device
        metrics.MODEL.labels(model_name, model.device).set(1)
    if name in ("auto", "hmm"):
        from monitor.generator.baselines.hmm.model import Hmm

        generators.append(replace(Hmm.load(settings.hmm), only_untitled=name == "auto"))
    if name == "pointer":
        from monitor.generator.baselines.pointer import Pointer

        generators.append(Pointer(settings.model, settings.beams or BEAMS))
    for rule in (rules.substitution, rules.lead, rules.copy):
        if name == rule.__name__ or (name == "auto" and rule is rules.substitution):
            generators.append(rules.Rule(rule))
    wait_ms = _GPU_WAIT_MS * (device == "cuda") if settings.batch_wait_ms is None else settings.batch_wait_ms
    return Proposer(
        generators,
        model_name,
        settings.batch_size,
        settings.max_headline_length,
        device,
        wait_ms / 1000,
        load_checker(settings),
        ranking,
        LlmClient(settings.llm) if settings.llm else None,
        {name: brand.style for name, brand in settings.all_brands.items() if brand.style},
        settings.check_all_candidates,
    )
