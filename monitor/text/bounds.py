"""The words before a figure that make it a limit: "more than 20", "at least 20", "up to 20"."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from monitor.text.numbers import CURRENCIES
from monitor.text.sentences import Sentence

_PLAIN = {
    "above": "more than|in excess of|upwards of",
    "below": "less than|fewer than|nearly|almost",
    "at least": "at least|no fewer than|no less than",
    "at most": "up to|at most|as many as|as much as|no more than",
}
_AMBIGUOUS = {
    "above": "over|above|past|beyond|top|tops|topped|topping|pass|passes|passed|passing|exceed|exceeds|exceeded"
    "|exceeding|surpass|surpasses|surpassed|surpassing",
    "below": "under|below|close to",
}
_PHRASES = {
    phrase: (kind, table is _PLAIN)
    for table in (_PLAIN, _AMBIGUOUS)
    for kind, phrases in table.items()
    for phrase in phrases.split("|")
}
_LONGEST = max(len(phrase.split()) for phrase in _PHRASES)
_ALSO_TRUE_OF = {"at least": ("above", ""), "at most": ("below", "")}


class Bound(NamedTuple):
    """The kind of limit that a figure is, and the span of the tokens that say so."""

    kind: str
    """Empty for an exact figure."""
    is_plain: bool
    """False for words with another sense, as in "fined over three deaths"."""
    words: str
    start: int
    end: int

    def follows_from(self, other: Bound) -> bool:
        """ "At least 20" follows from "20" and from "more than 20". "More than 20" follows from neither of those."""
        return other.kind == self.kind or other.kind in _ALSO_TRUE_OF.get(self.kind, ())


def bound_of(sentence: Sentence, figure: int) -> Bound:
    """For the figure that starts at that token."""
    end = figure - (figure > 0 and sentence.tokens[figure - 1] in ("a", *CURRENCIES))
    for start in range(max(0, end - _LONGEST), end):
        if found := _PHRASES.get(words := " ".join(sentence.tokens[start:end])):
            return Bound(*found, words, start, end)
    return Bound("", False, "", end, end)


def bounds_on(value: str, sentences: Iterable[Sentence]) -> list[Bound]:
    """One for each time that the sentences give the figure."""
    return [bound_of(s, number.start) for s in sentences for number in s.numbers if number.value == value]


def limits_in(headline: Sentence, story: Sequence[Sentence]) -> set[str]:
    """The words with which a headline limits its figures. A verb, as in "bids top £2m", is never one.

    "Over" and "under" count only if the story limits that figure too.
    """
    bounds = ((bound_of(headline, number.start), number.value) for number in headline.numbers)
    return {
        bound.words
        for bound, value in bounds
        if bound.is_plain
        or (bound.words in ("over", "under") and any(map(bound.follows_from, bounds_on(value, story))))
    }
