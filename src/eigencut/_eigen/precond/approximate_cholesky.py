"""An approximate Cholesky factor of a Laplacian, as the preconditioner that suits any graph.

Eliminating a vertex joins its neighbours in a clique. Following Gao, Kyng and Spielman (2023), a
random tree with the same expectation stands in for the clique, so that the graph never grows. No
step subtracts, so weights may span any range. Trees and chains are factorised exactly.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from eigencut._eigen.backends.cpu.simd import add_entries, fma, load, store, times
from eigencut._eigen.operator import Csr, Operator
from eigencut._runtime.context import report_progress
from eigencut._runtime.jit import compiled
from eigencut._typing import EPS, Array, Floats, Ints

# Vertices visited in one call of the kernel, between which Ctrl-C is heard.
_BATCH = 2**20
# A pivot within this factor of its tie to the ground stands for an eigenvalue at rounding level.
_GRADED = 1e6


class Factor:
    """L is close to U' diag(1 / inverses) U, with U unit triangular in the order of elimination.

    Attributes
    ----------
    graded
        Whether some eigenvalues are at rounding level, where float32 panels would be swamped.
    """

    def __init__(self, order: Ints, matrix: Csr, inverses: Floats, graded: bool) -> None:
        self.order, self.matrix, self.inverses, self.graded = order, matrix, inverses, graded
        self.dtype = matrix.data.dtype

    @property
    def single(self) -> Factor:
        """The same factor for float32 panels."""
        matrix = self.matrix._replace(data=self.matrix.data.astype(np.float32))
        return Factor(self.order, matrix, self.inverses, self.graded)

    def solve(self, residual: Array, out: Array) -> None:
        """See `Preconditioner`."""
        out["row"] = residual["row"]
        _substitute(self.order, *self.matrix, self.inverses, out)


def factorize(operator: Operator) -> Factor:
    """Eliminate in rounds, each taking the third of the vertices that have the fewest edges.

    Every vertex is tied to the ground by a rounding unit of its mass, so that no nearly null
    direction is magnified without bound.
    """
    n, entries = operator.size, len(operator.matrix.data)
    index: Any = np.int32 if entries < 2**31 else np.int64
    # Each edge is a pair of entries, e and e ^ 1, in the linked lists of its two ends.
    lists = np.empty((entries, 2), index), np.empty(entries // 2), np.full(n, -1, index)
    _link(*operator.matrix, *lists)
    counts, grounds = np.diff(operator.matrix.indptr).astype(index), EPS * operator.bound * operator.masses

    order, pivots = np.empty(n, np.uint32), np.empty(n)
    matrix = Csr(np.zeros(n + 1, np.int64), np.empty(0, np.uint32), np.empty(0))
    slots, sums = (np.full(n, -1, index), np.empty(n, index)), (np.empty(n), np.empty(n + 1))
    waiting, state = np.arange(n, dtype=index), np.zeros(2, np.int64)
    while len(waiting):
        most = max(2, int(np.partition(counts[waiting], len(waiting) // 3)[len(waiting) // 3]))
        for start in range(0, len(waiting), _BATCH):
            report_progress("factorising", state[0] / n)
            batch, used = waiting[start : start + _BATCH], int(matrix.indptr[state[0]])
            if used + most * len(batch) > len(matrix.data):
                room = used + max(most * len(batch), 2 * entries)
                matrix = Csr(matrix.indptr, *(_extended(array, used, room) for array in matrix[1:]))
            arguments: tuple[Any, ...] = *lists, counts, grounds, *slots, *sums, state, order, pivots, *matrix
            _eliminate(batch, most, *arguments)
        waiting = waiting[counts[waiting] >= 0]

    inverses, used = 1 / pivots, int(matrix.indptr[-1])
    graded = bool((pivots < _GRADED * grounds[order])[:-1].any())
    if not graded:
        inverses[-1] = 0  # the ground plays no part, and the last pivot only adds a constant
    return Factor(order, Csr(matrix.indptr, matrix.indices[:used], matrix.data[:used]), inverses, graded)


def _extended(array: Array, used: int, room: int) -> Array:
    longer = np.empty(room, array.dtype)
    longer[:used] = array[:used]
    return longer


@compiled
def _link(indptr: Ints, indices: Ints, values: Floats, links: Ints, weights: Floats, heads: Ints) -> None:
    """links[e] is the vertex that entry e leads to, and the next entry of its list."""
    entry = 0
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
    batch: Ints, most: int, links: Ints, weights: Floats, heads: Ints, counts: Ints, grounds: Floats,
    slot: Ints, entries: Ints, pulls: Floats, tails: Floats, state: Ints,
    order: Ints, pivots: Floats, indptr: Ints, indices: Ints, shares: Floats,
) -> None:  # fmt: skip
    """Eliminate those of `batch` that have at most `most` edges. `state` is the number done, and the seed."""
    done, seed = state[0], state[1]
    for vertex in batch:
        if counts[vertex] > most:
            continue
        # Gather the distinct neighbours. Of parallel edges one is kept, and the others are marked dead.
        size, entry = 0, heads[vertex]
        while entry >= 0:
            other = links[entry, 0]
            if other >= 0 and slot[other] < 0:
                slot[other], entries[size], pulls[size] = size, entry, weights[entry >> 1]
                size += 1
            elif other >= 0:
                pulls[slot[other]] += weights[entry >> 1]
                links[entry ^ 1, 0] = -1
                counts[other] -= 1
            entry = links[entry, 1]
        gap = size
        while gap > 1:  # Shell's sort, lightest first
            gap = gap // 3 + 1 if gap > 12 else 1
            for a in range(gap, size):
                pull, entry, b = pulls[a], entries[a], a
                while b >= gap and pulls[b - gap] > pull:
                    pulls[b], entries[b] = pulls[b - gap], entries[b - gap]
                    b -= gap
                pulls[b], entries[b] = pull, entry
        tails[size] = 0.0
        for a in range(size - 1, -1, -1):
            tails[a] = tails[a + 1] + pulls[a]
        total, start = tails[0] + grounds[vertex], indptr[done]
        for a in range(size):
            other = links[entries[a], 0]
            indices[start + a], shares[start + a] = other, pulls[a] / total
            grounds[other] += shares[start + a] * grounds[vertex]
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
def _substitute(order: Ints, indptr: Ints, indices: Ints, shares: Array, inverses: Floats, x: Array) -> None:
    """Solve in place."""
    for t in range(len(order)):
        own = load(x, order[t])
        for entry in range(indptr[t], indptr[t + 1]):
            store(x, indices[entry], fma(shares[entry], own, load(x, indices[entry])))
    for t in range(len(order) - 1, -1, -1):
        store(x, order[t], add_entries(indptr, indices, shares, x, t, times(inverses[t], load(x, order[t]))))
