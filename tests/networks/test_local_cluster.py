import networkx as nx
import numpy as np
import pytest

from eigencut import Graph, InputError, local_cluster
from eigencut._networks import local


def planted(k, size=60):
    rng, n = np.random.default_rng(0), k * size
    inside = np.repeat(np.arange(n), 6)
    mates = inside // size * size + rng.integers(size, size=6 * n)
    return Graph.from_edges(np.r_[inside, rng.integers(n, size=n)], np.r_[mates, rng.integers(n, size=n)])


@pytest.mark.parametrize("max_size", [None, 60, 500])
@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_a_planted_group_is_found_with_its_conductance(max_size, unit):
    g = planted(20)
    result = local_cluster(g.weights * unit, [130], max_size=max_size)
    assert result.vertices.tolist() == list(range(120, 180))
    assert result.conductance == pytest.approx(nx.conductance(nx.Graph(g.weights), range(120, 180)))


def test_seeds_of_low_degree_find_their_groups_among_uneven_ones():
    sizes = {"min_community": 40, "max_community": 200, "average_degree": 15, "max_degree": 80}
    graph = nx.LFR_benchmark_graph(3000, 2.5, 1.5, 0.25, seed=1, **sizes)
    g, scores = Graph(graph), []
    for seed in np.argsort(g.degrees, kind="stable")[:200:10].tolist():
        found, truth = set(local_cluster(g, seed).names), graph.nodes[seed]["community"]
        scores.append(2 * len(found & truth) / (len(found) + len(truth)))
    assert np.mean(scores) > 0.8


def test_the_search_does_not_grow_with_the_graph(monkeypatch):
    search, seen = local.pagerank_order, []
    monkeypatch.setattr(local, "pagerank_order", lambda *given: seen.append(search(*given)) or seen[-1])
    small, large = planted(30), planted(900)
    local_cluster(small, 0)
    work = sum(map(len, seen))
    seen.clear()
    local_cluster(large, 0)
    assert sum(map(len, seen)) < 2 * work
    assert not {"degrees", "traversal"} & set(vars(large))


def test_the_first_boundary_wins_over_wider_and_cheaper_ones():
    assert local_cluster(nx.ring_of_cliques(30, 8), 17).vertices.tolist() == list(range(16, 24))


def test_a_group_that_is_most_of_the_graph_is_scored_by_the_rest():
    graph = nx.disjoint_union(nx.complete_graph(20), nx.complete_graph(5))
    assert local_cluster(graph, 22).conductance == 0
    graph.add_edge(0, 20)
    result = local_cluster(graph, 3)
    assert result.vertices.tolist() == list(range(20))
    assert result.conductance == pytest.approx(1 / 21)


@pytest.mark.parametrize("max_size", [3, 10, 50])
def test_seeds_stay_and_max_size_holds(max_size):
    grid = nx.grid_2d_graph(20, 20)
    grid.add_node("alone")
    result = local_cluster(grid, [(0, 0), (10, 10), "alone"], max_size=max_size)
    assert {(0, 0), (10, 10), "alone"} <= set(result.names)
    assert len(result.vertices) <= max_size
    assert result.conductance == pytest.approx(nx.conductance(grid, result.names))


def test_seeds_are_names_and_else_indices():
    g = Graph.from_edges(list("abcdefc"), list("bcaefdd"))
    assert local_cluster(g, "e").names == local_cluster(g, np.array([4])).names == ["d", "e", "f"]
    assert local_cluster(nx.grid_2d_graph(3, 3), (2, 2), max_size=1).vertices.tolist() == [8]


@pytest.mark.parametrize(
    ("seeds", "max_size", "message"),
    [
        ([], None, "empty"),
        (9, None, "9 is no vertex"),
        (-1, None, "no vertex"),
        ([True, False], None, "mask"),
        (3, None, "no edge"),
        ([0, 1], 1, "max_size"),
        ([0, 1, 2], None, "all the edges"),
    ],
)
def test_bad_seeds_are_named(seeds, max_size, message):
    graph = nx.disjoint_union(nx.path_graph(3), nx.empty_graph(1))
    with pytest.raises(InputError, match=message):
        local_cluster(graph, seeds, max_size=max_size)
