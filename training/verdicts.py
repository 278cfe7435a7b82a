"""Candidates that BART wrote for training pairs, each labelled true or false, for the verifier to learn from.

A line has a pair's key, the label and the candidate, separated by tabs. So that the file holds no publisher's text, a
word of the pair is written as its place in the pair: `#7`, or `^7` where it has gained a capital.
"""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from monitor.errors import InputError
from monitor.generator.representations import InputFormat
from training.corruptions import Variant
from training.examples import Example, paper_examples, with_variants
from training.files import read_lines
from training.pairs import Pair

_WORD = re.compile(r"\w+")
_PLACE = re.compile(r"([#^])(\d+)")
_LINE = re.compile(r"([0-9a-f]{12})\t(true|false)\t(\S.*)")
_PASSES, _OTHERS = 3, 2
"""How often an epoch has each labelled pair, and how many other examples it has for each."""


def verdict_line(pair: Pair, headline: str, *, is_true: bool) -> str:
    words = list(enumerate(_words(pair)))[::-1]
    places = {word.capitalize(): f"^{at}" for at, word in words} | {word: f"#{at}" for at, word in words}
    written = _WORD.sub(lambda word: places.get(word[0], word[0]), headline)
    return f"{_key(pair)}\t{'true' if is_true else 'false'}\t{written}\n"


def read_verdicts(path: Path, pairs: Iterable[Pair], input_format: InputFormat) -> list[Example]:
    """One example for each labelled pair. It has no target: it is only judged."""
    known = {_key(pair): pair for pair in pairs}
    labelled: defaultdict[Pair, list[Variant]] = defaultdict(list)
    for number, line in enumerate(map(str.strip, read_lines(path)), start=1):
        try:
            if line:
                pair, text, is_true = _parse(line, known)
                # Where it goes wrong is not labelled, so it is false only once it has ended.
                labelled[pair].append(Variant(input_format.answer(text), None if is_true else len(text.split())))
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    if not labelled:
        raise InputError(f"{path} has no verdicts")
    examples = zip(paper_examples(labelled, input_format), labelled.values(), strict=True)
    return [Example(example.prompt, "", variants=tuple(variants)) for example, variants in examples]


def epoch_around(
    verdicts: Sequence[Example], examples: Sequence[Example], input_format: InputFormat, seed: int
) -> list[Example]:
    """The verdicts, and enough of the examples that end an ordinary epoch to keep the model writing well."""
    late = [replace(example, late=False) for example in examples if example.late] or list(examples)
    others = Random(seed).sample(late, min(len(late), _OTHERS * len(verdicts)))
    return [*with_variants(others, input_format, seed), *list(verdicts) * _PASSES]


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
