"""Ask the reader whether a headline is `wrong`, `behind` or `fits`, and which words make it so."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import TYPE_CHECKING, Any, Protocol

from monitor.infra import metrics
from monitor.infra.probabilities import sigmoid, softmax
from monitor.reader.input import ReaderInput, encode_excerpt
from monitor.text.passages import Excerpt
from monitor.text.sentences import Sentence
from monitor.text.words import stem

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_NEAR_THE_STALEST = 0.25
"""A word is stale if its probability is at least this share of the highest. The share is low because missing
a stale word hurts the writer more than marking a correct one does."""


class ReaderModel(Protocol):
    """What the reader needs of its network."""

    name: str
    device: str
    tokenizer: Tokenizer

    def run(self, ids: Sequence[int], types: Sequence[int]) -> tuple[Any, Any]: ...


@dataclass(frozen=True)
class Reading:
    """The reader's three probabilities for one headline, and the words that it marked."""

    fits: float
    behind: float
    wrong: float
    stale_words: tuple[str, ...]
    """The runs of the headline that are likeliest to be wrong, whether or not it is."""
    news: tuple[float, ...]
    """For each passage, how likely its most telling word is to belong in a corrected headline."""


class Reader:
    """Reads a headline against the passages that bear on it."""

    def __init__(self, model: ReaderModel, stage: str = "reader") -> None:
        """Its time is counted in the metrics under `stage`."""
        self.model, self._stage = model, stage
        # Titles often repeat the headline, and a story's next revision often has the same passages.
        self._run = lru_cache(1024)(self._timed)

    def read(self, excerpt: Excerpt) -> Reading:
        encoded = encode_excerpt(excerpt, self.model.tokenizer)
        labels, tokens = self._run(encoded.ids, encoded.types)
        fits, behind, wrong = softmax(labels).tolist()
        if not len(tokens):
            return Reading(fits, behind, wrong, (), (0.0,) * len(excerpt.passages))
        stale, news = _by_word(encoded, sigmoid(tokens).tolist(), excerpt)
        return Reading(fits, behind, wrong, _runs(excerpt.headline, stale), tuple(news))

    def _timed(self, ids: tuple[int, ...], types: tuple[int, ...]) -> tuple[Any, Any]:
        with metrics.STAGE_SECONDS.labels(self._stage).time():
            return self.model.run(ids, types)


def _by_word(encoded: ReaderInput, marks: Sequence[float], excerpt: Excerpt) -> tuple[list[float], list[float]]:
    """The highest mark in each word of the headline, and in each passage."""
    stale, news = [0.0] * len(excerpt.headline.tokens), [0.0] * len(excerpt.passages)
    for origin, mark in zip(encoded.origins, marks, strict=True):
        if origin and origin.passage is None:
            stale[origin.word] = max(stale[origin.word], mark)
        elif origin and origin.passage is not None:
            news[origin.passage] = max(news[origin.passage], mark)
    return stale, news


def _runs(headline: Sentence, marks: list[float]) -> tuple[str, ...]:
    """Whole words as they are written, so that "£5m" keeps its sign and "two-day" its hyphen."""
    content = [mark for mark, token in zip(marks, headline.tokens, strict=True) if stem(token)]
    lowest = _NEAR_THE_STALEST * max(content or marks, default=0)
    chosen = [span for span, mark in zip(headline.offsets, marks, strict=True) if mark >= lowest]
    words, start = [], 0
    for word in headline.text.split(" "):
        words.append((word, any(start <= first < start + len(word) for first, _ in chosen)))
        start += len(word) + 1
    runs = (" ".join(word for word, _ in run) for is_stale, run in groupby(words, lambda w: w[1]) if is_stale)
    # The last stop of "U.S." is part of the word.
    trimmed = (re.sub(r"(?<!\.\w)\.+$", "", run.strip(",:;!?'\"‘’“”()|–— ")) for run in runs)
    return tuple(text for text in trimmed if Sentence(text).stems)
