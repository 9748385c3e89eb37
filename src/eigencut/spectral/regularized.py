"""Eigenvectors of a graph with inflated degrees, in which dangling whiskers no longer come first."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import eigsh

from eigencut.arrays import Floats
from eigencut.graph.core import Graph


def regularized_pairs(graph: Graph, k: int, tau: float, tol: float = 1e-3) -> tuple[Floats, Floats]:
    """The k lowest eigenpairs of I - S W S, with S = (D + tau I)^(-1/2) and tau > 0.

    Returns ascending values, and orthonormal vectors as columns. The graph may be disconnected.
    """
    scale = sparse.diags_array((graph.degrees + tau) ** -0.5)
    matrix = scale @ graph.weights @ scale
    if graph.n_vertices <= 500:
        values, vectors = linalg.eigh(matrix.toarray())
    else:
        values, vectors = eigsh(matrix, k, which="LA", tol=tol, v0=np.ones(graph.n_vertices))
    return 1 - values[::-1][:k], np.ascontiguousarray(vectors[:, ::-1][:, :k])
