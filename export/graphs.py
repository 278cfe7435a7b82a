"""BART as two ONNX graphs, written straight from its weights.

Both take embedded tokens, so the embedding table is stored once, outside them, and is memory-mapped.

    encoder   hidden [B,S,d], padding [B,1,1,S]             → cross_key_i [B,H,D,S], cross_value_i [B,H,S,D]
    decoder   hidden [B,K,T,d], padding, cross_*, causal [B,K,1,T,P+T], past_key_i, past_value_i [B,K,H,P,D]
                                                            → log_probs [B,K,T,V], key_i, value_i [B,K,H,P+T,D]

B articles have K hypotheses each, which share the article's cross-attention keys and values. The decoder takes any
number T of new tokens. `padding` and `causal` are added to the attention scores.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from export.checkpoint import ExportError, Weights

_OPSET, _IR_VERSION = 20, 9
_ACTIVATIONS = {"gelu": "Gelu", "relu": "Relu"}

Shapes = Mapping[str, Sequence[int | str]]


def encoder_graph(weights: Weights, config: Mapping[str, Any]) -> onnx.ModelProto:
    g = _Graph(weights, config)
    x = g.norm("hidden", "encoder.layernorm_embedding")
    for index in range(config["encoder_layers"]):
        layer, heads = f"encoder.layers.{index}", config["encoder_attention_heads"]
        split = [0, 0, heads, config["d_model"] // heads]
        query = g.heads(g.query(x, f"{layer}.self_attn", heads), split, [0, 2, 1, 3])
        key = g.heads(g.linear(x, f"{layer}.self_attn.k_proj"), split, [0, 2, 3, 1])
        value = g.heads(g.linear(x, f"{layer}.self_attn.v_proj"), split, [0, 2, 1, 3])
        x = g.join(x, g.attend(query, key, value, "padding"), [0, 2, 1, 3], f"{layer}.self_attn")
        x = g.feed_forward(x, layer)
    heads = config["decoder_attention_heads"]
    split = [0, 0, heads, config["d_model"] // heads]
    for index in range(config["decoder_layers"]):
        attention = f"decoder.layers.{index}.encoder_attn"
        g.heads(g.linear(x, f"{attention}.k_proj"), split, [0, 2, 3, 1], f"cross_key_{index}")
        g.heads(g.linear(x, f"{attention}.v_proj"), split, [0, 2, 1, 3], f"cross_value_{index}")
    return g.model("encoder", {"hidden": ["B", "S", config["d_model"]], "padding": ["B", 1, 1, "S"]}, _cross(config))


def decoder_graph(weights: Weights, config: Mapping[str, Any]) -> onnx.ModelProto:
    g = _Graph(weights, config)
    width, heads = config["d_model"], config["decoder_attention_heads"]
    inputs: dict[str, Sequence[int | str]] = {"hidden": ["B", "K", "T", width], "padding": ["B", 1, 1, "S"]}
    inputs |= {"causal": ["B", "K", 1, "T", "L"], **_cross(config)}
    outputs: dict[str, Sequence[int | str]] = {"log_probs": ["B", "K", "T", len(embedding_table(weights))]}
    split, by_head = [0, 0, 0, heads, width // heads], [0, 1, 3, 2, 4]

    x = g.norm("hidden", "decoder.layernorm_embedding")
    for index in range(config["decoder_layers"]):
        layer = f"decoder.layers.{index}"
        for part in ("key", "value"):
            fresh = g.heads(g.linear(x, f"{layer}.self_attn.{part[0]}_proj"), split, by_head)
            g.op("Concat", f"past_{part}_{index}", fresh, axis=3, output=f"{part}_{index}")
            inputs[f"past_{part}_{index}"] = ["B", "K", heads, "P", width // heads]
            outputs[f"{part}_{index}"] = ["B", "K", heads, "L", width // heads]
        query = g.heads(g.query(x, f"{layer}.self_attn", heads), split, by_head)
        keys = g.op("Transpose", f"key_{index}", perm=[0, 1, 2, 4, 3])
        x = g.join(x, g.attend(query, keys, f"value_{index}", "causal"), by_head, f"{layer}.self_attn")

        query = g.heads(g.query(x, f"{layer}.encoder_attn", heads), [0, -1, heads, width // heads], [0, 2, 1, 3])
        context = g.attend(query, f"cross_key_{index}", f"cross_value_{index}", "padding")
        x = g.feed_forward(g.join(x, context, [0, 2, 1, 3], f"{layer}.encoder_attn"), layer)

    logits = g.op("MatMul", x, g.constant(weights.get("lm_head.weight", embedding_table(weights)).T))
    if "final_logits_bias" in weights and weights["final_logits_bias"].any():
        logits = g.op("Add", logits, g.constant(weights["final_logits_bias"][0]))
    g.op("LogSoftmax", logits, axis=-1, output="log_probs")
    return g.model("decoder", inputs, outputs)


def embedding_table(weights: Weights) -> Any:
    """The table is tied, and a checkpoint keeps it under any one of its names."""
    for name in ("shared", "decoder.embed_tokens", "encoder.embed_tokens", "lm_head"):
        if f"{name}.weight" in weights:
            return weights[f"{name}.weight"]
    raise ExportError("the checkpoint has no embedding table")


def _cross(config: Mapping[str, Any]) -> Shapes:
    heads = config["decoder_attention_heads"]
    size = config["d_model"] // heads
    shapes: dict[str, Sequence[int | str]] = {}
    for index in range(config["decoder_layers"]):
        shapes |= {f"cross_key_{index}": ["B", heads, size, "S"], f"cross_value_{index}": ["B", heads, "S", size]}
    return shapes


class _Graph:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        if config["activation_function"] not in _ACTIVATIONS:
            raise ExportError(f"the activation {config['activation_function']} is not supported; use gelu or relu")
        self._weights, self._config = weights, config
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def op(self, kind: str, *inputs: str, output: str | None = None, **attributes: Any) -> str:
        output = output or f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def constant(self, value: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(value), f"c{len(self._constants)}"))
        return self._constants[-1].name

    def linear(self, x: str, name: str, scale: float = 1.0) -> str:
        product = self.op("MatMul", x, self.constant(self._weights[f"{name}.weight"].T * np.float32(scale)))
        return self.op("Add", product, self.constant(self._weights[f"{name}.bias"] * np.float32(scale)))

    def query(self, x: str, attention: str, heads: int) -> str:
        """The attention's scaling is folded into the weights."""
        return self.linear(x, f"{attention}.q_proj", (self._config["d_model"] // heads) ** -0.5)

    def norm(self, x: str, name: str) -> str:
        scale, bias = (self.constant(self._weights[f"{name}.{part}"]) for part in ("weight", "bias"))
        return self.op("LayerNormalization", x, scale, bias, axis=-1, epsilon=1e-5)

    def heads(self, x: str, shape: list[int], order: list[int], output: str | None = None) -> str:
        return self.op(
            "Transpose", self.op("Reshape", x, self.constant(np.array(shape, np.int64))), perm=order, output=output
        )

    def attend(self, query: str, key: str, value: str, mask: str) -> str:
        scores = self.op("Add", self.op("MatMul", query, key), mask)
        return self.op("MatMul", self.op("Softmax", scores, axis=-1), value)

    def join(self, x: str, context: str, order: list[int], attention: str) -> str:
        """Put the heads back together, project them, and add them to `x`."""
        merged = self.op("Reshape", self.op("Transpose", context, perm=order), self.op("Shape", x))
        return self.norm(self.op("Add", x, self.linear(merged, f"{attention}.out_proj")), f"{attention}_layer_norm")

    def feed_forward(self, x: str, layer: str) -> str:
        inner = self.op(_ACTIVATIONS[self._config["activation_function"]], self.linear(x, f"{layer}.fc1"))
        return self.norm(self.op("Add", x, self.linear(inner, f"{layer}.fc2")), f"{layer}.final_layer_norm")

    def model(self, name: str, inputs: Shapes, outputs: Shapes) -> onnx.ModelProto:
        described = [
            [helper.make_tensor_value_info(key, onnx.TensorProto.FLOAT, shape) for key, shape in shapes.items()]
            for shapes in (inputs, outputs)
        ]
        graph = helper.make_graph(self._nodes, name, described[0], described[1], self._constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
