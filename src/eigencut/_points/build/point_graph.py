"""What the graphs built from points have in common."""

from __future__ import annotations

from typing import Self, cast

import numpy as np
from scipy import sparse

from eigencut._graph.graph import Graph
from eigencut._points.build.geometry import Metric
from eigencut._points.build.point_set import PointSet
from eigencut._runtime.machine import usable_memory
from eigencut._typing import Floats, Ints
from eigencut.errors import InputError

# Derived: both directions of an edge, at 12 bytes each, and as much again while they are assembled.
_EDGE_BYTES = 48
# Derived: so many edges (50 MB) fit anywhere, and 32-bit indices hold no more than so many.
_FEW_EDGES, _MAX_EDGES = 2**20, 2**30


class PointGraph(Graph):
    """A `Graph` with one vertex a point, which remembers the `metric` that compared them."""

    metric: Metric
    sampled = True

    @classmethod
    def of(cls, points: PointSet, weights: sparse.csr_array, metric: Metric) -> Self:
        """Wrap valid weights, naming the vertices after the points' rows."""
        graph = cast(Self, cls.unchecked(weights, points.names))
        graph.metric = metric
        return graph


def edges_between(starts: Ints, ends: Ints, weights: Floats, n: int) -> sparse.csr_array:
    """The symmetric matrix of some edges, none of them a loop. Repeated edges add up."""
    half = sparse.csr_array((weights, (starts.astype(np.int32), ends.astype(np.int32))), (n, n))
    return half + half.T


def check_fits(edges: float, what: str, remedy: str) -> None:
    """Refuse a graph that this machine's memory could not hold."""
    if edges > _FEW_EDGES and edges > (most := min(usable_memory() / _EDGE_BYTES, _MAX_EDGES)):
        raise InputError(
            f"{what} would make about {edges:,.0f} edges and take {edges * _EDGE_BYTES / 1e9:,.1f} GB, "
            f"and the memory here holds {most:,.0f} edges at most; {remedy}"
        )
