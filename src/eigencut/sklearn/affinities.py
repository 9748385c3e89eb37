"""Affinity matrices as scikit-learn defines them, and the graphs that they stand for."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils import check_symmetric

from eigencut._graph.graph import Graph
from eigencut._graph.operators import diagonal_matrix
from eigencut._points.build.distances import as_measured
from eigencut._points.build.geometry import Metric, in_metric
from eigencut._points.build.neighbors import NeighborSearch
from eigencut._points.build.point_graph import check_fits
from eigencut._typing import Ints
from eigencut._validation import check_count
from eigencut.errors import InputError

PRECOMPUTED = ("precomputed", "precomputed_nearest_neighbors")
SPARSE_FORMATS = ["csr", "csc", "coo"]
# Derived from float32: a negative affinity within this share of the greatest is a rounding error.
_ROUNDING = 1e-6


def in_sparse_interface(matrix: sparse.csr_array) -> Any:
    """The sparse class that scikit-learn is set to return."""
    return matrix if get_config().get("sparse_interface") == "sparray" else sparse.csr_matrix(matrix)


def picks_matrix(picks: Ints, n: int) -> sparse.csr_array:
    """The matrix of n columns with ones in row i at picks[i]."""
    starts = picks.shape[1] * np.arange(len(picks) + 1)
    return sparse.csr_array((np.ones(picks.size), picks.ravel(), starts), (len(picks), n))


def neighbor_affinity(X: Any, n_neighbors: int, metric: Metric) -> tuple[Any, Graph]:
    """Each point picks itself and its n_neighbors - 1 nearest others; mutual picks weigh 1, others 1/2."""
    n = X.shape[0]
    others = check_count("n_neighbors", n_neighbors, 1, n, f"n_samples = {n}") - 1
    check_fits(n * others, f"{others:,} neighbours for each point", "lower n_neighbors")
    rows = in_metric(as_measured(X, metric).rows, metric)
    picks, distances = NeighborSearch(rows, metric).self_query(others, exact=True)
    if np.isinf(distances).any():
        raise InputError(f"some samples have fewer than {others} distances to others; lower n_neighbors")
    picked = picks_matrix(picks, n).T.tocsr()
    weights = picked + picked.T.tocsr()
    weights.data *= 0.5
    return in_sparse_interface(weights + diagonal_matrix(np.ones(n))), Graph.unchecked(weights)


def precomputed_picks(distances: Any, n_neighbors: int) -> sparse.csr_array:
    """Ones at the n_neighbors least entries of each row; in a sparse matrix, of the stored ones."""
    from sklearn.neighbors import NearestNeighbors

    # With precomputed distances, the fitted matrix supplies only its shape.
    n_fitted, search = distances.shape[1], NearestNeighbors(n_neighbors=n_neighbors, metric="precomputed")
    picks = search.fit(diagonal_matrix(np.ones(n_fitted))).kneighbors(distances, return_distance=False)
    return picks_matrix(picks, n_fitted)


def check_kernel_fits(X: Any) -> None:
    """Refuse a dense kernel that memory could not hold."""
    n = X.shape[0]
    check_fits(n * (n - 1) / 2, f"a kernel on {n:,} points", 'use affinity="nearest_neighbors"')


def check_square(matrix: Any) -> None:
    """Refuse a precomputed matrix that is not square."""
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"a precomputed matrix must be square, and this has shape {matrix.shape}")


def affinity_graph(matrix: Any, *, given: bool) -> Graph:
    """Average with the transpose, and ignore the diagonal and negative entries, as cosines may have.

    If the matrix is the caller's own, `given`, asymmetry and negative entries bring a warning.
    """
    check_square(matrix)
    if given:
        check_symmetric(matrix)
    if sparse.issparse(matrix):
        matrix = sparse.csr_array(matrix, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
        matrix.data[matrix.tocoo().row == matrix.indices] = 0
        entries = matrix.data
    else:  # far quicker on the array than after its conversion
        matrix = entries = np.add(matrix, matrix.T, dtype=np.float64)
        matrix *= 0.5
        np.fill_diagonal(matrix, 0)
    if (least := entries.min(initial=0)) < 0:
        if not (greatest := entries.max(initial=0)):
            raise InputError("no affinity is positive; turn negated distances d into exp(-gamma * d), say")
        if given and -least > _ROUNDING * greatest:
            warnings.warn(f"Negative affinities, down to {least:.3g}, count as 0.", stacklevel=4)
        np.maximum(entries, 0, out=entries)
    return Graph(matrix, symmetrize="mean")


def warn_if_disconnected(graph: Graph) -> None:
    """Give the warning that scikit-learn's users filter and test for."""
    if graph.n_components > 1:
        warnings.warn(
            f"Graph is not fully connected: the first spectral coordinates only tell its "
            f"{graph.n_components:,} components apart.",
            stacklevel=4,
        )
