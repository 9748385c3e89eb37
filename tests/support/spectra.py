"""Checks of a spectrum against a hard graph's exact one, or against another library's."""

import numpy as np
from numpy.testing import assert_allclose

from eigencut import Graph, spectrum
from support.reference import lowest_eigenvalues

EPS = np.finfo(float).eps


def bound_of(graph, mode):
    return 2.0 if mode == "normalized" else 2 * graph.degrees.max()


def reference_values(case, k, mode):
    """The formula's values, or else those of the oracle."""
    exact = case.eig_normalized(k) if mode == "normalized" else case.eig_combinatorial(k)
    return lowest_eigenvalues(case.W, k, mode) if exact is None else exact


def assert_solved_by(result, solver, *successors):
    """Assert that a forced solver ran, and that it or one of its named `successors` gave the answer.

    Up to 4,000 vertices LAPACK takes over from a failed iteration, so right values alone prove nothing.
    """
    assert solver in result.work.methods
    assert result.solver in (solver, *successors), result.work


def check_spectrum(case, k, mode, exact, solver="auto"):
    """Assert that `spectrum` finds the first k of the `exact` values, with orthonormal vectors that fit."""
    graph = Graph(case.W)
    result = spectrum(graph, k, mode=mode, include_isolates=True, solver=solver)
    floor = 128 * EPS * bound_of(graph, mode)  # LAPACK, as a reference, does no better
    assert_allclose(result.values, exact[:k], rtol=1e-6, atol=floor)
    assert_allclose(result.vectors.T @ result.vectors, np.eye(k), atol=1e-10)
    x, edges = result.coordinates, graph.weights.tocoo()
    energies = [edges.data @ (column[edges.row] - column[edges.col]) ** 2 / 2 for column in x.T]
    assert_allclose(energies, exact[:k], rtol=2e-6, atol=2 * floor)
    return result
