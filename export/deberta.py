"""The reader, a DeBERTa-v3 entailment model with an adapter, as an ONNX graph written straight from its weights."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from export.checkpoint import ADAPTER_CONFIG, Checkpoint, ExportError, Weights, read_json
from export.manifest import Precision, ReaderManifest

if TYPE_CHECKING:
    from onnx import ModelProto

    from export.layers import Graph

TOKEN_TYPES, TOKEN_HEAD = "token_types.weight", "token_head"
HEAD_WEIGHTS = ("classifier.weight", "classifier.bias")
_COARSE_POSITIONS = 16, 8
"""For an int8 screen, whose logits they change about as much as int8 does. The reader lost a few fixes to them."""


def relative_buckets(length: int, config: Mapping[str, Any]) -> NDArray[np.int64]:
    """[S,S]: the position embedding for each query and key."""
    return buckets_of(np.subtract.outer(np.arange(length), np.arange(length)), config)


def buckets_of(distance: NDArray[np.int64], config: Mapping[str, Any]) -> NDArray[np.int64]:
    """Beyond half of the buckets, distances are logarithmic."""
    span = config["position_buckets"]
    longest = max(config["max_relative_positions"], 0) or config["max_position_embeddings"]
    size, near = np.abs(distance), span // 2
    far = np.ceil(np.log(np.maximum(size, near) / near) / np.log((longest - 1) / near) * (near - 1)) + near
    buckets = np.where(size <= near, distance, far * np.sign(distance)) + span
    return np.asarray(np.clip(buckets, 0, 2 * span - 1), np.int64)


def coarse_buckets(buckets: NDArray[np.int64], span: int, near: int, group: int) -> NDArray[np.int64]:
    """Beyond the `near` ones, each `group` of positions shares the embedding in its middle, so fewer are scored."""
    size = np.abs(buckets - span)
    middle = np.where(size <= near, size, (size - 1) // group * group + group // 2)
    return np.asarray(np.clip(np.sign(buckets - span) * middle + span, 0, 2 * span - 1), np.int64)


def reader_graph(
    weights: Weights, config: Mapping[str, Any], precision: Precision, first_layer: int, is_screen: bool = False
) -> ModelProto:
    """One story at a time, so nothing is padded and no verdict can depend on another story.

    hidden [S,d], types [S,d], positions [P], buckets [H,S,S] → labels [1,3], tokens [S,1]

    `positions` names the relative positions that this length uses, and `buckets` indexes into those. A screen has no
    `tokens`, so all but the attention of its last layer is computed for the first token alone.
    """
    from export.layers import Graph

    width, layers = config["hidden_size"], config["num_hidden_layers"]
    g = Graph(weights, {"activation_function": config["hidden_act"]}, precision, config["layer_norm_eps"], is_screen)
    attention, first = _Attention(g, weights, config), g.integers([0])
    x = g.norm(g.input("hidden", ["S", width]), "deberta.embeddings.LayerNorm")
    types = g.input("types", ["S", width])
    for index in range(layers):
        layer, x = f"deberta.encoder.layer.{index}", g.op("Add", x, types) if index == first_layer else x
        context = attention.context(x, f"{layer}.attention.self")
        if is_screen and index == layers - 1:
            x, context = g.op("Gather", x, first), g.op("Gather", context, first)
        x = g.op("Add", x, g.context(context, f"{layer}.attention.output.dense", config["num_attention_heads"]))
        x = g.norm(x, f"{layer}.attention.output.LayerNorm")
        inner = g.op("Gelu", g.linear(x, f"{layer}.intermediate.dense"))
        x = g.norm(g.op("Add", x, g.linear(inner, f"{layer}.output.dense")), f"{layer}.output.LayerNorm")
    pooled = g.op("Gelu", g.linear(g.op("Gather", x, first), "pooler.dense"))
    heads = [("labels", pooled, "classifier"), ("tokens", x, TOKEN_HEAD)]
    for output, rows, head in heads[:1] if is_screen else heads:
        weight, bias = weights[f"{head}.weight"], weights[f"{head}.bias"]
        logits = g.as_float(g.op("Add", g.op("MatMul", rows, g.constant(weight.T)), g.constant(bias)))
        g.output(g.op("Identity", logits, output=output), [f"{output}_rows", len(bias)], is_float=True)
    return g.model("reader")


class _Attention:
    """DeBERTa scores each query against the keys, and each query and key against their relative position."""

    def __init__(self, g: Graph, weights: Weights, config: Mapping[str, Any]) -> None:
        from onnx import TensorProto

        self._graph, self._weights, self._relative = g, weights, _relative_embeddings(weights, config)
        self._heads, self._width = config["num_attention_heads"], config["hidden_size"]
        self._positions, buckets = g.indices("positions", ["P"]), g.indices("buckets", [self._heads, "S", "S"])
        self._shape = g.op("Shape", buckets)
        # A head's [S,P] scores are indexed as one row, which spares the keys' scores a transposition in every layer.
        length, count = (g.op("Squeeze", g.op("Shape", name, start=-1)) for name in (buckets, self._positions))
        starts = g.op("Range", g.constant(np.int64(0)), g.op("Mul", length, count), count)
        self._of_query, self._of_key = (
            g.reshape(g.op("Cast", g.op("Add", buckets, g.reshape(starts, shape)), to=TensorProto.INT32), [0, -1])
            for shape in ([-1, 1], [1, -1])
        )

    def context(self, x: str, name: str) -> str:
        g, size = self._graph, self._width // self._heads
        scale = (3 * size) ** -0.5
        query, key = g.linear(x, f"{name}.query_proj", scale), g.linear(x, f"{name}.key_proj")
        value = g.values(x, f"{name}.value_proj", self._heads)
        query, key, value = (g.heads(part, [0, self._heads, size], [1, 0, 2]) for part in (query, key, value))
        from_query = self._by_position(query, f"{name}.key_proj", self._of_query, 1)
        from_key = self._by_position(key, f"{name}.query_proj", self._of_key, scale)
        bias = g.op("Reshape", g.op("Add", from_query, from_key), self._shape)
        context = g.attend(query, g.op("Transpose", key, perm=[0, 2, 1]), value, bias, is_mask=False)
        return g.reshape(g.op("Transpose", context, perm=[1, 0, 2]), [0, self._width])

    def _by_position(self, states: str, name: str, index: str, scale: float) -> str:
        """The positions' own projections do not depend on the text, and so are constants."""
        g, weights = self._graph, self._weights
        table = (self._relative @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]) * np.float32(scale)
        by_head = table.reshape(len(table), self._heads, -1).transpose(1, 0, 2)
        used = g.op("Transpose", g.op("Gather", g.constant(by_head), self._positions, axis=1), perm=[0, 2, 1])
        return g.op("GatherElements", g.reshape(g.op("MatMul", states, used), [0, -1]), index, axis=1)


