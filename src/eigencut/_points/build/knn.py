"""The nearest-neighbour graph."""

from __future__ import annotations

from typing import Literal, get_args

import numpy as np
from scipy import sparse

from eigencut._points.build.distances import as_measured
from eigencut._points.build.duplicates import first_copies, without_copies
from eigencut._points.build.geometry import Metric, cached_rows, in_metric, map_blocks
from eigencut._points.build.neighbors import Neighbors, NeighborSearch, known_only
from eigencut._points.build.point_graph import PointGraph, check_fits, edges_between
from eigencut._points.build.point_set import PointsLike
from eigencut._runtime.chunks import ChunkRange, Chunks
from eigencut._runtime.context import Progress, session
from eigencut._runtime.jit import kernel
from eigencut._typing import Bools, Floats, Ints
from eigencut._validation import check_choice, check_count

Join = Literal["union", "mutual"]
Weighting = Literal["local", "uniform"]

# Fitted: the default neighbours in up to so many dimensions, and in more, where fewer picks are mutual.
_FEW_COLUMNS, _NEIGHBORS_IN_FEW, _NEIGHBORS_IN_MANY = 8, 10, 15
# Fitted: on a line one chance gap breaks a cluster, so a fifth of the points are neighbours, up to this many.
_NEIGHBORS_ON_A_LINE = 30
# Fitted: neighbourhoods count as no more than this many times wider or narrower than the median one.
_DENSITY_RANGE = 10.0
# Fitted: the power of the density, up to this intrinsic dimension. Beyond it the power falls in proportion,
# since neighbours' distances there tell less of valleys, and more of near copies and of a text's length.
_DENSITY_POWER, _FEW_DIMENSIONS = 1.25, 4
# Derived: no neighbour weighs less, so that outliers stay attached, and degrees within reach of float32.
_MIN_WEIGHT = 1e-6


class NeighborGraph(PointGraph):
    """What `knn_graph` returns. `first_copy` holds, for each row, the lowest row equal to it."""

    first_copy: Ints


def knn_graph(
    X: PointsLike,
    n_neighbors: int | None = None,
    *,
    metric: Metric = "euclidean",
    join: Join = "union",
    weights: Weighting = "local",
    exact: bool = False,
    threads: int | None = None,
    progress: Progress = None,
) -> NeighborGraph:
    """Join each point to its nearest neighbours.

    A point is not its own neighbour, and ties go to the lower index. Equal rows count as one point
    in the search: the first takes the edges, and each later copy hangs on it by an edge of weight 1.

    Parameters
    ----------
    X
        One row a point: an array, a SciPy sparse matrix, a data frame or the result of `read_points`.
        A flat array is one column. A frame's index names the vertices, unless it has repeats.
    n_neighbors
        How many neighbours each point picks: by default 10, or 15 beyond eight columns, up to 30 in a
        single column, and fewer among very few points.
    metric
        ``"euclidean"``; ``"manhattan"``, the sum of absolute differences; ``"cosine"`` to compare
        directions; or ``"correlation"`` to compare them after each row's mean is taken off. With
        ``"precomputed"``, `X` is a square matrix of distances, or their vector from `pdist`. A sparse
        one need only store each point's nearest, and a stored 0 there means that two points are equal.
    join
        ``"union"`` makes an edge when either end picks the other, ``"mutual"`` when both do.
    weights
        ``"local"`` weights fall with distance, measured in the spacing of the points around both
        ends, so the unit of length has no effect. ``"uniform"`` weights are 1.
    exact
        Always find the true neighbours. Otherwise a large search among many dense columns is
        approximate, and may miss up to 2% of them.

    Returns
    -------
    Graph

    Examples
    --------
    >>> points = [[0.0], [1.0], [3.0], [7.0]]
    >>> knn_graph(points, 1), knn_graph(points, 1, join="mutual")
    (Graph(4 vertices, 3 edges), Graph(4 vertices, 1 edge))
    """
    check_choice("join", join, get_args(Join))
    check_choice("weights", weights, get_args(Weighting))
    with session(threads, progress):
        points = as_measured(X, metric)
        rows = in_metric(points.rows, metric)
        n, first_copy = rows.shape[0], first_copies(rows, metric)
        distinct = np.flatnonzero(first_copy == np.arange(n))
        columns = _FEW_COLUMNS if metric == "precomputed" else rows.shape[1]
        if count := _neighbor_count(n_neighbors, n, columns, len(distinct)):
            search = NeighborSearch(without_copies(rows, first_copy, metric), metric)
            matrix = _join_lists(search.self_query(count, exact=exact), join, weights)
        else:
            matrix = sparse.csr_array((1, 1))
        if len(distinct) < n:
            matrix = _with_copies(matrix, distinct, first_copy, weights)
        graph = NeighborGraph.of(points, matrix, metric)
        graph.first_copy = first_copy
        return graph


