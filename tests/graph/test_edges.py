"""Lists of edges: `Graph.from_edges`, and NetworkX and igraph graphs."""

from collections import defaultdict
from decimal import Decimal
from fractions import Fraction

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support.files import edges_of

from eigencut import Graph, InputError
from eigencut._graph import edge_list as edges_module
from eigencut._graph import names as names_module
from eigencut._graph.edge_list import EdgeList, assemble, merge_records, pair_keys
from eigencut._graph.foreign import networkx_records

RULES = {"sum": sum, "max": max, "mean": np.mean}
CONTAINERS = [
    list,
    tuple,
    iter,
    np.array,
    lambda items: np.array(items, object),
    lambda items: pd.Series(items, index=range(5, 5 + len(items))),
    lambda items: pd.Series(items, dtype="category"),
    lambda items: pd.Series(items).convert_dtypes(),
    pd.Index,
    pa.array,
    lambda items: pa.chunked_array([items[:3], items[3:]]),
]


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("merge", RULES)
def test_random_records_match_a_dictionary(seed, merge, monkeypatch):
    monkeypatch.setattr(edges_module, "_CHUNK", 7)
    monkeypatch.setattr(names_module, "_SPAN", 5)
    rng = np.random.default_rng(seed)
    source, target = rng.choice([-3, 10**12, 0][seed % 3] + 2 * np.arange(8), (2, rng.integers(60))).tolist()
    weight = rng.integers(4, size=len(source)).tolist() if seed % 2 else None
    listed = defaultdict(list)
    for at, pair in enumerate(zip(source, target, strict=True)):
        listed[frozenset(pair)].append(1 if weight is None else weight[at])
    expected = {pair: RULES[merge](ws) for pair, ws in listed.items() if len(pair) == 2 and any(ws)}
    g = Graph.from_edges(source, target, weight, merge=merge)
    assert edges_of(g) == pytest.approx(expected)
    assert g.names == sorted({*source, *target})
    assert g.weights.has_canonical_format and g.weights.data.all() and g.weights.indices.dtype == np.int32
    assert (g.weights != g.weights.T).nnz == 0


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    "spell", [int, lambda i: 10**15 - 7 * i, lambda i: "v" * (i % 11) + str(i), lambda i: i + 0.5]
)
def test_containers_agree(container, spell, monkeypatch):
    monkeypatch.setattr(names_module, "_FEWEST_FOR_ARROW", 16)
    source, target = (
        [spell(i) for i in end] for end in np.random.default_rng(0).integers(40, size=(2, 70)).tolist()
    )
    weight = list(range(1, 71))
    expected = Graph.from_edges(source, target, weight, merge="max")
    g = Graph.from_edges(container(source), container(target), container(weight), merge="max")
    assert g.names == expected.names and type(g.names[0]) is type(source[0])
    assert edges_of(g) == edges_of(expected)


def test_names_of_any_hashable_type_keep_their_order():
    g = Graph.from_edges([(0, 1), "1", frozenset()], [1, (0, 1), 2.5])
    assert g.names == [(0, 1), 1, "1", frozenset(), 2.5]


def test_integers_beyond_64_bits_and_of_mixed_sign_stay_exact():
    assert Graph.from_edges([2**70], [-1]).names == [-1, 2**70]
    assert Graph.from_edges(np.array([2**64 - 1], np.uint64), np.array([-1])).names == [-1, 2**64 - 1]
    assert Graph.from_edges(np.array([255], np.uint8), np.array([-128], np.int8)).names == [-128, 255]


def test_notes_count_what_was_dropped():
    g = Graph.from_edges(["a", "a", "b", "c", "a"], ["a", "b", "a", "d", "b"], [1, 2, 2, 0, 2])
    assert g.notes == ("self-loops dropped: 1", "repeated records merged: 2", "edges of weight 0 dropped: 1")
    assert (g.n_vertices, g.n_edges) == (4, 1)


def test_inputs_are_left_alone():
    arrays = np.array([2, 0, 1]), np.array([1, 1, 2]), np.array([3.0, 1.0, 2.0])
    copies = [array.copy() for array in arrays]
    Graph.from_edges(*arrays, merge="sum")
    assert all(map(np.array_equal, arrays, copies))


