"""Run an exported folder's graphs on ONNX Runtime."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from export.checkpoint import ExportError
from export.manifest import Manifest

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

_HIDDEN = np.float32(-1e9)
_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_NO_CUDA = "--device cuda was asked for, but {}; install onnxruntime-gpu in place of onnxruntime, or use --device cpu"


@dataclass
class Cache:
    """What the decoder knows of a batch: B articles, with K hypotheses for each."""

    source: dict[str, Floats]
    past: dict[str, Floats]
    visible: NDArray[np.bool_]
    """[B,K,P]: false for a past token that was padding or a rejected guess."""

    def keep(self, articles: Integers, hypotheses: Integers | None = None) -> None:
        """Go on with these articles only and, for each, with the hypotheses in its row."""
        if len(articles) < len(self.visible):
            self.source = {name: value[articles] for name, value in self.source.items()}
        elif hypotheses is None:
            return
        index = articles if hypotheses is None else (articles[:, None], hypotheses)
        self.past = {name: value[index] for name, value in self.past.items()}
        self.visible = self.visible[index]


def check_device(device: str) -> None:
    if device == "cuda" and _CUDA not in onnxruntime.get_available_providers():
        raise ExportError(_NO_CUDA.format("this ONNX Runtime has no CUDA provider"))


class OnnxBart:
    def __init__(self, folder: Path, device: str = "auto", threads: int = 0) -> None:
        check_device(device)
        self.manifest = Manifest.read(folder)
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self._embeddings = np.load(folder / "embeddings.npy", mmap_mode="r")
        self._positions = {part: np.load(folder / f"{part}_positions.npy") for part in ("encoder", "decoder")}
        self._encoder, self._decoder = (_session(folder / f"{p}.onnx", device, threads) for p in ("encoder", "decoder"))
        self.device = "cuda" if _CUDA in self._decoder.get_providers() else "cpu"

    def encode(self, prompts: Sequence[Sequence[int]]) -> dict[str, Floats]:
        tokens, real = self.pad(prompts)
        padding = np.where(real, np.float32(0), _HIDDEN)[:, None, None, :]
        hidden = self._embed(tokens, "encoder", np.arange(tokens.shape[1]))
        return {"padding": padding, **_run(self._encoder, {"hidden": hidden, "padding": padding})}

    def start(self, source: dict[str, Floats], hypotheses: int = 1) -> Cache:
        m, articles = self.manifest, len(source["padding"])
        empty = np.zeros((articles, hypotheses, m.heads, 0, m.width // m.heads), np.float32)
        past = {f"past_{part}_{layer}": empty for layer in range(m.layers) for part in ("key", "value")}
        return Cache(source, past, np.zeros((articles, hypotheses, 0), np.bool_))

    def decode(self, cache: Cache, tokens: Integers) -> Floats:
        """Feed [B,K,T] tokens, extend the cache, and return the [B,K,T,V] log-probabilities of what follows each."""
        count, known = tokens.shape[2], cache.visible.shape[2]
        positions = cache.visible.sum(axis=2, keepdims=True) + np.arange(count)
        cache.visible = np.concatenate([cache.visible, np.ones(tokens.shape, np.bool_)], axis=2)
        allowed = cache.visible[:, :, None, None, :] & np.tri(count, known + count, known, np.bool_)
        inputs = {
            "hidden": self._embed(tokens, "decoder", positions),
            "causal": np.where(allowed, np.float32(0), _HIDDEN),
        }
        outputs = _run(self._decoder, inputs | cache.source | cache.past)
        cache.past = {name: outputs[name.removeprefix("past_")] for name in cache.past}
        return outputs["log_probs"]

    def pad(self, rows: Sequence[Sequence[int]]) -> tuple[Integers, NDArray[np.bool_]]:
        """The rows as one array, and which of its places are real."""
        lengths = np.array([len(row) for row in rows])
        real = np.arange(lengths.max()) < lengths[:, None]
        tokens = np.full(real.shape, self.manifest.pad_token, np.int64)
        tokens[real] = [token for row in rows for token in row]
        return tokens, real

    def _embed(self, tokens: Integers, part: str, positions: Integers) -> Floats:
        scaled = self._embeddings[tokens] * np.float32(self.manifest.embedding_scale)
        return np.asarray(scaled + self._positions[part][positions])


def _run(session: Any, inputs: dict[str, Floats]) -> dict[str, Floats]:
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, inputs), strict=True))


def _session(path: Path, device: str, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Two sessions take turns: one's spinning threads would hold the cores that the other needs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    providers = [_CPU]
    if device != "cpu" and _CUDA in onnxruntime.get_available_providers():
        onnxruntime.preload_dlls()
        providers.insert(0, _CUDA)
    try:
        session = onnxruntime.InferenceSession(path, options, providers)
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise ExportError(f"ONNX Runtime cannot load {path}: {error}") from error
    session.disable_fallback()
    if device == "cuda" and _CUDA not in session.get_providers():
        raise ExportError(_NO_CUDA.format("ONNX Runtime could not start CUDA (see its warning above)"))
    return session
