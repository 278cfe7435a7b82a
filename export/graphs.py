"""BART as ONNX graphs, written straight from its weights.

They take embedded tokens, so the embedding table is stored once, outside them, and stays on disk.

    encoder   hidden [B,S,d], padding [B,1,1,S]             → cross_key_i [B,H,D,S], cross_value_i [B,H,S,D]
    decoder   hidden [B,K,T,d], padding, cross_*, causal [B,K,1,T,P+T], parents [B,K,2], past_key_i, past_value_i,
              extra [B,d,E], extra_bias [B,1,E]             → log_probs [B,K,T,C+E], key_i, value_i [B,K,H,P+T,D]
    select    articles [N], cross_*                         → kept_cross_*, for those articles

B articles have K caches each; the search uses one, as a tree that `causal` describes. `parents` says which of the
past's caches each one continues, so they never leave the device. The decoder takes any number T of new tokens, and
scores the C commonest tokens and E more that are the article's own.
`padding`, `causal` and `extra_bias` are added to the scores.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx

from export.checkpoint import ExportError, Weights
from export.layers import Graph, Shapes
from export.manifest import Precision


def encoder_graph(weights: Weights, config: Mapping[str, Any], precision: Precision) -> onnx.ModelProto:
    g, width = Graph(weights, config, precision), config["d_model"]
    padding = g.input("padding", ["B", 1, 1, "S"])
    x = g.norm(g.input("hidden", ["B", "S", width]), "encoder.layernorm_embedding")
    for index in range(config["encoder_layers"]):
        layer, heads = f"encoder.layers.{index}", config["encoder_attention_heads"]
        split = [0, 0, heads, width // heads]
        query, key, value = g.projections(x, f"{layer}.self_attn", "qkv", heads)
        query, value = (g.heads(part, split, [0, 2, 1, 3]) for part in (query, value))
        context = g.attend(query, g.heads(key, split, [0, 2, 3, 1]), value, padding)
        x = g.feed_forward(g.join(x, context, [0, 2, 1, 3], f"{layer}.self_attn", heads), layer)
    heads = config["decoder_attention_heads"]
    split = [0, 0, heads, width // heads]
    for index in range(config["decoder_layers"]):
        key, value = g.projections(x, f"decoder.layers.{index}.encoder_attn", "kv", heads)
        g.heads(key, split, [0, 2, 3, 1], f"cross_key_{index}")
        g.heads(value, split, [0, 2, 1, 3], f"cross_value_{index}")
    for name, shape in _cross(config).items():
        g.output(name, shape)
    return g.model("encoder")


def decoder_graph(weights: Weights, config: Mapping[str, Any], precision: Precision, common: int) -> onnx.ModelProto:
    g, width, heads = Graph(weights, config, precision), config["d_model"], config["decoder_attention_heads"]
    split, by_head = [0, 0, 0, heads, width // heads], [0, 1, 3, 2, 4]
    padding, causal = g.input("padding", ["B", 1, 1, "S"]), g.input("causal", ["B", "K", 1, "T", "L"])
    parents = g.indices("parents", ["B", "K", 2])
    for name, shape in _cross(config).items():
        g.cached(name, shape)

    x = g.norm(g.input("hidden", ["B", "K", "T", width]), "decoder.layernorm_embedding")
    for index in range(config["decoder_layers"]):
        layer = f"decoder.layers.{index}"
        parts = g.projections(x, f"{layer}.self_attn", "qkv", heads)
        query, *fresh = (g.heads(part, split, by_head) for part in parts)
        for name, new in zip((f"key_{index}", f"value_{index}"), fresh, strict=True):
            past = g.op("GatherND", g.cached(f"past_{name}", ["B0", "K0", heads, "P", width // heads]), parents)
            g.output(g.op("Concat", past, new, axis=3, output=name), ["B", "K", heads, "L", width // heads])
        keys = g.op("Transpose", f"key_{index}", perm=[0, 1, 2, 4, 3])
        x = g.join(x, g.attend(query, keys, f"value_{index}", causal), by_head, f"{layer}.self_attn", heads)

        (query,) = g.projections(x, f"{layer}.encoder_attn", "q", heads)
        query = g.heads(query, [0, -1, heads, width // heads], [0, 2, 1, 3])
        context = g.attend(query, f"cross_key_{index}", f"cross_value_{index}", padding)
        x = g.feed_forward(g.join(x, context, [0, 2, 1, 3], f"{layer}.encoder_attn", heads), layer)

    rows, (head, bias) = g.reshape(x, [0, -1, width]), output_layer(weights)
    own = g.op("MatMul", rows, g.input("extra", ["B", width, "E"]))
    logits = g.op(
        "Concat",
        g.reshape(g.affine(x, head[:common], bias[:common]), [0, -1, common]),
        g.op("Add", own, g.input("extra_bias", ["B", 1, "E"])),
        axis=2,
    )
    shape = g.op("Concat", g.op("Shape", x, end=3), g.integers([-1]), axis=0)
    g.op("LogSoftmax", g.as_float(g.op("Reshape", logits, shape)), axis=-1, output="log_probs")
    g.output("log_probs", ["B", "K", "T", "V"], is_float=True)
    return g.model("decoder")


def select_graph(config: Mapping[str, Any], precision: Precision) -> onnx.ModelProto:
    g = Graph({}, config, precision)
    articles = g.indices("articles", ["N"])
    for name, shape in _cross(config).items():
        g.output(g.op("Gather", g.cached(name, shape), articles, output=f"kept_{name}"), ["N", *shape[1:]])
    return g.model("select")


def embedding_table(weights: Weights) -> Any:
    """The table is tied, and a checkpoint keeps it under any one of its names."""
    for name in ("shared", "decoder.embed_tokens", "encoder.embed_tokens", "lm_head"):
        if f"{name}.weight" in weights:
            return weights[f"{name}.weight"]
    raise ExportError("the checkpoint has no embedding table")


def is_tied(weights: Weights) -> bool:
    """Whether the embedding table is also the output layer."""
    return "lm_head.weight" not in weights or np.array_equal(weights["lm_head.weight"], embedding_table(weights))


def output_layer(weights: Weights) -> tuple[Any, Any]:
    head = weights["lm_head.weight"] if "lm_head.weight" in weights else embedding_table(weights)
    return head, weights["final_logits_bias"][0] if "final_logits_bias" in weights else 0 * head[:, 0]


def _cross(config: Mapping[str, Any]) -> Shapes:
    heads = config["decoder_attention_heads"]
    size = config["d_model"] // heads
    shapes: Shapes = {}
    for index in range(config["decoder_layers"]):
        shapes |= {f"cross_key_{index}": ["B", heads, size, "S"], f"cross_value_{index}": ["B", heads, "S", size]}
    return shapes
