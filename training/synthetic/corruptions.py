"""Spoil a true headline with its own story's words, in the ways that a generator goes wrong.

Nearly every word of the result is still in the old headline or the lead, so only its sense shows that it is false.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterator
from difflib import SequenceMatcher
from random import Random
from typing import NamedTuple

from monitor.text.facts import date_value, is_common_word
from monitor.text.lexicon import verb_forms
from monitor.text.sentences import Sentence
from monitor.text.words import STOPWORDS, is_negation, text_stems
from training.synthetic.roles import (
    BEFORE_VERBS,
    CLAUSE_JOINS,
    PREPOSITIONS,
    Role,
    Roles,
    Span,
    Words,
    bare,
    is_verb,
    key_of,
    keys_of,
    put,
    word_pairs,
)

_HEDGES = frozenset("could may might alleged allegedly suspected reportedly possible".split())
_ARTICLES = frozenset("a an the".split())
_OPPOSITES = {
    one: other
    for pair in """rise fall|gain drop|climb slide|jump slump|surge plunge|raise cut|win lose|approve reject|buy sell
        |open close|beat miss|back oppose|allow ban|admit deny|start end|tighten ease|resume halt|join quit
        |higher lower|high low|up down|after before|more less|strong weak|profit loss|first last""".split("|")
    for one, other in (pair.split(), pair.split()[::-1])
}
_ATTRIBUTION = re.compile(r", (?:\S+ ){1,3}(?:says?|claims?|warns?)$|^(?:\S+ ){1,3}(?:says?|claims?|warns?) ", re.I)
_SHORTEST = 4


class Variant(NamedTuple):
    """A headline, and the word from which it is false, if it is."""

    text: str
    false_from: int | None
    """The word by which it has gone wrong, counting from 0, or None if it is still true."""


class Corrupter:
    """Each kind of fault is a method that yields every way to commit it."""

    def __init__(self, old_headline: str, lost: str, lead: str, headline: str) -> None:
        self._old, self._lead, self._words = old_headline.split(), lead.split(), headline.split()
        self._lost, self._said = text_stems(lost), text_stems(headline)
        self._roles = Roles(self._lead)
        long = [bare(word) for word in self._words[1:] if len(bare(word)) > 3]
        self._in_title_case = len(long) > 2 and all(not word.islower() for word in long)
        self._spans, self._lead_spans = self._roles.of(self._words), self._roles.of(self._lead)

    def variant(self, rng: Random, usual: Container[tuple[str, str]] = ()) -> Variant | None:
        """Mostly false. A few are cut and still true, so that a cut alone does not look like a fault.

        A generator's mistakes are fluent, so one whose new pairs of words are all `usual` is preferred.
        """
        shares: dict[Callable[[], Iterator[Words]], float] = {
            self.roles_swapped: 2,
            self.other_name: 2,
            self.number_moved: 3,
            self.other_noun: 2,
            self.other_verb: 2,
            self.opposite: 1.5,
            self.qualifier_dropped: 3,
            self.stale: 1.5,
            self.misplaced: 2,
            self.spliced: 3,
            self.skipped: 2,
            self.other_subject: 1.5,
            self.shortened: 5,
        }
        own, clumsy = word_pairs(self._words), None
        for kind in sorted(shares, key=lambda kind: rng.expovariate(shares[kind])):
            ways = [words for words in kind() if len(words) >= _SHORTEST and keys_of(words) != keys_of(self._words)]
            for words in rng.sample(ways, len(ways)):
                if all(pair in usual for pair in word_pairs(words) - own):
                    return self._variant(words, is_true=kind == self.shortened)
                clumsy = clumsy or self._variant(words, is_true=kind == self.shortened)
        return clumsy

    def roles_swapped(self) -> Iterator[Words]:
        words, things = self._words, [span for span in self._spans if span.role in ("name", "noun")]
        for a, b in ((a, b) for a in things for b in things if a.end < b.start and a.role == b.role):
            if keys_of(words[a.end : b.start]) != ["and"]:
                yield put(put(words, b, words[a.start : a.end]), a, words[b.start : b.end])

    def other_name(self) -> Iterator[Words]:
        return self._exchanged("name")

    def number_moved(self) -> Iterator[Words]:
        return self._exchanged("number")

    def other_noun(self) -> Iterator[Words]:
        return self._exchanged("noun")

    def other_verb(self) -> Iterator[Words]:
        for span in self._of("verb"):
            for verb in sorted(verb for verb in self._roles.verbs if not text_stems(verb) <= self._said):
                yield put(self._words, span, [_inflected(verb, like=key_of(self._words[span.start]))])

    def opposite(self) -> Iterator[Words]:
        for index, word in enumerate(keys_of(self._words)):
            if other := _OPPOSITES.get(word) or _OPPOSITES.get(verb_forms(word).get("VB", "")):
                yield put(self._words, Span("other", index, index + 1), [_inflected(other, like=word)])

    def qualifier_dropped(self) -> Iterator[Words]:
        """A negation, a hedge, a plan or a speaker."""
        words, keys = self._words, keys_of(self._words)
        for index, word in enumerate(keys[:-1]):
            planned = (
                word in ("to", "will", "could", "may") and verb_forms(keys[index + 1]).get("VB") in self._roles.verbs
            )
            if planned and not any(span.role == "verb" and span.end <= index for span in self._spans):
                yield [*words[:index], verb_forms(keys[index + 1])["VBZ"], *words[index + 2 :]]
            elif is_negation(word) or word in _HEDGES - BEFORE_VERBS:
                yield words[:index] + words[index + 1 :]
        yield _ATTRIBUTION.sub("", " ".join(words)).split()

    def stale(self) -> Iterator[Words]:
        """Words that the lead has lost stay in the place of the news."""
        for was, start, end in self._edits():
            if start < end and text_stems(" ".join(was)) & self._lost and len(was) <= 3:
                yield [*self._words[:start], *was, *self._words[end:]]

    def misplaced(self) -> Iterator[Words]:
        """The news, or a name or number of the lead, is attached to the wrong word."""
        words = self._words
        for was, start, end in self._edits():
            news, rest = words[start:end], [*words[:start], *was, *words[end:]]
            if 0 < len(news) <= 3 and text_stems(" ".join(news)):
                spans = (span for span in self._roles.of(rest) if span.role in ("name", "noun"))
                yield from (put(rest, span, news) for span in spans if not start - 1 <= span.start <= start + len(was))
        for other in self._unused("name", "number"):
            spans = (span for span in self._of("noun") if key_of(words[span.start]) not in self._near(other))
            yield from ([*words[: s.start], *map(bare, self._lead_words(other)), *words[s.start :]] for s in spans)

    def spliced(self) -> Iterator[Words]:
        """A phrase of the lead follows a word that it does not follow there."""
        for join in (span for span in self._of("join") if span.start >= 2):
            ending = text_stems(" ".join(self._words[join.end :]))
            for link, phrase in self._phrases():
                fresh = text_stems(" ".join(phrase))
                if link != key_of(self._words[join.start]) and not fresh & ending and not fresh <= self._said:
                    yield [*self._words[: join.end], *phrase]

    def skipped(self) -> Iterator[Words]:
        """A phrase loses its head, or one subject gets another's verb."""
        words = self._words
        for before, span in zip(self._spans, self._spans[1:], strict=False):
            after = keys_of(words[span.end : span.end + 1])
            is_head = (
                not after
                or after[0] in CLAUSE_JOINS | PREPOSITIONS
                or Span("verb", span.end, span.end + 1) in self._spans
            )
            if span.role == "noun" and before.role in ("name", "noun") and is_head:
                yield words[: span.start] + words[span.end :]
        verbs = self._of("verb")
        yield from (words[: a.start] + words[b.start :] for a in verbs for b in verbs if 0 < a.start < b.start - 2)

    def other_subject(self) -> Iterator[Words]:
        for verb in self._of("verb")[:1]:
            if 0 < verb.start <= 4:
                for other in self._unused("name", "noun"):
                    if not self._near(other) & set(keys_of(self._words[: verb.start])):
                        yield [*map(bare, self._lead_words(other)), *self._words[verb.start :]]

    def shortened(self) -> Iterator[Words]:
        """Still true: it ends before a clause, or before a last phrase of place."""
        for join in (span for span in self._of("join") if any(verb.end < span.start for verb in self._of("verb"))):
            word, rest = key_of(self._words[join.start]), self._roles.of(self._words[join.end :])
            is_place = word in ("in", "at") and [span.role for span in rest] == ["name"]
            if word in CLAUSE_JOINS - {"if"} or is_place:
                yield [*self._words[: join.start - 1], self._words[join.start - 1].rstrip(",")]

    def _variant(self, words: Words, *, is_true: bool) -> Variant:
        words = self._cased(words)
        return Variant(" ".join(words), None if is_true else self._wrong_by(words))

    def _exchanged(self, role: Role) -> Iterator[Words]:
        """A word that stands beside the right one in the lead may mean the same, so it is not used."""
        for span in self._of(role):
            right = set(keys_of(self._words[span.start : span.end]))
            for other in (other for other in self._unused(role) if not right & self._near(other)):
                yield put(self._words, span, self._lead_words(other))

    def _of(self, role: Role) -> list[Span]:
        return [span for span in self._spans if span.role == role]

    def _unused(self, *roles: Role) -> list[Span]:
        """Those of the lead that the headline has no word of."""
        said = Sentence(" ".join(self._words)).terms | self._said
        spans = (span for span in self._lead_spans if span.role in roles)
        return [span for span in spans if not Sentence(" ".join(self._lead_words(span))).terms & said]

    def _lead_words(self, span: Span) -> Words:
        return self._lead[span.start : span.end][-3:]

    def _near(self, span: Span) -> set[str]:
        return set(keys_of(self._lead[max(0, span.start - 2) : span.end + 2]))

    def _phrases(self) -> Iterator[tuple[str, Words]]:
        """What follows each preposition or conjunction of the lead, up to the next, as a headline would have it."""
        for join in (span for span in self._lead_spans if span.role == "join"):
            phrase: Words = []
            for word in self._lead[join.end :]:
                if key_of(word) in CLAUSE_JOINS | PREPOSITIONS | STOPWORDS - _ARTICLES:
                    break
                phrase += [word.rstrip(".,;")] * (key_of(word) not in _ARTICLES)
                if word[-1] in ".,;":
                    break
            if 0 < len(phrase) <= 5 and not is_verb(key_of(phrase[0]), "") and '"' not in "".join(phrase):
                yield key_of(self._lead[join.start]), phrase

    def _edits(self) -> Iterator[tuple[Words, int, int]]:
        """What the old headline had in each place where this one differs."""
        for action, a, b, start, end in SequenceMatcher(None, keys_of(self._old), keys_of(self._words)).get_opcodes():
            if action != "equal" and self._old:
                yield self._old[a:b], start, end

    def _cased(self, words: Words) -> Words:
        """In the headline's own letter case, which must not give the fault away."""
        written = {word.lower(): word for word in self._words[1:]}
        cased = []
        for index, word in enumerate(words):
            if index == 0 or (self._in_title_case and key_of(word) not in STOPWORDS):
                word = word[0].upper() + word[1:]
            elif (
                word.istitle()
                and key_of(word)
                and key_of(word) not in self._roles.names
                and is_common_word(key_of(word))
            ):
                word = word if word in self._words[1:] or date_value(key_of(word)) else word.lower()
            cased.append(written.get(word.lower(), word) if index and key_of(word) in STOPWORDS else word)
        return cased

    def _wrong_by(self, words: Words) -> int:
        """The last word that differs, or the word after a cut."""
        edits = SequenceMatcher(None, keys_of(self._words), keys_of(words)).get_opcodes()
        start, end = [(start, end) for action, _, _, start, end in edits if action != "equal"][-1]
        return max(start, end - 1)


def _inflected(verb: str, like: str) -> str:
    tag = next((tag for tag, form in verb_forms(like).items() if form == like), "VB")
    return verb_forms(verb).get(tag, verb) if tag != "VB" else verb
