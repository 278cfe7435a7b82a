"""Write made-up training pairs beside a corpus."""

from __future__ import annotations

import gzip
from pathlib import Path
from random import Random

from training.corpus.build import pair_lines
from training.corpus.pairs import led_stories, read_stories
from training.models.writer.examples import made_pairs
from training.synthetic.backwards import BackwardEditor


def write_made_pairs(stories_file: Path, each: int, path: Path) -> int:
    """Successive articles on one event, stories edited backwards, and edits that leave the headline right."""
    stories, rng = read_stories(stories_file), Random(0)
    mined, edited, _ = made_pairs(stories, each, rng)
    pairs = [*mined, *edited, *BackwardEditor(led_stories(stories), rng).non_updates(each)]
    with gzip.open(path, "wt", encoding="utf-8") as file:
        for number, pair in enumerate(pairs):
            file.writelines(pair_lines(f"made-{number}", pair, passed=pair.updated))
    return len(pairs)
