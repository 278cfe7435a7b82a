"""The things in a sentence that must not be wrong: its numbers, names and dates."""

from __future__ import annotations

from typing import Literal, NamedTuple

from monitor.text.lexicon import lemmas
from monitor.text.numbers import UNIT_SYMBOLS
from monitor.text.sentences import Sentence
from monitor.text.words import NEGATIONS, is_negation, stem

Kind = Literal["number", "quantity", "name", "date", "negation"]

WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
MONTHS = "january february march april may june july august september october november december".split()
_DATES = {word: word for word in WEEKDAYS + MONTHS} | {
    short: month
    for month in MONTHS
    for short in "jan feb apr aug sep sept oct nov dec".split()
    if month.startswith(short)
}
_TITLES = frozenset("mr mrs ms dr sir dame prof".split())
_OPENERS = frozenset("\"'(:-[")
_FUNCTION_WORDS = frozenset(
    """against amid among although because before between despite during if since through until unless upon via
    whether while without within across toward towards nobody everyone someone anyone each every both several""".split()
)
_COUNTED = {
    stem(word): words.split()[0]
    for words in ("dead die kill death toll fatality bodies", "injured hurt wounded injuries", "missing unaccounted")
    for word in words.split()
}
_FILLERS = frozenset(stem(word) for word in "people person more other others now least confirmed known feared".split())


class Fact(NamedTuple):
    """A number, name or date, with its span of tokens."""

    kind: Kind
    value: str
    start: int
    end: int


def find_facts(sentence: Sentence) -> list[Fact]:
    """The facts of a sentence in sentence case. Each word of a name is a fact of its own."""
    facts = [Fact("number", *number) for number in sentence.numbers]
    counted = {index for fact in facts for index in range(fact.start, fact.end)}
    for index, (word, token) in enumerate(zip(sentence.words, sentence.tokens, strict=True)):
        if index in counted or word == word.lower() or not stem(token) or token in _TITLES:
            continue
        opens = index == 0 or sentence.tokens[index - 1] in _OPENERS
        if token in _DATES:
            facts.append(Fact("date", _DATES[token], index, index + 1))
        elif not (opens and word.istitle() and is_common_word(token)):
            facts.append(Fact("name", stem(token), index, index + 1))
    return sorted(facts, key=lambda fact: fact.start)


def is_common_word(token: str) -> bool:
    return not stem(token) or is_negation(token) or token in _FUNCTION_WORDS or bool(lemmas(token))


def date_value(token: str) -> str | None:
    return _DATES.get(token)


def unit_of(sentence: Sentence, start: int, end: int) -> str:
    """What a number counts: "dead" for every way of giving a toll, a currency or percent sign, or the next word."""
    before, after = sentence.tokens[max(0, start - 1) : start], sentence.tokens[end : end + 6]
    if after[:1] == ["percent"] or after[:2] == ["per", "cent"]:
        return "%"
    if symbols := UNIT_SYMBOLS.intersection(before + after[:1]):
        return min(symbols)
    clause = after[: next((i for i, token in enumerate(after) if token in (",", ".", "and", "after", "in")), 6)]
    following = [word for word in map(stem, clause) if word and word not in _FILLERS]
    preceding = [
        word for word in map(stem, sentence.tokens[max(0, start - 4) : start]) if word and word not in _FILLERS
    ]
    for word in following[:1] + preceding[-1:] + following[1:2]:
        if word in _COUNTED:
            return _COUNTED[word]
    if before in (["to"], ["at"]) and "toll" in sentence.tokens[:start]:
        return "dead"
    return following[0] if following else ""


def is_casualty_unit(unit: str) -> bool:
    return unit in _COUNTED.values()


def is_casualty_word(token: str) -> bool:
    return stem(token) in _COUNTED


def same_casualty_word(word: str, known: frozenset[str]) -> bool:
    """Whether a stem such as "dead" has a synonym, such as "died", among these."""
    return word in _COUNTED and any(_COUNTED[other] == _COUNTED[word] for other in known & _COUNTED.keys())


def negated_words(sentence: Sentence) -> set[str]:
    """The first content word after each negation."""
    negated = set[str]()
    if NEGATIONS.isdisjoint(sentence.tokens) and "n't" not in sentence.key:
        return negated
    for index, token in enumerate(sentence.tokens):
        following = sentence.tokens[index + 1 : index + 5]
        if is_negation(token) and following[:1] not in (["only"], ["just"], ["."]):
            negated.update([word for word in map(stem, following) if word and word not in ("longer", "yet")][:1])
    return negated
