"""Labels that the reader learns from, for training pairs and for the candidates that BART wrote for them.

A line's fields are separated by tabs. For a candidate they are the pair's key, a label and the candidate. For the
pair's own headline they are the key, a label and, unless it fits, the fixed headline and each run of stale words.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from monitor.errors import InputError
from training.corpus.files import read_lines
from training.corpus.labelled import Label, LabelledPair
from training.corpus.pairs import Pair
from training.corpus.word_places import as_labelled, from_places, pair_key, to_places

_LABELS: dict[str, Label] = {"good": "fits", "true": "fits", "weak": "behind", "false": "wrong"}
"""`good` is fit to publish, and `weak` is true but no mend. `true` is one or the other."""
_CANDIDATE = re.compile(rf"([0-9a-f]{{12}})\t({'|'.join(_LABELS)})\t(\S.*)", re.IGNORECASE)
_HEADLINE = re.compile(r"([0-9a-f]{12})\t(fits|behind|wrong)(?:\t(.*))?", re.IGNORECASE)


def verdict_line(pair: Pair | LabelledPair, headline: str, *, is_true: bool, is_good: bool | None = None) -> str:
    label = {None: "true", True: "good", False: "weak"}[is_good] if is_true else "false"
    return f"{pair_key(as_labelled(pair))}\t{label}\t{to_places(headline, as_labelled(pair))}\n"


def label_line(pair: LabelledPair) -> str:
    texts = (to_places(text, pair) for text in (pair.mended or "", *pair.stale_words))
    return "\t".join((pair_key(pair), pair.label, *texts)).rstrip() + "\n"


def read_verdicts(path: Path, pairs: Iterable[Pair | LabelledPair]) -> list[LabelledPair]:
    """A candidate comes as the headline of its pair, with the old one in `replaces`."""
    known, labelled = {pair_key(pair): pair for pair in map(as_labelled, pairs)}, []
    for number, line in enumerate(map(str.strip, read_lines(path)), start=1):
        try:
            if line:
                labelled.append(_parse(line, known))
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    if not labelled:
        raise InputError(f"{path} has no verdicts")
    return labelled


def _parse(line: str, known: dict[str, LabelledPair]) -> LabelledPair:
    if not (match := _CANDIDATE.fullmatch(line) or _HEADLINE.fullmatch(line)):
        raise ValueError(
            "it is not a pair's key, a label (good, weak, true or false) and a headline, between tabs,"
            " nor a key and the pair's own label (fits, behind or wrong)"
        )
    key, label = match[1].lower(), match[2].lower()
    if key not in known:
        raise ValueError(f"no training pair in --data has the key {key}")
    pair, text = known[key], from_places(match[3] or "", known[key])
    if label in _LABELS:
        return pair.proposing(text, _LABELS[label]).replace(may_be_behind=label == "true")
    mended, *stale_words = text.split("\t")
    return pair.replace(label=label, mended=mended or None, stale_words=tuple(filter(None, stale_words)))
