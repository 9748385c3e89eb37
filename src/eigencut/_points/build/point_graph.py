"""What the graphs built from points have in common."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Self, cast

import numpy as np
from scipy import sparse

from eigencut._graph.graph import Graph
from eigencut._points.build.geometry import Metric
from eigencut._points.build.point_set import PointSet
from eigencut._typing import Floats, Ints
from eigencut.errors import InputError

# Both directions of an edge, at 12 bytes each, and as much again while they are assembled.
_EDGE_BYTES = 48
_MOST_EDGES = 2**30
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


class PointGraph(Graph):
    """A `Graph` with one vertex a point, which remembers the `metric` that compared them."""

    metric: Metric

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
    if edges > 2**20 and edges > (most := min(_memory() / _EDGE_BYTES, _MOST_EDGES)):
        raise InputError(
            f"{what} would make about {edges:,.0f} edges and take {edges * _EDGE_BYTES / 1e9:,.1f} GB, "
            f"and the memory here holds {most:,.0f} edges at most; {remedy}"
        )


def _memory() -> float:
    """The bytes of memory in this machine or container; infinite where the system does not say."""
    if not hasattr(os, "sysconf"):
        return float("inf")
    limit = _CONTAINER_LIMIT.read_text().strip() if os.access(_CONTAINER_LIMIT, os.R_OK) else "max"
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return physical if limit == "max" else min(physical, int(limit))
