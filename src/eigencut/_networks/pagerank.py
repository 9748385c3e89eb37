"""Personalised PageRank by pushes (Andersen, Chung and Lang 2006), in time and memory that ignore n."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from eigencut._runtime.jit import kernel, subroutine
from eigencut._typing import Floats, Ints
from eigencut.errors import InputError

# Fitted: the chance that the walk goes back to the seeds.
_RESTART = 0.05
_DEGREE, _RANK, _RESIDUAL = 0, 1, 2
_FREE, _FIRST_CAPACITY = -1, 1024


def pagerank_order(weights: sparse.csr_array, seeds: Ints, reach: float) -> Ints:
    """The seeds, and then the vertices that were pushed, by falling PageRank / degree.

    Each seed starts with its degree, and no vertex is left with a residual above its degree / `reach`.
    """
    capacity = max(_FIRST_CAPACITY, 1 << (4 * len(seeds)).bit_length())
    while True:
        keys, table, queue = np.full(capacity, _FREE), np.zeros((capacity, 3)), np.empty(capacity, np.int64)
        if _push(weights.indptr, weights.indices, weights.data, seeds, reach, keys, table, queue):
            break
        capacity *= 4
    if not np.isfinite(table).all():
        raise InputError("the weights near the seeds overflow when added; scale all weights down")
    pushed = table[:, _RANK] > 0
    vertices, scores = keys[pushed], table[pushed, _RANK] / table[pushed, _DEGREE]
    others = vertices[np.lexsort((vertices, -scores.astype(np.float32)))]  # so that rounding breaks no ties
    return np.concatenate([seeds, others[~np.isin(others, seeds, kind="sort")]])


@subroutine
def _slot(keys: Ints, vertex: int) -> int:
    """Where a hash table with linear probing has a vertex, or would have it."""
    slot = (vertex * 2654435761 >> 8) & (len(keys) - 1)
    while keys[slot] != vertex and keys[slot] != _FREE:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@kernel
def _push(
    indptr: Ints,
    indices: Ints,
    weights: Floats,
    seeds: Ints,
    reach: float,
    keys: Ints,
    table: Floats,
    queue: Ints,
) -> bool:
    """Fill a row of the table for each vertex that is met; False if they are too many for it."""
    mask, head, tail, used = len(keys) - 1, 0, 0, len(seeds)
    for seed in seeds:
        slot = _slot(keys, int(seed))
        keys[slot], queue[tail] = seed, slot
        for edge in range(indptr[seed], indptr[seed + 1]):
            table[slot, _DEGREE] += weights[edge]
        table[slot, _RESIDUAL] = table[slot, _DEGREE]
        tail += 1
    while head < tail:
        own = queue[head & mask]
        head += 1
        share = (1 - _RESTART) * table[own, _RESIDUAL] / table[own, _DEGREE]
        table[own, _RANK] += _RESTART * table[own, _RESIDUAL]
        table[own, _RESIDUAL] = 0.0
        for edge in range(indptr[keys[own]], indptr[keys[own] + 1]):
            other = int(indices[edge])
            slot = _slot(keys, other)
            if keys[slot] == _FREE:
                keys[slot], used = other, used + 1
                if 2 * used > mask:
                    return False
                for onward in range(indptr[other], indptr[other + 1]):
                    table[slot, _DEGREE] += weights[onward]
            before = table[slot, _RESIDUAL]
            table[slot, _RESIDUAL] += share * weights[edge]
            if before <= table[slot, _DEGREE] / reach < table[slot, _RESIDUAL]:
                queue[tail & mask] = slot
                tail += 1
    return True
