"""Joining the components of a neighbour graph by the gaps between them.

Every grouping of whole components cuts nothing, so only the points can say which belong together.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from eigencut._graph.graph import Graph
from eigencut._points.build.geometry import Metric, all_distances, rescaled, row_cost, safe_exponent
from eigencut._points.build.neighbors import NeighborSearch
from eigencut._points.build.point_graph import edges_between
from eigencut._points.build.point_set import PointRows
from eigencut._typing import Floats, Ints

# Gaps are measured among this many components at most, in a sample of as many points; or of fewer, where
# their distances would take more than this many operations.
_SAMPLE, _SAMPLE_WORK = 1000, 5e7
# The shortest bridge weighs this much, and the others less by this power of their length: so steeply that
# the gaps count for more than the clusters' sizes.
_HEAVIEST, _POWER = 1e-15, 8


def bridges(rows: PointRows, components: Ints, metric: Metric) -> tuple[Ints, Floats]:
    """Pairs of points that join the components about as a minimum spanning tree would, and their weights."""
    is_given, found = metric == "precomputed", []
    rows = rows if is_given else rescaled(rows, safe_exponent(rows))
    while len(firsts := lowest_members(components)) > _SAMPLE:
        # One round of Boruvka's method on a point of each component leaves at most half of them.
        nearest = NeighborSearch(
            rows[np.ix_(firsts, firsts)] if is_given else rows[firsts], metric
        ).self_query(1, exact=False)
        others, gaps = nearest.indices[:, 0], nearest.distances[:, 0]
        found.append((firsts, firsts[others], gaps))
        links = edges_between(np.arange(len(firsts)), others, np.ones(len(firsts)), len(firsts))
        components = Graph.unchecked(links).components[components]
    starts, ends, gaps = map(
        np.concatenate, zip(*found, _spanning_tree(rows, components, is_given), strict=True)
    )
    gaps = np.maximum(gaps, 1e-30 * gaps.max() + np.finfo(float).tiny)
    return np.column_stack([starts, ends]), _HEAVIEST * (gaps.min() / gaps) ** _POWER


def _spanning_tree(rows: PointRows, components: Ints, is_given: bool) -> tuple[Ints, Ints, Floats]:
    """The two ends and the length of each edge, from the closest pairs in a sample."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    size = min(_SAMPLE, int((_SAMPLE_WORK / (is_given or row_cost(rows))) ** 0.5), len(components))
    drawn = np.random.default_rng(0).choice(len(components), size, replace=False)
    sample = np.union1d(drawn, lowest_members(components))
    sample = sample[components[sample].argsort(kind="stable")]
    points = (rows[np.ix_(sample, sample)] if is_given else rows[sample]).astype(np.float64)
    bounds = np.append(lowest_members(components[sample]), len(sample))
    distances = points if is_given else all_distances(points, points)
    to_components = np.minimum.reduceat(distances, bounds[:-1], axis=1)
    gaps = np.minimum.reduceat(to_components, bounds[:-1])
    tree = minimum_spanning_tree(sparse.csr_array(np.triu(gaps + np.finfo(float).tiny, 1))).tocoo()
    starts, ends = np.empty((2, tree.nnz), np.intp)
    for at, (first, second) in enumerate(zip(tree.row, tree.col, strict=True)):
        starts[at] = bounds[first] + to_components[bounds[first] : bounds[first + 1], second].argmin()
        ends[at] = bounds[second] + distances[starts[at], bounds[second] : bounds[second + 1]].argmin()
    return sample[starts], sample[ends], tree.data


def lowest_members(groups: Ints) -> Ints:
    """The lowest index in each group."""
    lowest = np.full(int(groups.max()) + 1, len(groups))
    np.minimum.at(lowest, groups, np.arange(len(groups)))
    return lowest
