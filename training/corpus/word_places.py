"""Refer to a pair and its words without quoting them, so that a file of labels holds no publisher's text.

A pair is named by a digest, and a word by its place in the pair: `#7`, or `^7` where it has gained a capital.
"""

from __future__ import annotations

import hashlib
import re

from training.corpus.labelled import LabelledPair
from training.corpus.pairs import Pair

_WORD = re.compile(r"\w+")
_PLACE = re.compile(r"([#^])(\d+)")


def as_labelled(pair: Pair | LabelledPair) -> LabelledPair:
    """Only its three texts. The `fits` that it carries is no judgement."""
    headline = pair.headline if isinstance(pair, LabelledPair) else pair.old_headline
    return LabelledPair(headline=headline, old_body=pair.old_body or None, new_body=pair.new_body, label="fits")


def pair_key(pair: LabelledPair) -> str:
    return hashlib.sha256("\n".join((pair.headline, pair.old_body or "", pair.new_body)).encode()).hexdigest()[:12]


def to_places(text: str, pair: LabelledPair) -> str:
    words = list(enumerate(_words(pair)))[::-1]
    places = {word.capitalize(): f"^{at}" for at, word in words} | {word: f"#{at}" for at, word in words}
    return _WORD.sub(lambda word: places.get(word[0], word[0]), text)


def from_places(text: str, pair: LabelledPair) -> str:
    words = _words(pair)
    if any(int(place) >= len(words) for _, place in _PLACE.findall(text)):
        raise ValueError(f"the pair has only {len(words)} words")
    return _PLACE.sub(lambda at: words[int(at[2])] if at[1] == "#" else words[int(at[2])].capitalize(), text)


def _words(pair: LabelledPair) -> list[str]:
    return _WORD.findall(f"{pair.headline} {pair.new_body}")
