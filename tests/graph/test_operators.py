"""Laplacians, energies, null spaces and indicator matrices."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import oracle
from support.random_graphs import exact, path_weights, random_weights

from eigencut import Graph, InputError, energy, indicator_matrix, laplacian, null_space, score

MODES = ["normalized", "ratio"]
KINDS = ["combinatorial", "normalized", "random-walk"]


@pytest.mark.parametrize("seed", range(20))
def test_laplacians_match_their_definitions(seed):
    weights = random_weights(seed)
    degrees = weights.sum(axis=1)
    plain = np.diag(degrees) - weights
    scale = np.diag([d**-0.5 if d else 0 for d in degrees])
    for kind, expected in zip(KINDS, (plain, scale @ plain @ scale, scale @ scale @ plain), strict=True):
        assert_allclose(laplacian(weights, kind).toarray(), expected, rtol=1e-13)
    normalized = laplacian(weights, "normalized")
    assert (normalized != normalized.T).nnz == 0


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n", [0, 3])
def test_laplacians_vanish_without_edges(kind, n):
    matrix = laplacian(np.zeros((n, n)), kind)
    assert (matrix.shape, matrix.nnz) == ((n, n), 0)


@pytest.mark.parametrize("kind", KINDS[1:])
@pytest.mark.parametrize("scale", [1e-305, 1e305])
def test_normalised_laplacians_ignore_scale(kind, scale):
    weights = path_weights([1, 2, 3])
    assert_allclose(laplacian(weights * scale, kind).toarray(), laplacian(weights, kind).toarray())


@pytest.mark.parametrize("seed", range(20))
def test_energy_is_the_quadratic_form(seed):
    weights = random_weights(seed)
    x = np.random.default_rng(seed).normal(size=(len(weights), 3))
    assert energy(weights, x[:, 0]) == pytest.approx(x[:, 0] @ laplacian(weights) @ x[:, 0])
    assert energy(weights, x) == pytest.approx(np.trace(x.T @ laplacian(weights) @ x))
    side = x[:, 0] > 0
    assert energy(weights, side) == pytest.approx(score(weights, side).cut)
    assert energy(weights, np.where(side, 1, -1)) == pytest.approx(4 * score(weights, side).cut)


def test_energy_survives_a_large_offset_and_unsigned_input():
    assert energy(path_weights([1, 2]), 1e15 + np.array([0, 1, 3])) == 9
    assert energy(path_weights([1, 2]), np.array([3, 2, 0], np.uint8)) == 9
    assert energy(Graph.from_edges(["a"], ["b"]), {"b": [0, 0], "a": [3, 4]}) == 25


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("seed", range(20))
def test_null_space_is_the_start_of_the_canonical_basis(seed, mode):
    weights = random_weights(seed)
    values, basis = oracle.eigenbasis(exact(weights), mode)
    expected = np.zeros((len(weights), values.count(0)))
    expected[list(oracle.masses(exact(weights), mode))] = np.array(basis[: values.count(0)], float).T
    assert_allclose(null_space(weights, mode=mode), expected, atol=1e-13)
    assert_allclose(null_space(weights, 1, mode=mode), expected[:, :1], atol=1e-13)


def test_null_space_is_orthonormal_across_six_hundred_decades():
    basis = null_space(sparse.block_diag([path_weights([w, w]) for w in (1e-300, 1e300, 1, 1e-300)]))
    assert_allclose(basis.T @ basis, np.eye(4), atol=1e-14)


def test_a_huge_null_space_is_refused_but_its_first_vectors_are_not():
    graph = Graph(sparse.kron(sparse.eye_array(100_000), [[0, 1], [1, 0]]))
    with pytest.raises(InputError, match="indicator_matrix"):
        null_space(graph)
    first = null_space(graph, 5)
    assert_allclose(first.T @ first, np.eye(5), atol=1e-10)
    assert (laplacian(graph) @ indicator_matrix(graph, graph.components)).count_nonzero() == 0


def test_null_space_of_an_empty_domain_is_empty():
    assert null_space(np.zeros((3, 3))).shape == (3, 0)
    assert null_space(np.zeros((0, 0)), mode="ratio").shape == (0, 0)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("seed", range(20))
def test_trace_of_the_indicators_is_the_objective(seed, mode):
    graph = Graph(random_weights(seed))
    labels = np.random.default_rng(seed).integers(3, size=graph.n_vertices)
    labels[graph.isolates] = 3 + np.arange(len(graph.isolates))
    h, scores = indicator_matrix(graph, labels, mode=mode).toarray(), score(graph, labels)
    assert_allclose(h.T @ (graph.masses(mode)[:, None] * h), np.eye(h.shape[1]), atol=1e-14)
    objective = scores.ncut if mode == "normalized" else scores.ratio_cut
    assert np.trace(h.T @ laplacian(graph) @ h) == pytest.approx(objective)


def test_bad_arguments_are_named():
    edge_and_isolates = sparse.block_diag([path_weights([1]), np.zeros((2, 2))])
    with pytest.raises(InputError, match="part 'b' has no edges"):
        indicator_matrix(edge_and_isolates, list("aabb"))
    with pytest.raises(InputError, match="random-walk"):
        laplacian(edge_and_isolates, "symmetric")
    with pytest.raises(InputError, match="not finite at vertex 2"):
        energy(edge_and_isolates, [0, 1, np.inf, 2])
