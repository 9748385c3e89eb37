"""`SpectralClustering` and `spectral_clustering`."""

from __future__ import annotations

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, cast

import numpy as np
from scipy import linalg
from sklearn.base import ClusterMixin
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels
from sklearn.utils import check_random_state

from eigencut._cluster import notes
from eigencut._cluster.cluster import cluster
from eigencut._cluster.result import Clustering
from eigencut._cluster.rounding import orthogonal_axes, unit_rows
from eigencut._cuts.scores import objective_value
from eigencut._graph.graph import Graph
from eigencut._points.build.geometry import Metric
from eigencut._points.build.knn import knn_graph
from eigencut._points.build.point_set import as_point_set
from eigencut._points.cluster.clustering import cluster_points
from eigencut._points.extension import Extension
from eigencut._runtime.context import session
from eigencut._spectral.spectrum import Spectrum
from eigencut._typing import Floats, Ints
from eigencut._validation import check_choice, check_count, check_real
from eigencut.errors import InputError
from eigencut.sklearn import affinities
from eigencut.sklearn.base import (
    LOOSEST_RESIDUAL,
    SpectralEstimator,
    checked_tolerance,
    lowest_pairs,
    padded_coordinates,
)

_AFFINITIES = ("auto", "nearest_neighbors", *affinities.PRECOMPUTED, *kernel_metrics())
_ROUNDINGS = ("auto", "kmeans", "discretize", "cluster_qr")
# As in scikit-learn: "discretize" turns its axes at most this often.
_MAX_ROTATIONS = 20


def spectral_clustering(
    affinity: Any,
    *,
    n_clusters: int | str = 8,
    n_components: int | None = None,
    eigen_solver: str | None = None,
    random_state: Any = None,
    n_init: int = 10,
    eigen_tol: float | str = "auto",
    assign_labels: str = "auto",
    verbose: bool = False,
) -> Ints:
    """The labels of `SpectralClustering` for a precomputed matrix of affinities.

    Examples
    --------
    >>> weights = np.kron(np.eye(2), np.ones((3, 3))) + 0.01
    >>> labels = spectral_clustering(weights, n_clusters=2)
    >>> (labels == labels[0]).tolist()
    [True, True, True, False, False, False]
    """
    return SpectralClustering(
        n_clusters,
        affinity="precomputed",
        n_components=n_components,
        eigen_solver=eigen_solver,
        random_state=random_state,
        n_init=n_init,
        eigen_tol=eigen_tol,
        assign_labels=assign_labels,
        verbose=verbose,
    ).fit_predict(affinity)


