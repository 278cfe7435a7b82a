"""Read word vectors in GloVe's text format."""

from __future__ import annotations

from pathlib import Path

from monitor.errors import InputError
from training.corpus.files import read_lines


def read_glove(path: Path, wanted: set[str]) -> dict[str, list[float]]:
    """A word2vec header line, and the few entries whose word has a space in it, are skipped."""
    vectors, width = {}, 0
    for number, line in enumerate(read_lines(path), start=1):
        word, *values = line.split() or [""]
        if len(values) < 2:
            continue
        width = width or len(values)
        if word in wanted and len(values) <= width:
            try:
                vectors[word] = [float(value) for value in values]
            except ValueError:
                raise InputError(f"{path}, line {number}: a vector must be numbers separated by spaces") from None
            if len(values) < width:
                raise InputError(f"{path}, line {number}: {len(values)} numbers, and the first line has {width}")
    if not vectors:
        raise InputError(f"{path} has no vector for any word of the corpus; give a file such as glove.6B.300d.txt")
    return vectors
