"""Pairs of consecutive versions, labelled by what the editor did to the headline."""

from __future__ import annotations

import gzip
import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from monitor.errors import InputError
from monitor.text.normalise import normalise_body, normalise_headline
from monitor.text.words import fold, text_stems, tokenize

LEAD_WORDS = 60


@dataclass(frozen=True)
class Pair:
    source: str
    old_headline: str
    old_body: str
    new_headline: str
    new_body: str

    @property
    def updated(self) -> bool:
        """The editor changed a content word; spacing, punctuation, stopwords and inflection do not count."""
        return text_stems(self.old_headline) != text_stems(self.new_headline)

    @property
    def added(self) -> frozenset[str]:
        return text_stems(self.new_headline) - text_stems(self.old_headline)

    @property
    def grounded(self) -> bool:
        """Most of the headline's new words are in the new lead, and one of them is new to it."""
        old, new = lead_stems(self.old_body), lead_stems(self.new_body)
        return bool(self.added & (new - old)) and 2 * len(self.added & new) >= len(self.added)


@dataclass(frozen=True)
class Story:
    """One headline with its body, and no history."""

    source: str
    day: str
    headline: str
    body: str


def lead_stems(body: str) -> frozenset[str]:
    return text_stems(" ".join(body.split()[:LEAD_WORDS]))


def led_stories(stories: Iterable[Story]) -> list[Story]:
    """The stories whose lead has at least half of the headline's words, unlike a teaser."""
    titled = ((story, text_stems(story.headline)) for story in stories)
    return [story for story, title in titled if 2 * len(title & lead_stems(story.body)) >= len(title) > 2]


def read_pairs(path: Path) -> list[Pair]:
    """Every two consecutive versions of an article whose wording differs."""
    histories = defaultdict(list)
    for record in _records(path):
        histories[record["article_id"]].append(record)
    pairs = []
    for history in histories.values():
        history.sort(key=lambda record: record["version"])
        texts = [(normalise_headline(record["headline"]), normalise_body(record["body"])) for record in history]
        for old, new in itertools.pairwise(texts):
            if all(old + new) and tokenize(fold(old[1])) != tokenize(fold(new[1])):
                pairs.append(Pair(history[0].get("source") or "", *old, *new))
    return pairs


def split_files(data: Path, split: str) -> list[Path]:
    """The revision histories of one split: `NAME-train.jsonl`, gzipped or not. `headlines-*` has no histories."""
    files = [path for path in sorted(data.glob(f"*-{split}.jsonl*")) if not path.name.startswith("headlines-")]
    if not files:
        raise InputError(f"{data} has no file named NAME-{split}.jsonl or NAME-{split}.jsonl.gz; set --data")
    return files


def read_split(data: Path, split: str) -> list[Pair]:
    return [pair for path in split_files(data, split) for pair in read_pairs(path)]


def read_stories(path: Path) -> list[Story]:
    return [
        Story(r["source"], r["revised_at"][:10], normalise_headline(r["headline"]), normalise_body(r["body"]))
        for r in _records(path)
    ]


def _records(path: Path) -> Iterator[dict[str, Any]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)
