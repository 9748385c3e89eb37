"""Small groups of outlying points, which are cheap to cut off and would use up clusters."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from eigencut._cuts.scores import part_cuts
from eigencut._graph.graph import Graph
from eigencut._points.build.neighbors import NeighborSearch
from eigencut._points.build.point_graph import edges_between
from eigencut._points.build.point_set import PointRows
from eigencut._typing import Bools, Ints

# These are all fitted.
# A group is small below this share of the mean cluster's points.
_SMALL_SHARE = 0.1
# While k is being chosen, it is small below both this share of all points and this size.
_UNCOUNTED_SHARE, _UNCOUNTED_SIZE = 0.02, 20
# Groups are sought among the edges that carry at least these shares of their ends' degrees.
_STRENGTHS = 10.0 ** -np.arange(1.5, 8, 0.75)
# A group that sends this share of its weight outside is no cheap cut.
_ATTACHED = 0.1
#: Small groups that hold more than this share of all points are the data, not outliers.
MAX_OUTLIER_SHARE = 0.2
# What the members of a collapsed group weigh together, beside the edges that leave it.
_LIGHT = 0.5


def outlier_limit(n: int, k: int | None) -> float:
    """The size below which a group among n points may be outliers."""
    return min(_UNCOUNTED_SHARE * n, _UNCOUNTED_SIZE) if k is None else _SMALL_SHARE * n / k


def nearest_among(rows: PointRows, vertices: Ints, among: Ints) -> Ints:
    """For each of some vertices, the nearest of some others."""
    return among[NeighborSearch(rows[among]).query(rows[vertices], 1).indices[:, 0]]


def outlier_representatives(graph: Graph, limit: float, known: Ints) -> Ints:
    """For each vertex the lowest member of its outlying group, or the vertex itself if it is in none.

    An outlying group has fewer than `limit` vertices, and falls off when weak edges are removed. Where
    groups nest, the largest counts. Vertices that share a value of `known` are kept together.
    """
    n, edges, roots = graph.n_vertices, sparse.triu(graph.weights, format="coo"), np.sqrt(graph.degrees)
    starts, ends = known[edges.row], known[edges.col]
    strengths = edges.data / (roots[edges.row] * roots[edges.col])
    pieces, representatives = known, np.arange(n)
    for least in (*_STRENGTHS, 0):
        strong = (strengths >= least) & (starts != ends)
        links = edges_between(starts[strong], ends[strong], strengths[strong], int(pieces.max()) + 1)
        merged = Graph.unchecked(links).components
        pieces, starts, ends = merged[pieces], merged[starts], merged[ends]
        starts, ends, strengths = (values[starts != ends] for values in (starts, ends, strengths))
        outlying = _dangling(graph, pieces, limit)[pieces]
        if outlying.mean() <= MAX_OUTLIER_SHARE:
            representatives = np.where(outlying, lowest_members(pieces)[pieces], representatives)
    return representatives


def lowest_members(groups: Ints) -> Ints:
    """The lowest index in each group."""
    lowest = np.full(int(groups.max()) + 1, len(groups))
    np.minimum.at(lowest, groups, np.arange(len(groups)))
    return lowest


def _dangling(graph: Graph, pieces: Ints, limit: float) -> Bools:
    cheap = part_cuts(graph, pieces) < _ATTACHED * np.bincount(pieces, graph.degrees)
    return cheap & (np.bincount(pieces) < limit)


def collapsed(graph: Graph, representatives: Ints, rows: PointRows) -> Graph:
    """The graph with each group shrunk into its representative, on which the other members hang lightly.

    A group then has no volume to offer a cluster, and no path through it is lost. A group with no
    edge out is hung on the nearest point that is in no group.
    """
    n, edges = graph.n_vertices, sparse.triu(graph.weights, format="coo")
    starts, ends = representatives[edges.row], representatives[edges.col]
    sizes = np.bincount(representatives, minlength=n)
    matrix = edges_between(starts[starts != ends], ends[starts != ends], edges.data[starts != ends], n)
    degrees = matrix.sum(axis=1)
    if len(adrift := np.flatnonzero((sizes > 0) & (degrees == 0))):
        anchors = nearest_among(rows, adrift, np.flatnonzero((sizes == 1) & (degrees > 0)))
        degrees[adrift] = _LIGHT * degrees[anchors] / np.bincount(anchors)[anchors]
        matrix += edges_between(adrift, anchors, degrees[adrift], n)
    members = np.flatnonzero(representatives != np.arange(n))
    owners = representatives[members]
    matrix += edges_between(members, owners, (_LIGHT * degrees / sizes.clip(1))[owners], n)
    return Graph.unchecked(matrix, graph.names)
