"""Sharing a pass over a matrix's rows among threads, in a way that no result depends on."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from eigencut._runtime.pool import enlist
from eigencut._typing import Ints

# Fitted: rows and entries that take about ten times as long as handing them to another thread.
_GRAIN = 8000
# What a row costs, in entries.
_ROW_COST = 4

#: (bounds, first, last): one thread's chunks are first..last - 1, and chunk c starts at row bounds[c].
#: A named tuple would add 2 microseconds to every call of a kernel.
ChunkRange: TypeAlias = tuple[Ints, int, int]


class Chunks:
    """A division of a sparse matrix's rows into runs of about equal work, `weight` times a product's.

    It depends on the matrix alone, so partial sums, added in order, do not depend on the threads.
    """

    def __init__(self, indptr: Ints, most: int = 64, weight: float = 1) -> None:
        n = len(indptr) - 1
        self.work = int(indptr[-1]) + _ROW_COST * n
        self.count = max(1, min(most, 2 * int(weight * self.work / (2 * _GRAIN))))
        self.bounds = np.array([0, n])
        if self.count > 1:
            marks = np.arange(0, n, 1 + n // (32 * self.count))
            shares = np.arange(self.count) * (self.work / self.count)
            cuts = np.searchsorted(indptr[marks] + _ROW_COST * marks, shares, side="right") - 1
            self.bounds = np.append(marks[cuts], n)

    @classmethod
    def given(cls, bounds: Ints, count: int) -> Chunks:
        """Any `count` chunks that a kernel can tell from `bounds`."""
        chunks = cls.__new__(cls)
        chunks.bounds, chunks.count = bounds, count
        return chunks

    def merged(self, most: int) -> Chunks:
        """At most so many chunks, each made of some of these."""
        if self.count <= most:
            return self
        return Chunks.given(self.bounds[np.arange(most + 1) * self.count // most], most)

    def run(self, kernel: Any, *args: Any) -> None:
        """Call ``kernel(*args, part)`` on each `ChunkRange` of some that cover all. It may not allocate."""
        shared = kernel.shared
        if shared.is_chosen or shared.is_compiled(args):
            shared.dispatcher(enlist(self.count), self.bounds, self.count, *args)
        else:
            shared.interpret(*args, (self.bounds, 0, self.count))
