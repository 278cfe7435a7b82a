"""Tell English from other languages, on which the classifier and BART were not trained."""

from __future__ import annotations

from collections.abc import Sequence

from monitor.text.sentences import Sentence

# Chosen for being rare in other languages that use the Latin alphabet, unlike "in", "is", "a" and "was".
_ENGLISH = frozenset(
    "the and with has have had said says that from after of to are were been its by his they 's".split()
)
_FOREIGN = frozenset(
    """der das und ist sind nicht mit bei einem einer ein eine im wurde worden les des une est sont dans pour avec du
    ont été sur el los las una del por que se han fue para uma não com foram em il della che sono nel gli di het een
    van zijn niet och är att på og ikke się nie jest oraz bir ve yang dan""".split()
)
_ENOUGH_WORDS = 30


def is_english(sentences: Sequence[Sentence]) -> bool:
    """A text too short to tell is taken for English."""
    words = [token for sentence in sentences[:10] for token in sentence.tokens if token[-1].isalpha()]
    if 2 * sum(word[0] > "\u024f" for word in words) > len(words):
        return False
    english = sum(word in _ENGLISH for word in words)
    if len(words) < _ENOUGH_WORDS:
        return len(_FOREIGN.intersection(words)) <= 1 + 2 * english
    return english >= 0.04 * len(words) or (len(words) < 2 * _ENOUGH_WORDS and not _FOREIGN.intersection(words))
