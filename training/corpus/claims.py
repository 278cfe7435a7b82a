"""Public sets of claims against evidence, as labelled pairs. Each is used where `--data` has it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from monitor.text.sentences import Sentence
from training.corpus.files import read_lines
from training.corpus.labelled import Label, LabelledPair
from training.synthetic.slips import changed_words

_LABELS: dict[str, Label] = {"supported": "fits", "contradicted": "wrong"}
_MOST_NEW_TERMS = 4


def vitaminc(data: Path) -> Iterator[LabelledPair]:
    for row in _rows(data, "vitaminc"):
        if row["label"] in _LABELS and len(row["evidence"].split()) <= 40:
            claim = row["claim"].removesuffix(" .")
            yield LabelledPair(headline=claim, new_body=row["evidence"], label=_LABELS[row["label"]])


def defacto(data: Path) -> Iterator[LabelledPair]:
    """The corrections that put a few words right. Most of the others only cut, which a writer must not learn."""
    for row in (row for row in _rows(data, "defacto") if row.get("corrected")):
        claim, corrected = (row[field].removesuffix(".") for field in ("claim", "corrected"))
        if 0 < len(Sentence(corrected).terms - Sentence(claim).terms) <= _MOST_NEW_TERMS:
            stale = changed_words(claim, corrected)
            yield LabelledPair(
                headline=claim, new_body=row["evidence"], label="wrong", stale_words=stale, mended=corrected
            )


def _rows(data: Path, name: str) -> Iterator[dict[str, Any]]:
    path = data / "claims" / f"{name}.jsonl.gz"
    return map(json.loads, read_lines(path) if path.exists() else ())
