"""Coarsening a Laplacian by smoothed aggregation."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from eigencut._eigen.operator import Csr, Operator, unsigned
from eigencut._runtime.jit import compiled
from eigencut._runtime.pool import free_threads, parallel_map
from eigencut._typing import Array, Floats, Ints

# An edge is strong if it has this share of the heaviest at either end.
STRONG = 0.25
# Interpolation weights below this are dropped, which keeps coarse graphs sparse.
LEAST_WEIGHT = 0.08
OWN_WEIGHT = 1 / 3
# A late core may form if its founder's weight into other cores is at most this share of its free weight.
_TAKEN = 0.25


class Coarsening(NamedTuple):
    """A coarser problem, and the maps between it and the finer one."""

    coarse: Operator
    prolongation: Csr
    restriction: Csr
    #: After an elimination, 1 / degree at the eliminated vertices and 0 elsewhere; otherwise None.
    pivots: Array | None
    #: How firmly each vertex is held to its coarse value. An eigenvector that the coarser graph lacks
    #: has a value of about grip / mass, or more, for the vertices where it lives.
    grips: Array


def aggregate(fine: Operator) -> Coarsening | None:
    """Smoothed aggregation; None if the graph does not shrink, or fills in."""
    n = fine.size
    number, strong = np.full(n, -1, np.int32), np.zeros(n, np.float32)
    size = _form_aggregates(*fine.matrix, strong, np.full(n, -1, np.int32), number, np.zeros(n))
    if size > 0.7 * n:
        return None
    indptr, room = np.zeros_like(fine.matrix.indptr), len(fine.matrix.data) + n + 1
    indices, weights = np.empty(room, np.uint32), np.empty(room, np.float32)
    _smoothed_rows(
        *fine.matrix, number, np.zeros(size), np.empty(size + 1, np.int32), indptr, indices, weights
    )
    up = Csr(indptr, indices[: indptr[-1]], weights[: indptr[-1]])
    signed = up.data, up.indices.view(np.int32), indptr.view(f"i{indptr.itemsize}")
    transpose = sparse.csc_array(signed, shape=(size, n)).tocsr()
    down = Csr(unsigned(transpose.indptr), unsigned(transpose.indices), transpose.data)
    degrees, room = np.empty(size, np.float32), _most_entries(fine, size) + size + 1

    def build(first: int, last: int, counts: Ints) -> tuple[Ints, Array] | None:
        out = np.empty(room, np.uint32), np.empty(room, np.float32)
        half = np.zeros(n), np.empty(n + 1, np.uint32), np.zeros(n, np.int32)
        full = np.zeros(size), np.zeros(size, np.int32)
        used = _triple_product(
            *down, *fine.matrix, fine.degrees, *up, *half, *full, counts, *out, degrees, first, last
        )
        return (out[0][:used], out[1][:used]) if used >= 0 else None

    if (matrix := built_in_parts(build, size, size, fine)) is None:
        return None
    return Coarsening(Operator(matrix, degrees, transpose @ fine.masses), up, down, None, strong / STRONG)


def _most_entries(fine: Operator, size: int) -> int:
    return min(max(int(1.3 * len(fine.matrix.data)), 200_000), size * size)


def built_in_parts(
    build: Callable[[int, int, Ints], tuple[Ints, Array] | None], items: int, size: int, fine: Operator
) -> Csr | None:
    """A coarse matrix of `size` rows, made on several threads; None if it has too many entries.

    ``build(first, last, counts)`` returns the entries that come from a range of the `items`, and sets
    ``counts[row + 1]`` for their rows.
    """
    counts = np.zeros(size + 1, fine.matrix.indptr.dtype)
    parts = min(free_threads(), 8, 1 + len(fine.matrix.data) // 40_000)
    built = parallel_map(lambda t: build(items * t // parts, items * (t + 1) // parts, counts), range(parts))
    pieces = [piece for piece in built if piece]
    if len(pieces) < parts or sum(len(indices) for indices, _ in pieces) > _most_entries(fine, size):
        return None
    indices, weights = (np.concatenate(arrays) for arrays in zip(*pieces, strict=True))
    return Csr(np.cumsum(counts, dtype=counts.dtype), indices, weights)


@compiled
def _form_aggregates(
    indptr: Ints, indices: Ints, weights: Array, strong: Array, core: Ints, number: Ints, pull: Floats
) -> int:
    """Number groups of strongly joined vertices. `pull` is zero.

    A vertex whose strong neighbours are all free founds a core with them. So, in a second pass, does
    one whose neighbours are mostly free: else a hub would swallow every clique that hangs on it. The
    others join the core, or failing that the neighbour, to which they are most strongly tied.
    """
    for i in range(len(number)):
        heaviest = strong[i]
        for edge in range(indptr[i], indptr[i + 1]):
            heaviest = weights[edge] if weights[edge] > heaviest else heaviest
        strong[i] = STRONG * heaviest
    size = 0
    for second in range(2):
        for i in range(len(number)):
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
                        if not second:
                            break
            if free > 0 and taken <= second * _TAKEN * free:
                core[i] = size
                for edge in range(indptr[i], indptr[i + 1]):
                    j = indices[edge]
                    if core[j] < 0 and weights[edge] >= strong[i] and weights[edge] >= strong[j]:
                        core[j] = size
                size += 1
    for i in range(len(number)):
        if core[i] >= 0:
            number[i] = core[i]
        elif number[i] < 0:
            partner, best = i, 0.0
            for edge in range(indptr[i], indptr[i + 1]):
                j, tie = indices[edge], 1.0 * weights[edge]
                if core[j] >= 0:
                    tie = pull[core[j]] = pull[core[j]] + tie / STRONG
                if tie > best:
                    partner, best = j, tie
            for edge in range(indptr[i], indptr[i + 1]):
                pull[max(core[indices[edge]], 0)] = 0
            if core[partner] >= 0:
                number[partner] = core[partner]
            elif number[partner] < 0:
                number[partner] = size
                size += 1
            number[i] = number[partner]
    # Count again in order of appearance, so that the coarse graph is as narrowly banded as this one.
    core[:size] = -1
    size = 0
    for i in range(len(number)):
        if core[number[i]] < 0:
            core[number[i]] = size
            size += 1
        number[i] = core[number[i]]
    return size


@compiled
def _smoothed_rows(
    indptr: Ints, indices: Ints, weights: Array, number: Ints, pull: Floats, met: Ints,
    out_indptr: Ints, out_indices: Ints, out_weights: Array,
) -> None:  # fmt: skip
    """A vertex takes a weighted mean of its own aggregate and its neighbours'. `pull` is zero."""
    used = 0
    for i in range(len(number)):
        met[0], pull[number[i]] = number[i], 1e-300
        count, total = 1, 1e-300
        for edge in range(indptr[i], indptr[i + 1]):
            if weights[edge] > 0:
                group = number[indices[edge]]
                met[count] = group
                count += 1 if pull[group] == 0 else 0
                pull[group] += weights[edge]
                total += weights[edge]
        total /= 1 - OWN_WEIGHT
        pull[number[i]] += OWN_WEIGHT * total
        kept = 0.0
        for t in range(count):
            kept += pull[met[t]] if pull[met[t]] >= LEAST_WEIGHT * total else 0.0
        for t in range(count):
            out_indices[used], out_weights[used] = met[t], pull[met[t]] / kept
            used += 1 if pull[met[t]] >= LEAST_WEIGHT * total else 0
            pull[met[t]] = 0
        out_indptr[i + 1] = used


@compiled
def _triple_product(
    left_indptr: Ints, left_indices: Ints, left_weights: Array,
    indptr: Ints, indices: Ints, weights: Array, degrees: Array,
    right_indptr: Ints, right_indices: Ints, right_weights: Array,
    half: Floats, half_met: Ints, half_stamp: Ints, full: Floats, full_stamp: Ints,
    out_counts: Ints, out_indices: Ints, out_weights: Array, out_degrees: Array, first: int, last: int,
) -> int:  # fmt: skip
    """Rows first..last - 1 of -left @ L @ right, less the diagonal. Returns their entries, or -1 if too many.

    Indices are always written, and kept only when new: a branch on that would be unpredictable.
    """
    used = 0
    for row in range(first, last):
        if used + len(full) >= len(out_indices):
            return -1
        count, stamp = 0, row + 1
        for entry in range(left_indptr[row], left_indptr[row + 1]):
            i, share = left_indices[entry], 1.0 * left_weights[entry]
            half_met[count] = i
            count += 1 if half_stamp[i] != stamp else 0
            half_stamp[i] = stamp
            half[i] -= share * degrees[i]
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
