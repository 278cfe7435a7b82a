"""An excerpt as the reader's tokens. Training and serving both build them here."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

from monitor.text.passages import Excerpt
from monitor.text.sentences import Sentence

if TYPE_CHECKING:
    from tokenizers import Tokenizer

LABELS = ("fits", "behind", "wrong")
"""In the order of an entailment model's outputs: entailment, neutral and contradiction."""

_MOST_HEADLINE_TOKENS, _MOST_PASSAGE_TOKENS, _MOST_TOKENS = 64, 100, 320


class TokenType(IntEnum):
    """How a token's word changed. This shows the reader the earlier version at no cost in length."""

    UNKNOWN = 0
    IN_KEPT_SENTENCE = 1
    IN_CHANGED_SENTENCE = 2
    NEW_WORD = 3
    HEADLINE_WORD_IN_STORY = 4
    HEADLINE_WORD_LOST = 5
    HEADLINE_WORD_NEVER_SEEN = 6


class Origin(NamedTuple):
    """The word that a token was cut from."""

    passage: int | None
    """None for the headline."""
    word: int
    """An index into the sentence's tokens."""


@dataclass(frozen=True)
class ReaderInput:
    """`[CLS] passages [SEP] headline [SEP]`, with an entry for each token."""

    ids: tuple[int, ...]
    types: tuple[int, ...]
    origins: tuple[Origin | None, ...]


_Token = tuple[int, int, Origin | None]


def encode_excerpt(excerpt: Excerpt, tokenizer: Tokenizer) -> ReaderInput:
    # A candidate is held to more than an editor's headline is, so the reader is told which it has.
    mark = TokenType.IN_CHANGED_SENTENCE if excerpt.replaces else TokenType.UNKNOWN
    start, separator = ((tokenizer.token_to_id(name), mark, None) for name in ("[CLS]", "[SEP]"))
    headline = _tokens(excerpt, None, tokenizer)[:_MOST_HEADLINE_TOKENS]
    story = [
        token
        for index in range(len(excerpt.passages))
        for token in _tokens(excerpt, index, tokenizer)[:_MOST_PASSAGE_TOKENS]
    ]
    tokens = [start, *story[: _MOST_TOKENS - len(headline) - 3], separator, *headline, separator]
    return ReaderInput(*zip(*tokens, strict=True))


def _tokens(excerpt: Excerpt, passage: int | None, tokenizer: Tokenizer) -> list[_Token]:
    sentence = excerpt.headline if passage is None else excerpt.passages[passage].sentence
    if not sentence.offsets:
        return []
    # Square brackets are all that a story needs to spell a special token.
    text = sentence.text[: 12 * _MOST_PASSAGE_TOKENS].replace("[", "(").replace("]", ")")
    encoding, starts = tokenizer.encode(text, add_special_tokens=False), [start for start, _ in sentence.offsets]
    words = [max(0, bisect_right(starts, end - 1) - 1) for _, end in encoding.offsets]
    types = _types(excerpt, passage, sentence)
    if excerpt.replaces and passage is None:
        added = sentence.terms - excerpt.replaces.terms
        types = [
            TokenType.NEW_WORD if term in added else t
            for term, t in zip(sentence.term_of_each_token, types, strict=True)
        ]
    return [(token, types[word], Origin(passage, word)) for token, word in zip(encoding.ids, words, strict=True)]


def _types(excerpt: Excerpt, passage: int | None, sentence: Sentence) -> list[int]:
    if excerpt.change is None:
        return [TokenType.UNKNOWN] * len(sentence.tokens)
    if passage is not None and not excerpt.passages[passage].changed:
        return [TokenType.IN_KEPT_SENTENCE] * len(sentence.tokens)
    terms = sentence.term_of_each_token
    if passage is not None:
        is_new = (bool(term) and term not in excerpt.earlier_terms for term in terms)
        return [TokenType.NEW_WORD if new else TokenType.IN_CHANGED_SENTENCE for new in is_new]
    return [
        TokenType.HEADLINE_WORD_IN_STORY
        if not term or term in excerpt.terms
        else TokenType.HEADLINE_WORD_LOST
        if term in excerpt.earlier_terms
        else TokenType.HEADLINE_WORD_NEVER_SEEN
        for term in terms
    ]