def test_weights_agree_up_to_rounding_and_may_be_any_real_type():
    assert Graph.from_edges([0, 1], [1, 0], [0.1 + 0.2, 0.3]).n_edges == 1
    assert Graph.from_edges([0, 1], [1, 2], [Decimal("0.5"), Fraction(1, 4)]).degrees.tolist() == [
        0.5,
        0.75,
        0.25,
    ]
    assert Graph.from_edges([0, 1], [1, 0], [1e308, 1e308], merge="mean").weights[0, 1] == 1e308


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a", "b"], ["b", "a"], [1, 2]), r"'a' - 'b' has the weight 1, but 2 at position 1.*merge=\"sum\""),
        ((["a"], ["b"], [-1]), "'a' - 'b' has the negative weight -1"),
        ((["a"], ["b"], [np.inf]), "must be finite"),
        ((["a"], ["b"], [None]), "missing weight"),
        ((["a"], ["b"], pd.Series([pd.NA], dtype="Float64")), "missing weight"),
        ((["a"], ["b"], np.ma.masked_all(1)), "missing weight"),
        ((["a"], ["b"], ["heavy"]), "real numbers"),
        ((["a"], ["b"], np.array([1j])), "real numbers"),
        ((["a", None], ["b", "c"]), "position 1.*lacks a vertex name"),
        ((pd.Series(["a", None]), pd.Series(["b", "c"])), "position 1.*lacks a vertex name"),
        ((pd.Series([1, None], dtype="Int64"), [2, 3]), "lacks a vertex name"),
        ((np.array([1, np.nan]), [2, 3]), "lacks a vertex name"),
        ((pa.array([1, None]), [2, 3]), "lacks a vertex name"),
        (([1, 2], [3]), "2 sources but 1 targets"),
        (([1], [3], [1, 2]), "1 sources but 2 weights"),
        (([[1]], [2]), "hashable"),
        (("ab", "cd"), "source must be a sequence"),
        (([1], [2], 3.0), "weight must be a sequence"),
        ((np.zeros((2, 2)), [1, 2]), "one-dimensional"),
    ],
)
def test_bad_records_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        Graph.from_edges(*arguments)


def test_an_overflowing_sum_is_refused():
    with pytest.raises(InputError, match="overflows"):
        Graph.from_edges([0, 1], [1, 0], [1e308, 1e308], merge="sum")


def test_a_block_of_rows_merges_like_the_whole():
    rng = np.random.default_rng(1)
    ends, weights = rng.integers(12, size=(2, 90)), rng.random(90)
    whole = assemble(EdgeList(*ends, weights, range(12)), "mean").weights.toarray()
    block = EdgeList(ends.ravel(), ends[::-1].ravel(), np.tile(weights, 2), range(12))
    inside = (block.rows < 5) & (block.rows != block.columns)
    keys, merged = merge_records(block, np.where(inside, pair_keys(block.rows, block.columns), -1), "mean")
    assert merged == pytest.approx(whole[:5][whole[:5] > 0])
    assert keys.tolist() == pair_keys(*np.nonzero(whole[:5])).tolist()


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("spell", [int, str, lambda i: (i, i)])
def test_networkx_classes_and_views(kind, spell):
    rng = np.random.default_rng(2)
    graph = kind()
    graph.add_nodes_from(map(spell, rng.permutation(15).tolist()))
    graph.add_weighted_edges_from(
        (spell(u), spell(v), w + 1) for u, v, w in rng.integers(12, size=(60, 3)).tolist()
    )
    for shown in (graph, graph.subgraph(list(graph)[2:])):
        g = Graph(shown, symmetrize="sum")
        assert g.names == list(shown)
        assert edges_of(g) == edges_of(
            Graph.from_edges(*zip(*shown.edges(data="weight"), strict=True), merge="sum")
        )


def test_a_networkx_edge_without_a_weight_weighs_1():
    graph = nx.path_graph(3)
    assert (Graph(graph).degrees.tolist(), Graph(graph).notes) == ([1, 2, 1], ())
    graph.edges[0, 1].update(weight=5.0, flow=2)
    assert Graph(graph).degrees.tolist() == [5, 6, 1]
    assert Graph(graph).notes == ("edges without a weight, taken as 1: 1",)
    graph.edges[1, 2]["weight"] = None
    with pytest.raises(InputError, match="1 - 2 has a missing weight"):
        Graph(graph)
    assert networkx_records(graph, "flow").weights.tolist() == [2, 1]
    assert networkx_records(graph, None).weights is None
    assert Graph(nx.Graph()).n_vertices == 0


def test_disagreeing_graph_objects_name_their_own_option():
    with pytest.raises(InputError, match="symmetrize="):
        Graph(nx.DiGraph([(0, 1, {"weight": 1}), (1, 0, {"weight": 2})]))


def test_igraph():
    graph = igraph.Graph(4, [(0, 1), (1, 0), (2, 2)], directed=True)
    assert (Graph(graph).n_vertices, Graph(graph).n_edges) == (4, 1)
    graph.vs["name"], graph.es["weight"] = list("abcd"), [1, 3, 1]
    assert edges_of(Graph(graph, symmetrize="mean")) == {frozenset("ab"): 2}
    for names, message in (
        (list("abca"), "2 vertices are named 'a'"),
        (["a", None, "c", "d"], "1 has no name"),
    ):
        graph.vs["name"] = names
        with pytest.raises(InputError, match=message):
            Graph(graph)
