import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from eigencut import Graph, ordering


def shuffled(graph):
    weights = Graph(graph).weights
    order = np.random.default_rng(0).permutation(weights.shape[0])
    return weights[order][:, order]


def row_widths(weights, order):
    filled = (weights[order][:, order].toarray() != 0) | np.eye(len(order), dtype=bool)
    return np.arange(len(order)) - filled.argmax(axis=1)


def test_paths_cycles_and_isolates_get_their_least_envelopes():
    parts = [nx.path_graph(40), nx.cycle_graph(30), nx.empty_graph(3), *[nx.path_graph(4)] * 120]
    g = Graph(shuffled(nx.disjoint_union_all(parts)))
    result = ordering(g)
    assert (result.envelope, result.bandwidth) >= (39 + 57 + 360, 2) >= (result.envelope, 0)
    assert (np.diff(g.components[result.order]) >= 0).all()


@pytest.mark.parametrize(
    "graph", [nx.grid_2d_graph(12, 40), nx.random_geometric_graph(250, 0.1, seed=0), nx.balanced_tree(3, 4)]
)
def test_the_envelope_is_as_stated_and_no_worse_than_reverse_cuthill_mckee(graph):
    weights = shuffled(graph)
    result = ordering(weights)
    assert sorted(result.order) == list(range(len(graph)))
    widths = row_widths(weights, result.order)
    assert (result.envelope, result.bandwidth) == (widths.sum(), widths.max())
    assert result.envelope <= row_widths(weights, reverse_cuthill_mckee(weights)).sum()
    assert np.array_equal(ordering(weights, threads=1).order, result.order)
    assert result.to_frame()["position"].iloc[result.order].tolist() == list(range(len(graph)))


def test_a_shuffled_strip_gets_its_band_back():
    assert ordering(shuffled(nx.grid_2d_graph(12, 40))).bandwidth <= 24


def test_a_matrix_is_ordered_whatever_its_signs_diagonal_and_symmetry():
    weights = shuffled(nx.path_graph(30))
    assert ordering(2 * sparse.eye_array(30) - sparse.triu(weights)).envelope == 29


def test_full_similarities_are_put_in_series():
    times = np.random.default_rng(0).random(50)
    steps = np.diff(times[ordering(np.exp(-abs(times[:, None] - times)) - np.eye(50)).order])
    assert (steps > 0).all() or (steps < 0).all()


@pytest.mark.parametrize("n", [0, 3])
def test_without_edges_the_order_stays(n):
    assert ordering(sparse.csr_array((n, n))).order.tolist() == list(range(n))
