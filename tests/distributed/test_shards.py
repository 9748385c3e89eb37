"""The ordinary calls on shards that are threads of this process, against the same graphs in one piece."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse
from support.hard_graphs import HARD
from support.ranks import current, joined_result, on_shards
from support.sharded import grid, joined, network, pieces, planted, scrambled

from eigencut import Graph, cluster, embed, score, spectrum
from eigencut._cluster.contraction import Contraction
from eigencut._eigen.backends.shards import multigrid
from eigencut._graph.shards import rows


@pytest.fixture
def budget(monkeypatch):
    """Sets the vertices and entries that fit one process."""
    return lambda entries: monkeypatch.setattr(rows, "ONE_PROCESS_ENTRIES", entries)


@pytest.mark.parametrize("mode", ["normalized", "ratio"])
@pytest.mark.parametrize("name", HARD)
def test_hard_graphs_match_one_machine(name, mode):
    graph = Graph(HARD[name](700, 0).W)
    expected, parts = (
        spectrum(graph, 5, mode=mode),
        on_shards(graph, lambda shard: spectrum(shard, 5, mode=mode)),
    )
    for found in parts:
        assert_array_equal(found.values, parts[0].values)
        assert (np.abs(found.values - expected.values) <= found.errors + expected.errors).all()
    vectors = joined_result(parts, "vectors")
    assert_allclose(vectors.T @ vectors, np.eye(5), atol=1e-10)


def test_a_scrambled_mesh_needs_few_rounds_and_several_shared_levels(monkeypatch):
    monkeypatch.setattr(multigrid, "GATHERED_VERTICES", 500)
    graph = Graph.from_edges(*scrambled(*grid(60, 301)))

    def solve(shard):
        before = shard.rows.comm.rounds
        return spectrum(shard, 4, mode="ratio"), shard.rows.comm.rounds - before

    parts, rounds = zip(*on_shards(graph, solve), strict=True)
    assert_allclose(parts[0].values, 2 - 2 * np.cos(np.pi * np.arange(4) / 301), rtol=1e-6)
    assert_allclose(joined_result(parts, "vectors"), spectrum(graph, 4, mode="ratio").vectors, atol=2e-3)
    assert parts[0].solver == "multilevel"
    assert parts[0].work.coarse_iterations > 0
    assert rounds[0] < 600, rounds  # a filter alone takes over a thousand


def test_a_huge_eigenspace_gets_its_canonical_basis_without_one_process(budget):
    budget(100)
    graph = Graph.from_edges(np.zeros(1000, int), np.arange(1, 1001))
    parts = on_shards(graph, lambda shard: spectrum(shard, 4))
    assert_allclose(parts[0].values, [0, 1, 1, 1], rtol=1e-6)
    assert parts[0].splits_eigenspace
    assert_allclose(joined_result(parts, "vectors"), spectrum(graph, 4).vectors, atol=1e-6)


def test_errors_allow_for_the_rounding_of_sums_over_all_shards():
    graph = Graph(HARD["expander"](5000, 0).W)
    found = on_shards(graph, lambda shard: spectrum(shard, 3, tol=0))[0]
    assert (found.errors[1:] >= 2 * 5000**0.5 * np.finfo(float).eps * found.values[1:]).all()


@pytest.mark.parametrize("scale", [1e-200, 1e290])
def test_light_vertices_and_extreme_scales(budget, scale):
    budget(4000)
    source, target, _ = planted([300, 400, 500], 12, 0.1)
    # Twenty light vertices hang on the graph, and a path of three more runs through all shards.
    source, target = np.r_[source, :20, 30, 1220, 1221], np.r_[target, 1200:1220, 1220, 1221, 1222]
    weight = np.r_[np.ones(len(source) - 23), np.full(21, 1e-40), 1e-42, 1e-44] * scale
    ids = np.r_[1:600, 601:1221, 1221, 0, 600, 1222]
    graph = Graph.from_edges(ids[source], ids[target], weight, merge="sum")
    parts, expected = on_shards(graph, lambda shard: embed(shard, 2)), embed(graph, 2)
    assert_allclose(parts[0].values, expected.values, rtol=1e-6)
    found, peak = joined_result(parts, "coordinates"), np.abs(expected.coordinates).max()
    assert_allclose(found, expected.coordinates, atol=0.01 * peak)
    objective = on_shards(graph, lambda shard: cluster(shard, 3).objective)[0]
    assert objective == pytest.approx(cluster(graph, 3).objective, rel=0.01)


@pytest.mark.parametrize("edges", [pieces(), network()], ids=["pieces", "network"])
def test_a_graph_that_fits_one_process_gets_its_labels_from_the_same_eigenvectors(edges):
    pairs = spectrum(graph := Graph.from_edges(*edges), 5)

    def run(shard):
        return cluster(
            replace(pairs, vectors=pairs.vectors[shard.rows.positions], graph=shard), 5, method="refined"
        )

    assert_array_equal(
        joined_result(on_shards(graph, run), "labels"), cluster(pairs, 5, method="refined").labels
    )


@pytest.mark.parametrize("k", [4, None])
def test_a_network_too_large_for_one_process_is_clustered_by_its_cells(budget, k):
    budget(5000)
    graph = Graph.from_edges(*network())
    parts, expected = on_shards(graph, lambda shard: cluster(shard, k)), cluster(graph, k)
    assert (parts[0].k, parts[0].evidence) == (expected.k, expected.evidence) == (4, "clear")
    assert parts[0].objective < 1.01 * expected.objective
    assert np.mean(joined_result(parts, "labels") == expected.labels) > 0.97


@pytest.mark.parametrize("mode", ["normalized", "ratio"])
def test_a_mesh_too_large_for_one_process_is_refined_in_contractions(budget, mode):
    budget(6000)
    graph = Graph.from_edges(*scrambled(*grid(47, 90)))
    parts = on_shards(graph, lambda shard: cluster(shard, 6, mode=mode))
    measured = score(graph, joined_result(parts, "labels"))
    assert parts[0].objective == pytest.approx(measured.ncut if mode == "normalized" else measured.ratio_cut)
    assert parts[0].objective < 1.03 * cluster(graph, 6, mode=mode).objective


@pytest.mark.parametrize(
    ("entries", "n_labels", "near_cut"),
    [(10**6, 1, False), (3000, 0, False), (3000, 1, False), (3000, 2, True)],
)
@pytest.mark.parametrize("edges", [grid(40, 60), planted([900, 1500], 10, 0.02)[:2]], ids=["mesh", "network"])
def test_a_contraction_fits_one_process_and_keeps_cuts_volumes_and_sizes(
    budget, edges, entries, n_labels, near_cut
):
    budget(entries)
    graph = Graph.from_edges(*edges, np.full(len(edges[0]), 3.0))
    halves = (np.arange(graph.n_vertices) >= 900).astype(np.int32)

    def routine(small):
        assert len(small.labels) == n_labels
        return np.arange(small.graph.n), small

    def run(shard):
        return Contraction(shard).run(routine, [halves[shard.rows.positions]] * n_labels, near_cut)

    parts, smalls = zip(*on_shards(graph, run), strict=True)
    groups, small = np.concatenate(parts), smalls[-1]
    assert small.graph.work <= 1.1 * entries
    assert (small.graph.n == graph.n_vertices) == (entries == 10**6)
    members = sparse.csr_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1)))
    expected = (members.T @ graph.weights @ members).toarray()
    assert_allclose(small.unit * small.graph.masses, expected.sum(axis=1))
    np.fill_diagonal(expected, 0)
    assert_allclose(small.unit * small.graph.matrix.toarray(), expected, rtol=1e-7)
    assert_array_equal(small.graph.sizes, np.bincount(groups))
    assert all(np.array_equal(labels[groups], halves) for labels in small.labels)


def test_only_rank_0_uses_what_processors_round_differently(monkeypatch, budget):
    def on_root_only(function):
        def guarded(*args, **kwargs):
            assert getattr(current, "rank", 0) == 0, function
            return function(*args, **kwargs)

        return guarded

    modules = {
        np: "exp log arccosh",
        np.linalg: "svd qr eigh",
        linalg: "qr eigh cholesky",
        linalg.lapack: "dsyevd dpotrf",
    }
    for module, names in modules.items():
        for name in names.split():
            monkeypatch.setattr(module, name, on_root_only(getattr(module, name)))
    budget(5000)
    for edges in (network(), joined(grid(20, 150), grid(2, 3))):
        graph = Graph.from_edges(*edges)
        parts = on_shards(graph, cluster)
        assert all(
            (part.k, part.notes, part.objective) == (parts[0].k, parts[0].notes, parts[0].objective)
            for part in parts
        )
