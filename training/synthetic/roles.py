"""Guess what each word of a headline is (a name, a noun, a verb) from how its story's lead uses it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from monitor.text.facts import date_value, is_common_word
from monitor.text.lexicon import lemmas, verb_forms
from monitor.text.numbers import find_numbers
from monitor.text.words import STOPWORDS, fold

Role = Literal["name", "number", "noun", "verb", "join", "other"]
Words = list[str]

CLAUSE_JOINS = frozenset("as after amid while but despite following before if".split())
PREPOSITIONS = frozenset("in on at to for from by with over of against".split())
BEFORE_VERBS = frozenset("to will would could may can has have had is are was were been be".split())
_BEFORE_NOUNS = frozenset("a an the its his her their".split()) | PREPOSITIONS - {"to"}
_WORD = re.compile(r"(\W*)(.*?)((?:'s)?\W*)", re.DOTALL)


class Span(NamedTuple):
    """A run of words with one role."""

    role: Role
    start: int
    end: int


class Roles:
    """Finds a headline's names, numbers, nouns and verbs."""

    def __init__(self, lead: Words) -> None:
        self.names = {key_of(w) for i, w in enumerate(lead) if _is_name(w, i == 0 or lead[i - 1][-1] == ".")}
        lead_words = [(key_of(word), key_of(before)) for before, word in zip(["", *lead], lead, strict=False)]
        self.verbs = {verb_forms(word)["VB"] for word, before in lead_words if is_verb(word, before)}

    def of(self, words: Words) -> list[Span]:
        """Each word's role. A name of several words is one span."""
        spans: list[Span] = []
        for index, word in enumerate(words):
            role = self._role(word, key_of(words[index - 1]) if index else "")
            if role == "name" and spans and spans[-1].role == "name" and bare(words[index - 1]) == words[index - 1]:
                spans[-1] = spans[-1]._replace(end=index + 1)
            else:
                spans.append(Span(role, index, index + 1))
        return spans

    def _role(self, word: str, before: str) -> Role:
        key = key_of(word)
        if key in CLAUSE_JOINS | PREPOSITIONS:
            return "join"
        if not key or key in STOPWORDS | BEFORE_VERBS or (date_value(key) and not word.islower()):
            return "other"
        if any(True for _ in find_numbers([key])) or key[0].isdigit():
            return "number"
        if not word.islower() and (key in self.names or not is_common_word(key) or bare(word).isupper()):
            return "name"
        parts = lemmas(key)
        could_be_verb = "VERB" in parts and before and before not in _BEFORE_NOUNS
        if could_be_verb and ("NOUN" not in parts or verb_forms(key)["VB"] in self.verbs):
            return "verb"
        return "noun" if "NOUN" in parts and "ADJ" not in parts and not key.endswith("ing") else "other"


def word_pairs(words: Sequence[str]) -> set[tuple[str, str]]:
    """Neighbouring words, with all names alike and all numbers alike. The ends of the text count as words."""
    return set(pairwise(["", *map(_shape, words), ""]))


@lru_cache(maxsize=200_000)
def _shape(word: str) -> str:
    key = key_of(word)
    return "0" if key[:1].isdigit() else key if not key or is_common_word(key) else "Name"


@lru_cache(maxsize=200_000)
def _parts(word: str) -> Sequence[str]:
    """The punctuation before a word, the word, and what follows it."""
    match = _WORD.fullmatch(word)
    return match.groups() if match else ("", word, "")


def bare(word: str) -> str:
    return word.strip("'\"(),;:?!") if re.search(r"\d|\w\.\w\.", word) and word[-1] != "." else _parts(word)[1]


@lru_cache(maxsize=200_000)
def key_of(word: str) -> str:
    return fold(_parts(word)[1])


def keys_of(words: Sequence[str]) -> Words:
    return [key_of(word) for word in words]


def put(words: Words, span: Span, others: Words) -> Words:
    """The span's own quote marks, comma or possessive stay."""
    before, after = _parts(words[span.start])[0], _parts(words[span.end - 1])[2]
    text = " ".join(map(bare, others))
    return [*words[: span.start], *f"{before.strip('$£€')}{text}{after.strip('%.')}".split(), *words[span.end :]]


def _is_name(word: str, opens: bool) -> bool:
    return bare(word)[:1].isupper() and not (opens and is_common_word(key_of(word))) and not date_value(key_of(word))


def is_verb(word: str, before: str) -> bool:
    parts = lemmas(word)
    if "VERB" not in parts or word in STOPWORDS | BEFORE_VERBS or before in _BEFORE_NOUNS:
        return False
    return len(parts) == 1 or word.endswith("ed") or before in BEFORE_VERBS or verb_forms(word)["VBD"] == word