@dataclass(eq=False, repr=False)
class SpectralClustering(ClusterMixin, SpectralEstimator):
    """Spectral clustering, in place of `sklearn.cluster.SpectralClustering`, with `predict` and `transform`.

    Parameters
    ----------
    n_clusters
        The exact number of clusters, or ``"auto"`` to have it chosen.
    eigen_solver
        Checked, and without effect: the solver chooses its own method.
    n_components
        The eigenvectors that k-means rounds, and the columns of `embedding_`; by default `n_clusters`.
    random_state, n_init
        The seed of ``"kmeans"`` and ``"discretize"``, and the number of k-means starts.
    gamma, degree, coef0, kernel_params
        The kernel's parameters, as in scikit-learn. `gamma` is 1 unless set.
    affinity
        ``"auto"`` is the graph of `cluster_points`, or ``"rbf"`` if `gamma` is set. The others are
        scikit-learn's: ``"nearest_neighbors"``, ``"precomputed"``, ``"precomputed_nearest_neighbors"``,
        the name of a kernel, or a function of two samples. Negative affinities count as 0.
    n_neighbors
        The neighbours of each sample, itself included. By default 10, or `knn_graph`'s own choice.
    eigen_tol
        The residual wanted; 0 asks for all that float64 gives.
    assign_labels
        ``"auto"`` is `eigencut.cluster`, or ``"kmeans"`` if `n_components` differs from `n_clusters`.
        ``"kmeans"``, ``"discretize"`` and ``"cluster_qr"`` round as in scikit-learn.
    n_jobs
        The number of threads; by default that of `joblib.parallel_config`, or else all cores.
    verbose
        Show progress.
    metric
        How neighbours are found, as in `knn_graph`. With ``"precomputed"``, `X` holds distances.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        From 0 to ``n_clusters_ - 1``, each of them used.
    n_clusters_ : int
    embedding_ : ndarray of shape (n_samples, n_components)
        The spectral coordinates, of which the first is constant.
    eigenvalues_ : ndarray of shape (n_components,)
        The lowest eigenvalues of the normalized Laplacian.
    objective_, lower_bound_ : float
        The Ncut of `labels_`, and a value that no labelling with as many clusters can beat.
    affinity_matrix_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> points = np.r_[np.arange(20.0), np.arange(50.0, 70.0)][:, None]
    >>> model = SpectralClustering(2).fit(points)
    >>> model.predict([[3.5], [61.5]]).tolist(), model.objective_
    ([0, 1], 0.0)
    """

    _kind = "SpectralClustering"
    _neighbor_range = 10, 10

    n_clusters: int | str = 8
    _: KW_ONLY
    eigen_solver: str | None = None
    n_components: int | None = None
    random_state: Any = None
    n_init: int = 10
    gamma: float | None = None
    affinity: Any = "auto"
    n_neighbors: int | None = None
    eigen_tol: float | str = "auto"
    assign_labels: str = "auto"
    degree: float = 3
    coef0: float = 1
    kernel_params: dict[str, Any] | None = None
    n_jobs: int | None = None
    verbose: bool = False
    metric: Metric = "euclidean"

    def fit(self, X: Any, y: Any = None) -> SpectralClustering:
        """Cluster the samples, or the graph that a precomputed matrix describes. `y` is ignored."""
        X = self._checked_samples(X, fitting=True)
        k = self._check_parameters(X)
        tol = checked_tolerance(self.eigen_solver, self.eigen_tol, self.random_state, LOOSEST_RESIDUAL)
        with session(self._threads(), bool(self.verbose) or None):
            graph, result = self._graph_and_clustering(X, k)
            if self.affinity != "auto":
                affinities.warn_if_disconnected(graph)
                if notes.looks_like_distances(graph):
                    warnings.warn(f"In this affinity {notes.DISTANCES_NOTE}.", stacklevel=2)
            k = k or max(cast(Clustering, result).k, 1)
            pairs = self._eigenpairs(graph, result, max(k, self.n_components or k), tol)
            labels = self._label(pairs, k, result)
            self.n_clusters_, self.labels_ = k, self._adopt_leftovers(X, labels, k)
            self.objective_ = objective_value(graph, self.labels_, "normalized")
            self.lower_bound_ = min(pairs.lower_bound(k), self.objective_)
            self.eigenvalues_, self.embedding_ = padded_coordinates(pairs, self.n_components or k)
            self._prepare_extension(X)
        return self

    def predict(self, X: Any) -> Ints:
        """The cluster of each new sample, by a weighted vote of the fitted samples near it.

        With a precomputed affinity, `X` has a column for each fitted sample.
        """
        X = self._checked_samples(X, fitting=False)
        with session(self._threads()):
            return self._extension.vote(X, self.labels_)

    def _check_parameters(self, X: Any) -> int | None:
        """Returns the number of clusters, or None if it is to be chosen."""
        self._check_graph_parameters(_AFFINITIES)
        check_choice("assign_labels", self.assign_labels, _ROUNDINGS)
        check_count("n_init", self.n_init, 1)
        check_real("degree", self.degree, 0)
        check_real("coef0", self.coef0, -np.inf)
        if not isinstance(self.kernel_params, dict | None):
            raise InputError(f"kernel_params must be a dict or None, not {self.kernel_params!r}")
        n = X.shape[0]
        if n == X.shape[1] and not self._is_pairwise:
            warnings.warn('X is square; if it holds affinities, set affinity="precomputed".', stacklevel=3)
        if self.n_components is not None:
            check_count("n_components", self.n_components, 1, n, f"n_samples = {n}")
        if self.n_clusters == "auto":
            return None
        return check_count("n_clusters", self.n_clusters, 1, n, f"n_samples = {n}")

    def _rounding(self, k: int) -> str:
        other_width = self.n_components not in (None, k)
        return "kmeans" if self.assign_labels == "auto" and other_width else self.assign_labels

    def _graph_and_clustering(self, X: Any, k: int | None) -> tuple[Graph, Clustering | None]:
        """The graph, and eigencut's own clustering if that chooses k or has a hand in the graph."""
        if self.affinity != "auto" or self.gamma is not None:
            graph = self._build_graph(X)
            return graph, cluster(graph) if k is None else None
        others = None if self.n_neighbors is None else max(min(self.n_neighbors, X.shape[0]) - 1, 1)
        own_rounding = k is None or self._rounding(k) == "auto"
        result = cluster_points(X, k, n_neighbors=others, metric=self.metric) if own_rounding else None
        graph = result.graph if result else knn_graph(X, others, metric=self.metric)
        self.affinity_matrix_ = affinities.in_sparse_interface(graph.weights)
        return graph, result

    def _eigenpairs(self, graph: Graph, result: Clustering | None, count: int, tol: float) -> Spectrum:
        """Those of the whole graph: the clustering's own, if they will do."""
        pairs = result.spectrum if result and not result.fragments and self.eigen_tol == "auto" else None
        if pairs and len(pairs.values) >= count:
            return pairs
        return lowest_pairs(graph, count, "normalized", tol)

    def _kernel_matrix(self, X: Any) -> Any:
        affinities.check_kernel_fits(X)
        options = dict(self.kernel_params or {})
        if not callable(self.affinity):
            gamma = 1.0 if self.gamma is None else self.gamma
            options.update(gamma=gamma, degree=self.degree, coef0=self.coef0)
        metric = "rbf" if self.affinity == "auto" else self.affinity
        return pairwise_kernels(X, metric=metric, filter_params=True, **options)

    def _label(self, pairs: Spectrum, k: int, result: Clustering | None) -> Ints:
        """Labels below k are all used. Higher ones mark isolates and fragments that were set aside."""
        rounding, active = self._rounding(k), pairs.graph.degrees > 0
        if self.verbose:
            print(f"Computing label assignment using {rounding}")
        labels = np.argsort(np.argsort(~active, kind="stable"))  # a label each, and isolates last
        if active.sum() <= k:
            return labels
        if rounding != "auto":
            width = (self.n_components or k) if rounding == "kmeans" else k
            labels[active] = self._round(padded_coordinates(pairs, width)[1][active], k, rounding)
            if len(np.unique(labels[active])) == k:
                return labels
        return (result or cluster(pairs, k)).labels

    def _round(self, coordinates: Floats, k: int, rounding: str) -> Ints:
        from sklearn.cluster import k_means

        state = check_random_state(self.random_state)
        if rounding == "kmeans":
            return k_means(coordinates, k, random_state=state, n_init=self.n_init, verbose=self.verbose)[1]
        return _by_pivoted_qr(coordinates) if rounding == "cluster_qr" else _by_rotation(coordinates, state)

    def _adopt_leftovers(self, X: Any, labels: Ints, k: int) -> Ints:
        """Put each isolate or fragment, whole, in the nearest cluster, or else in the largest."""
        homes, clustered = np.arange(labels.max() + 1), np.flatnonzero(labels < k)
        if self._is_pairwise:
            homes[k:] = np.bincount(labels[clustered]).argmax()
        elif len(clustered) < len(labels):
            points = as_point_set(X)
            leftovers, lowest = (part[k:] for part in np.unique(labels, return_index=True))
            homes[leftovers] = Extension.of(points, self.metric, clustered).vote(points.rows[lowest], labels)
        return homes[labels].astype(np.int32)


