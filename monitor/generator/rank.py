"""Put the candidates that passed the guard in order."""

from __future__ import annotations

from collections.abc import Sequence

from rapidfuzz.distance import Indel

from monitor.generator.brief import Brief, Candidate
from monitor.text.sentences import Sentence


def rank(brief: Brief, candidates: Sequence[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda c: (c.exact, c.log_prob is not None, c.log_prob or 0), reverse=True)


def similarity(a: Sentence, b: Sentence) -> float:
    return Indel.normalized_similarity(a.tokens, b.tokens)
