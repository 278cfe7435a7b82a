"""Find or build the reader's ONNX model, and run it."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from tokenizers import Tokenizer

from export.build import Target, cached_export
from export.checkpoint import ADAPTER_CONFIG, Checkpoint, ExportError
from export.deberta import buckets_of, coarse_buckets
from export.manifest import MANIFEST, Precision, ReaderManifest
from monitor.errors import ModelError
from monitor.infra.embeddings import EmbeddingTable
from monitor.infra.onnx_sessions import Floats, device_for, device_of, open_session, uses_cuda

_TOKENIZERS: dict[bytes, Tokenizer] = {}
"""By the digest of their file. A reader and its screen have the same one, and it takes 100 MB."""


class OnnxReader:
    def __init__(self, folder: Path, device: str = "auto", threads: int = 0) -> None:
        self._manifest = ReaderManifest.read(folder)
        device = device_for(folder, self._manifest.precision, device)
        self.name, self.tokenizer = self._manifest.name, _tokenizer(folder / "tokenizer.json")
        self._embeddings = EmbeddingTable(folder / "embeddings.npy")
        self._types = np.load(folder / "token_types.npy")
        self._session = open_session(folder / "reader.onnx", device, threads)
        self.device = device_of(self._session)

    def run(self, ids: Sequence[int], types: Sequence[int]) -> tuple[Floats, Floats]:
        """The logits of the three labels, and of each token. A screen has none for the tokens."""
        positions, buckets = self._positions(len(ids))
        inputs = {
            "hidden": self._embeddings[list(ids)].astype(np.float32),
            "types": self._types[list(types)],
            "positions": positions,
            "buckets": np.tile(buckets, (self._manifest.heads, 1, 1)),
        }
        labels, *tokens = self._session.run(None, inputs)
        return labels[0], np.ravel(tokens)

    def _positions(self, length: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The relative positions in use, and which of them each query and key has."""
        manifest = self._manifest
        by_distance = buckets_of(np.arange(1 - length, length), manifest.positions)
        if coarse := manifest.coarse_positions:
            by_distance = coarse_buckets(by_distance, manifest.positions["position_buckets"], *coarse)
        positions, places = np.unique(by_distance, return_inverse=True)
        return positions, sliding_window_view(places, length)[:, ::-1]


def _tokenizer(path: Path) -> Tokenizer:
    digest = hashlib.sha256(path.read_bytes()).digest()
    if digest not in _TOKENIZERS:
        tokenizer = Tokenizer.from_file(str(path))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        _TOKENIZERS[digest] = tokenizer
    return _TOKENIZERS[digest]


def load_onnx_reader(
    folder: Path, cache: Path, device: str, threads: int, precision: Precision | None, is_screen: bool = False
) -> OnnxReader:
    """`folder` is an export, or an adapter to export into the cache."""
    if not any((folder / name).exists() for name in (MANIFEST, ADAPTER_CONFIG)):
        raise ModelError(f"{folder} is not a reader; give a folder that `export` or `train reader` wrote")
    try:
        if not (folder / MANIFEST).exists():
            target = Target(precision or ("float16" if uses_cuda(device) else "int8"), is_screen=is_screen)
            folder = cached_export(Checkpoint.at(str(folder)), cache / "models", target)
        return OnnxReader(folder, device, threads)
    except ExportError as error:
        raise ModelError(str(error)) from error
