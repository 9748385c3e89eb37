"""`SpectralEmbedding` and `spectral_embedding`."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import check_array

from eigencut._graph.graph import Graph
from eigencut._points.build.geometry import Metric
from eigencut._runtime.context import session
from eigencut._typing import Array, Floats
from eigencut._validation import check_count, check_flag
from eigencut.sklearn import affinities
from eigencut.sklearn.base import SpectralEstimator, checked_tolerance, lowest_pairs, padded_coordinates

# What eigen_tol="auto" stands for.
_AUTO_RESIDUAL = 1e-6


def _embed(
    graph: Graph, n_components: int, normalized: bool, drop_first: bool, tol: float
) -> tuple[Floats, Floats]:
    n, first = graph.n_vertices, int(drop_first)
    count = check_count("n_components", n_components, 1, n - first, f"n_samples = {n}")
    affinities.warn_if_disconnected(graph)
    pairs = lowest_pairs(graph, first + count, "normalized" if normalized else "ratio", tol)
    values, coordinates = padded_coordinates(pairs, first + count)
    return values[first:], np.ascontiguousarray(coordinates[:, first:])


def spectral_embedding(
    adjacency: Any,
    *,
    n_components: int = 8,
    eigen_solver: str | None = None,
    random_state: Any = None,
    eigen_tol: float | str = "auto",
    norm_laplacian: bool = True,
    drop_first: bool = True,
) -> Array:
    """Embed a graph as `sklearn.manifold.spectral_embedding` does, with its scaling and its signs.

    Parameters
    ----------
    adjacency
        A square matrix of affinities, dense or sparse. Its diagonal and negative entries are ignored.
    n_components, eigen_solver, random_state, eigen_tol
        As for `SpectralEmbedding`.
    norm_laplacian
        Use the normalized Laplacian, whose eigenvectors are then divided by the roots of the degrees.
    drop_first
        Leave out the constant vector.

    Examples
    --------
    >>> spectral_embedding([[0, 1, 0], [1, 0, 3], [0, 3, 0]], n_components=1).round(3) + 0
    array([[ 0.866],
           [ 0.   ],
           [-0.289]])
    """
    tol = checked_tolerance(eigen_solver, eigen_tol, random_state, _AUTO_RESIDUAL)
    check_flag("norm_laplacian", norm_laplacian)
    check_flag("drop_first", drop_first)
    matrix = check_array(adjacency, accept_sparse=affinities.SPARSE_FORMATS, dtype=[np.float64, np.float32])
    graph = affinities.affinity_graph(matrix, given=True)
    return _embed(graph, n_components, norm_laplacian, drop_first, tol)[1].astype(matrix.dtype, copy=False)


@dataclass(eq=False, repr=False)
class SpectralEmbedding(SpectralEstimator):
    """Laplacian eigenmaps, in place of `sklearn.manifold.SpectralEmbedding`, with `transform` added.

    Parameters
    ----------
    n_components
        The number of coordinates.
    affinity
        ``"nearest_neighbors"``, ``"rbf"``, ``"precomputed"``, ``"precomputed_nearest_neighbors"``, or a
        function from all the samples to their affinity matrix.
    gamma
        The coefficient of the ``"rbf"`` kernel; by default one over the number of features.
    random_state, eigen_solver
        Checked, and without effect: the solver chooses its method, and always gives the same answer.
    eigen_tol
        The residual wanted; 0 asks for all that float64 gives.
    n_neighbors
        The neighbours of each sample, itself included. By default a tenth of the samples, from 3 to 100.
    n_jobs
        The number of threads; by default that of `joblib.parallel_config`, or else all cores.
    metric
        How neighbours are found, as in `knn_graph`. With ``"precomputed"``, `X` holds distances.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
    eigenvalues_ : ndarray of shape (n_components,)
        The normalized Laplacian's eigenvalue for each coordinate.
    affinity_matrix_, n_neighbors_, gamma_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> points = np.arange(50.0)[:, None]
    >>> model = SpectralEmbedding(1, n_neighbors=3).fit(points)
    >>> low, middle, high = model.transform([[10.2], [20.2], [30.2]])[:, 0]
    >>> bool(min(low, high) < middle < max(low, high))
    True
    """

    _kind = "SpectralEmbedding"
    _neighbor_range = 3, 100
    _dtypes = ("float64", "float32")

    n_components: int = 2
    _: KW_ONLY
    affinity: Any = "nearest_neighbors"
    gamma: float | None = None
    random_state: Any = None
    eigen_solver: str | None = None
    eigen_tol: float | str = "auto"
    n_neighbors: int | None = None
    n_jobs: int | None = None
    metric: Metric = "euclidean"

    def fit(self, X: Any, y: Any = None) -> SpectralEmbedding:
        """Embed the samples, or the graph that a precomputed matrix describes. `y` is ignored."""
        self._check_graph_parameters(("nearest_neighbors", "rbf", *affinities.PRECOMPUTED))
        tol = checked_tolerance(self.eigen_solver, self.eigen_tol, self.random_state, _AUTO_RESIDUAL)
        # A function gets integers as they are: they may be indices.
        X = self._checked_samples(X, fitting=True, dtype="numeric" if callable(self.affinity) else None)
        with session(self._threads()):
            self.eigenvalues_, coordinates = _embed(self._build_graph(X), self.n_components, True, True, tol)
            self.embedding_ = coordinates.astype(np.float32) if X.dtype == np.float32 else coordinates
            self._prepare_extension(X)
        return self

    def _kernel_matrix(self, X: Any) -> Any:
        if callable(self.affinity):
            return check_array(self.affinity(X), accept_sparse=True)
        affinities.check_kernel_fits(X)
        self.gamma_ = 1.0 / X.shape[1] if self.gamma is None else self.gamma
        return rbf_kernel(X, gamma=self.gamma_)