def _neighbor_count(asked: int | None, n: int, columns: int, distinct: int) -> int:
    if asked is None:
        usual = _NEIGHBORS_IN_FEW if columns <= _FEW_COLUMNS else _NEIGHBORS_IN_MANY
        if columns == 1:
            usual = min(max(usual, distinct // 5), _NEIGHBORS_ON_A_LINE)
        return min(usual, max(distinct // 3, 2), distinct - 1)
    count = min(check_count("n_neighbors", asked, 1, max(n - 1, 1), f"there are {n} points"), distinct - 1)
    check_fits(distinct * count, f"{count:,} neighbours for each point", "lower n_neighbors")
    return count


class _LocalSimilarity:
    """Point i's pick of j weighs exp(-d^2 / (r_i r_j)) (c_i c_j)^p h_j.

    The local scale r (Zelnik-Manor and Perona 2004), the distance to the last neighbour, makes sparse and
    dense clusters equally cohesive. The density c draws cuts to where points are few. It is inverse to the
    geometric mean of a point's r and its neighbours' r, so that it tells a wide valley from a chance gap.
    And h lets no point receive more picks than it makes: an empty row among texts is nearest to every other.
    """

    def __init__(self, indices: Ints, distances: Floats) -> None:
        self.radii = np.maximum(distances[:, -1], np.finfo(np.float64).tiny)
        typical = np.median(self.radii)
        logs = np.log(self.radii.clip(typical / _DENSITY_RANGE, typical * _DENSITY_RANGE) / typical)
        n, count = indices.shape
        around = map_blocks(lambda block: logs.take(indices[block]).mean(axis=1), n, cached_rows(count))
        logs = (logs + np.concatenate(around)) / 2
        power = _DENSITY_POWER * _FEW_DIMENSIONS / max(_intrinsic_dimension(distances), _FEW_DIMENSIONS)
        self.picking = np.exp(power * (logs.min() - logs))
        self.picked = self.picking * count / np.bincount(indices.ravel(), minlength=n).clip(count)

    def weights(self, block: slice, indices: Ints, distances: Floats) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            gaussian = np.exp(-(distances / self.radii[block, None]) * (distances / self.radii[indices]))
        return np.fmax(gaussian * (self.picking[block, None] * self.picked[indices]), _MIN_WEIGHT)


def _intrinsic_dimension(distances: Floats) -> float:
    """In d dimensions, the median distance to the j-th neighbour goes as (j - 1/3)^(1/d)."""
    count, half = distances.shape[1], (distances.shape[1] + 1) // 2
    sample = np.log(distances[:: 1 + len(distances) // 10_000, [half - 1, -1]].clip(np.finfo(float).tiny))
    return float(np.log((count - 1 / 3) / (half - 1 / 3)) / max(np.median(np.diff(sample)), 1e-9))


def _join_lists(found: Neighbors, join: Join, weights: Weighting) -> sparse.csr_array:
    """The symmetric weights. The lists are overwritten, since they are most of the memory in use.

    A point with too few known distances picks itself for the rest, to no effect.
    """
    n, count = found.indices.shape
    if not (is_full := found.distances[:, -1].max() < np.inf):
        found = known_only(found, np.arange(n, dtype=np.int32))
    indices, entries = np.ascontiguousarray(found.indices), np.ascontiguousarray(found.distances)
    similarity = _LocalSimilarity(indices, entries) if weights == "local" else None

    def weigh(block: slice) -> None:
        """Sort each list by index, and replace its distances by the roots of its weights."""
        order = indices[block].argsort(axis=1) + np.arange(0, indices[block].size, count)[:, None]
        full = similarity.weights(block, indices[block], entries[block]).take(order) if similarity else 1.0
        entries[block] = np.sqrt(full)
        indices[block] = indices[block].take(order)

    map_blocks(weigh, n, cached_rows(count))
    starts, lone = np.arange(0, indices.size + 1, count, dtype=np.int32), np.zeros(indices.shape, np.bool_)
    lone_share = 0.0 if join == "mutual" else 0.5 if similarity else 1.0
    Chunks(starts, weight=count).run(_pair_up, indices, lone_share, entries, lone)
    # Most picks are returned, so that only a few need transposing.
    places = np.flatnonzero(lone)
    ends = indices.ravel()[places], (places // count).astype(np.int32)
    mirrored = sparse.csr_array((entries.ravel()[places], ends), (n, n))
    picks = sparse.csr_array((entries.ravel(), indices.ravel(), starts), (n, n))
    if not is_full:
        picks.eliminate_zeros()
    return picks + mirrored


@kernel
def _pair_up(indices: Ints, lone_share: float, roots: Floats, lone: Bools, part: ChunkRange) -> None:
    """Turn the picks' roots into the edges' weights, and mark the `lone` picks, which are not returned.

    Those get (lone_share * root)^2. Two picks of one another get their roots' mean, squared; or their
    product, if lone picks count for nothing. The lower of the two points writes both.
    """
    bounds, first, last = part
    for i in range(bounds[first], bounds[last]):
        for place in range(indices.shape[1]):
            j, back, length = indices[i, place], 0, indices.shape[1]
            while length > 1:  # a binary search, without branches to mispredict
                back += length // 2 if indices[j, back + length // 2] <= i else 0
                length -= length // 2
            if indices[j, back] != i or j == i:
                root = lone_share * roots[i, place] if j != i else 0.0
                roots[i, place], lone[i, place] = root * root, root > 0
            elif i < j:
                mean = (roots[i, place] + roots[j, back]) / 2
                weight = mean * mean if lone_share else roots[i, place] * roots[j, back]
                roots[i, place] = roots[j, back] = weight


def _with_copies(
    matrix: sparse.csr_array, distinct: Ints, first_copy: Ints, weights: Weighting
) -> sparse.csr_array:
    """Spread the graph of the distinct points over all rows. Local weights grow with the copies."""
    n = len(first_copy)
    lengths = np.zeros(n + 1, np.int32)
    lengths[distinct + 1] = np.diff(matrix.indptr)
    indices = distinct.astype(np.int32)[matrix.indices]
    if weights == "local":
        roots = np.sqrt(np.bincount(first_copy, minlength=n))
        matrix.data *= roots[indices] * roots.repeat(lengths[1:])
    spread = sparse.csr_array((matrix.data, indices, lengths.cumsum(dtype=np.int32)), (n, n))
    copies = np.flatnonzero(first_copy != np.arange(n))
    return spread + edges_between(copies, first_copy[copies], np.ones(len(copies)), n)
