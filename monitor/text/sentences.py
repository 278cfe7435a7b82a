"""A normalised body as sentences, each of which works out its tokens once."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

import sentencex

from monitor.text.caching import cached_property
from monitor.text.normalise import CACHED_LENGTH
from monitor.text.numbers import Number, find_numbers
from monitor.text.words import TOKEN, fold, stem, stems, tokenize

OPENING_SENTENCES = 3
"""A story's opening is its first few sentences, which is where the news in a headline usually stands."""


class Sentence:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def words(self) -> list[str]:
        """The tokens as they were written."""
        return tokenize(self.text)

    @cached_property
    def tokens(self) -> list[str]:
        """The folded tokens, one for each of `words`."""
        tokens = tokenize(fold(self.text))
        is_plain = self.text.isascii() and "`" not in self.text
        return tokens if is_plain or len(tokens) == len(self.words) else [fold(word) for word in self.words]

    @cached_property
    def stems(self) -> frozenset[str]:
        return stems(self.tokens)

    @cached_property
    def numbers(self) -> list[Number]:
        return list(find_numbers(self.tokens))

    @cached_property
    def values(self) -> list[str]:
        """The tokens with each number as its value, so that respelling one changes nothing."""
        values = list(self.tokens) if self.numbers else self.tokens
        for number in reversed(self.numbers):
            values[number.start : number.end] = [number.value]
        return values

    @cached_property
    def terms(self) -> frozenset[str]:
        """The stems of `values`."""
        return self.stems if self.values is self.tokens else stems(self.values)

    @cached_property
    def term_of_each_token(self) -> list[str]:
        """Its stem, or the value of the number that it is part of. Stopwords and punctuation have none."""
        terms = list(map(stem, self.tokens))
        for number in self.numbers:
            terms[number.start : number.end] = [stem(number.value)] * (number.end - number.start)
        return terms

    @cached_property
    def key(self) -> str:
        """Equal for two sentences with the same wording."""
        return " ".join(self.tokens)

    @cached_property
    def offsets(self) -> list[tuple[int, int]]:
        """Where each token starts and ends in `text`."""
        return [match.span() for match in TOKEN.finditer(self.text)]

    def span(self, start: int, end: int) -> str:
        """The text of a run of tokens, as it was written."""
        return self.text[self.offsets[start][0] : self.offsets[end - 1][1]] if start < end else ""

    def __repr__(self) -> str:
        return f"Sentence({self.text!r})"


def split_sentences(body: str) -> list[Sentence]:
    return list(_body(body))


def terms_of(sentences: Iterable[Sentence]) -> frozenset[str]:
    return frozenset().union(*(sentence.terms for sentence in sentences))


@lru_cache(maxsize=4)
def _body(body: str) -> list[Sentence]:
    """One revision asks several times for both versions, with and without their notes."""
    return [
        sentence
        for paragraph in body.split("\n")
        for sentence in (_remembered if len(paragraph) < CACHED_LENGTH else _paragraph)(paragraph)
    ]


def _paragraph(text: str) -> tuple[Sentence, ...]:
    return tuple(Sentence(part.strip()) for part in sentencex.segment("en", text) if part.strip())


_remembered = lru_cache(maxsize=8192)(_paragraph)
