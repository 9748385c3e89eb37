"""Theorems on seeded random graphs with components and isolates, and claims that only seem true."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import oracle
from support.random_graphs import exact, random_weights

import eigencut as ec

each_seed = pytest.mark.parametrize("seed", range(24))
each_mode = pytest.mark.parametrize("mode", ["ratio", "normalized"])
SLACK = 1e-10


def sample(seed, mode):
    """Weights, the size of their domain, and a number of clusters."""
    weights = random_weights(seed, connected=seed % 3 == 0)
    size = np.count_nonzero(ec.Graph(weights).masses(mode))
    return weights, size, min(2 + seed // 2 % 3, size)


@each_mode
@each_seed
def test_spectrum_and_embedding_agree_with_the_oracle(seed, mode):
    weights, size, k = sample(seed, mode)
    values, _ = oracle.eigenbasis(exact(weights), mode)
    assert_allclose(ec.spectrum(weights, size, mode=mode).values, np.array(values, float), 1e-9, 1e-12)
    expected = np.array(oracle.embedding(exact(weights), k - 1, mode), float)
    assert_allclose(ec.embed(weights, k - 1, mode=mode, tol=0).coordinates, expected, atol=1e-9)


@each_mode
@each_seed
def test_clusterings_agree_with_the_oracle(seed, mode):
    weights, _, k = sample(seed, mode)
    w = exact(weights)
    for flag in (False, True)[: 1 + (mode == "normalized")]:
        result = ec.cluster(weights, k, mode=mode, method="lloyd", normalize_rows=flag)
        assert result.labels.tolist() == oracle.cluster(w, k, mode, flag).labels
    result = ec.cluster(weights, k, mode=mode, method="recursive")
    assert result.labels.tolist() == oracle.recursive_bisection(w, k, mode).labels


@each_mode
@each_seed
def test_embedding_is_feasible_and_its_energy_is_the_sum_of_its_eigenvalues(seed, mode):
    weights, size, k = sample(seed, mode)
    masses, embedding = ec.Graph(weights).masses(mode), ec.embed(weights, k - 1, mode=mode)
    x = embedding.coordinates
    assert_allclose(x.T @ (masses[:, None] * x), np.eye(k - 1), atol=SLACK)
    assert_allclose(masses @ x, 0, atol=SLACK)
    assert ec.energy(weights, x) == pytest.approx(embedding.energy, abs=SLACK)
    trace = ec.laplacian(weights, "combinatorial" if mode == "ratio" else "normalized").trace()
    assert ec.embed(weights, size - 1, mode=mode).energy == pytest.approx(trace)


@pytest.mark.parametrize("method", ["lloyd", "recursive", "refined"])
@each_mode
@each_seed
def test_bound_is_below_optimum_is_below_objective(seed, mode, method):
    weights, _, k = sample(seed, mode)
    result = ec.cluster(weights, k, mode=mode, method=method)
    optimum = ec.optimal_partition(weights, result.k, mode=mode).objective
    assert result.lower_bound - SLACK <= optimum <= result.objective + SLACK


@each_seed
def test_cheegers_inequality(seed):
    weights, _, _ = sample(seed, "normalized")
    value, cut = ec.fiedler(weights).value, ec.bisect(weights, method="sweep")
    best = float(oracle.best_split(exact(weights), "conductance").value)
    chain = [cut.lower_bound, value / 2, best, cut.value, np.sqrt(2 * value), cut.guarantee]
    assert (np.diff(chain) >= -SLACK).all()


@each_seed
def test_any_centred_vector_bounds_its_own_sweep(seed):
    graph = ec.Graph(random_weights(seed, most=30))
    x = np.random.default_rng(seed).normal(size=graph.n_vertices)
    x -= np.average(x, weights=graph.degrees)
    assert ec.sweep(graph, x).value <= np.sqrt(2 * ec.energy(graph, x) / (graph.degrees @ x**2)) + SLACK


@pytest.mark.parametrize("scale", [1e-200, 3.0, 1e200])
@each_mode
@each_seed
def test_scaling_the_weights_changes_no_answer(seed, mode, scale):
    weights, _, k = sample(seed, mode)
    plain, scaled = (ec.spectrum(weights * factor, k, mode=mode, tol=0) for factor in (1, scale))
    assert_allclose(scaled.values / (scale if mode == "ratio" else 1), plain.values, 1e-9, 1e-12)
    assert_allclose(scaled.vectors, plain.vectors, atol=1e-9)
    for method in ("lloyd", "recursive"):
        labels = [ec.cluster(weights * factor, k, mode=mode, method=method).labels for factor in (1, scale)]
        assert_array_equal(*labels)


def test_sweeping_the_combinatorial_fiedler_vector_can_break_cheegers_bound():
    graph = ec.Graph.from_edges([0, 0, 0, 1, 1, 2], [1, 2, 4, 3, 4, 3], [1, 100, 1, 100, 1, 10])
    ratio = ec.fiedler(graph, mode="ratio")
    assert ec.sweep(graph, ratio.vector).value == pytest.approx(0.971, abs=5e-4)
    assert ec.sweep(graph, ratio.vector).value <= np.sqrt(2 * ratio.value / graph.degrees.min())
    cut = ec.bisect(graph, method="sweep")
    assert (cut.value, cut.guarantee) == pytest.approx((0.0566, 0.459), abs=5e-4)


def test_sweeping_the_symmetric_eigenvector_can_break_cheegers_bound():
    source, target = [0, 1, 2, *[0] * 1000, *[3] * 1000], [1, 2, 3, *range(4, 2004)]
    graph = ec.Graph.from_edges(source, target, [128, 2000, 128, *[1] * 2000])
    assert ec.sweep(graph, ec.spectrum(graph, 2, tol=0).vectors[:, 1]).value == pytest.approx(0.470, abs=5e-4)
    cut = ec.bisect(graph, method="sweep")
    assert (cut.value, cut.guarantee) == pytest.approx((0.060, 0.337), abs=5e-4)


def test_a_disconnected_graphs_fiedler_vector_is_centred_and_parts_its_first_component():
    vector = ec.fiedler(ec.Graph.from_edges([0, 2, 4], [1, 3, 5]), mode="ratio").vector
    assert_allclose(vector, np.array([2, 2, -1, -1, -1, -1]) / np.sqrt(12))


def test_negating_tied_scores_does_not_reverse_the_sweep():
    path, scores = ec.Graph.from_edges([0, 1, 2], [1, 2, 3]), np.array([1, 0, 0, 0])
    assert (ec.sweep(path, scores).value, ec.sweep(path, -scores).value) == pytest.approx((1, 1 / 3))


def test_lloyd_finds_the_components_only_with_normalised_rows():
    graph = ec.Graph.from_edges([0, 2, 1, 3], [2, 5, 3, 4], [1, 10, 1, 100])
    plain = ec.cluster(graph, 2, method="lloyd")
    assert (plain.labels.tolist(), round(plain.objective, 3)) == ([0, 0, 0, 1, 1, 0], 0.048)
    assert ec.cluster(graph, 2, method="lloyd", normalize_rows=True).labels.tolist() == [0, 1, 0, 1, 1, 0]


def test_an_isolate_adds_a_zero_eigenvalue_and_never_a_free_cut():
    weights = [[0, 0, 0], [0, 0, 0.5], [0, 0.5, 0]]
    assert ec.Graph(weights).degrees.tolist() == [0, 0.5, 0.5]
    assert_allclose(np.linalg.eigvalsh(ec.laplacian(weights, "normalized").toarray()), [0, 0, 2], atol=1e-15)
    assert ec.sweep(weights, [0, 1, 2]).value == 1
    assert ec.cluster(weights, 2, method="lloyd").labels.tolist() == [2, 0, 1]
