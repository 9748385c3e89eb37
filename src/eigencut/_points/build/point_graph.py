"""What the graphs built from points have in common."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self, cast

import numpy as np
from scipy import sparse

from eigencut._graph.graph import Graph
from eigencut._points.build.geometry import Metric
from eigencut._points.build.point_set import PointSet
from eigencut._typing import Floats, Ints
from eigencut.errors import InputError

# Derived: both directions of an edge, at 12 bytes each, and as much again while they are assembled.
_EDGE_BYTES = 48
# Derived: so many edges (50 MB) fit anywhere, and 32-bit indices hold no more than so many.
_FEW_EDGES, _MAX_EDGES = 2**20, 2**30
_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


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
    if edges > _FEW_EDGES and edges > (most := min(_memory() / _EDGE_BYTES, _MAX_EDGES)):
        raise InputError(
            f"{what} would make about {edges:,.0f} edges and take {edges * _EDGE_BYTES / 1e9:,.1f} GB, "
            f"and the memory here holds {most:,.0f} edges at most; {remedy}"
        )


def _memory() -> int:
    """The bytes of memory in this machine, or fewer if its container or job is held to that."""
    if sys.platform == "win32":
        status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX: its own size, then the physical memory
        return status[1] if ctypes.windll.kernel32.GlobalMemoryStatusEx(status) else sys.maxsize
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for file in _cgroup_limit_files():
        with suppress(OSError, ValueError):  # absent, or "max"
            limits.append(int(file.read_text()))
    return min(limits)


def _cgroup_limit_files() -> Iterator[Path]:
    """Where Linux may limit this process's control group, or one around it, in version 2 or 1."""
    for line in _OWN_CGROUPS.read_text().splitlines() if os.access(_OWN_CGROUPS, os.R_OK) else ():
        _, controllers, group = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            name, inner = "memory.limit_in_bytes" if controllers else "memory.max", Path(group.lstrip("/"))
            yield from (_CGROUP_ROOT / controllers / folder / name for folder in (inner, *inner.parents))
