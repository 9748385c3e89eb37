"""Allocating panels (see `simd`), and sharing a pass over their rows among threads."""

from __future__ import annotations

import ctypes
import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from eigencut._runtime.pool import free_threads, parallel_map
from eigencut._typing import Array, Ints

_CACHE_LINE = 64
# Rows plus entries for which waking another thread pays.
_GRAIN = 60_000
# What a row costs, in entries.
_ROW_COST = 4

#: (bounds, first, last): one thread's chunks are first..last - 1, and chunk c starts at row bounds[c].
#: A named tuple would add 2 microseconds to every call of a kernel.
ChunkRange: TypeAlias = tuple[Ints, int, int]


@functools.cache
def row_type(dtype: Any, lanes: int) -> np.dtype[Any]:
    """The record type of a panel's rows. ``panel["row"]`` is its plain view."""
    return np.dtype([("row", dtype, (lanes,))])


def empty_panels(shape: tuple[int, ...], row: np.dtype[Any]) -> Array:
    """An uninitialised array of rows that starts on a cache line."""
    size = math.prod(shape) * row.itemsize
    raw = np.empty(size + _CACHE_LINE, np.uint8)
    skip = -ctypes.addressof(ctypes.c_char.from_buffer(raw.data)) % _CACHE_LINE
    return raw[skip : skip + size].view(row).reshape(shape)


def as_rows(values: Array, row: np.dtype[Any]) -> Array:
    """Numbers whose last axis is the lanes, as an array of rows."""
    return np.ascontiguousarray(values, row["row"].base).view(row)[..., 0]


class Chunks:
    """A division of a sparse matrix's rows into runs of about equal work.

    It depends on the matrix alone, so partial sums, added in order, do not depend on the threads.
    """

    def __init__(self, indptr: Ints, most: int = 64) -> None:
        n = len(indptr) - 1
        self.work = int(indptr[-1]) + _ROW_COST * n
        self.count = max(1, min(most, 2 * (self.work // _GRAIN)))
        self.bounds = np.array([0, n])
        if self.count > 1:
            marks = np.arange(0, n, 64)
            shares = np.arange(self.count) * (self.work / self.count)
            cuts = np.searchsorted(indptr[marks] + _ROW_COST * marks, shares, side="right") - 1
            self.bounds = np.append(marks[cuts], n)

    def run(self, function: Callable[..., Any], *args: Any, weight: float = 1) -> None:
        """Call ``function(*args, part)`` on each `ChunkRange` of some that cover all rows."""
        if self.count == 1:
            function(*args, (self.bounds, 0, 1))
        else:
            share(
                lambda *chunks: function(*args, (self.bounds, *chunks)), self.count, int(self.work * weight)
            )


def share(function: Callable[[int, int], Any], count: int, work: int) -> None:
    """Call ``function(first, last)`` on ranges that cover `count` items, on as many threads as pay."""
    # Each further thread takes as long to wake, and saves less.
    parts = min(count, math.isqrt(2 * work // _GRAIN))
    if parts <= 1 or (parts := min(parts, free_threads())) == 1:
        function(0, count)
    else:
        parallel_map(lambda t: function(count * t // parts, count * (t + 1) // parts), range(parts))
