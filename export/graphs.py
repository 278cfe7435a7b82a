"""BART as ONNX graphs, written straight from its weights.

They take embedded tokens, so the embedding table is stored once, outside them, and stays on disk.

    encoder   hidden [B,S,d], padding [B,1,1,S]             → cross_key_i [B,H,D,S], cross_value_i [B,H,S,D]
    decoder   hidden [B,T,d], padding, cross_*, causal [B,1,T,P+T], past_key_i, past_value_i [B,H,P,D],
              extra [B,d,E], extra_bias [B,1,E]             → log_probs [B,T,C+E], key_i, value_i [B,H,P+T,D]
    select    articles [N], cross_*, past_*                 → kept_cross_*, kept_past_*, for those articles

Each of B articles has one cache, which never leaves the device. Its P tokens form a tree that `causal` describes. The
decoder takes any number T of new tokens, and scores the C commonest tokens and E more that are the article's own.
`padding`, `causal` and `extra_bias` are added to the scores.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx

from export.checkpoint import ExportError, Weights
from export.layers import Graph, Shape, Shapes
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
        x = g.feed_forward(g.join(x, context, f"{layer}.self_attn", heads), layer)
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
    split, by_head = [0, 0, heads, width // heads], [0, 2, 1, 3]
    padding, causal = g.input("padding", ["B", 1, 1, "S"]), g.input("causal", ["B", 1, "T", "L"])
    for name, shape in (_cross(config) | _past(config)).items():
        g.cached(name, shape)

    x = g.norm(g.input("hidden", ["B", "T", width]), "decoder.layernorm_embedding")
    for index in range(config["decoder_layers"]):
        layer = f"decoder.layers.{index}"
        query, *fresh = (g.heads(part, split, by_head) for part in g.projections(x, f"{layer}.self_attn", "qkv", heads))
        for name, new in zip((f"key_{index}", f"value_{index}"), fresh, strict=True):
            g.output(g.op("Concat", f"past_{name}", new, axis=2, output=name), ["B", heads, "L", width // heads])
        keys = g.op("Transpose", f"key_{index}", perm=[0, 1, 3, 2])
        x = g.join(x, g.attend(query, keys, f"value_{index}", causal), f"{layer}.self_attn", heads)

        (query,) = g.projections(x, f"{layer}.encoder_attn", "q", heads)
        context = g.attend(g.heads(query, split, by_head), f"cross_key_{index}", f"cross_value_{index}", padding)
        x = g.feed_forward(g.join(x, context, f"{layer}.encoder_attn", heads), layer)

    head, bias = output_layer(weights)
    own = g.op("Add", g.op("MatMul", x, g.input("extra", ["B", width, "E"])), g.input("extra_bias", ["B", 1, "E"]))
    logits = g.op("Concat", g.affine(x, head[:common], bias[:common]), own, axis=2)
    g.output(g.op("LogSoftmax", g.as_float(logits), axis=-1, output="log_probs"), ["B", "T", "V"], is_float=True)
    return g.model("decoder")


def select_graph(config: Mapping[str, Any], precision: Precision) -> onnx.ModelProto:
    g = Graph({}, config, precision)
    articles = g.indices("articles", ["N"])
    for name, shape in (_cross(config) | _past(config)).items():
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


def _past(config: Mapping[str, Any]) -> Shapes:
    heads, layers = config["decoder_attention_heads"], range(config["decoder_layers"])
    shape: Shape = ["B", heads, "P", config["d_model"] // heads]
    return {f"past_{part}_{index}": shape for index in layers for part in ("key", "value")}
