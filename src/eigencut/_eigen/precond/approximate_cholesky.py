"""An approximate Cholesky factor of a Laplacian, as the preconditioner that suits any graph.

Eliminating a vertex joins its neighbours in a clique. Following Gao, Kyng and Spielman (2023), a
random tree with the same expectation stands in for the clique, so that the graph never grows. No
step subtracts, so weights may span any range. Trees and chains are factorised exactly.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from eigencut._eigen.backends.cpu.simd import add_entries, fma, load, store, times
from eigencut._eigen.operator import Csr, Operator
from eigencut._runtime.context import report_progress
from eigencut._runtime.jit import compiled
from eigencut._typing import EPS, Array, Floats, Ints

# Vertices visited in one call of the kernel, between which Ctrl-C is heard.
_BATCH = 2**20
# Fitted: a pivot within this factor of what rounding adds to it stands for an eigenvalue at rounding level.
_GRADED = 1e6
# Fitted: trees and chains count as gone once they have less than this share of the vertices.
_LEAST_EXACT_SHARE = 0.002


class Factor(NamedTuple):
    """A is close to U' diag(1 / inverses) U, where U = I - `matrix` is triangular in this `order`."""

    order: Ints
    matrix: Csr
    inverses: Floats
    graded: bool  #: whether some eigenvalues are at rounding level, where float32 panels would be swamped

    @property
    def is_exact(self) -> bool:
        """Whether no vertex had more than two neighbours left, so that no clique was sampled."""
        return bool(np.diff(self.matrix.indptr).max() <= 2)

    def astype(self, dtype: type[np.floating]) -> Factor:
        """The same factor for panels of another precision."""
        return self._replace(matrix=self.matrix._replace(data=self.matrix.data.astype(dtype, copy=False)))

    def solve(self, rhs: Array, x: Array) -> None:
        """See `Preconditioner`."""
        x["row"] = rhs["row"]
        _substitute(self.order, self.matrix, self.inverses, x)


class _Remainder(NamedTuple):
    """The graph that is left. An edge is a pair of entries, e and e ^ 1, in the linked lists of its ends."""

    links: Ints  #: the vertex that an entry leads to, or -1 if it is dead; and the next entry of its list
    weights: Floats
    heads: Ints
    counts: Ints  #: of each vertex's entries; -1 once it is eliminated
    potential: Floats


class _Neighbors(NamedTuple):
    """One vertex's edges: each neighbour's slot; and by slot, entries, weights and their tail sums."""

    slot: Ints
    entries: Ints
    weights: Floats
    tails: Floats


