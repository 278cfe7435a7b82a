"""Read a candidate as pieces of the headline and the story, and name the kind of each stitch between two pieces.

Leaving out an adjective is nearly always safe. Leaving out a verb gives one subject's deed to another.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from monitor.text.lexicon import lemmas
from monitor.text.sentences import Sentence
from monitor.text.words import is_negation, stem

_BY_SAFETY = "skips_modifier changes_link reverses skips_clause skips_verb skips_qualifier".split()
"""Where the sources explain a stitch in several ways, the safest counts."""

_CLAUSE_JOINS = frozenset("as after amid while but despite following before if when , ; : . ? |".split())
_SAYING = frozenset("say says said".split())
_PREPOSITIONS = frozenset("in on at to for from by with over of near against during since into about and".split())
_LINKS = _CLAUSE_JOINS | _PREPOSITIONS
_AUXILIARIES = frozenset("is are was were be been has have had".split())
_QUALIFIERS = _SAYING | frozenset("will would could may might should if whether alleged allegedly".split())
_RELATIVES = frozenset("that which who whose where and".split())
_LONGEST_SOURCE, _LONGEST_SKIP, _NEAR = 100, 14, 5


class Word(NamedTuple):
    key: str
    token: str
    link: tuple[str, ...]
    """The function words and punctuation before it."""


def content_words(sentence: Sentence) -> list[Word]:
    """A number is its value. The last word is an empty one, whose link is whatever ends the sentence."""
    words, link = [], list[str]()
    for token in sentence.values:
        if stem(token) and token not in _LINKS:
            words.append(Word(stem(token), token, tuple(link)))
            link = []
        else:
            link.append(token)
    return [*words, Word("", "", (*link, "."))]


class Stitches:
    def __init__(self, sources: Sequence[Sentence]) -> None:
        self._places: defaultdict[str, list[tuple[list[Word], int]]] = defaultdict(list)
        for source in sources:
            words = content_words(source)
            for index, word in enumerate(words[:-1][:_LONGEST_SOURCE]):
                self._places[word.key].append((words, index))

    def kinds(self, candidate: Sentence) -> Iterator[str]:
        """A stitch that some source has word for word yields nothing."""
        for clause in clauses(content_words(candidate)[:-1]):
            yield from self._edges(clause)
            yield from filter(None, (self._stitch(a, b) for a, b in pairwise(clause)))

    def _stitch(self, a: Word, b: Word) -> str | None:
        kinds = [
            _skip(words[i + 1 : j + 1], b) if i < j else "reverses"
            for words, i in self._places[a.key]
            for others, j in self._places[b.key]
            if others is words and -_NEAR <= j - i <= _LONGEST_SKIP and i != j
        ]
        return None if "" in kinds else min(kinds, key=_BY_SAFETY.index, default="apart")

    def _edges(self, clause: Sequence[Word]) -> Iterator[str]:
        starts, ends = self._places[clause[0].key], self._places[clause[-1].key]
        if starts and not any(_opens_clause(words, index) for words, index in starts):
            yield "starts_inside"
        if ends and not any(set(words[index + 1].link) - {"of", "-", "'s", "the", "a"} for words, index in ends):
            yield "ends_inside"


def clauses(words: Sequence[Word]) -> list[list[Word]]:
    found: list[list[Word]] = []
    for word in words:
        if not found or _CLAUSE_JOINS.intersection(word.link):
            found.append([])
        found[-1].append(word)
    return found


def _skip(run: Sequence[Word], written: Word) -> str:
    """`run` is what the source has after one word of the candidate, up to and including the next."""
    skipped, links = run[:-1], {token for word in run for token in word.link}
    dropped, brought = links - set(written.link), set(written.link) - links
    left_out = (dropped | {word.token for word in skipped}) - ({"will"} if "to" in brought else set())
    if left_out & _QUALIFIERS or any(map(is_negation, left_out)):
        return "skips_qualifier"
    if "to" in brought and [word.token for word in skipped] == ["will"]:
        return ""
    if any(map(_is_verb, skipped)):
        return "skips_verb"
    if skipped and dropped & (_CLAUSE_JOINS | _RELATIVES):
        return "skips_clause"
    if brought & (_PREPOSITIONS | _SAYING) or (not skipped and dropped & _LINKS):
        return "changes_link"
    return "skips_modifier" if skipped else ""


def _is_verb(word: Word) -> bool:
    parts = lemmas(word.token)
    is_marked = word.token.endswith("ed") or _AUXILIARIES.intersection(word.link) or word.link[-1:] == ("to",)
    return "VERB" in parts and (bool(is_marked) or len(parts) == 1)


def _opens_clause(words: Sequence[Word], index: int) -> bool:
    """Titles and other modifiers may stand before it."""
    while index and not set(words[index].link) - {"-", "'s"} and not _is_verb(words[index - 1]):
        index -= 1
    return index == 0 or bool((_CLAUSE_JOINS | _SAYING | _RELATIVES).intersection(words[index].link))
