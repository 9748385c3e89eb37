"""Objects are taken for what they declare: their index, their precision and their type."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support.files import saved

from eigencut import Graph, InputError, energy, partition, positional_encodings, read_graph, score

CHAIN = nx.Graph([(3, 2), (2, 1), (1, 0), (0, 4), (4, 5)])


def test_a_series_goes_by_its_index():
    loads = pd.Series([1, 1, 1, 5, 1, 1])
    for given in (loads, loads[::-1], loads.rename(str), pd.concat([loads, pd.Series({9: 70})])):
        assert partition(CHAIN, 2, vertex_weights=given).part_weights.tolist() == [5, 5]
        assert energy(CHAIN, given) == energy(CHAIN, given.to_frame()) == 16
    assert score(CHAIN, loads).cut == 1


def test_a_series_goes_by_position_only_where_one_side_has_no_names():
    values, named = pd.Series([0, 1, 3]), nx.path_graph("abc")
    assert energy(named, values) == energy(nx.to_numpy_array(named), values.set_axis(list("xyz"))) == 5
    for index, fault in (("abd", "lacks the vertex 'c'"), ("abca", "has repeats")):
        with pytest.raises(InputError, match=fault):
            energy(named, pd.Series(1.0, list(index)))


def nudged(weights):
    """float32 weights, of which those below the diagonal are a few units off."""
    weights = weights.astype(np.float32)
    return weights * (1 + np.tri(len(weights), dtype=np.float32) * np.float32(4e-7))


@pytest.mark.parametrize(
    "convert",
    [
        Graph,
        lambda w: Graph(w.astype(np.float64)),
        lambda w: Graph(w.tolist()),
        lambda w: Graph(sparse.coo_array(w.astype(np.float64))),
        lambda w: Graph(nx.DiGraph(w)),
        lambda w: Graph.from_edges(*np.nonzero(w), w[w > 0]),
        lambda w: read_graph(saved(pd.DataFrame(w).to_csv(float_format="%.7g"))),
    ],
)
def test_asymmetry_at_float32_rounding_is_no_error_wherever_it_comes_from(convert):
    upper = np.triu(np.random.default_rng(0).random((6, 6)), 1)
    assert_allclose(convert(nudged(upper + upper.T)).weights.toarray(), upper + upper.T, rtol=2e-6)
    for truly_asymmetric in (
        upper + 1.001 * upper.T,
        np.ceil(upper) * 10**6 + np.ceil(upper.T) * (10**6 + 1),
    ):
        with pytest.raises(InputError, match=r"has the weight|not symmetric"):
            convert(truly_asymmetric)


def test_float32_cancellation_is_rounding_but_a_weak_float64_tie_must_agree():
    weights = np.array([[0, 0.9, 1e-8], [0.9, 0, 0.8], [3e-8, 0.8, 0]])
    assert Graph(weights.astype(np.float32)).weights[0, 2] == pytest.approx(2e-8)
    with pytest.raises(InputError, match="not symmetric"):
        Graph(weights)


def test_parallel_edges_in_an_edge_index_add_up():
    weights = nx.to_numpy_array(nx.path_graph(7))
    weights[2, 3] = weights[3, 2] = 4
    ends = np.repeat(np.nonzero(weights), weights[weights > 0].astype(int), axis=1)
    expected = positional_encodings([weights], 3).vectors
    assert_allclose(positional_encodings((ends, [0, 7]), 3).vectors, expected, atol=1e-12)


class Endless:
    def __len__(self):
        return 10**12

    def __getitem__(self, index):
        raise AssertionError("an unknown object must not be read")


def test_an_object_of_an_unknown_type_is_refused_unread():
    for call in (Graph, lambda data: positional_encodings([data], 2)):
        with pytest.raises(InputError, match="not this Endless"):
            call(Endless())
    with pytest.raises(InputError, match="read_graph"):
        Graph("edges.csv")
    with pytest.raises(InputError, match="more than 6 entries"):
        score(CHAIN, itertools.count())


def test_tensors_with_gradients_or_in_bfloat16():
    torch = pytest.importorskip("torch")
    ends, ptr = torch.tensor([[0, 1], [1, 2]]), torch.tensor([0, 3])
    expected = positional_encodings((ends, ptr), 2, edge_weight=[1, 2]).vectors
    for weight in (torch.tensor([1.0, 2], requires_grad=True), torch.tensor([1, 2], dtype=torch.bfloat16)):
        assert_allclose(positional_encodings((ends, ptr), 2, edge_weight=weight).vectors, expected)
        assert Graph.from_edges(*ends, weight).degrees.tolist() == [1, 3, 2]
        assert Graph(weight[1] * (1 - torch.eye(2, dtype=weight.dtype))).degrees.tolist() == [2, 2]
        assert energy([[0, 1], [1, 0]], weight) == 1
