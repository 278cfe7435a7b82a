"""The gate's view of a change below the opening, which the features of the lead do not see."""

from __future__ import annotations

from collections.abc import Sequence

from monitor.text.facts import unit_of
from monitor.text.passages import Passage, is_labelled_update, shared_terms
from monitor.text.sentences import Sentence


def passage_features(headline: Sentence, passages: Sequence[Passage]) -> dict[str, float]:
    later = [passage for passage in passages[1:] if passage.changed]
    added = [passage.sentence for passage in later if passage.before is None]
    counts = _counts(headline)
    new_counts = {count for passage in passages if passage.changed for count in _counts(passage.sentence)} - counts
    features = {
        "changed": len(later),
        "added": len(added),
        "appended": sum(passage.appended for passage in later),
        "only": bool(later) and not passages[0].changed,
        "labelled": any(is_labelled_update(passage.sentence) for passage in later),
        "shared": max((shared_terms(headline, s.terms) for s in added), default=0) / max(1, len(headline.terms)),
        "recount": bool({unit for _, unit in counts if unit} & {unit for _, unit in new_counts}),
    }
    return {f"track.later.{name}": float(value) for name, value in features.items()}


def _counts(sentence: Sentence) -> set[tuple[str, str]]:
    return {(n.value, unit_of(sentence, n.start, n.end)) for n in sentence.numbers}
