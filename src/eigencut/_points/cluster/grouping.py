"""Grouping the components of a neighbour graph that has more of them than clusters.

Every grouping of whole components cuts nothing, so only the points can say which belong together.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import sparse

from eigencut._graph.graph import Graph
from eigencut._points.build.duplicates import first_copies
from eigencut._points.build.geometry import all_distances, group_means, rescaled, row_cost, safe_exponent
from eigencut._points.build.point_graph import edges_between
from eigencut._points.build.point_set import PointRows
from eigencut._points.cluster.outliers import MAX_OUTLIER_SHARE, lowest_members, nearest_among, outlier_limit
from eigencut._typing import Ints

# Components are linked by their gaps if there are at most this many for each cluster, and in all.
_FEW_PER_CLUSTER, _FEW_IN_ALL = 20, 2000
# Gaps are measured in a sample of this many points, or fewer where points have many columns.
_GAP_SAMPLE, _GAP_WORK = 1000, 5e7


def grouped_components(
    rows: PointRows, components: Ints, k: int, label: Callable[[PointRows, int], Ints]
) -> Ints:
    """Merge the large components into k clusters, and let each small one join the nearest.

    Where large components are many, ``label(their centres, k)`` clusters them as if they were points.
    """
    sizes = np.bincount(components)
    large = sizes >= outlier_limit(len(components), k)
    large[np.argsort(-sizes, kind="stable")[:k]] = True
    if sizes[~large].sum() > MAX_OUTLIER_SHARE * len(components):
        large[:] = True
    groups, members = np.cumsum(large) - 1, np.flatnonzero(large[components])
    if large.sum() > min(_FEW_PER_CLUSTER * k, max(_FEW_IN_ALL, k)):
        groups[large] = label(_centres(rows[members], groups[components[members]]), k)
    elif large.sum() > k:
        groups[large] = _linked(rows[members], groups[components[members]], k)
    if not large.all():
        groups[~large] = groups[components[nearest_among(rows, lowest_members(components)[~large], members)]]
    return groups[components]


def _centres(rows: PointRows, pieces: Ints) -> PointRows:
    """Distinct points that stand for the pieces: their means or, should two coincide, members."""
    means = group_means(rows, pieces)
    distinct = np.array_equal(first_copies(means), np.arange(means.shape[0]))
    return means if distinct else rows[lowest_members(pieces)]


def _linked(rows: PointRows, pieces: Ints, k: int) -> Ints:
    """Single linkage: the label of each piece, once all gaps but the k - 1 widest are bridged."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    size = min(_GAP_SAMPLE, int((_GAP_WORK / row_cost(rows)) ** 0.5))
    sample = np.union1d(np.random.default_rng(0).permutation(len(pieces))[:size], lowest_members(pieces))
    sample = sample[pieces[sample].argsort(kind="stable")]
    points, starts = rows[sample].astype(np.float64), lowest_members(pieces[sample])
    points = rescaled(points, safe_exponent(points))
    gaps = np.minimum.reduceat(np.minimum.reduceat(all_distances(points, points), starts), starts, axis=1)
    tree = minimum_spanning_tree(sparse.csr_array(np.triu(gaps + np.finfo(float).tiny, 1))).tocoo()
    kept = tree.data.argsort(kind="stable")[: len(starts) - k]
    bridges = edges_between(tree.row[kept], tree.col[kept], tree.data[kept], len(starts))
    return Graph.unchecked(bridges).components
