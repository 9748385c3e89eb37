"""The NetworkX backend gives NetworkX's answers on every class of graph."""

import subprocess
import sys
import warnings

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose

CLASSES = [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]


def untidy_graph(kind, seed, whole=False, negative=False):
    """Connected but for one isolate, with loops, parallel edges, tuple names and some weights missing."""
    rng = np.random.default_rng(seed)
    graph, names = kind(), [("node", int(i)) for i in rng.permutation(12)]
    graph.add_nodes_from(names)
    nx.add_path(graph, names[:-1])
    for u, v in rng.integers(11, size=(30, 2)):
        weight = int(rng.integers(1, 9)) if whole else rng.uniform(0.1, 3)
        graph.add_edge(names[u], names[v], cost=weight * (-1 if negative and u % 2 else 1))
    return graph


@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize("weight", [None, "cost"])
@pytest.mark.parametrize("view", [False, True])
def test_cut_measures_agree(kind, weight, view):
    graph = untidy_graph(kind, 0, whole=True)
    nodes = list(graph)
    graph = graph.subgraph(nodes[:10]) if view else graph
    sides = [(nodes[:4], nodes[5:9]), (nodes[:5], nodes[3:8]), ({*nodes[:3], "absent"}, nodes[3:])]
    for first, second in sides + [(nodes[:4], None)] * (not graph.is_directed()):
        for measure in (
            nx.cut_size,
            nx.normalized_cut_size,
            nx.conductance,
            nx.edge_expansion,
            nx.mixing_expansion,
        ):
            ours, theirs = (
                measure(graph, first, second, weight, backend="eigencut"),
                measure(graph, first, second, weight),
            )
            assert (ours, type(ours)) == (theirs, type(theirs))
        assert nx.volume(graph, first, weight, backend="eigencut") == nx.volume(graph, first, weight)
        assert nx.boundary_expansion(graph, first, backend="eigencut") == nx.boundary_expansion(graph, first)
    assert nx.node_expansion(graph, nodes[:4], backend="eigencut") == nx.node_expansion(graph, nodes[:4])


@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("matrix", [nx.laplacian_matrix, nx.normalized_laplacian_matrix])
def test_matrices_agree_in_values_and_type(kind, whole, matrix):
    graph = untidy_graph(kind, 1, whole, negative=matrix is nx.laplacian_matrix)
    for nodelist in (None, sorted(graph), sorted(graph)[:7]):
        for weight in (None, "cost"):
            ours, theirs = (
                matrix(graph, nodelist, weight, backend="eigencut"),
                matrix(graph, nodelist, weight),
            )
            assert (type(ours), ours.dtype) == (type(theirs), theirs.dtype)
            assert_allclose(ours.toarray(), theirs.toarray(), atol=1e-13)


@pytest.mark.parametrize("nodelist", [[], [0, 0], [0, 7]])
def test_bad_nodelists_are_refused(nodelist):
    with pytest.raises(nx.NetworkXError, match="nodelist"):
        nx.laplacian_matrix(nx.path_graph(3), nodelist, backend="eigencut")


@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiGraph])
@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_fiedler_family_agrees(kind, normalized, seed):
    graph, options = untidy_graph(kind, seed, negative=True), {"weight": "cost", "normalized": normalized}
    assert nx.algebraic_connectivity(graph, **options, backend="eigencut") == 0
    graph.remove_node(list(graph)[-1])
    exact = {"tol": 1e-12, "method": "lanczos", **options}
    value, vector = nx.algebraic_connectivity(graph, **exact), nx.fiedler_vector(graph, **exact)
    ours = nx.fiedler_vector(graph, **options, backend="eigencut")
    assert nx.algebraic_connectivity(graph, **options, backend="eigencut") == pytest.approx(value)
    assert_allclose(ours, vector * np.sign(vector @ ours), atol=1e-8)
    negative = {node for node, entry in zip(graph, ours, strict=True) if entry < 0}
    assert nx.spectral_bisection(graph, **options, backend="eigencut") == (negative, set(graph) - negative)


@pytest.mark.parametrize("n", [3, 5, 7, 21])
def test_a_zero_entry_goes_to_the_second_side(n):
    assert nx.spectral_bisection(nx.path_graph(n), backend="eigencut")[0] == set(range(n // 2))


def test_ordering_restores_long_shuffled_paths():
    graph, rng = nx.DiGraph(), np.random.default_rng(0)
    graph.add_nodes_from([0, 5000, 5003, *rng.permutation(5004).tolist()])
    nx.add_path(graph, range(5000))
    nx.add_path(graph, range(5000, 5003))
    assert nx.spectral_ordering(graph, backend="eigencut") == list(range(5004))


def test_a_weight_changed_in_place_is_seen_without_a_warning():
    graph = nx.path_graph(2)
    with warnings.catch_warnings(action="error"):
        assert nx.algebraic_connectivity(graph, backend="eigencut") == pytest.approx(2)
        graph[0][1]["weight"] = 5
        assert nx.algebraic_connectivity(graph, backend="eigencut") == pytest.approx(10)


def test_backend_priority_sends_only_our_functions_here():
    with nx.config.backend_priority(algos=["eigencut"]):
        vectors = [nx.fiedler_vector(nx.cycle_graph(9), seed=seed).tolist() for seed in range(3)]
        assert nx.diameter(nx.cycle_graph(9)) == 4
    assert vectors[0] == vectors[1] == vectors[2]


def test_importing_networkx_loads_nothing_heavy():
    code = (
        "import sys, networkx; print(*sorted(m for m in sys.modules if m.startswith(('eigencut', 'numba'))))"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert loaded.split() == ["eigencut", "eigencut.nx_backend"]


@pytest.mark.parametrize("kind", CLASSES)
def test_small_sets_in_a_large_graph_and_the_volume_of_all(kind):
    graph = untidy_graph(kind, 0, whole=True)
    first, second = list(graph)[:3], list(graph)[3:6]
    graph.add_nodes_from(range(1000))
    for measure, sets in ((nx.conductance, (first, second)), (nx.volume, (first,)), (nx.volume, (None,))):
        assert measure(graph, *sets, "cost", backend="eigencut") == measure(graph, *sets, "cost")


def test_a_weight_of_none_is_an_error_as_in_networkx():
    with pytest.raises(ValueError, match="None"):
        nx.laplacian_matrix(nx.Graph([(0, 1, {"weight": None}), (1, 2)]), backend="eigencut")
