"""Pairs of consecutive versions, labelled by what the editor did to the headline."""

from __future__ import annotations

import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from monitor.errors import InputError
from monitor.intake.validate import parse_revision
from monitor.messages import Revision
from monitor.text.words import fold, text_stems, tokenize
from training.corpus.files import read_lines

LEAD_WORDS = 60


@dataclass(frozen=True)
class Pair:
    """Two successive versions of one article."""

    source: str
    old_headline: str
    old_body: str
    new_headline: str
    new_body: str
    passed: bool | None = None
    """Whether the classifier passed it, where `corpus` has said."""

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
    for revision, fields in _revisions(path):
        histories[revision.article_id].append((revision, fields.get("passed")))
    pairs = []
    for history in histories.values():
        history.sort(key=lambda item: item[0].version or 0)
        for (old, _), (new, passed) in itertools.pairwise(history):
            if old.headline and old.body and new.body and tokenize(fold(old.body)) != tokenize(fold(new.body)):
                pairs.append(
                    Pair(old.source or "", old.headline, old.body, new.headline or old.headline, new.body, passed)
                )
    return pairs


def split_files(data: Path, split: str, *, required: bool = True) -> list[Path]:
    """The revision histories of one split: `NAME-train.jsonl`, gzipped or not. `headlines-*` has no histories."""
    files = [path for path in sorted(data.glob(f"*-{split}.jsonl*")) if not path.name.startswith("headlines-")]
    if required and not files:
        raise InputError(f"{data} has no file named NAME-{split}.jsonl or NAME-{split}.jsonl.gz; set --data")
    return files


def read_split(data: Path, split: str) -> list[Pair]:
    return [pair for path in split_files(data, split) for pair in read_pairs(path)]


def read_stories(path: Path, *, last_only: bool = False) -> list[Story]:
    """With `last_only`, an article counts once. In a corpus its id has the pair's number after a #."""
    stories = {
        r.article_id.partition("#")[0] if last_only else number: Story(
            r.source or "", (r.revised_at.date() if r.revised_at else date.min).isoformat(), r.headline, r.body
        )
        for number, (r, _) in enumerate(_revisions(path))
        if r.headline and r.body
    }
    return list(stories.values())


def _revisions(path: Path) -> Iterator[tuple[Revision, dict[str, Any]]]:
    """Training reads JSON Lines in our own fields; `corpus` makes them from anything else."""
    for number, line in enumerate(read_lines(path), start=1):
        try:
            if line.strip():
                fields = json.loads(line)
                yield parse_revision(fields if "article_id" in fields else {"article_id": number, **fields}), fields
        except (ValueError, TypeError, AttributeError, InputError) as error:
            raise InputError(f"{path}, line {number}: {error}; `headline-monitor corpus` reads other formats") from None