def factorize(operator: Operator, shift: float = 0.0) -> Factor:
    """Factor A - shift M in rounds, each taking the third of the vertices that have the fewest edges.

    A rounding unit of each vertex's mass is added to its potential, so that no nearly null direction is
    magnified without bound. Sampling needs positive pivots, so the shift holds only for the trees and
    chains, which are then eliminated first.
    """
    n, entries = operator.size, len(operator.matrix.data)
    index: Any = np.int32 if entries < 2**31 else np.int64
    counts, potential = np.diff(operator.matrix.indptr).astype(index), EPS * operator.bound * operator.masses
    if operator.potential is not None:
        potential, rounding = potential + operator.potential, potential
    else:
        rounding = potential  # the same array, so it grows as the elimination passes it on
    unshifted = potential.copy() if shift else potential
    potential -= shift * operator.masses
    graph = _Remainder(
        np.empty((entries, 2), index), np.empty(entries // 2), np.full(n, -1, index), counts, potential
    )
    _link(operator.matrix, graph)

    order, pivots = np.empty(n, np.uint32), np.empty(n)
    matrix = Csr(np.zeros(n + 1, np.int64), np.empty(0, np.uint32), np.empty(0))
    neighbors = _Neighbors(np.full(n, -1, index), np.empty(n, index), np.empty(n), np.empty(n + 1))
    waiting, state = np.arange(n, dtype=index), np.zeros(2, np.int64)
    is_shifted = bool(shift)
    while len(waiting):
        most = max(2, int(np.partition(counts[waiting], len(waiting) // 3)[len(waiting) // 3]))
        if is_shifted and np.count_nonzero(counts[waiting] <= 2) > _LEAST_EXACT_SHARE * len(waiting):
            most = 2
        elif is_shifted:
            potential[waiting], is_shifted = unshifted[waiting], False
        for start in range(0, len(waiting), _BATCH):
            report_progress("factorising", state[0] / n)
            batch, used = waiting[start : start + _BATCH], int(matrix.indptr[state[0]])
            if used + most * len(batch) > len(matrix.data):
                room = used + max(most * len(batch), 2 * entries)
                matrix = Csr(matrix.indptr, *(_extended(array, used, room) for array in matrix[1:]))
            _eliminate(batch, most, graph, neighbors, state, (order, pivots, matrix))
        waiting = waiting[counts[waiting] >= 0]

    inverses, used = 1 / pivots, int(matrix.indptr[-1])
    graded = is_shifted or bool((pivots < _GRADED * rounding[order])[:-1].any())
    if operator.null_mass and not graded:
        inverses[-1] = 0  # the last pivot only adds a constant
    return Factor(order, Csr(matrix.indptr, matrix.indices[:used], matrix.data[:used]), inverses, graded)


def _extended(array: Array, used: int, room: int) -> Array:
    longer = np.empty(room, array.dtype)
    longer[:used] = array[:used]
    return longer


@compiled
def _link(matrix: Csr, graph: _Remainder) -> None:
    (indptr, indices, values), (links, weights, heads, _, _), entry = matrix, graph, 0
    for i in range(len(heads)):
        for edge in range(indptr[i], indptr[i + 1]):
            j = indices[edge]
            if j > i:
                links[entry, 0], links[entry, 1] = j, heads[i]
                links[entry + 1, 0], links[entry + 1, 1] = i, heads[j]
                weights[entry // 2], heads[i], heads[j] = values[edge], entry, entry + 1
                entry += 2


@compiled
def _eliminate(
    batch: Ints,
    most: int,
    graph: _Remainder,
    neighbors: _Neighbors,
    state: Ints,
    out: tuple[Ints, Floats, Csr],
) -> None:
    """Eliminate those of `batch` that have at most `most` edges. `state` is the number done, and the seed."""
    (links, weights, heads, counts, potential), (slot, entries, merged, tails) = graph, neighbors
    order, pivots, (indptr, indices, shares) = out
    done, seed = state[0], state[1]
    for vertex in batch:
        if counts[vertex] > most:
            continue
        # Gather the distinct neighbours. Of parallel edges one is kept, and the others are marked dead.
        size, entry = 0, heads[vertex]
        while entry >= 0:
            other = links[entry, 0]
            if other >= 0 and slot[other] < 0:
                slot[other], entries[size], merged[size] = size, entry, weights[entry >> 1]
                size += 1
            elif other >= 0:
                merged[slot[other]] += weights[entry >> 1]
                links[entry ^ 1, 0] = -1
                counts[other] -= 1
            entry = links[entry, 1]
        gap = size
        while gap > 1:  # Shell's sort, lightest first
            gap = gap // 3 + 1 if gap > 12 else 1
            for a in range(gap, size):
                weight, entry, b = merged[a], entries[a], a
                while b >= gap and merged[b - gap] > weight:
                    merged[b], entries[b] = merged[b - gap], entries[b - gap]
                    b -= gap
                merged[b], entries[b] = weight, entry
        tails[size] = 0.0
        for a in range(size - 1, -1, -1):
            tails[a] = tails[a + 1] + merged[a]
        total, start = tails[0] + potential[vertex], indptr[done]
        for a in range(size):
            other = links[entries[a], 0]
            indices[start + a], shares[start + a] = other, merged[a] / total
            potential[other] += shares[start + a] * potential[vertex]
            slot[other] = -1
        # Each edge but the heaviest swings round, to join its far end to a heavier neighbour.
        for a in range(size - 1):
            seed = seed * 6364136223846793005 + 1442695040888963407
            mark, low, high = ((seed >> 33) & 0x7FFFFFFF) / 2.0**31 * tails[a + 1], a + 1, size - 1
            while low < high:
                middle = (low + high + 1) // 2
                low, high = (middle, high) if tails[middle] > mark else (low, middle - 1)
            entry, partner = entries[a], indices[start + low]
            links[entry ^ 1, 0], links[entry, 1], heads[partner] = partner, heads[partner], entry
            weights[entry >> 1] = shares[start + a] * tails[a + 1]
            counts[partner] += 1
        if size:
            links[entries[size - 1] ^ 1, 0] = -1
            counts[indices[start + size - 1]] -= 1
        order[done], pivots[done], indptr[done + 1], counts[vertex] = vertex, total, start + size, -1
        done += 1
    state[0], state[1] = done, seed


@compiled
def _substitute(order: Ints, matrix: Csr, inverses: Floats, x: Array) -> None:
    """Solve in place."""
    indptr, indices, shares = matrix
    for t in range(len(order)):
        own = load(x, order[t])
        for entry in range(indptr[t], indptr[t + 1]):
            store(x, indices[entry], fma(shares[entry], own, load(x, indices[entry])))
    for t in range(len(order) - 1, -1, -1):
        store(x, order[t], add_entries(matrix, x, t, times(inverses[t], load(x, order[t]))))
