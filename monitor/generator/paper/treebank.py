"""Penn Treebank tokens in lower case, as the paper's models read and write them, and the way back to a headline."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from monitor.text.normalise import plain_punctuation
from monitor.text.sentences import split_sentences

_WORD = re.compile(r"\w+(?:\.\w+)*")


def treebank_tokens(text: str) -> list[str]:
    sentences = split_sentences(plain_punctuation(text))
    return [token.lower() for sentence in sentences for token in _nltk()[0].tokenize(sentence.text)]


def from_treebank(tokens: Sequence[str], sources: Iterable[str]) -> str:
    """Join the tokens, and give each word the letter case that it has in `sources`, the first of which wins."""
    opening: dict[str, str] = {}
    inside: dict[str, str] = {}
    for sentence in (sentence for source in sources for sentence in split_sentences(source)):
        for index, word in enumerate(_WORD.findall(sentence.text)):
            (inside if index else opening).setdefault(word.lower(), word)
    text = re.sub(r"([£€¥$]) (?=\d)", r"\1", _nltk()[1].detokenize(list(tokens)))
    text = _WORD.sub(lambda match: inside.get(match[0]) or opening.get(match[0], match[0]), text)
    return text[:1].upper() + text[1:]


@cache
def _nltk() -> tuple[Any, Any]:
    from nltk.tokenize.treebank import TreebankWordDetokenizer, TreebankWordTokenizer

    return TreebankWordTokenizer(), TreebankWordDetokenizer()
