"""Read numbers by value, so that "12" is "twelve" and "£1.5m" is "£1.5 million" but not "£15m".

text2num would read "hundreds" as 100, and knows no dozens, lakhs or "1.5m".
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split()
_SPELLED = {word: value for value, word in enumerate(UNITS)} | {word: 20 + 10 * i for i, word in enumerate(_TENS)}
_RANKS = {word: value for value, word in enumerate(_ORDINALS, start=1)}
_SCALE_WORDS = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12, "lakh": 5, "crore": 7}
_SCALE_SUFFIXES = {"k": 3, "m": 6, "mn": 6, "mln": 6, "b": 9, "bn": 9, "bln": 9, "t": 12, "tn": 12, "trn": 12}
CURRENCIES = frozenset("£$€¥₹")
UNIT_SYMBOLS = CURRENCIES | {"%"}
VAGUE: dict[str, tuple[float, float]]
VAGUE = {"dozens": (24, 200), "scores": (40, 200), "hundreds": (200, 2000), "thousands": (2000, 1e6)}
VAGUE |= {"millions": (2e6, 1e9), "billions": (2e9, 1e12)}
_STARTERS = VAGUE.keys() | _SPELLED.keys() | _RANKS.keys() | _SCALE_WORDS.keys() | {"dozen"}
_ANY_DIGIT = re.compile(r"\d")
_DIGITS = re.compile(r"(\d{1,3}(?:,\d{3}){1,6}|\d{1,20})(\.\d{1,12})?([a-z]*)")


class Number(NamedTuple):
    value: str
    """The same for every spelling. An ordinal ends in "th"; a time or a vague amount is its own token."""
    start: int
    end: int


def find_numbers(tokens: Sequence[str]) -> Iterator[Number]:
    """The numbers among folded tokens, with the span of each."""
    if _STARTERS.isdisjoint(tokens) and not _ANY_DIGIT.search("".join(tokens)):
        return
    end = 0
    for start in [index for index, token in enumerate(tokens) if token in _STARTERS or token[0].isdigit()]:
        if start >= end:
            value, end = _read(tokens, start)
            yield Number(value, start, end)


def agree(a: str, b: str) -> bool:
    """Whether one value is a vague amount that the other falls within, as 98 is "dozens"."""
    return any(x in VAGUE and y.isdecimal() and VAGUE[x][0] <= int(y) < VAGUE[x][1] for x, y in ((a, b), (b, a)))


def spell(value: int) -> str:
    """0 to 99 in words."""
    tens, units = divmod(value, 10)
    return UNITS[value] if value < 20 else _TENS[tens - 2] + (f"-{UNITS[units]}" if units else "")


def _read(tokens: Sequence[str], start: int) -> tuple[str, int]:
    token, end = tokens[start], start + 1
    if token in _RANKS:
        return f"{_RANKS[token]}th", end
    if token in _SPELLED:
        amount, end = _below_hundred(tokens, start)
    elif token == "dozen":
        amount = Decimal(12)
    elif token in _SCALE_WORDS:
        amount, end = Decimal(1), start
    elif digits := _DIGITS.fullmatch(token):
        amount = Decimal(digits[1].replace(",", "") + (digits[2] or ""))
        if digits[3] in ("st", "nd", "rd", "th"):
            return f"{amount}th", end
        amount = amount.scaleb(_SCALE_SUFFIXES.get(digits[3], 0))
    else:
        return token, end
    for _ in range(2):  # "two hundred thousand"
        scale = _after_hyphen(tokens, end)
        word = tokens[scale] if scale < len(tokens) else ""
        if word == "dozen":
            amount, end = amount * 12, scale + 1
        elif word in _SCALE_WORDS or word in ("mn", "mln", "bn", "bln"):
            amount, end = amount.scaleb(_SCALE_WORDS.get(word) or _SCALE_SUFFIXES[word]), scale + 1
            if word == "hundred" and end + 1 < len(tokens) and tokens[end] == "and" and tokens[end + 1] in _SPELLED:
                rest, end = _below_hundred(tokens, end + 1)
                amount += rest
    return f"{amount.normalize():f}", end


def _below_hundred(tokens: Sequence[str], start: int) -> tuple[Decimal, int]:
    value, unit = _SPELLED[tokens[start]], _after_hyphen(tokens, start + 1)
    if value >= 20 and unit < len(tokens) and tokens[unit] in UNITS[1:10]:
        return Decimal(value + _SPELLED[tokens[unit]]), unit + 1
    return Decimal(value), start + 1


def _after_hyphen(tokens: Sequence[str], index: int) -> int:
    return index + (index < len(tokens) and tokens[index] == "-")
