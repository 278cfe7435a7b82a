"""A graph's matrix products in 8-bit integers.

A scale is a constant or a token's own: one scale for a whole tensor would make an article's proposal depend on what
shares its batch. A few of a token's activations are far larger than the rest, and would leave them no precision. So
activations and weights are first turned by the same Hadamard rotation, which spreads those out and changes no product.
"""

from __future__ import annotations

from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from export.layers import Graph

CONTRIB = "com.microsoft"
ROTATED = 32
"""How many neighbouring activations are mixed."""

_ROTATION = (reduce(np.kron, [np.array([[1, 1], [1, -1]])] * (ROTATED.bit_length() - 1)) / ROTATED**0.5).astype(
    np.float32
)
_STEPS, _ZERO = 127, 128
_LARGEST_NORMALISED = 5
"""A normalised token has a variance of 1. Even if all of that is in one of 768 activations, rotation leaves it 4.9."""


class Norm(NamedTuple):
    """A layer normalisation."""

    x: str
    scale: Any
    bias: Any
    epsilon: float


class Int8Products:
    """Adds the nodes for x × weightᵀ + bias to a graph."""

    def __init__(self, graph: Graph, is_rough: bool) -> None:
        """A rough graph lets tokens share a scale. It is quicker and less exact, and must have one story at a time."""
        self._graph, self._scaled = graph, self._by_tensor if is_rough else self._by_token
        self.norms: dict[str, Norm] = {}
        """By their outputs."""
        self._normalised: dict[str, str] = {}

    def affine(self, x: str, weight: Any, bias: Any, is_rotated: bool = False) -> str:
        if x in self.norms:
            return self._of_normalised(x, weight, bias)
        return self._scaled(x if is_rotated else self._rotate(x), weight, bias)

    def _of_normalised(self, x: str, weight: Any, bias: Any) -> str:
        """With the norm's own scale and bias moved into the weights, the range is known and need not be searched."""
        g, norm, step = self._graph, self.norms[x], _LARGEST_NORMALISED / _STEPS
        if x not in self._normalised:  # queries, keys and values share their input
            plain = g.op("LayerNormalization", norm.x, g.constant(np.ones_like(norm.scale)), epsilon=norm.epsilon)
            zero = g.constant(np.uint8(_ZERO))
            self._normalised[x] = g.op("QuantizeLinear", self._rotate(plain), g.constant(step), zero)
        return self._product(self._normalised[x], step, weight * norm.scale, g.constant(bias + weight @ norm.bias))

    def _by_token(self, x: str, weight: Any, bias: Any) -> str:
        g = self._graph
        peak = g.op("ReduceMax", g.op("Abs", x), g.integers([-1]))
        rows = g.op("QuantizeLinear", g.op("Div", x, peak), g.constant(1 / _STEPS), g.constant(np.uint8(_ZERO)))
        return g.op("Add", g.op("Mul", self._product(rows, 1 / _STEPS, weight), peak), g.constant(bias))

    def _by_tensor(self, x: str, weight: Any, bias: Any) -> str:
        g = self._graph
        return g.op("DynamicQuantizeMatMul", x, *self._weights(weight), "", g.constant(bias), domain=CONTRIB)

    def _product(self, rows: str, step: float, weight: Any, bias: str = "") -> str:
        g, (values, scales) = self._graph, self._weights(weight)
        inputs = rows, values, g.constant(step), scales, g.constant(np.uint8(_ZERO)), "", bias
        return g.op("MatMulIntegerToFloat", *inputs, domain=CONTRIB)

    def _weights(self, weight: Any) -> tuple[str, str]:
        weight = rotated(weight)
        # Without VNNI, an x86 processor adds neighbouring products in 16 bits, so two weights' sum must fit in 8.
        scales = np.abs(np.hstack([weight, weight[:, ::2] + weight[:, 1::2]])).max(axis=1, initial=1e-12) / _STEPS
        return self._graph.constant(np.rint(weight.T / scales).astype(np.int8)), self._graph.constant(scales)

    def _rotate(self, x: str) -> str:
        g = self._graph
        return g.op("Reshape", g.op("MatMul", g.reshape(x, [-1, ROTATED]), g.constant(_ROTATION)), g.op("Shape", x))


def rotated(values: Any) -> Any:
    """Along the last axis."""
    return (values.reshape(-1, ROTATED) @ _ROTATION).reshape(values.shape)
