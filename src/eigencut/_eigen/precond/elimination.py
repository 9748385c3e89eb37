"""Coarsening a Laplacian exactly, by eliminating vertices that have few neighbours."""

from __future__ import annotations

import numpy as np

from eigencut._eigen.operator import Csr, Operator
from eigencut._eigen.precond.aggregation import Coarsening, built_in_parts
from eigencut._runtime.jit import compiled
from eigencut._typing import Array, Bools, Floats, Ints

# Vertices with at most this many neighbours are eliminated, for as long as a round takes this share.
_MOST_NEIGHBOURS, _LEAST_SHARE = 4, 0.15
# Lumping a vertex's mass onto its neighbours is accurate only if its degree over its mass is not far below
# the level's. One with less than this share of that stays.
_LEAST_GRIP = 0.2


def eliminate(fine: Operator) -> Coarsening | None:
    """The Schur complement of an independent set of such vertices; None if there are too few."""
    n, indptr = fine.size, fine.matrix.indptr
    number, lost, starts = np.empty(n, np.int32), np.zeros(n, indptr.dtype), np.zeros_like(indptr)
    firm = fine.degrees >= fine.masses * np.float32(_LEAST_GRIP * fine.degrees.sum() / fine.masses.sum())
    size = _choose(indptr, fine.matrix.indices, firm, number, lost, starts)
    if size > (1 - _LEAST_SHARE) * n or size < 2:
        return None
    prolongation, restriction = (
        Csr(offsets, np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.float32))
        for offsets in (starts, np.append(starts[:1], lost[:size]))
    )
    pivots, grips = np.empty((2, n), np.float32)
    degrees, masses = np.empty((2, size), np.float32)

    def build(first: int, last: int, counts: Ints) -> tuple[Ints, Array]:
        room = _MOST_NEIGHBOURS * int(indptr[last] - indptr[first]) + 1
        indices, weights = np.empty(room, np.uint32), np.empty(room, np.float32)
        used = _schur_rows(
            *fine.matrix, fine.degrees, fine.masses, number, np.zeros(size), np.zeros(size, np.int32),
            *prolongation, *restriction, pivots, grips, counts, indices, weights, degrees, masses,
            first, last,
        )  # fmt: skip
        return indices[:used], weights[:used]

    matrix = built_in_parts(build, n, size, fine)
    return matrix and Coarsening(Operator(matrix, degrees, masses), prolongation, restriction, pivots, grips)


@compiled
def _choose(indptr: Ints, indices: Ints, firm: Bools, number: Ints, lost: Ints, starts: Ints) -> int:
    """Set `number` to -1 on the eliminated vertices and count through the others.

    `lost` counts each vertex's eliminated neighbours, and ends as the row ends of the restriction.
    `starts` become the row starts of the prolongation.
    """
    size = 0
    for i in range(len(number)):
        length = indptr[i + 1] - indptr[i]
        if lost[i] == 0 and length <= _MOST_NEIGHBOURS and firm[i]:
            for edge in range(indptr[i], indptr[i + 1]):
                lost[indices[edge]] += 1
            number[i], starts[i + 1] = -1, starts[i] + length
        else:
            number[i], starts[i + 1] = size, starts[i] + 1
            size += 1
    row = end = 0
    for i in range(len(number)):
        end += lost[i] + 1 if number[i] >= 0 else 0
        lost[row] = end
        row += 1 if number[i] >= 0 else 0
    return size


@compiled
def _schur_rows(
    indptr: Ints, indices: Ints, weights: Array, degrees: Array, masses: Array, number: Ints,
    sums: Floats, stamps: Ints, up_indptr: Ints, up_indices: Ints, up_weights: Array,
    down_indptr: Ints, down_indices: Ints, down_weights: Array, pivots: Array, grips: Array,
    counts: Ints, out_indices: Ints, out_weights: Array, out_degrees: Array, out_masses: Array,
    first: int, last: int,
) -> int:  # fmt: skip
    """Everything that belongs to the fine vertices first..last - 1. Returns the coarse entries written.

    An eliminated vertex takes the weighted mean of its neighbours, and joins them to one another.
    """
    used = 0
    for i in range(first, last):
        row, up = number[i], up_indptr[i]
        if row < 0:
            pivots[i], grips[i] = 1 / degrees[i], degrees[i]
            for edge in range(indptr[i], indptr[i + 1]):
                up_indices[up], up_weights[up] = number[indices[edge]], weights[edge] / degrees[i]
                up += 1
            continue
        down, start, mass = down_indptr[row], used, 1.0 * masses[i]
        up_indices[up], up_weights[up], down_indices[down], down_weights[down] = row, 1, i, 1
        pivots[i], grips[i], stamps[row] = 0, np.inf, row + 1
        for edge in range(indptr[i], indptr[i + 1]):
            j, share, begin, end = indices[edge], 1.0, edge + 0, edge + 1
            if number[j] < 0:  # follow its edges in place of this one
                share, begin, end = 1.0 * (weights[edge] / degrees[j]), indptr[j] + 0, indptr[j + 1] + 0
                down += 1
                down_indices[down], down_weights[down] = j, share
                mass += share * masses[j]
            for onward in range(begin, end):
                column = number[indices[onward]]
                out_indices[used] = column
                used += 1 if stamps[column] != row + 1 else 0
                stamps[column] = row + 1
                sums[column] += share * weights[onward]
        degree = sums[row] = 0.0
        for t in range(start, used):
            out_weights[t], sums[out_indices[t]] = sums[out_indices[t]], 0.0
            degree += out_weights[t]
        counts[row + 1], out_degrees[row], out_masses[row] = used - start, degree, mass
    return used
