import itertools

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import KDTree, procrustes
from scipy.spatial.distance import pdist

from eigencut import Graph, InputError, layout


def planted(n, k, tail=0):
    """k groups of random edges, and a path that dangles from vertex 0."""
    rng = np.random.default_rng(0)
    inside = np.repeat(np.arange(n), 4)
    path = np.arange(n, n + tail)
    source = np.r_[inside, rng.integers(n, size=n // 2), path]
    mates = rng.integers(n // k, size=4 * n) * k + inside % k
    return Graph.from_edges(source, np.r_[mates, rng.integers(n, size=n // 2), np.r_[0, path][:-1]])


@pytest.mark.parametrize("shape", [(6, 6), (12, 50), (9, 9, 14)])
def test_a_lattice_is_drawn_as_itself(shape):
    lattice = nx.grid_graph(shape)
    drawn = layout(lattice, len(shape))
    assert procrustes(np.array(list(lattice), float), drawn.coordinates)[2] < 0.02
    assert np.abs(drawn.coordinates).max() == pytest.approx(1)


@pytest.mark.parametrize("tail", [0, 30])
def test_the_groups_of_a_network_fill_the_page_and_lie_apart(tail):
    places = layout(planted(3000, 6, tail)).coordinates[:3000]
    nearest = KDTree(places).query(places, 2)[1][:, 1]
    assert np.mean(nearest % 6 == np.arange(3000) % 6) > 0.95
    assert np.histogram2d(*places.T, 20, [[-1, 1]] * 2)[0].max() < 0.05 * 3000


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_components_do_not_overlap_and_no_two_vertices_coincide(dim):
    parts = [nx.star_graph(90), nx.empty_graph(3), nx.cycle_graph(91), *[nx.path_graph(2)] * 4]
    g = Graph(nx.disjoint_union_all([*parts, nx.complete_graph(5), nx.star_graph(4)]))
    places = layout(g, dim).coordinates
    members = [places[g.components == c] for c in range(g.n_components)]
    for a, b in itertools.combinations(members, 2):
        assert ((a.min(axis=0) > b.max(axis=0)) | (b.min(axis=0) > a.max(axis=0))).any()
    assert dim == 1 or pdist(places).min() > 1e-4


@pytest.mark.parametrize("n", [20, 120])
@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_heavy_edges_are_short(n, unit):
    same = np.equal.outer(np.arange(n) % 2, np.arange(n) % 2)
    lengths = pdist(layout(unit * (np.where(same, 20.0, 1.0) - 20 * np.eye(n))).coordinates)
    inside = same[np.triu_indices(n, 1)]
    assert lengths[inside].mean() < 0.5 * lengths[~inside].mean()


def test_threads_do_not_change_the_drawing():
    for g in planted(4500, 3), Graph(nx.grid_2d_graph(90, 90)):
        assert np.array_equal(layout(g, threads=1).coordinates, layout(g, threads=3).coordinates)


@pytest.mark.parametrize("n", [0, 1, 5])
def test_graphs_without_edges(n):
    places = layout(sparse.csr_array((n, n))).coordinates
    assert places.shape == (n, 2)
    assert len(np.unique(places[np.isfinite(places).all(axis=1)], axis=0)) == n


def test_more_than_three_axes_are_refused():
    with pytest.raises(InputError, match="embed gives more"):
        layout(nx.path_graph(9), 4)
