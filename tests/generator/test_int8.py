"""What the int8 models approximate, against the exact values."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, numpy_helper

from export.deberta import buckets_of, coarse_buckets
from export.layers import Graph

WIDTH = 768
RANDOM = np.random.default_rng(0)
WEIGHTS = {
    "norm.weight": RANDOM.uniform(0.2, 3, WIDTH).astype(np.float32),
    "norm.bias": RANDOM.normal(size=WIDTH).astype(np.float32),
    "dense.weight": RANDOM.normal(size=(64, WIDTH)).astype(np.float32),
    "dense.bias": RANDOM.normal(size=64).astype(np.float32),
}


def dense(precision, is_normalised=False):
    graph = Graph(WEIGHTS, {"activation_function": "gelu"}, precision)
    x = graph.input("x", ["T", WIDTH])
    graph.output(graph.linear(graph.norm(x, "norm") if is_normalised else x, "dense"), ["T", 64])
    return graph.model("dense")


def run(model, tokens):
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    return session.run(None, {"x": tokens.astype(np.float32)})[0]


@pytest.mark.parametrize("is_normalised", [False, True])
@pytest.mark.parametrize("outlier", [0, 30, 10_000])
def test_one_large_activation_leaves_the_product_close(outlier, is_normalised):
    tokens = np.random.default_rng(1).normal(size=(8, WIDTH))
    tokens[:, 5] += outlier
    exact, found = (run(dense(precision, is_normalised), tokens) for precision in ("float32", "int8"))
    assert 0 < np.std(found - exact) < 0.03 * np.std(exact)


def test_a_token_gets_the_same_answer_beside_a_far_larger_one():
    tokens = np.random.default_rng(2).normal(size=(2, WIDTH)) * [[1], [1000]]
    assert run(dense("int8"), tokens)[0] == pytest.approx(run(dense("int8"), tokens[:1])[0], abs=1e-3)


def test_no_two_neighbouring_products_overflow_16_bits():
    """A processor with VNNI would not show this in its answers."""
    (weights,) = (c for c in dense("int8").graph.initializer if c.data_type == TensorProto.INT8)
    values = numpy_helper.to_array(weights).astype(int)
    assert np.abs(values).max() > 64
    assert 255 * np.abs(values[::2] + values[1::2]).max() < 2**15


def test_near_positions_stay_exact_and_far_ones_share_a_close_embedding():
    config = {"position_buckets": 256, "max_relative_positions": -1, "max_position_embeddings": 512}
    exact = buckets_of(np.arange(-319, 320), config)
    coarse = coarse_buckets(exact, 256, near=16, group=8)
    assert (coarse == exact)[319 - 16 : 319 + 17].all()
    assert np.abs(coarse - exact).max() == 4
    assert len(set(coarse)) < len(set(exact)) / 4
