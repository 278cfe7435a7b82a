"""Tell English from other languages, on which the models were not trained."""

from __future__ import annotations

from collections.abc import Sequence

from monitor.text.sentences import Sentence
from monitor.text.words import STOPWORDS

_ENOUGH_BYTES, _ENOUGH_STOPWORDS = 30, 0.25
_ENGLISH = ("en", "pcm")
"""Terse English is often taken for Nigerian Pidgin."""


def is_english(sentences: Sequence[Sentence]) -> bool:
    """A text too short to tell is taken for English."""
    words = [token for sentence in sentences[:5] for token in sentence.tokens if token[-1].isalpha()]
    text = " ".join(words[:100])
    if len(text.encode()) < _ENOUGH_BYTES or sum(word in STOPWORDS for word in words) > _ENOUGH_STOPWORDS * len(words):
        return True  # most stories end here, which spares a process the second that the model takes to load
    import py3langid

    return py3langid.classify(text)[0] in _ENGLISH
