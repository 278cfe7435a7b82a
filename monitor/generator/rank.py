"""Put the candidates that passed the guard in order: by likelihood, by the news that they carry, and by consensus.

BART's likeliest text is usually the most timid one. The weights, in units of its log-probability, were chosen on
validation pairs for SARI, ROUGE-L and new words together, except that doubtful seams are avoided at a cost in those.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from rapidfuzz.distance import Indel

from monitor.generator.brief import Brief, Candidate
from monitor.generator.seams import Seams
from monitor.text.sentences import Sentence

_UNSCORED = -30.0
"""For a candidate that BART did not write, which therefore mostly serves as a fallback."""
_SURE = -2.0
"""A candidate this likely that brings in news is the small edit that was wanted, and nothing bolder displaces it."""
_MOST_FRESH_WORDS = 3
_OPENING = 2


def rank(brief: Brief, safe: Sequence[Candidate], written: Sequence[Candidate]) -> list[Candidate]:
    """`written` has every candidate, refused or not: what they agree on is probably right."""
    old, new = (frozenset().union(*(s.stems for s in body[:_OPENING])) for body in (brief.change.old, brief.change.new))
    votes = [(Sentence(c.text), math.exp(c.log_prob / 3)) for c in written if c.log_prob is not None and c.text]
    total, seams = sum(weight for _, weight in votes) or 1, Seams(brief)

    def merit(candidate: Candidate) -> tuple[bool, bool, float]:
        text = Sentence(candidate.text)
        added, cut = text.stems - brief.headline.stems, brief.headline.stems - text.stems
        likelihood = _UNSCORED if candidate.log_prob is None else candidate.log_prob
        score = (
            likelihood
            + 2 * min(_MOST_FRESH_WORDS, len(added & (new - old)))
            - len(added - (new - old))
            + 5 * len(cut & (old - new))
            - 1.5 * len(cut - (old - new))
            - 4 * (not added and not cut)
            + 20 * sum(weight * similarity(text, other) for other, weight in votes) / total
            - 8 * seams.doubt(text)
            - 6 * seams.repeats(text)
            - 15 * similarity(text, brief.headline)
        )
        return candidate.exact, likelihood > _SURE and bool(added & (new - old)), score

    def news(candidate: Candidate) -> tuple[frozenset[str], frozenset[str]]:
        stems = Sentence(candidate.text).stems
        return (stems - brief.headline.stems) & (new - old), (brief.headline.stems - stems) & (old - new)

    def outdoes(one: Candidate, other: Candidate) -> bool:
        """It tells the same news, and is both likelier and a smaller edit."""
        closer = similarity(Sentence(one.text), brief.headline) > similarity(Sentence(other.text), brief.headline)
        is_likelier = (one.log_prob or _UNSCORED) > (other.log_prob or _UNSCORED)
        is_as_safe = seams.doubt(Sentence(one.text)) <= seams.doubt(Sentence(other.text)) and not other.exact
        return closer and is_likelier and is_as_safe and bool(news(one)[0]) and news(one) == news(other)

    if not votes:
        return sorted(safe, key=lambda candidate: not candidate.exact)
    ranked = sorted(safe, key=merit, reverse=True)
    first = next((candidate for candidate in ranked if outdoes(candidate, ranked[0])), None)
    return sorted(ranked, key=lambda candidate: candidate is not first)


def similarity(a: Sentence, b: Sentence) -> float:
    return Indel.normalized_similarity(a.tokens, b.tokens)
