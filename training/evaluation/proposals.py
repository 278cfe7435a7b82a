"""Score the whole product against labelled pairs: its alerts, its interruptions, its mends, and what they cost."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from monitor.detector.decide import Detector
from monitor.generator.propose import Proposer
from monitor.messages import Decision, Revision
from monitor.runtime.replay import replay_revisions
from monitor.text.sentences import Sentence
from training.corpus.labelled import LabelledPair
from training.evaluation.tables import Table

_SPARE_WORDS = 4


def decisions_on(pairs: Sequence[LabelledPair], detector: Detector, proposer: Proposer) -> list[Decision]:
    """Each pair is replayed as an article of its own, with the same headline on both versions."""
    revisions = (
        (Revision(article_id=str(n), version=version, headline=pair.headline, body=body, source=pair.source), "")
        for n, pair in enumerate(pairs)
        for version, body in enumerate((pair.old_body, pair.new_body))
        if body
    )
    return [d for d in replay_revisions(revisions, detector, proposer, lambda: datetime.now(UTC)) if d.version == 1]


def is_mended(pair: LabelledPair, text: str | None) -> bool:
    """It drops the stale words that the labelled edit drops, has half of its new words, and is not much longer."""
    if not text or not pair.mended:
        return False
    old, wanted, found = Sentence(pair.headline), Sentence(pair.mended), Sentence(text)
    runs = (f" {Sentence(words).key} " for words in pair.stale_words)
    is_stale = any(run in f" {found.key} " and run not in f" {wanted.key} " for run in runs)
    news, spare = wanted.terms - old.terms, len(text.split()) - max(len(s.text.split()) for s in (old, wanted))
    return not is_stale and len(news & found.terms) >= len(news) / 2 and spare <= _SPARE_WORDS


def proposals_table(pairs: Sequence[LabelledPair], decisions: Sequence[Decision], notes: Sequence[str] = ()) -> Table:
    alerts = [(p, d.proposal) for p, d in zip(pairs, decisions, strict=True) if d.outcome == "stale" and d.proposal]
    now = [pair for pair, proposal in alerts if proposal.urgency == "now"]
    labels, caught = Counter(pair.label for pair in pairs), Counter(pair.label for pair, _ in alerts)
    needed, texts = len(alerts) - caught["fits"], [(p, a.proposed_headline) for p, a in alerts if p.label == "wrong"]
    counts = {
        "Alerts that were needed": (needed, len(alerts)),
        "`wrong` caught": (caught["wrong"], labels["wrong"]),
        "`behind` caught": (caught["behind"], labels["behind"]),
        "`now` alerts that were needed": (sum(pair.needs_alert for pair in now), len(now)),
        "`wrong` caught by `now`": (sum(pair.label == "wrong" for pair in now), labels["wrong"]),
        "`wrong` with a proposal": (sum(bool(text) for _, text in texts), labels["wrong"]),
        "`wrong` mended": (sum(is_mended(*item) for item in texts), labels["wrong"]),
    }
    f1 = 200 * needed / max(1, len(alerts) + len(pairs) - labels["fits"])
    rows = [
        [name, f"{part:,} of {whole:,}", 100 * part / whole if whole else ""] for name, (part, whole) in counts.items()
    ]
    return Table("Proposals", ["", "Count", "Percent"], [*rows, ["F1 of all alerts", "", f1]], notes)


def cost(pairs: Sequence[LabelledPair], decisions: Sequence[Decision], proposer: Proposer) -> list[str]:
    if not proposer.llm:
        return []
    llm, each = proposer.llm, 1000 / len(pairs)
    failed = sum("no second opinion" in decision.reason for decision in decisions)
    return [
        f"The language model took {llm.calls * each:,.0f} calls and {llm.tokens * each:,.0f} tokens for every "
        f"1,000 changed stories. {failed:,} of {len(pairs):,} got no second opinion that they should have had."
    ]
