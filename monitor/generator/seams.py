"""Find where a candidate joins words that the story never brings together.

A fluent falsehood is usually made of words that are all in the article, spliced onto the wrong part of the headline.
"""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from itertools import pairwise

from monitor.generator.brief import Brief
from monitor.text.sentences import Sentence, terms_of
from monitor.text.words import stem

_NEAR, _FAR = 3, 8
"""Content words apart, within one sentence."""
_SENTENCES, _LONGEST_SENTENCE = 40, 100
_JOINS = frozenset("as after amid while but , ; : -".split())


class Seams:
    def __init__(self, brief: Brief) -> None:
        self._brief = brief

    def doubt(self, candidate: Sentence) -> float:
        """For each two neighbouring content words, one new to the headline: 1 if the story has them far apart."""
        total, known = 0.0, self._brief.headline.terms
        for a, b in (pair for clause in _clauses(candidate) for pair in pairwise(clause) if not set(pair) <= known):
            if {a, b} & self._headlines_own:
                continue
            distance = self._distances.get(frozenset((a, b)), _FAR + 1)
            is_number = a[0].isdigit() and a not in known
            total += 1 if distance > (_NEAR if is_number else _FAR) else 0.25 * (distance > _NEAR)
        return total

    def repeats(self, candidate: Sentence) -> int:
        before = Counter(_content(self._brief.headline))
        return sum(count > max(1, before[word]) for word, count in Counter(_content(candidate)).items())

    @cached_property
    def _headlines_own(self) -> frozenset[str]:
        """Words that the story never had, such as "firm" for a company's name. They cannot be near anything."""
        change = self._brief.change
        return self._brief.headline.terms - terms_of(change.old) - terms_of(change.new)

    @cached_property
    def _distances(self) -> dict[frozenset[str], int]:
        brief = self._brief
        sentences = [*brief.change.new[:_SENTENCES], *(brief.change.new[swap.new_sentence] for swap in brief.swaps)]
        contents = [_content(sentence)[:_LONGEST_SENTENCE] for sentence in sentences]
        return {
            frozenset(pair): distance
            for distance in range(_FAR, 0, -1)
            for words in contents
            for pair in zip(words, words[distance:], strict=False)
        }


def _content(sentence: Sentence) -> list[str]:
    return [word for word in map(stem, sentence.values) if word]


def _clauses(sentence: Sentence) -> list[list[str]]:
    clauses: list[list[str]] = [[]]
    for token in sentence.values:
        if token in _JOINS:
            clauses.append([])
        elif word := stem(token):
            clauses[-1].append(word)
    return clauses