def _by_pivoted_qr(coordinates: Floats) -> Ints:
    """``"cluster_qr"``: the rounding of Damle, Minden and Ying (2019), on all rows."""
    pivots = linalg.qr(coordinates.T, mode="r", pivoting=True)[1][: coordinates.shape[1]]
    return abs(coordinates @ orthogonal_axes(coordinates[pivots])).argmax(axis=1)


def _by_rotation(coordinates: Floats, state: np.random.RandomState) -> Ints:
    """``"discretize"`` (Yu and Shi 2003): give unit rows their nearest axis, refit the axes, and repeat."""
    rows = unit_rows(coordinates / np.linalg.norm(coordinates, axis=0))
    (n, k), overlaps = rows.shape, np.zeros(len(rows))
    seeds = [state.randint(n)]
    while len(seeds) < k:  # each as nearly orthogonal to the others as any row is
        overlaps += abs(rows @ rows[seeds[-1]])
        seeds.append(int(overlaps.argmin()))
    labels = (rows @ rows[seeds].T).argmax(axis=1)
    for _ in range(_MAX_ROTATIONS):
        sums = affinities.picks_matrix(labels[:, None], k).T @ rows
        labels, previous = (rows @ orthogonal_axes(sums)).argmax(axis=1), labels
        if np.array_equal(labels, previous):
            break
    return labels
