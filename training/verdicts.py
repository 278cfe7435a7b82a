"""Candidates that BART wrote for training pairs, each labelled true or false, for the reader to learn from.

A line has a pair's key, the label and the candidate, separated by tabs. So that the file holds no publisher's text, a
word of the pair is written as its place in the pair: `#7`, or `^7` where it has gained a capital.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from monitor.errors import InputError
from training.corpus.files import read_lines
from training.corpus.labelled import LabelledPair
from training.corpus.pairs import Pair

_WORD = re.compile(r"\w+")
_PLACE = re.compile(r"([#^])(\d+)")
_LINE = re.compile(r"([0-9a-f]{12})\t(true|false)\t(\S.*)")


def verdict_line(pair: Pair, headline: str, *, is_true: bool) -> str:
    words = list(enumerate(_words(pair)))[::-1]
    places = {word.capitalize(): f"^{at}" for at, word in words} | {word: f"#{at}" for at, word in words}
    written = _WORD.sub(lambda word: places.get(word[0], word[0]), headline)
    return f"{_key(pair)}\t{'true' if is_true else 'false'}\t{written}\n"


def read_verdicts(path: Path, pairs: Iterable[Pair]) -> list[LabelledPair]:
    """Each candidate as the headline of its pair. A true one may still lack the news."""
    known, labelled = {_key(pair): pair for pair in pairs}, []
    for number, line in enumerate(map(str.strip, read_lines(path)), start=1):
        try:
            if line:
                pair, text, is_true = _parse(line, known)
                judged = LabelledPair(
                    headline=pair.old_headline, old_body=pair.old_body, new_body=pair.new_body, label="fits"
                )
                labelled.append(judged.proposing(text, "fits" if is_true else "wrong").replace(may_be_behind=is_true))
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    if not labelled:
        raise InputError(f"{path} has no verdicts")
    return labelled


def _parse(line: str, known: dict[str, Pair]) -> tuple[Pair, str, bool]:
    if not (match := _LINE.fullmatch(line)):
        raise ValueError("it is not a pair's key, true or false, and a headline, separated by tabs")
    if match[1] not in known:
        raise ValueError(f"no training pair in --data has the key {match[1]}")
    words = _words(pair := known[match[1]])
    if any(int(place) >= len(words) for _, place in _PLACE.findall(match[3])):
        raise ValueError(f"the pair has only {len(words)} words")
    text = _PLACE.sub(lambda at: words[int(at[2])] if at[1] == "#" else words[int(at[2])].capitalize(), match[3])
    return pair, text, match[2] == "true"


def _words(pair: Pair) -> list[str]:
    return _WORD.findall(f"{pair.old_headline} {pair.new_body}")


def _key(pair: Pair) -> str:
    return hashlib.sha256("\n".join((pair.old_headline, pair.old_body, pair.new_body)).encode()).hexdigest()[:12]
