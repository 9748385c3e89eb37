"""Checks of a spectrum against a hard graph's exact one, or against LAPACK's."""

import numpy as np
from numpy.testing import assert_allclose

from eigencut import Graph, laplacian, spectrum

EPS = np.finfo(float).eps


def bound_of(graph, mode):
    return 2.0 if mode == "normalized" else 2 * graph.degrees.max()


def reference_values(case, k, mode):
    """The formula's values; else LAPACK's; and past its reach, those of the sturdiest solver, run further."""
    exact = case.eig_normalized(k) if mode == "normalized" else case.eig_combinatorial(k)
    if exact is not None:
        return exact
    if case.W.shape[0] > 4000:
        return spectrum(case.W, k, mode=mode, tol=1e-8, solver="factorized").values
    matrix = laplacian(case.W, "normalized" if mode == "normalized" else "combinatorial")
    return np.linalg.eigvalsh(matrix.toarray())[:k]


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
