"""Eigenproblems other than a graph's plain Laplacian, and the check of the vectors that are returned."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, sparse
from support.hard_graphs import HARD
from support.ranks import on_shards

from eigencut import ConvergenceError, Graph, laplacian, spectrum
from eigencut._eigen import chebyshev, solve
from eigencut._eigen.backends.backend import CPU, ShardBackend
from eigencut._eigen.convergence import Tolerance
from eigencut._eigen.pairs import Pairs
from eigencut._eigen.problem import Eigenproblem
from eigencut._eigen.ritz import Breakdown
from eigencut._runtime.context import session
from eigencut._spectral.components import lowest_pairs
from eigencut._spectral.spectrum import regularized_pairs

SOLVERS = ["dense", "filtered", "multilevel", "factorized"]


def mesh(n=900):
    upper = sparse.triu(HARD["grid_2d"](n, 0).W, format="csr")
    upper.data = np.random.default_rng(0).uniform(0.5, 1.5, upper.nnz)
    return Graph(upper + upper.T)


def with_masses(graph):
    return Eigenproblem(graph, np.array([True]), 1e3 * (1.5 + np.sin(graph.rows.positions)))


def dirichlet(graph):
    return Eigenproblem(graph, np.array([False]), np.ones(graph.rows.size), 2.0 * (graph.rows.positions < 30))


def regularized(graph):
    return Eigenproblem.regularized(graph, 0.05)


def solved(problem, k, solver="auto", backend=CPU):
    with session():
        return lowest_pairs(problem, Tolerance(k, 1e-8), solver, backend)


def assert_matches_lapack(problem, found):
    matrix = np.diag(problem.diagonal) - problem.graph.weights.toarray()
    root, k = np.sqrt(problem.masses), len(found.values)
    values, vectors = linalg.eigh(matrix / root / root[:, None], subset_by_index=(0, k - 1))
    assert found.converged
    assert_allclose(found.values, values, rtol=1e-8, atol=1e-14 * problem.bound)
    assert_allclose(np.abs((vectors * found.vectors).sum(axis=0)), 1, atol=1e-6)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("make", [with_masses, dirichlet, regularized])
def test_every_solver_takes_masses_and_a_potential(make, solver):
    found = solved(problem := make(mesh()), 5, solver)
    assert found.work.methods == (solver,)
    assert solver in ("dense", "filtered") or found.work.iterations < 45
    assert_matches_lapack(problem, found)


@pytest.mark.parametrize("make", [with_masses, dirichlet, regularized])
def test_shards_take_them_too(make):
    graph = mesh(10_000)
    parts = on_shards(graph, lambda shard: solved(make(shard), 5, backend=ShardBackend()))
    assert parts[0].solver == ("filtered" if make is regularized else "multilevel")
    expected = solved(make(graph), 5)
    assert_allclose(parts[0].values, expected.values, rtol=2e-8)
    assert_allclose(np.concatenate([part.vectors for part in parts]), expected.vectors, atol=1e-3)


def test_only_a_potential_that_leaves_the_eigenvalues_tiny_calls_for_multigrid():
    graph = mesh(10_000)
    assert solved(dirichlet(graph), 3).work.methods == ("multilevel",)
    assert solved(Eigenproblem.regularized(graph, 4.0), 3).work.methods == ("filtered",)


@pytest.mark.parametrize(("size", "solver"), [(200, "dense"), (900, "filtered")])
def test_weights_may_have_either_sign(size, solver):
    upper = sparse.triu(HARD["expander"](size, 0).W, format="csr")
    upper.data = np.random.default_rng(0).uniform(-0.3, 1, upper.nnz)
    graph = Graph.unchecked(sparse.csr_array(upper + upper.T))
    potential = abs(graph.weights).sum(axis=1) - graph.degrees  # the signed Laplacian
    found = solved(problem := Eigenproblem(graph, np.array([False]), None, potential, signed=True), 4)
    assert found.solver == solver
    assert_matches_lapack(problem, found)


def test_only_the_components_without_a_potential_have_null_vectors():
    graph = Graph(sparse.block_diag([mesh(400).weights, 1.3 * mesh(625).weights, mesh(100).weights]))
    potential = 1.0 * np.isin(np.arange(graph.n_vertices), [0, graph.n_vertices - 1])
    problem = Eigenproblem(graph, np.array([False, True, False]), np.ones(graph.n_vertices), potential)
    found = solved(problem, 7)
    assert found.values[0] == 0 < found.values[1]
    assert_matches_lapack(problem, found)


def test_regularisation_falls_back_when_the_filter_breaks_down(monkeypatch):
    def break_down(*_):
        raise Breakdown

    graph = Graph(sparse.block_diag([HARD["power_law_whiskers"](4500, 0).W, [[0]], [[0, 1], [1, 0]]]))
    expected = regularized_pairs(graph, 5, 4.0)[0]
    monkeypatch.setattr(chebyshev.ChebyshevIteration, "solve", break_down)
    assert_allclose(regularized_pairs(graph, 5, 4.0)[0], expected, rtol=1e-3)


def spoil_after(monkeypatch, step):
    """Makes a step that finishes an iteration's vectors swap the last two."""
    function = getattr(solve, step)

    def spoilt(*args):
        result = function(*args)
        pairs = result if isinstance(result, Pairs) else args[1]
        if pairs.solver != "dense":
            pairs.vectors[:, -2:] = pairs.vectors[:, :-3:-1].copy()
        return result

    monkeypatch.setattr(solve, step, spoilt)


@pytest.mark.parametrize(
    ("name", "step"), [("torus_2d", "make_canonical"), ("knn_outliers", "repair_low_degree_rows")]
)
def test_vectors_that_change_after_the_iteration_are_checked_again(monkeypatch, name, step):
    expected = spectrum(small := HARD[name](900, 0).W, 6)
    spoil_after(monkeypatch, step)
    found = spectrum(small, 6)
    assert found.work.methods == (*expected.work.methods, "dense")
    assert_allclose(found.vectors, expected.vectors, atol=1e-3)
    monkeypatch.setattr(solve, "_LAST_RESORT_SIZE", 0)
    with pytest.raises(ConvergenceError, match="relative error of"):
        spectrum(small, 6)


def test_the_canonical_basis_does_not_mix_a_long_run_of_close_values(monkeypatch):
    monkeypatch.setattr(solve, "_LAST_RESORT_SIZE", 0)
    upper = sparse.triu(
        nx.to_scipy_sparse_array(nx.connected_caveman_graph(9, 70), dtype=float), format="csr"
    )
    upper.data = 1 + 2e-4 * np.random.default_rng(0).uniform(-1, 1, upper.nnz)
    found = spectrum(weights := upper + upper.T, 20, mode="ratio")
    quotients = np.einsum("ij,ij->j", found.vectors, laplacian(weights) @ found.vectors)
    assert found.solver == "filtered"
    assert_allclose(quotients[1:], found.values[1:], rtol=2e-6)
