"""An embedding table that stays on disk. Memory-mapped, nearly all of it would soon count as the process's own."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


class EmbeddingTable:
    """The rows of a .npy file, read as they are asked for."""

    def __init__(self, path: Path) -> None:
        table = np.load(path, mmap_mode="r")
        self._path, self._start, self._width, self._type = path, table.offset, table.shape[1], table.dtype

    def __getitem__(self, tokens: ArrayLike) -> NDArray[Any]:
        wanted, places = np.unique(tokens, return_inverse=True)
        rows = np.empty((len(wanted), self._width), self._type)
        with self._path.open("rb", buffering=0) as file:
            for token, row in zip(wanted.tolist(), rows, strict=True):
                file.seek(self._start + token * row.nbytes)
                if file.readinto(row) < row.nbytes:
                    raise IndexError(f"{self._path} has no row {token}")
        return rows[places.reshape(np.shape(tokens))]
