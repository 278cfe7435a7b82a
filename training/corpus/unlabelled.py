"""The pairs of the training histories that have no label."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from training.corpus.labelled import LabelledPair
from training.corpus.pairs import read_pairs, split_files


def unlabelled_pairs(data: Path, labelled: Sequence[LabelledPair]) -> Iterator[tuple[LabelledPair, str]]:
    """Each with its publisher's next headline. The `fits` that they carry is no judgement."""
    known = {(pair.headline, pair.new_body) for pair in labelled}
    for path in split_files(data, "train", required=False):
        for pair in read_pairs(path):
            if (pair.old_headline, pair.new_body) not in known:
                known.add((pair.old_headline, pair.new_body))
                texts = {"headline": pair.old_headline, "old_body": pair.old_body, "new_body": pair.new_body}
                yield LabelledPair.model_validate(texts | {"label": "fits"}), pair.new_headline
