"""Put the candidates that passed the guard in order, and drop those that are no better than proposing nothing.

A candidate's merit is how much closer it should come to an editor's headline than the old one does, less a price
for the risk that it is false. The weights were chosen on validation pairs, for SARI, ROUGE-L and new words together.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from rapidfuzz.distance import Indel

from monitor.generator.brief import Brief, Candidate
from monitor.generator.forecast import load_forecast
from monitor.generator.risk import Risk
from monitor.text.sentences import Sentence, terms_of

_WEIGHTS = {
    "changes": 0.34,
    "only_restyles": -0.1,
    "likelihood": 0.02,
    "afresh": 0.19,
    "consensus": 0.5,
    "adds_news": 0.02,
    "adds_other": -0.04,
    "cuts_lost": 0.07,
    "cuts_standing": 0.04,
    "distance": -0.19,
    "distance_if_lost": 0.85,
    "distance_if_told": -0.17,
    "added_f1": 2.2,
    "kept_f1": 0.2,
    "cut_f1": 0.55,
    "words_f1": 2.0,
    "risk": -1.2,
}
_ARTICLE_WEIGHTS = _WEIGHTS | {"afresh": 0.35, "added_f1": 4.0, "only_restyles": -0.4}
"""A whole article's lead is its news, which a feed's summary often is not, so there it pays to be bolder."""
_ARTICLE_SENTENCES = 8
_SURE = -2.0
"""An edit this likely that brings in news is the small one that was wanted, and nothing bolder displaces it."""
_MOST_RISK = 0.3
"""A riskier candidate is not shown, unless it is an exact substitution."""
_UNLIKELY = -12.0
"""The log-probability, as an edit, of a candidate that BART did not write as one."""
_UNFORESEEN = 1.5
"""How many words an editor adds that are not in the opening."""
_OPENING = 2


def rank(brief: Brief, safe: Sequence[Candidate], written: Sequence[Candidate]) -> list[Candidate]:
    """`written` has every candidate, refused or not: what they agree on is probably right."""
    if all(candidate.log_prob is None for candidate in written):
        return sorted(safe, key=lambda candidate: not candidate.exact)
    merits = Merits(brief, written)
    orders = {candidate: merits.order(candidate) for candidate in safe}
    if brief.headline.text:
        safe = [candidate for candidate in safe if orders[candidate] > (False, False, 0)]
    return sorted(safe, key=orders.__getitem__, reverse=True)


class Merits:
    def __init__(self, brief: Brief, written: Sequence[Candidate]) -> None:
        self._headline, self._risk = brief.headline, Risk(brief)
        self._old, self._new = (terms_of(body[:_OPENING]) for body in (brief.change.old, brief.change.new))
        self._weights = _ARTICLE_WEIGHTS if len(brief.change.new) >= _ARTICLE_SENTENCES else _WEIGHTS
        self._lead = terms_of(brief.change.new[:1])
        votes = [(Sentence(c.text), math.exp(_as_edit(c) / 3)) for c in written if c.log_prob is not None and c.text]
        total = sum(weight for _, weight in votes)
        self._chances = load_forecast().of(brief)
        self._as_it_is = self._expected(brief.headline)
        self._votes = [(text, weight / total) for text, weight in votes]

    def order(self, candidate: Candidate) -> tuple[bool, bool, float]:
        signs = self.signs(candidate)
        if not self._headline.text:
            terms = Sentence(candidate.text).terms
            strays = len(terms - self._lead) / max(1, len(terms))
            return False, False, signs["likelihood"] + _UNLIKELY * (signs["risk"] + strays / 2)
        if signs["risk"] > _MOST_RISK:
            return candidate.exact, False, 0
        is_sure = signs["likelihood"] > _SURE and signs["adds_news"] > 0
        return candidate.exact, is_sure, sum(weight * signs[name] for name, weight in self._weights.items())

    def signs(self, candidate: Candidate) -> dict[str, float]:
        """All are zero for the old headline."""
        text, headline, old, new = Sentence(candidate.text), self._headline, self._old, self._new
        added, cut = text.terms - headline.terms, headline.terms - text.terms
        distance = 1 - similarity(text, headline)
        return {
            "changes": 1,
            "likelihood": _as_edit(candidate),
            "afresh": candidate.afresh,
            "adds_news": len(added & (new - old)),
            "adds_other": len(added - (new - old)),
            "cuts_lost": len(cut & (old - new)),
            "cuts_standing": len(cut & new),
            "only_restyles": not added and not cut,
            "consensus": sum(w * (similarity(text, other) - similarity(headline, other)) for other, w in self._votes),
            "distance": distance,
            "distance_if_lost": distance * len(headline.terms & (old - new)) / max(1, len(headline.terms)),
            "distance_if_told": distance * len(headline.terms & new) / max(1, len(headline.terms)),
            **{name: value - self._as_it_is[name] for name, value in self._expected(text).items()},
            "risk": self._risk.of(text, afresh=candidate.afresh, doubt=candidate.doubt),
        }

    def _expected(self, text: Sentence) -> dict[str, float]:
        """The F1 of its added, kept and cut words, and of all its words, against the forecast of the editor's."""
        (kept, added), headline = self._chances, self._headline.terms
        same, new, cut = text.terms & headline, text.terms - headline, headline - text.terms
        right_kept, right_added = sum(kept.get(w, 0.5) for w in same), sum(added.get(w, 0) for w in new)
        all_kept, all_added = sum(kept.values()), sum(added.values()) + _UNFORESEEN
        return {
            "added_f1": _f1(right_added, len(new), all_added),
            "kept_f1": _f1(right_kept, len(same), all_kept),
            "cut_f1": _f1(sum(1 - kept.get(w, 0.5) for w in cut), len(cut), len(kept) - all_kept),
            "words_f1": _f1(right_kept + right_added, len(text.terms), all_kept + all_added),
        }


def _f1(right: float, found: int, wanted: float) -> float:
    return 2 * right / (found + wanted) if found else 0


def _as_edit(candidate: Candidate) -> float:
    return _UNLIKELY if candidate.afresh or candidate.log_prob is None else max(_UNLIKELY, candidate.log_prob)


def similarity(a: Sentence, b: Sentence) -> float:
    return Indel.normalized_similarity(a.tokens, b.tokens)
