"""How likely a candidate is to say something that the story does not, though all its words are the story's.

The weights are log-odds, chosen on model-labelled candidates for validation pairs; docs/models.md has the figures.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from monitor.generator.brief import Brief
from monitor.generator.seams import Seams
from monitor.generator.stitches import Stitches, Word, content_words
from monitor.text.facts import find_facts
from monitor.text.sentences import Sentence, terms_of
from monitor.text.words import text_stems

_BIAS = -2.6
_WEIGHTS = {
    "ends_inside": 0.7,
    "apart": 0.65,
    "skips_qualifier": 0.5,
    "starts_inside": 0.4,
    "reverses": 0.3,
    "skips_clause": 0.3,
    "skips_verb": 0.25,
    "changes_link": 0.25,
    "wrong_direction": 1.2,
    "builds_on_untold": 0.2,
    "keeps_lost": 0.2,
    "reinflects": 0.4,
    "cuts_inside": 0.3,
    "cuts_head": 0.8,
    "only_cuts_and_keeps_lost": 0.3,
    "adds_name": 0.3,
    "repeats": 0.3,
}
_AFRESH = -0.6
"""A headline from the lead alone has nothing stale in it, and was false half as often as an edit."""
_DOUBT, _USUAL_DOUBT = 0.35, -1.25
"""For a model with a verifier: the weight of its log-odds, and their median."""
_MOST = 3
"""How many times a sign can count."""
_OPENING = 3
_UP = text_stems("rise gain jump climb surge soar rally advance rebound higher up increase boost raise lift beat")
_DOWN = text_stems("fall drop slide slump plunge tumble sink decline dip slip lower down cut loss miss")


class Risk:
    def __init__(self, brief: Brief) -> None:
        change, self._headline = brief.change, brief.headline
        told = [*change.new[: _OPENING + 1], *(change.new[swap.new_sentence] for swap in brief.swaps)]
        self._stitches, self._seams = Stitches([brief.headline, *told]), Seams(brief)
        self._headline_words, self._told = content_words(brief.headline), terms_of(told)
        self._lost = terms_of(change.old[:_OPENING]) - self._told
        self._names = {fact.value for sentence in told for fact in find_facts(sentence) if fact.kind == "name"}

    def of(self, candidate: Sentence, *, afresh: bool = False, doubt: float | None = None) -> float:
        signs = self.signs(candidate)
        odds = _BIAS + _AFRESH * afresh + sum(weight * min(_MOST, signs[name]) for name, weight in _WEIGHTS.items())
        return 1 / (1 + math.exp(-odds - (0 if doubt is None else _DOUBT * (doubt - _USUAL_DOUBT))))

    def signs(self, candidate: Sentence) -> Counter[str]:
        headline, terms = self._headline, candidate.terms
        added, words = terms - headline.terms, content_words(candidate)[:-1]
        before, after = (f" {' '.join(word.key for word in run)} " for run in (self._headline_words, words))
        directions = ((_UP, _DOWN), (_DOWN, _UP))
        return Counter(self._stitches.kinds(candidate)) + Counter(
            wrong_direction=any(
                terms & one and self._told & other and not self._told & one for one, other in directions
            ),
            builds_on_untold=len(terms - self._told) * bool(added),
            keeps_lost=len(terms & self._lost),
            reinflects=sum(word.key in headline.terms and word.token not in headline.values for word in words),
            cuts_inside=not added and after not in before,
            cuts_head=not added and _cuts_head(self._headline_words, terms),
            only_cuts_and_keeps_lost=len(terms & self._lost) * (not added),
            adds_name=bool(added & self._names),
            repeats=self._seams.repeats(candidate),
        )


def _cuts_head(headline: Sequence[Word], kept: frozenset[str]) -> bool:
    """Whether a phrase keeps its start and loses its last word, as "chip rout" does in becoming "chip"."""
    for phrase_end in (index for index, word in enumerate(headline) if word.link not in ((), ("-",))):
        start = next((i for i in range(phrase_end - 1, 0, -1) if headline[i].link not in ((), ("-",))), 0)
        phrase = [word.key in kept for word in headline[start:phrase_end]]
        if any(phrase) and not phrase[-1]:
            return True
    return False
