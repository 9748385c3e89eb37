"""The two graph rules that take a length from the caller: a radius, or a Gaussian's width."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from eigencut._points.build.distances import as_measured
from eigencut._points.build.geometry import (
    ANGULAR,
    Metric,
    all_distances,
    cached_rows,
    in_metric,
    map_blocks,
    rescaled,
    safe_exponent,
)
from eigencut._points.build.neighbors import NeighborSearch
from eigencut._points.build.point_graph import PointGraph, check_fits
from eigencut._points.build.point_set import PointsLike, as_point_set
from eigencut._runtime.context import Progress, session
from eigencut._validation import check_real
from eigencut.errors import InputError

# Beyond this many points (derived: 100 MB if all are joined), this many are searched first to count edges.
_ALWAYS_FITS, _SAMPLE_SIZE = 2_000, 32
# Fitted: a sparse product of fewer rows is slow.
_SPARSE_BLOCK = 64


def radius_graph(
    X: PointsLike,
    radius: float,
    *,
    metric: Metric = "euclidean",
    threads: int | None = None,
    progress: Progress = None,
) -> PointGraph:
    """Join, with weight 1, all points at most `radius` apart.

    Parameters
    ----------
    X
        One row a point: see `knn_graph`.
    radius
        A distance that ties with it up to rounding counts as inside. A radius that takes in more
        pairs than memory holds is refused.
    metric
        As in `knn_graph`. Under ``"cosine"`` and ``"correlation"`` the distance is one minus that.

    Examples
    --------
    >>> radius_graph([[0.0], [1.0], [2.0], [9.0]], 1.0)
    Graph(4 vertices, 2 edges)
    """
    radius = check_real("radius", radius, 0)
    with session(threads, progress):
        points = as_measured(X, metric)
        search, n = NeighborSearch(in_metric(points.rows, metric), metric), points.rows.shape[0]
        reach = (2 * radius) ** 0.5 if metric in ANGULAR else radius  # |x - y|^2 = 2 (1 - cos)
        if n > _ALWAYS_FITS:
            sample = np.random.default_rng(0).choice(n, _SAMPLE_SIZE, replace=False)
            edges = len(search.pairs_within(reach, sample)[0]) / _SAMPLE_SIZE * n / 2
            check_fits(edges, f"radius={radius:g}", "choose a smaller one, or use knn_graph")
        pairs = tuple(search.pairs_within(reach))
        weights = sparse.csr_array((np.ones(len(pairs[0])), pairs), (n, n))
        is_exact = metric not in ("manhattan", "precomputed")  # else rounding may part the two directions
        return PointGraph.of(points, weights if is_exact else weights.maximum(weights.T), metric)


def gaussian_graph(
    X: PointsLike, sigma: float, *, threads: int | None = None, progress: Progress = None
) -> PointGraph:
    """Join all pairs of points, with weight ``exp(-distance**2 / (2 * sigma**2))``.

    A weight that underflows to zero is no edge. Time and memory grow with the square of the number
    of points, and a size that memory cannot hold is refused at once: use `knn_graph` there.

    Examples
    --------
    >>> gaussian_graph([[0.0], [2.0]], sigma=2.0).weights.toarray().round(4)
    array([[0.    , 0.6065],
           [0.6065, 0.    ]])
    """
    if (sigma := check_real("sigma", sigma, 0)) == 0:
        raise InputError("sigma must be above 0; it is the distance at which the weight falls to 0.61")
    with session(threads, progress):
        points = as_point_set(X)
        n = points.rows.shape[0]
        check_fits(n * (n - 1) / 2, f"joining all pairs of {n:,} points", "use knn_graph, which is sparse")
        exponent = safe_exponent(points.rows)
        rows = rescaled(points.rows, exponent).astype(np.float64, copy=False)
        entries = np.empty((n, n))

        def weigh(block: slice) -> None:
            with np.errstate(over="ignore", under="ignore"):
                ratios = rescaled(all_distances(rows[block], rows), -exponent) / sigma
                np.exp(-0.5 * ratios * ratios, out=entries[block])

        map_blocks(
            weigh, n, max(cached_rows(n), _SPARSE_BLOCK if sparse.issparse(rows) else 1), "weighing pairs"
        )
        np.fill_diagonal(entries, 0)
        steps = np.arange(n + 1, dtype=np.int32)
        weights = sparse.csr_array((entries.ravel(), np.tile(steps[:n], n), n * steps), (n, n))
        weights.eliminate_zeros()
        return PointGraph.of(points, weights, "euclidean")