def first_adapted_layer(checkpoint: Checkpoint) -> int:
    """Where the token types are added."""
    config = read_json(checkpoint.adapter / ADAPTER_CONFIG) if checkpoint.adapter else {}
    if "layers_to_transform" not in config:
        raise ExportError(f"{checkpoint.adapter or checkpoint.base} is not an adapter that `train reader` wrote")
    return int(min(config["layers_to_transform"]))


def write_reader(checkpoint: Checkpoint, folder: Path, precision: Precision, name: str, is_screen: bool) -> None:
    from export.layers import save_graph

    config, first_layer = read_json(checkpoint.folder() / "config.json"), first_adapted_layer(checkpoint)
    weights = checkpoint.weights()
    np.save(folder / "embeddings.npy", weights.read("deberta.embeddings.word_embeddings.weight", np.float16))
    save_graph(reader_graph(weights, config, precision, first_layer, is_screen), folder / "reader.onnx")
    np.save(folder / "token_types.npy", weights[TOKEN_TYPES])
    shutil.copyfile(checkpoint.folder() / "tokenizer.json", folder / "tokenizer.json")
    ReaderManifest(
        name=name,
        precision=precision,
        heads=config["num_attention_heads"],
        positions={
            key: config[key] for key in ("position_buckets", "max_relative_positions", "max_position_embeddings")
        },
        coarse_positions=_COARSE_POSITIONS if is_screen and precision == "int8" else None,
        files={path.name: path.stat().st_size for path in sorted(folder.iterdir())},
    ).write(folder)


def _relative_embeddings(weights: Weights, config: Mapping[str, Any]) -> Any:
    table, norm = weights["deberta.encoder.rel_embeddings.weight"], "deberta.encoder.LayerNorm"
    table = (table - table.mean(1, keepdims=True)) / np.sqrt(table.var(1, keepdims=True) + config["layer_norm_eps"])
    return table * weights[f"{norm}.weight"] + weights[f"{norm}.bias"]
