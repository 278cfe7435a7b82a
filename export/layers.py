"""A transformer's layers as ONNX nodes, in float32, float16 or int8."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from export.checkpoint import ExportError, Weights
from export.int8 import CONTRIB, ROTATED, Int8Products, Norm, rotated
from export.manifest import Precision

_OPSET, _IR_VERSION = 20, 9
_ACTIVATIONS = {"gelu": "Gelu", "relu": "Relu"}
_WIDEST_GAP = 60.0
"""Between two attention scores. The lower still weighs nothing, and an exponential that underflows makes a softmax six
times as slow on an Intel processor."""

Shape = Sequence[int | str]
Shapes = dict[str, Shape]


class Graph:
    """Builds an ONNX graph from a checkpoint's weights."""

    def __init__(
        self,
        weights: Weights,
        config: Mapping[str, Any],
        precision: Precision,
        epsilon: float = 1e-5,
        is_rough: bool = False,
    ) -> None:
        if config["activation_function"] not in _ACTIVATIONS:
            raise ExportError(f"the activation {config['activation_function']} is not supported; use gelu or relu")
        self._weights, self._config, self._precision, self._epsilon = weights, config, precision, epsilon
        self._type = TensorProto.FLOAT16 if precision == "float16" else TensorProto.FLOAT
        self._int8 = Int8Products(self, is_rough)
        self._nodes: list[onnx.NodeProto] = []
        # Constants go straight into the model, since onnx's helpers would copy all of them twice.
        self._model = onnx.ModelProto()
        self._constants = self._model.graph.initializer
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, shape: Shape) -> str:
        """From the host, in float32."""
        self._inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        return self.op("Cast", name, to=self._type) if self._precision == "float16" else name

    def cached(self, name: str, shape: Shape) -> str:
        """From an earlier run, in the graph's own type."""
        self._inputs.append(helper.make_tensor_value_info(name, self._type, shape))
        return name

    def indices(self, name: str, shape: Shape) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, TensorProto.INT64, shape))
        return name

    def output(self, name: str, shape: Shape, is_float: bool = False) -> None:
        self._outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT if is_float else self._type, shape))

    def model(self, name: str) -> onnx.ModelProto:
        """To be called once, when the graph is complete."""
        graph = helper.make_graph(self._nodes, name, self._inputs, self._outputs)
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(CONTRIB, 1)]
        self._model.MergeFrom(helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION))
        return self._model

    def op(self, kind: str, *inputs: str, output: str | None = None, **attributes: Any) -> str:
        output = output or f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def constant(self, value: Any) -> str:
        value = np.array(value, order="C", copy=None)
        if value.dtype.kind == "f":
            value = value.astype(helper.tensor_dtype_to_np_dtype(self._type), copy=False)
        self._constants.append(numpy_helper.from_array(value, f"c{len(self._constants)}"))
        return str(self._constants[-1].name)

    def integers(self, values: list[int]) -> str:
        return self.constant(np.array(values, np.int64))

    def as_float(self, x: str) -> str:
        return self.op("Cast", x, to=TensorProto.FLOAT) if self._precision == "float16" else x

    def reshape(self, x: str, shape: list[int]) -> str:
        return self.op("Reshape", x, self.integers(shape))

    def affine(self, x: str, weight: Any, bias: Any, is_rotated: bool = False) -> str:
        """x × weightᵀ + bias"""
        if self._precision == "int8" and weight.shape[1] % ROTATED == 0:
            return self._int8.affine(x, weight, bias, is_rotated)
        return self.op("Add", self.op("MatMul", x, self.constant(weight.T)), self.constant(bias))

    def linear(self, x: str, name: str, scale: float = 1.0) -> str:
        return self.affine(x, *(part * np.float32(scale) for part in self._layer(name)))

    def values(self, x: str, name: str, heads: int) -> str:
        """An attention's values. A weighted sum of rotated values is rotated too, which saves `context` the work."""
        weight, bias = self._layer(name)
        if self._rotates_values(len(bias), heads):
            weight, bias = rotated(weight.T).T, rotated(bias)
        return self.affine(x, weight, bias)

    def context(self, x: str, name: str, heads: int) -> str:
        """The projection of an attention's output, which must have been made from `values`."""
        weight, bias = self._layer(name)
        return self.affine(x, weight, bias, self._rotates_values(len(bias), heads))

    def _rotates_values(self, width: int, heads: int) -> bool:
        return self._precision == "int8" and width // heads % ROTATED == 0

    def _layer(self, name: str) -> tuple[Any, Any]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def projections(self, x: str, attention: str, parts: str, heads: int) -> list[str]:
        """`parts` has the initials of query, key and value. The scaling is folded into the query's weights."""
        scales = {"q": (self._config["d_model"] // heads) ** -0.5, "k": 1}
        return [
            self.values(x, name, heads) if part == "v" else self.linear(x, name, scales[part])
            for part in parts
            for name in [f"{attention}.{part}_proj"]
        ]

    def norm(self, x: str, name: str) -> str:
        scale, bias = self._layer(name)
        output = self.op("LayerNormalization", x, self.constant(scale), self.constant(bias), epsilon=self._epsilon)
        self._int8.norms[output] = Norm(x, scale, bias, self._epsilon)
        return output

    def heads(self, x: str, shape: list[int], order: list[int], output: str | None = None) -> str:
        return self.op("Transpose", self.reshape(x, shape), perm=order, output=output)

    def attend(self, query: str, key: str, value: str, bias: str, is_mask: bool = True) -> str:
        scores = self.op("Add", self.op("MatMul", query, key), bias)
        if is_mask and self._precision != "float16":
            highest = self.op("ReduceMax", scores, self.integers([-1]))
            scores = self.op("Max", scores, self.op("Sub", highest, self.constant(_WIDEST_GAP)))
        return self.op("MatMul", self.op("Softmax", scores, axis=-1), value)

    def join(self, x: str, context: str, attention: str, heads: int) -> str:
        """Put the heads back together, project them, and add them to `x`."""
        merged = self.op("Reshape", self.op("Transpose", context, perm=[0, 2, 1, 3]), self.op("Shape", x))
        projected = self.context(merged, f"{attention}.out_proj", heads)
        return self.norm(self.op("Add", x, projected), f"{attention}_layer_norm")

    def feed_forward(self, x: str, layer: str) -> str:
        inner = self.op(_ACTIVATIONS[self._config["activation_function"]], self.linear(x, f"{layer}.fc1"))
        return self.norm(self.op("Add", x, self.linear(inner, f"{layer}.fc2")), f"{layer}.final_layer_norm")


def save_graph(model: onnx.ModelProto, path: Path) -> None:
    """The weights go into a .data file beside it."""
    data = path.with_suffix(".data")
    onnx.save(model, path, save_as_external_data=True, location=data.name)
    if data.exists():
        data.chmod(path.stat().st_mode)  # onnx makes it private
