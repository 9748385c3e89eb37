"""Coarsening a Laplacian exactly, by eliminating vertices that have few neighbours."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eigencut._eigen.operator import Csr, Operator, OperatorArrays
from eigencut._eigen.precond.aggregation import (
    Accumulator,
    Coarsening,
    CoarseRows,
    build_in_parts,
    coarse_operator,
    most_entries,
)
from eigencut._runtime.jit import compiled
from eigencut._typing import Array, Bools, Ints

# Fitted: vertices with at most this many neighbours are eliminated, for as long as a round takes this share.
_MOST_NEIGHBORS, _LEAST_SHARE = 4, 0.15
# Fitted. Lumping a vertex's mass onto its neighbours is accurate only if its diagonal over its mass is not
# far below the level's. One with less than this share of that stays.
_LEAST_COUPLING = 0.2


class _Maps(NamedTuple):
    """The coarse number of each vertex, or -1; and the arrays of a `Coarsening`, still to be filled."""

    number: Ints
    prolongation: Csr
    restriction: Csr
    inverse_pivots: Array
    coupling_strength: Array
    masses: Array


def eliminate(fine: Operator) -> Coarsening | None:
    """The Schur complement of an independent set of such vertices; None if there are too few."""
    n, indptr = fine.size, fine.matrix.indptr
    number, lost, starts = np.empty(n, np.int32), np.zeros(n, indptr.dtype), np.zeros_like(indptr)
    firm = fine.diagonal >= fine.masses * np.float32(
        _LEAST_COUPLING * fine.diagonal.sum() / fine.masses.sum()
    )
    size = _choose(indptr, fine.matrix.indices, firm, number, lost, starts)
    if size > (1 - _LEAST_SHARE) * n or size < 2:
        return None
    prolongation, restriction = (
        Csr(offsets, np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.float32))
        for offsets in (starts, np.append(starts[:1], lost[:size]))
    )
    inverse_pivots, coupling, masses = (np.empty(length, np.float32) for length in (n, n, size))
    maps = _Maps(number, prolongation, restriction, inverse_pivots, coupling, masses)

    def build(out: CoarseRows, first: int, last: int) -> int:
        return _schur_rows(fine.arrays, maps, Accumulator.of_size(size), out, first, last)

    if (schur := build_in_parts(build, n, size, fine.matrix, most_entries(len(fine.matrix.data)))) is None:
        return None
    coarse = coarse_operator(fine, restriction, *schur, masses)
    return Coarsening(coarse, prolongation, restriction, inverse_pivots, coupling)


@compiled
def _choose(indptr: Ints, indices: Ints, firm: Bools, number: Ints, lost: Ints, starts: Ints) -> int:
    """Set `number` to -1 on the eliminated vertices and count through the others.

    `lost` counts each vertex's eliminated neighbours, and ends as the row ends of the restriction.
    `starts` become the row starts of the prolongation.
    """
    size = 0
    for i in range(len(number)):
        length = indptr[i + 1] - indptr[i]
        if lost[i] == 0 and length <= _MOST_NEIGHBORS and firm[i]:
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
    fine: OperatorArrays, maps: _Maps, accumulator: Accumulator, out: CoarseRows, first: int, last: int
) -> int:
    """Everything that belongs to the fine vertices first..last - 1; see `build_in_parts`.

    An eliminated vertex takes the weighted mean of its neighbours, and joins them to one another.
    """
    (indptr, indices, weights), diagonal, masses, _ = fine
    number, (up_indptr, up_indices, up_weights), restriction, inverse_pivots, coupling, out_masses = maps
    (down_indptr, down_indices, down_weights), (sums, stamps) = restriction, accumulator
    (counts, out_indices, out_weights, out_degrees), used = out, 0
    for i in range(first, last):
        if used + len(sums) >= len(out_indices):
            return -1
        row, up = number[i], up_indptr[i]
        if row < 0:
            inverse_pivots[i], coupling[i] = 1 / diagonal[i], diagonal[i]
            for edge in range(indptr[i], indptr[i + 1]):
                up_indices[up], up_weights[up] = number[indices[edge]], weights[edge] / diagonal[i]
                up += 1
            continue
        down, start, mass = down_indptr[row], used, 1.0 * masses[i]
        up_indices[up], up_weights[up], down_indices[down], down_weights[down] = row, 1, i, 1
        inverse_pivots[i], coupling[i], stamps[row] = 0, np.inf, row + 1
        for edge in range(indptr[i], indptr[i + 1]):
            j, share, begin, end = indices[edge], 1.0, edge + 0, edge + 1
            if number[j] < 0:  # follow its edges in place of this one
                share, begin, end = 1.0 * (weights[edge] / diagonal[j]), indptr[j] + 0, indptr[j + 1] + 0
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
