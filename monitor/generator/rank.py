"""Put the candidates that passed the guard in order: by likelihood, by the news that they carry, and by consensus.

BART's likeliest text is usually the most timid one. The weights, in units of its log-probability, were chosen on
validation pairs for SARI, ROUGE-L and new words together.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from rapidfuzz.distance import Indel

from monitor.generator.brief import Brief, Candidate
from monitor.text.sentences import Sentence

_UNSCORED = -30.0
"""For a candidate that BART did not write, which therefore mostly serves as a fallback."""
_MOST_FRESH_WORDS = 3
_OPENING = 2


def rank(brief: Brief, safe: Sequence[Candidate], written: Sequence[Candidate]) -> list[Candidate]:
    """`written` has every candidate, refused or not: what they agree on is probably right."""
    old, new = (frozenset().union(*(s.stems for s in body[:_OPENING])) for body in (brief.change.old, brief.change.new))
    votes = [(Sentence(c.text), math.exp(c.log_prob / 3)) for c in written if c.log_prob is not None and c.text]
    total = sum(weight for _, weight in votes) or 1

    def merit(candidate: Candidate) -> tuple[bool, float]:
        text = Sentence(candidate.text)
        added, cut = text.stems - brief.headline.stems, brief.headline.stems - text.stems
        return candidate.exact, (
            (_UNSCORED if candidate.log_prob is None else candidate.log_prob)
            + 2 * min(_MOST_FRESH_WORDS, len(added & (new - old)))
            - len(added - (new - old))
            + 5 * len(cut & (old - new))
            - 1.5 * len(cut - (old - new))
            - 4 * (not added and not cut)
            + 20 * sum(weight * similarity(text, other) for other, weight in votes) / total
            - 15 * similarity(text, brief.headline)
        )

    return sorted(safe, key=merit, reverse=True) if votes else sorted(safe, key=lambda c: not c.exact)


def similarity(a: Sentence, b: Sentence) -> float:
    return Indel.normalized_similarity(a.tokens, b.tokens)
