"""Split two texts into kept and changed runs, for every place that shows a change to a person."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from monitor.text.diff import diff_tokens
from monitor.text.words import fold

_READABLE_SHARE = 0.3


class Run(NamedTuple):
    """A stretch of text that is all changed, or all kept."""

    text: str
    changed: bool


def mark_change(old: str, new: str) -> tuple[list[Run], list[Run]]:
    """Each side's runs join back into its text. A full rewrite is one run, since its word diff is unreadable."""
    words = [re.findall(r"\s*\S+", text) for text in (old, new)]
    keys = [[fold(word).strip().strip(".,;:") for word in side] for side in words]
    edits = diff_tokens(*keys)
    if sum(len(edit.old) for edit in edits if edit.action == "keep") < _READABLE_SHARE * min(map(len, keys)):
        return [Run(old, True)], [Run(new, True)]
    sides: tuple[list[Run], list[Run]] = ([], [])
    for edit in edits:
        spans = ((edit.old_start, len(edit.old)), (edit.new_start, len(edit.new)))
        for runs, side, (start, length) in zip(sides, words, spans, strict=True):
            text = "".join(side[start : start + length])
            space = len(text) - len(text.lstrip())
            runs += [run for run in (Run(text[:space], False), Run(text[space:], edit.action != "keep")) if run.text]
    return sides


def mark_words(text: str, phrases: Sequence[str]) -> list[Run]:
    """The text's runs, with these phrases as the changed ones."""
    parts = re.split(rf"(?<!\w)({'|'.join(map(re.escape, phrases))})(?!\w)", text) if phrases else [text]
    return [Run(part, bool(index % 2)) for index, part in enumerate(parts) if part]


def around(text: str, position: int, length: int) -> str:
    """About `length` characters of a long text, in whole words, with `position` among them."""
    if len(text) <= length:
        return text
    start = max(0, min(position - length // 2, len(text) - length))
    start = text.find(" ", start, position) + 1 or start if start else 0
    end = start + length
    end = len(text) if end >= len(text) - 1 else max(text.rfind(" ", position + 1, end), end - 30)
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
