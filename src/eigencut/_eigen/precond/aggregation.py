"""Coarsening by smoothed aggregation (Vanek, Mandel and Brezina)."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eigencut._eigen.operator import Csr, Operator, OperatorArrays
from eigencut._runtime.chunks import ChunkRange
from eigencut._runtime.jit import compiled
from eigencut._runtime.pool import free_threads, parallel_map
from eigencut._typing import Array, Floats, Ints

#: Fitted: an edge is strong if it has this share of the heaviest at either end.
STRONG = 0.25
#: Fitted: coarsening is given up at a step that keeps more than this share of the graph.
MOST_KEPT = 0.7
# Fitted: interpolation weights below this are dropped, which keeps coarse graphs sparse.
_LEAST_WEIGHT = 0.08
# Derived: the prolongation is smoothed by a Jacobi step damped by 2/3, which leaves this to a vertex's own.
_OWN_WEIGHT = 1 / 3
# Fitted: a late core may form if its founder's weight into other cores is at most this share of the rest.
_TAKEN = 0.25
# Fitted: aggregates fit badly where two threads' runs of rows meet, so only a large graph is divided.
_SHORTEST_RUN = 16_384
# The most threads that build one matrix, each with an accumulator of its own.
_MOST_PARTS = 32


class Coarsening(NamedTuple):
    """A coarser problem, and the maps between it and the finer one."""

    coarse: Operator
    prolongation: Csr
    restriction: Csr
    #: After an elimination, 1 / diagonal at the eliminated vertices and 0 elsewhere; otherwise None.
    inverse_pivots: Array | None
    #: The weight that holds each vertex to its coarse value. An eigenvector that the coarser graph lacks
    #: has a value of about this over the mass, or more, for the vertices where it lives.
    coupling_strength: Array


class Accumulator(NamedTuple):
    """A dense row in which a sparse one is added up (Gustavson), and the last row to touch each column."""

    sums: Floats
    stamps: Ints

    @classmethod
    def of_size(cls, size: int) -> Accumulator:
        return cls(np.zeros(size), np.zeros(size, np.int32))


class CoarseRows(NamedTuple):
    """Where a kernel writes rows: row r's length in counts[r + 1], their entries in turn, and their sums."""

    counts: Ints
    indices: Ints
    weights: Array
    degrees: Array


def aggregate(fine: Operator) -> Coarsening | None:
    """None if the graph does not shrink, or fills in."""
    n = fine.size
    core, number, strong = np.full(n, -1, np.int32), np.full(n, -1, np.int32), strong_weights(fine)
    phases, connections = fine.phases(2, _SHORTEST_RUN), np.zeros((2, n))
    for most_taken in (0.0, _TAKEN):
        for runs in phases:
            runs.run(_found_cores, fine.matrix, strong, most_taken, core)
    for runs in phases:
        runs.run(_join_cores, fine.matrix, core, connections, number)
    size = _renumber(number, core)
    if size > MOST_KEPT * n:
        return None
    prolongation = smoothed_prolongation(fine.matrix, number, size)
    transpose = prolongation.to_scipy(size).T.tocsr()
    restriction = Csr.of(transpose)
    product = galerkin_product(restriction, fine, prolongation, most_entries(len(fine.matrix.data)))
    if product is None:
        return None
    coarse = coarse_operator(fine, restriction, *product, transpose @ fine.masses)
    return Coarsening(coarse, prolongation, restriction, None, strong / STRONG)


def strong_weights(operator: Operator) -> Array:
    """For each vertex, the least weight that is strong."""
    strong = np.empty(operator.size, np.float32)
    operator.chunks.run(_find_strong, operator.matrix, strong)
    return strong


def most_entries(fine_entries: int) -> int:
    """Fitted: how many entries a coarse matrix may have."""
    return max(int(1.3 * fine_entries), 200_000)


def coarse_operator(fine: Operator, restriction: Csr, matrix: Csr, degrees: Array, masses: Array) -> Operator:
    """P'AP, given its weights and their sums. Its potential is P' times the fine one, as A P 1 is that."""
    if fine.potential is None:
        return Operator(matrix, degrees, masses)
    potential = restriction.to_scipy(fine.size) @ fine.potential
    return Operator(matrix, degrees + potential, masses, potential)


