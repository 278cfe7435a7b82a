"""What the reader sees in one epoch, and what it should answer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from tokenizers import Tokenizer

from monitor.reader.input import LABELS, ReaderInput, encode_excerpt
from monitor.text.passages import Excerpt
from monitor.text.sentences import Sentence
from monitor.text.words import dice
from training.corpus.labelled import LabelledPair

IGNORED = -1.0
_WITHOUT_HISTORY = 0.25
"""The share of pairs that are shown as a story is when it is first seen."""


class ReaderExample(NamedTuple):
    input: ReaderInput
    answers: list[bool]
    """For each label, whether it is right."""
    marks: list[float]
    """For each token: 1 if it is a stale word of the headline or the news in the story, 0 if not, or `IGNORED`."""


def epoch_pairs(labelled: Sequence[LabelledPair], rng: Random) -> Iterator[LabelledPair]:
    """Each pair that needs an alert, often with its mended headline as one that fits, and most other pairs."""
    for pair in labelled:
        if pair.needs_alert or rng.random() < 0.4 or _lead_changed(pair.excerpt()):
            is_hidden = rng.random() < _WITHOUT_HISTORY
            yield pair.replace(old_body=None) if is_hidden else pair
        if pair.mended and pair.needs_alert and rng.random() < 0.45:
            old_body = pair.old_body if rng.random() < 0.4 else None
            yield LabelledPair(headline=pair.mended, old_body=old_body, new_body=pair.new_body, label="fits")


def encode_example(pair: LabelledPair, tokenizer: Tokenizer) -> ReaderExample:
    excerpt = pair.excerpt()
    encoded, stale = encode_excerpt(excerpt, tokenizer), _stale_places(excerpt.headline, pair.stale_words)
    news = Sentence(pair.mended).terms - excerpt.headline.terms if pair.mended else None
    marks = []
    for origin in encoded.origins:
        if origin is None:
            marks.append(IGNORED)
        elif origin.passage is None:
            marks.append(IGNORED if pair.label == "wrong" and not stale else float(origin.word in stale))
        elif news:
            marks.append(float(excerpt.passages[origin.passage].sentence.term_of_each_token[origin.word] in news))
        else:
            marks.append(IGNORED)
    answers = [label == pair.label or (label == "behind" and pair.may_be_behind) for label in LABELS]
    return ReaderExample(encoded, answers, marks)


def _lead_changed(excerpt: Excerpt) -> bool:
    lead = excerpt.passages[0]
    return lead.changed and (lead.before is None or dice(lead.before.terms, lead.sentence.terms) < 0.8)


def _stale_places(headline: Sentence, stale_words: Sequence[str]) -> set[int]:
    places: set[int] = set()
    for run in (Sentence(words).tokens for words in stale_words):
        starts = [start for start in range(len(headline.tokens)) if headline.tokens[start : start + len(run)] == run]
        places.update(index for start in starts[:1] for index in range(start, start + len(run)))
    return places
