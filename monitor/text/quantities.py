"""A number with its sign, currency and unit, so that "six months" is not "six years" nor "£5m" "$5m"."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from monitor.text.numbers import CURRENCIES, find_numbers
from monitor.text.sentences import Sentence

_DIMENSIONS = {
    "money": "$ dollar usd|£ pound gbp|€ euro eur|¥ yen yuan|₹ rupee",
    "time": "second|minute min|hour hr|day|week|month|year yr|decade",
    "length": "mm millimetre millimeter|cm centimetre centimeter|metre meter|km kilometre kilometer|inch inches"
    "|ft foot feet|yard|mile",
    "weight": "gram|kg kilo kilogram|ton tonne|lb|oz ounce",
    "speed": "mph|kph kmh|knot",
    "area": "acre|hectare",
    "volume": "litre liter|gallon|barrel",
    "power": "kw kilowatt|mw megawatt|gw gigawatt",
    "temperature": "c celsius|f fahrenheit",
    "share": "% percent pct|percentage|basis bps",
}
_UNITS = {
    spelling: (dimension, unit.split()[0])
    for dimension, units in _DIMENSIONS.items()
    for unit in units.split("|")
    for name in unit.split()
    for spelling in (name, f"{name}s")
}
_SIZES = {
    **{"second": 1 / 3600, "minute": 1 / 60, "hour": 1, "day": 24, "week": 168, "month": 730, "year": 8760},
    **{"mm": 0.001, "cm": 0.01, "metre": 1, "km": 1000, "inch": 0.0254, "ft": 0.305, "yard": 0.914, "mile": 1609},
    **{"gram": 0.001, "kg": 1, "ton": 1000, "lb": 0.454, "mph": 1.609, "kph": 1, "acre": 0.405, "hectare": 1},
    **{"decade": 87_600, "kw": 0.001, "mw": 1, "gw": 1000, "percentage": 1, "basis": 0.01},
}
"""Each in its own dimension."""
_ROUNDING = 0.06
AMOUNT = re.compile(r"\d+(?:\.\d+)?")
_SUFFIX = re.compile(r"[\d.,]+([a-z]+)")
_BEFORE_A_UNIT = frozenset(("-", "°", "degree", "degrees"))


class Quantity(NamedTuple):
    """A number with its sign and unit."""

    value: str
    is_negative: bool
    dimension: str
    """Empty for a plain count."""
    unit: str
    start: int
    end: int

    @property
    def key(self) -> str:
        """The same for every way of writing it."""
        return f"{'-' * self.is_negative}{self.value} {self.unit}".strip()

    def is_converted(self, other: Quantity) -> bool:
        """Whether the other is this one in another unit, as two days are 48 hours."""
        sizes = [
            float(q.value) * _SIZES[q.unit] for q in (self, other) if q.unit in _SIZES and AMOUNT.fullmatch(q.value)
        ]
        return len(sizes) == 2 and self.unit != other.unit and math.isclose(*sizes, rel_tol=_ROUNDING)


def find_quantities(sentence: Sentence) -> Iterator[Quantity]:
    tokens = sentence.tokens
    for value, start, end in find_numbers(tokens):
        suffix = _SUFFIX.fullmatch(tokens[end - 1])
        after = end + (end < len(tokens) and tokens[end] in _BEFORE_A_UNIT)
        if start and tokens[start - 1] in CURRENCIES:
            start, measure = start - 1, _UNITS[tokens[start - 1]]
        elif suffix and suffix[1] in _UNITS:
            measure = _UNITS[suffix[1]]
        elif tokens[end : end + 2] == ["per", "cent"]:
            end, measure = end + 2, _UNITS["%"]
        elif after < len(tokens) and tokens[after] in _UNITS:
            end, measure = after + 1, _UNITS[tokens[after]]
        else:
            measure = ("", "")
        is_negative = _has_minus(sentence, start)
        yield Quantity(value, is_negative, *measure, start - is_negative, end)


def _has_minus(sentence: Sentence, start: int) -> bool:
    """A dash is a sign only with a space before it and none after: "3-5" and "toll - 5" have none."""
    if not start or sentence.tokens[start - 1] != "-":
        return start > 0 and sentence.tokens[start - 1] == "minus"
    first, last = sentence.offsets[start - 1]
    return (
        last == sentence.offsets[start][0]
        and sentence.text[first] != "—"
        and sentence.text[first - 1 : first] in ("", " ", "(")
    )
