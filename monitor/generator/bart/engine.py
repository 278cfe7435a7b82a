"""Run BART's exported graphs on ONNX Runtime. The CPU and the GPU share this code, I/O binding included."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from export.manifest import Manifest
from monitor.infra.embeddings import EmbeddingTable
from monitor.infra.onnx_sessions import Floats, device_for, device_of, open_session

Integers = NDArray[np.int64]

_HIDDEN = np.float32(-1e4)  # within float16's range


class Shortlist:
    """The tokens that one article's headline can use: the commonest, and its own. Decoding goes by their places."""

    def __init__(self, common: int, own: Iterable[int]) -> None:
        self._common, self.own = common, sorted({token for token in own if token >= common})
        self._places = {token: place for place, token in enumerate(self.own, start=common)}

    def places(self, tokens: Iterable[int]) -> list[int]:
        """−1 for a token that is not in the list."""
        return [token if token < self._common else self._places.get(token, -1) for token in tokens]

    def tokens(self, places: Iterable[int]) -> list[int]:
        return [place if place < self._common else self.own[place - self._common] for place in places]


@dataclass(frozen=True)
class Source:
    """A batch of B encoded articles."""

    prompts: Sequence[Sequence[int]]
    shortlists: Sequence[Shortlist]
    on_host: dict[str, Floats]
    on_device: dict[str, Any]


@dataclass
class Cache:
    """What the decoder knows of the articles of a batch that are still being written."""

    source: Source
    past: dict[str, Any]
    rows: Integers
    """Where each of them was in the last pass."""
    length: int = 1


class OnnxBart:
    def __init__(self, folder: Path, device: str = "auto", threads: int = 0) -> None:
        self.manifest = Manifest.read(folder)
        device = device_for(folder, self.manifest.precision, device)
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self._embeddings, self._bias = EmbeddingTable(folder / "embeddings.npy"), np.load(folder / "bias.npy")
        self._positions = {part: np.load(folder / f"{part}_positions.npy") for part in ("encoder", "decoder")}
        self._encoder, self._decoder, self._select = (
            open_session(folder / f"{part}.onnx", device, threads) for part in ("encoder", "decoder", "select")
        )
        self.device = device_of(self._decoder)

    def encode(self, prompts: Sequence[Sequence[int]], also: Sequence[Iterable[int]] | None = None) -> Source:
        """Each article's shortlist has its prompt's tokens, and those in `also`."""
        # Sums over whole vector registers come out the same to the last bit, whatever else is in the batch.
        tokens, real = self.pad(prompts, multiple=16)
        padding = np.where(real, np.float32(0), _HIDDEN)[:, None, None, :]
        hidden = self._embed(tokens, "encoder", np.arange(tokens.shape[1]))
        shortlists = [
            Shortlist(self.manifest.common_tokens, (t for t in (*prompt, *more) if t < len(self._bias)))
            for prompt, more in zip(prompts, also or [()] * len(prompts), strict=True)
        ]
        own, listed = self.pad([shortlist.own for shortlist in shortlists], multiple=64)
        extra = np.ascontiguousarray(self._embeddings[own].transpose(0, 2, 1))
        on_host = {
            "padding": padding,
            "extra": extra,
            "extra_bias": np.where(listed, self._bias[own], _HIDDEN)[:, None],
        }
        return Source(
            prompts, shortlists, on_host, self._run(self._encoder, {"hidden": hidden, "padding": padding}, {})
        )

    def start(self, source: Source) -> Cache:
        """The past starts with one hidden token, since not every provider can gather from an empty tensor."""
        m, count = self.manifest, len(source.prompts)
        blank = np.zeros(
            (count, m.heads, 1, m.width // m.heads), np.float16 if m.precision == "float16" else np.float32
        )
        value = onnxruntime.OrtValue.ortvalue_from_numpy(blank[:, None] if m.format == 1 else blank, self.device)
        past = {f"past_{part}_{layer}": value for layer in range(m.layers) for part in ("key", "value")}
        return Cache(source, past, np.arange(count))

    def keep(self, cache: Cache, articles: list[int]) -> None:
        """Go on with these articles only."""
        if len(articles) < len(cache.rows):
            source, cache.rows = cache.source, cache.rows[articles]
            values = source.on_device if self.manifest.format == 1 else source.on_device | cache.past
            kept = self._run(self._select, {"articles": np.array(articles, np.int64)}, values)
            cache.past = {name: kept.get(f"kept_{name}", value) for name, value in cache.past.items()}
            cache.source = Source(
                [source.prompts[index] for index in articles],
                [source.shortlists[index] for index in articles],
                {name: value[articles] for name, value in source.on_host.items()},
                {name: kept[f"kept_{name}"] for name in source.on_device},
            )

    def decode(self, cache: Cache, places: Integers, visible: NDArray[np.bool_]) -> Floats:
        """Feed [B,T] places in the shortlists, and return the [B,T,V] log-probabilities of what follows each.

        `visible` [B,T,P+T] marks each token's own prefix in the cache, itself included, so the tokens can form a tree.
        """
        source = cache.source
        tokens = np.array([listed.tokens(row) for listed, row in zip(source.shortlists, places.tolist(), strict=True)])
        inputs: dict[str, Any] = {
            "hidden": self._embed(tokens, "decoder", visible.sum(axis=2) - 1),
            "causal": np.where(visible, np.float32(0), _HIDDEN)[:, None],
        }
        if self.manifest.format == 1:  # it has an axis for beams, and picks each one's past itself
            inputs["parents"] = np.stack([cache.rows, 0 * cache.rows], axis=1)
            inputs = {name: value[:, None] for name, value in inputs.items()}
        outputs = self._run(self._decoder, inputs | source.on_host, source.on_device | cache.past)
        cache.past = {name: outputs[name.removeprefix("past_")] for name in cache.past}
        cache.rows, cache.length = np.arange(len(places), dtype=np.int64), visible.shape[2]
        return np.array(outputs["log_probs"].numpy()).reshape(*places.shape, -1)

    def pad(self, rows: Sequence[Sequence[int]], multiple: int = 1) -> tuple[Integers, NDArray[np.bool_]]:
        """The rows as one array, and which of its places are real."""
        lengths = np.array([len(row) for row in rows])
        real = np.arange(-(-max(1, lengths.max()) // multiple) * multiple) < lengths[:, None]
        tokens = np.full(real.shape, self.manifest.pad_token, np.int64)
        tokens[real] = [token for row in rows for token in row]
        return tokens, real

    def _embed(self, tokens: Integers, part: str, positions: Integers) -> Floats:
        scaled = self._embeddings[tokens] * np.float32(self.manifest.embedding_scale)
        return np.asarray(scaled + self._positions[part][positions])

    def _run(self, session: Any, on_host: Mapping[str, Any], on_device: Mapping[str, Any]) -> dict[str, Any]:
        binding, names = session.io_binding(), [output.name for output in session.get_outputs()]
        arrays = {name: np.ascontiguousarray(value) for name, value in on_host.items()}
        for name, array in arrays.items():
            binding.bind_cpu_input(name, array)
        for name, value in on_device.items():
            binding.bind_ortvalue_input(name, value)
        for name in names:
            binding.bind_output(name, "cpu" if name == "log_probs" else self.device)
        session.run_with_iobinding(binding)
        return dict(zip(names, binding.get_outputs(), strict=True))