def smoothed_prolongation(matrix: Csr, aggregates: Ints, size: int) -> Csr:
    """P, in which a vertex takes a weighted mean of its own and its neighbours' among `size` aggregates."""
    n = len(matrix.indptr) - 1

    def build(out: CoarseRows, first: int, last: int) -> int:
        return _smooth_rows(matrix, aggregates, np.zeros(size), out, first, last)

    built = build_in_parts(build, n, n, matrix, len(matrix.data) + n)
    assert built is not None  # a row has one entry more than the matrix's, at most
    return built[0]


def galerkin_product(
    restriction: Csr, fine: Operator, prolongation: Csr, most: int
) -> tuple[Csr, Array] | None:
    """The weights of P'AP and their row sums; None if there are more than `most`."""
    n, size = len(prolongation.indptr) - 1, len(restriction.indptr) - 1

    def build(out: CoarseRows, first: int, last: int) -> int:
        sums = Accumulator.of_size(n), np.empty(n + 1, np.uint32), Accumulator.of_size(size)
        return _triple_product((restriction, prolongation), fine.arrays, sums, out, first, last)

    return build_in_parts(build, size, size, fine.matrix, most)


def build_in_parts(
    build: Callable[[CoarseRows, int, int], int], items: int, size: int, fine: Csr, most: int
) -> tuple[Csr, Array] | None:
    """A coarse matrix of `size` rows and their sums, made on several threads; None beyond `most` entries.

    ``build(out, first, last)`` writes the rows that come from a range of the `items`. It returns the
    number of entries, or -1 if a further row might not fit.
    """
    counts, degrees = np.zeros(size + 1, fine.indptr.dtype), np.empty(size, np.float32)
    parts = min(free_threads(), _MOST_PARTS, 1 + len(fine.data) // 20_000)
    room = most + size + 1

    def build_part(part: int) -> tuple[Ints, Array] | None:
        out = CoarseRows(counts, np.empty(room, np.uint32), np.empty(room, np.float32), degrees)
        used = build(out, items * part // parts, items * (part + 1) // parts)
        return (out.indices[:used], out.weights[:used]) if used >= 0 else None

    pieces = [piece for piece in parallel_map(build_part, range(parts)) if piece]
    if len(pieces) < parts or sum(len(indices) for indices, _ in pieces) > most:
        return None
    starts = np.cumsum([0] + [len(indices) for indices, _ in pieces])
    indices, weights = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.float32)

    def copy_part(part: int) -> None:
        indices[starts[part] : starts[part + 1]], weights[starts[part] : starts[part + 1]] = pieces[part]

    parallel_map(copy_part, range(parts))
    return Csr(np.cumsum(counts, dtype=counts.dtype), indices, weights), degrees


@compiled
def _find_strong(matrix: Csr, strong: Array, part: ChunkRange) -> None:
    (indptr, _, weights), (bounds, first, last) = matrix, part
    for i in range(bounds[first], bounds[last]):
        heaviest = np.float32(0)
        for edge in range(indptr[i], indptr[i + 1]):
            heaviest = weights[edge] if weights[edge] > heaviest else heaviest
        strong[i] = STRONG * heaviest


@compiled
def _found_cores(matrix: Csr, strong: Array, most_taken: float, core: Ints, part: ChunkRange) -> None:
    """A vertex whose strong neighbours are all free founds a core with them, which takes its number.

    So, in a second pass, does one whose neighbours are mostly free: else a hub would swallow every clique
    that hangs on it.
    """
    (indptr, indices, weights), (runs, first, last) = matrix, part
    for run in range(first, last):
        for i in range(runs[run, 0], runs[run, 1]):
            if core[i] >= 0:
                continue
            free = taken = 0.0
            for edge in range(indptr[i], indptr[i + 1]):
                j = indices[edge]
                if weights[edge] >= strong[i] and weights[edge] >= strong[j]:
                    if core[j] < 0:
                        free += weights[edge]
                    else:
                        taken += weights[edge]
                        if not most_taken:
                            break
            if free > 0 and taken <= most_taken * free:
                core[i] = i
                for edge in range(indptr[i], indptr[i + 1]):
                    j = indices[edge]
                    if core[j] < 0 and weights[edge] >= strong[i] and weights[edge] >= strong[j]:
                        core[j] = i


@compiled
def _join_cores(matrix: Csr, core: Ints, connections: Floats, number: Ints, part: ChunkRange) -> None:
    """The other vertices join the core, or failing that the neighbour, to which they are most strongly tied.

    `connections` are zero. Two runs in a row may meet one core, so they add up its weight in different ones.
    """
    (indptr, indices, weights), (runs, first, last) = matrix, part
    for run in range(first, last):
        connection = connections[run % 2]
        for i in range(runs[run, 0], runs[run, 1]):
            if core[i] >= 0:
                number[i] = core[i]
            elif number[i] < 0:
                partner, best = i, 0.0
                for edge in range(indptr[i], indptr[i + 1]):
                    j, tie = indices[edge], 1.0 * weights[edge]
                    if core[j] >= 0:
                        tie = connection[core[j]] = connection[core[j]] + tie / STRONG
                    if tie > best:
                        partner, best = j, tie
                for edge in range(indptr[i], indptr[i + 1]):
                    connection[core[indices[edge]] if core[indices[edge]] >= 0 else i] = 0
                if core[partner] >= 0:
                    number[partner] = core[partner]
                elif number[partner] < 0:
                    number[partner] = partner
                number[i] = number[partner]


@compiled
def _renumber(number: Ints, spare: Ints) -> int:
    """Count the groups in order of appearance, so that the coarse graph is as narrowly banded as this one."""
    spare[:], size = -1, 0
    for i in range(len(number)):
        is_new = spare[number[i]] < 0
        spare[number[i]] = number[i] = size if is_new else spare[number[i]]
        size += is_new
    return size


@compiled
def _smooth_rows(
    matrix: Csr, number: Ints, connection: Floats, out: CoarseRows, first: int, last: int
) -> int:
    """`connection`, a row's weight into each aggregate, is zero; see `build_in_parts`."""
    (indptr, indices, weights), (counts, met, out_weights, _), used = matrix, out, 0
    for i in range(first, last):
        met[used], connection[number[i]] = number[i], 1e-300
        start, end, total = used, used + 1, 1e-300
        for edge in range(indptr[i], indptr[i + 1]):
            if weights[edge] > 0:
                group = met[end] = number[indices[edge]]
                end += 1 if connection[group] == 0 else 0
                connection[group] += weights[edge]
                total += weights[edge]
        total /= 1 - _OWN_WEIGHT
        connection[number[i]] += _OWN_WEIGHT * total
        kept = 0.0
        for t in range(start, end):
            kept += connection[met[t]] if connection[met[t]] >= _LEAST_WEIGHT * total else 0.0
        for t in range(start, end):
            weight, connection[met[t]] = connection[met[t]], 0.0
            met[used], out_weights[used] = met[t], weight / kept
            used += 1 if weight >= _LEAST_WEIGHT * total else 0
        counts[i + 1] = used - start
    return used


@compiled
def _triple_product(
    transfers: tuple[Csr, Csr],
    fine: OperatorArrays,
    sums: tuple[Accumulator, Ints, Accumulator],
    out: CoarseRows,
    first: int,
    last: int,
) -> int:
    """Rows first..last - 1 of -left @ A @ right, less the diagonal; see `build_in_parts`.

    Indices are always written, and kept only when new: a branch on that would be unpredictable.
    """
    (left_indptr, left_indices, left_weights), (right_indptr, right_indices, right_weights) = transfers
    (indptr, indices, weights), diagonal = fine.matrix, fine.diagonal
    (half, half_stamp), half_met, (full, full_stamp) = sums
    (out_counts, out_indices, out_weights, out_degrees), used = out, 0
    for row in range(first, last):
        if used + len(full) >= len(out_indices):
            return -1
        count, stamp = 0, row + 1
        for entry in range(left_indptr[row], left_indptr[row + 1]):
            i, share = left_indices[entry], 1.0 * left_weights[entry]
            half_met[count] = i
            count += 1 if half_stamp[i] != stamp else 0
            half_stamp[i] = stamp
            half[i] -= share * diagonal[i]
            for edge in range(indptr[i], indptr[i + 1]):
                j = indices[edge]
                half_met[count] = j
                count += 1 if half_stamp[j] != stamp else 0
                half_stamp[j] = stamp
                half[j] += share * weights[edge]
        start = used
        full_stamp[row] = stamp
        for t in range(count):
            j = half_met[t]
            share, half[j] = half[j], 0.0
            for entry in range(right_indptr[j], right_indptr[j + 1]):
                column = right_indices[entry]
                out_indices[used] = column
                used += 1 if full_stamp[column] != stamp else 0
                full_stamp[column] = stamp
                full[column] += share * right_weights[entry]
        degree = full[row] = 0.0
        for t in range(start, used):
            column = out_indices[t]
            out_weights[t], full[column] = full[column], 0.0
            degree += out_weights[t]
        out_counts[row + 1], out_degrees[row] = used - start, degree
    return used
