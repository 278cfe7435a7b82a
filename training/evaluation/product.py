"""Score the monitor as it is configured, from outside: each pair is replayed with its old headline on both versions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from monitor.detector.decide import Detector
from monitor.generator.propose import Proposer
from monitor.intake.validate import Record
from monitor.messages import Decision
from monitor.runtime.assemble import build_detector, build_proposer
from monitor.runtime.replay import replay
from monitor.settings import Settings
from monitor.text.normalise import as_html
from monitor.text.sentences import split_sentences
from monitor.text.words import text_stems
from training.corpus.pairs import Pair
from training.evaluation import metrics
from training.evaluation.tables import Table


def detection_table(pairs: Sequence[Pair], settings: Settings) -> Table:
    detector = _flagging_everything(settings)
    scores = np.array([decision.score or 0 for decision in _decisions(pairs, detector, Proposer([]))])
    updated, grounded = np.array([(pair.updated, pair.updated and pair.grounded) for pair in pairs]).T
    leads = ([split_sentences(body)[0].key for body in (pair.old_body, pair.new_body)] for pair in pairs)
    flags = {"The first sentence changed": np.array([old != new for old, new in leads])}
    flags |= {
        f"{name} ({threshold})": scores >= threshold for name, threshold in detector.judge.assessor.thresholds.items()
    }
    rows = []
    for name, flagged in flags.items():
        precision, recall, f1, _ = metrics.classification(flagged, updated)
        draws = np.random.default_rng(0).integers(len(pairs), size=(1000, len(pairs)))
        low, high = np.percentile([metrics.classification(flagged[d], updated[d])[2] for d in draws], [2.5, 97.5])
        caught = 100 * flagged[grounded].sum() / max(1, grounded.sum())
        rows.append([name, precision, recall, f"{f1:.1f} ({low:.0f}–{high:.0f})", float(caught)])
    notes = [f"{len(pairs):,} pairs, {updated.sum():,} updated, {grounded.sum():,} grounded; 95% bootstrap intervals."]
    return Table("Detecting", ["", "Precision", "Recall", "F1", "Grounded recall"], rows, notes)


def writing_table(pairs: Sequence[Pair], settings: Settings, generators: Sequence[str]) -> Table:
    """On every updated pair, flagged or not. Where nothing is proposed, the old headline is scored."""
    pairs, detector, rows = [pair for pair in pairs if pair.updated], _flagging_everything(settings), []
    for name in generators:
        decisions = _decisions(pairs, detector, build_proposer(settings.model_copy(update={"generator": name})))
        texts = [
            (d.proposal and d.proposal.proposed_headline) or p.old_headline
            for p, d in zip(pairs, decisions, strict=True)
        ]
        scores = metrics.score_all(
            [(p.old_headline, text, p.new_headline) for p, text in zip(pairs, texts, strict=True)]
        )
        new_words = [
            100 * metrics.set_f1(text_stems(text) - text_stems(pair.old_headline), pair.added)
            for pair, text in zip(pairs, texts, strict=True)
            if pair.grounded
        ]
        columns = (*(scores[:, metrics.NAMES.index(metric)] for metric in ("SARI", "ROUGE-L")), new_words or [0])
        rows.append([name, *(_with_interval(c) for c in columns)])
    return Table("Writing", ["--generator", "SARI", "ROUGE-L", "New words"], rows)


def _flagging_everything(settings: Settings) -> Detector:
    return build_detector(settings.model_copy(update={"threshold": 0, "check_new_headlines": False}))


def _with_interval(values: Any) -> str:
    low, high = metrics.interval(values)
    return f"{np.mean(values):.1f} ({low:.0f}–{high:.0f})"


def _decisions(pairs: Sequence[Pair], detector: Detector, proposer: Proposer) -> Iterator[Decision]:
    records = (
        Record(
            "",
            {
                "article_id": n,
                "version": v,
                "source": p.source,
                "headline": as_html(p.old_headline),
                "body": as_html(body),
            },
        )
        for n, p in enumerate(pairs)
        for v, body in enumerate((p.old_body, p.new_body))
    )
    return (d for d in replay(records, detector, proposer, lambda: datetime.now(UTC)) if d.version == 1)
