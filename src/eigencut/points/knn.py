"""The nearest-neighbour graph."""

from __future__ import annotations

from typing import Literal, get_args

import numpy as np
from scipy import sparse

from eigencut.arguments import check_choice, check_count
from eigencut.arrays import Floats, Ints
from eigencut.points.duplicates import first_copies
from eigencut.points.geometry import Metric, in_metric
from eigencut.points.neighbors import NeighborSearch
from eigencut.points.point_graph import PointGraph, check_fits
from eigencut.points.similarity import local_scales, local_weights
from eigencut.points.table import PointsLike, as_table
from eigencut.runtime.session import Progress, session

Join = Literal["union", "mutual"]
Weights = Literal["local", "uniform"]


def default_neighbors(n: int) -> int:
    """The neighbours that each of n distinct points picks, unless the caller says."""
    return min(15, max(n // 3, 2), n - 1)


def knn_graph(
    X: PointsLike,
    n_neighbors: int | None = None,
    *,
    metric: Metric = "euclidean",
    join: Join = "union",
    weights: Weights = "local",
    exact: bool = False,
    threads: int | None = None,
    progress: Progress = None,
) -> PointGraph:
    """Join each point to its nearest neighbours."""
    check_choice("join", join, get_args(Join))
    check_choice("weights", weights, get_args(Weights))
    with session(threads, progress):
        table = as_table(X)
        rows = in_metric(table.rows, metric)
        n = rows.shape[0]
        firsts = first_copies(rows, metric)
        distinct = np.flatnonzero(firsts == np.arange(n))
        if n_neighbors is None:
            count = default_neighbors(len(distinct))
        else:
            count = check_count("n_neighbors", n_neighbors, 1, max(n - 1, 1), f"there are {n} points")
            count = min(count, len(distinct) - 1)
        check_fits(len(distinct) * count, f"{count:,} neighbours for each point", "lower n_neighbors")
        indices, distances = NeighborSearch(rows if len(distinct) == n else rows[distinct]).among(
            count, exact=exact
        )
        if weights == "local":
            scales = local_scales(distances)
            strengths = local_weights(distances, scales, scales[indices])
        else:
            strengths = np.ones(indices.shape)
        matrix = _joined(indices, strengths, join)
        if len(distinct) < n:
            matrix = _with_copies(matrix, distinct, firsts)
        return PointGraph.of(table, matrix, metric)


def _joined(indices: Ints, strengths: Floats, join: Join) -> sparse.csr_array:
    n, count = indices.shape
    picks = sparse.csr_array(
        (strengths.ravel(), indices.ravel(), count * np.arange(n + 1, dtype=np.int32)), (n, n)
    )
    picked = picks.T.tocsr()
    picks = picked.T.tocsr()
    return picks.maximum(picked) if join == "union" else picks.minimum(picked)


def _with_copies(matrix: sparse.csr_array, distinct: Ints, firsts: Ints) -> sparse.csr_array:
    n = len(firsts)
    edges, roots = matrix.tocoo(), np.sqrt(np.bincount(firsts))
    starts, ends, copies = distinct[edges.row], distinct[edges.col], np.flatnonzero(firsts != np.arange(n))
    entries = np.r_[edges.data * (roots[starts] * roots[ends]), np.ones(2 * len(copies))]
    places = np.r_[starts, copies, firsts[copies]], np.r_[ends, firsts[copies], copies]
    return sparse.csr_array((entries, places), (n, n))
