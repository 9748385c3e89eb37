"""What `spectrum`, `embed` and `fiedler` promise beyond the eigenvalues."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial import KDTree
from support.hard_graphs import HARD
from support.spectra import assert_solved_by

from eigencut import (
    ConvergenceError,
    Graph,
    InputError,
    algebraic_connectivity,
    embed,
    fiedler,
    laplacian,
    spectrum,
)
from eigencut._eigen import lobpcg, solve

ITERATIONS = ["filtered", "multilevel", "factorized"]


def path(n):
    return Graph.from_edges(np.arange(n - 1), np.arange(1, n)).weights


@pytest.mark.parametrize("solver", ITERATIONS)
@pytest.mark.parametrize(
    ("name", "k"),
    [
        ("torus_2d", 3),
        ("torus_3d", 10),
        ("hypercube", 14),
        ("star", 5),
        ("spider", 6),
        ("five_components", 9),
    ],
)
def test_each_solver_gives_the_canonical_basis_of_a_split_eigenspace(name, k, solver):
    weights = HARD[name](600, 2).W
    exact = spectrum(weights, k, solver="dense")
    # A tree's crowd goes to a shifted factor. On the hypercube, multigrid stalls short of tol=0.
    successors = {name: ["factorized"] * (solver == "multilevel") for name in ("star", "spider", "hypercube")}
    for tol, error in [(0, 1e-9), (1e-6, 1e-4)]:
        result = spectrum(weights, k, tol=tol, solver=solver)
        assert_solved_by(result, solver, *successors.get(name, []))
        assert result.splits_eigenspace
        assert_allclose(result.vectors, exact.vectors, atol=error)


@pytest.mark.parametrize("mode", ["normalized", "ratio"])
def test_a_huge_eigenspace_of_a_star_has_its_closed_form(mode):
    n = 20_000
    result = spectrum(Graph.from_edges(np.zeros(n, int), np.arange(1, n + 1)), 4, mode=mode, tol=0)
    for t in range(1, 4):
        rest = n - t
        expected = np.r_[np.zeros(t), rest, -np.ones(rest)] / np.sqrt(rest * (rest + 1))
        assert_allclose(result.vectors[:, t], expected, atol=1e-10)
    assert result.splits_eigenspace


def test_an_eigenspace_wider_than_the_widest_block_is_canonical():
    weights = HARD["hypercube"](4096, 3).W
    whole, part = spectrum(weights, 1 + 12 + 66), spectrum(weights, 15)
    assert (whole.splits_eigenspace, part.splits_eigenspace) == (False, True)
    assert_allclose(part.vectors, whole.vectors[:, :15], atol=1e-6)


def test_ten_thousand_equal_components_need_no_solver():
    result = spectrum(sparse.kron(sparse.eye_array(10_000), path(4)), 5)
    assert (result.solver, result.splits_eigenspace, result.values.any()) == ("none", True, False)
    assert_array_equal(result.vectors[:12, 4], 0)


def test_equal_components_share_an_eigenspace_in_the_order_of_their_vertices():
    result = spectrum(sparse.kron(path(2000), sparse.eye_array(3)), 5)
    assert result.splits_eigenspace
    assert_allclose(result.vectors[0::3, 3], spectrum(path(2000), 2, tol=0).vectors[:, 1], atol=1e-6)
    assert_allclose(result.vectors[1::3, 4], result.vectors[0::3, 3])


@pytest.mark.parametrize("solver", ["dense", *ITERATIONS])
def test_eigenvalues_that_are_merely_close_are_not_merged(solver):
    weights = sparse.kronsum(path(24), path(24) * (1 + 1e-8))
    pairs = spectrum(weights, 2, mode="ratio", solver=solver)
    assert_solved_by(pairs, solver)
    assert not pairs.splits_eigenspace
    assert_allclose(np.ptp(pairs.vectors[:, 1].reshape(24, 24), axis=0), 0, atol=5e-3)


@pytest.mark.parametrize("solver", ["dense", *ITERATIONS])
def test_coordinates_are_right_at_vertices_of_degree_1e_200(solver):
    graph = Graph(HARD["knn_outliers"](800, 0).W)
    result = spectrum(graph, 5, solver=solver)
    # Float32, and so multigrid, cannot hold such degrees.
    assert_solved_by(result, "factorized" if solver == "multilevel" else solver)
    x, light = result.coordinates, np.flatnonzero(graph.degrees < 1e-150)
    means = (graph.weights[light] @ x) / graph.degrees[light, None]
    assert len(light) == 5
    assert_allclose((1 - result.values) * x[light], means, rtol=1e-6, atol=1e-12)


def test_a_light_pair_keeps_its_own_eigenvector():
    edges = [(i, i + 1, 1.0) for i in range(499)] + [(500, 501, 1e-100), (499, 500, 1e-200)]
    result = embed(Graph.from_edges(*zip(*edges, strict=True)), 2)
    assert spectrum(result.graph, 3).solver == "factorized"
    assert result.values[0] < 1e-14
    assert_allclose(np.abs(result.coordinates[500:, 0]), 2e-100**-0.5, rtol=1e-6)
    assert np.abs(result.coordinates[:, 1]).max() < 1


@pytest.mark.parametrize("solver", ["dense", *ITERATIONS])
@pytest.mark.parametrize("tol", [1e-3, 1e-6, 1e-10])
def test_errors_and_residuals_are_true(solver, tol):
    n = 40
    weights = sparse.kronsum(path(n), 0.7 * path(n))
    line = 4 * np.sin(np.pi * np.arange(n) / (2 * n)) ** 2
    exact = np.sort(np.add.outer(line, 0.7 * line).ravel())[:8]
    result = spectrum(weights, 8, mode="ratio", tol=tol, solver=solver)
    assert_solved_by(result, solver)
    assert (np.abs(result.values - exact) <= result.errors).all()
    assert (result.errors <= tol * exact + 1e-13).all()
    residuals = laplacian(weights) @ result.vectors - result.vectors * result.values
    assert_allclose(result.residuals, np.linalg.norm(residuals, axis=0), atol=1e-14)


def test_the_lower_bound_adds_eigenvalues_and_repeats_the_last_for_missing_ones():
    pairs = spectrum(path(4), 3)  # the eigenvalues are 0, 1/2, 3/2 and 2
    assert_allclose([pairs.lower_bound(k) for k in range(5)], [0, 0, 0.5, 2, 3.5], atol=1e-13)
    assert pairs.lower_bound(3) < pairs.values.sum()
    with pytest.raises(InputError, match="k=-1 is too small"):
        pairs.lower_bound(-1)


def test_an_iteration_that_falls_short_raises_with_what_it_has(monkeypatch):
    monkeypatch.setattr(lobpcg, "_MOST_STEPS", 1)
    monkeypatch.setattr(solve, "_LAST_RESORT_SIZE", 0)
    with pytest.raises(ConvergenceError, match="relative error of") as raised:
        spectrum(HARD["grid_3d"](8000, 0).W, 4, solver="factorized")
    assert raised.value.partial.vectors.shape == (8000, 4)


@pytest.mark.parametrize(("name", "fine", "coarse"), [("grid_2d", 1, 11), ("grid_3d", 8, 9)])
def test_the_multilevel_solver_needs_few_steps_on_fine_and_coarse_levels(name, fine, coarse):
    weights = HARD[name](27_000, 0).W.tocoo()
    weights.data = 1.5 + np.sin(weights.row + weights.col)
    work = spectrum(weights, 10).work
    assert work.methods == ("multilevel",)
    assert work.iterations <= fine
    assert 0 < work.coarse_iterations <= coarse


def test_progress_is_reported_and_can_stop_a_solve():
    stages = []

    def listen(stage, fraction):
        stages.append(stage)
        if fraction:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        spectrum(HARD["grid_2d"](3000, 0).W, 5, progress=listen)
    assert "solving for eigenvectors" in stages


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: spectrum(g, 0), "k=0 is too small"),
        (lambda g: spectrum(g, 5), "k=5 is too large"),
        (lambda g: spectrum(g, 2.5), "whole number"),
        (lambda g: spectrum(g, 2, tol=-1), "tol must be"),
        (lambda g: spectrum(g, 2, mode="ncut"), "'normalized', 'ratio'"),
        (lambda g: spectrum(g, 2, threads=0), "threads=0"),
        (lambda g: spectrum(g * 4e307, 2, mode="ratio"), "scale all weights down"),
        (lambda g: embed(g, 4), "dim=4 is too large"),
        (lambda g: fiedler(0 * g), "at least 2 vertices with edges"),
        (lambda g: algebraic_connectivity([[0]]), "at least 2 vertices"),
        (lambda g: spectrum(path(100_000), 90_000), "GiB"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call(path(4))


@pytest.mark.parametrize("seed", range(8))
def test_vectors_stay_orthonormal_where_weights_fall_to_nothing(seed):
    points = np.random.default_rng(seed).standard_t(2, size=(900, 2))
    distances, neighbours = (found[:, 1:] for found in KDTree(points).query(points, 11))
    kernel = np.exp(-((distances / np.median(distances)) ** 2))
    graph = Graph(
        sparse.csr_array((kernel.ravel(), neighbours.ravel(), 10 * np.arange(901)), (900, 900)),
        symmetrize="max",
    )
    k = graph.n_components + 10
    result = spectrum(graph, k)
    assert result.solver in ITERATIONS
    assert_allclose(result.vectors.T @ result.vectors, np.eye(k), atol=1e-12)
    assert_allclose(result.values, spectrum(graph, k, solver="dense").values, rtol=1e-6, atol=1e-14)
    assert result.residuals.max() < 1e-4
