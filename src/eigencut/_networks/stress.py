"""Places whose distances follow those along the edges, for a batch of components of one size.

Classical scaling on a few pivots (Brandes and Pich 2006) gives the start, and majorisation of the sparse
stress (Ortmann, Klimenta and Brandes 2016) evens it out. Places always have three coordinates, of which
the unused ones are zero.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from eigencut._runtime.chunks import ChunkRange, Chunks
from eigencut._runtime.jit import kernel, subroutine
from eigencut._typing import Floats, Ints

# All of these are fitted. A component of up to ALL_PIVOTS vertices has every vertex for a pivot.
_PIVOTS, ALL_PIVOTS = 24, 64
# An edge has the length (weight / median weight)^(-1/2), but within this factor of 1.
_LENGTH_RANGE = 4.0
# The sweeps of majorisation: as many as this many vertex moves pay for, within these limits.
_MOVES, _FEWEST_SWEEPS, _MOST_SWEEPS = 2_000_000, 6, 100
# All vertices move at once, so they go only this share of the way: neighbours would overshoot together.
_DAMPING = 0.8
# The greatest weight of a far pivot, where an edge has about 1.
_STIFFEST = 0.05


class PivotDistances(NamedTuple):
    """The components' edge lengths, their pivots (components, p), and the distances (components, size, p)."""

    lengths: sparse.csr_array
    pivots: Ints
    distances: Floats


def pivot_distances(weights: sparse.csr_array, size: int) -> PivotDistances:
    """Each pivot is the vertex furthest from the earlier ones. The components lie one after another."""
    lengths, firsts = weights.copy(), np.arange(0, weights.shape[0], size, dtype=np.int32)
    roots = np.sqrt(weights.data)
    lengths.data = (np.median(roots) / roots).clip(1 / _LENGTH_RANGE, _LENGTH_RANGE)
    count, uniform = size if size <= ALL_PIVOTS else _PIVOTS, (lengths.data == 1).all()
    pivots, distances = np.empty((count, len(firsts)), np.int32), np.full((count, weights.shape[0]), -1.0)
    nearest = np.full(weights.shape[0], np.inf)
    for sources, row in zip(pivots, distances, strict=True):
        sources[:] = firsts + nearest.reshape(-1, size).argmax(axis=1)
        if uniform:
            _hops(weights.indptr, weights.indices, sources, row, np.empty(len(row), np.int32))
        else:
            row[:] = csgraph.dijkstra(lengths, indices=sources, min_only=True)
        np.minimum(nearest, row, out=nearest)
    return PivotDistances(lengths, pivots.T.copy(), distances.T.copy().reshape(-1, size, count))


@kernel
def _hops(indptr: Ints, indices: Ints, sources: Ints, hops: Floats, queue: Ints) -> None:
    """Breadth-first search from one source in each component; `hops` starts negative."""
    tail = len(sources)
    for at in range(tail):
        queue[at], hops[sources[at]] = sources[at], 0.0
    for vertex in queue:
        for edge in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
            other = np.uint32(indices[edge])
            if hops[other] < 0:
                queue[tail], hops[other] = other, hops[vertex] + 1
                tail += 1


def classical_scaling(distances: Floats, dim: int) -> tuple[Floats, Floats]:
    """Places (components, size, 3), and the share of each component's spread that four dimensions hold."""
    products = np.square(distances)
    products -= products.mean(axis=1, keepdims=True)
    products -= products.mean(axis=2, keepdims=True)
    values, axes = np.linalg.eigh(products.mT @ products)
    values, used = values[:, ::-1].clip(1e-12), min(dim, distances.shape[2])
    places = np.zeros((*distances.shape[:2], 3))
    places[..., :used] = products @ (axes[..., ::-1] / values[:, None] ** 0.25)[..., :used]
    # A squared distance is on average twice the squared distance from the centre.
    squares = np.einsum("cvp,cvp->c", distances, distances) / (2 * distances.shape[2])
    places *= np.sqrt(squares / np.square(places).sum(axis=(1, 2)))[:, None, None]
    return places, values[:, :4].sum(axis=1) / values.sum(axis=1)


def majorized(known: PivotDistances, places: Floats) -> Floats:
    """Lower the sum of (|x_i - x_j| - d_ij)^2 / d_ij^2 over edges, and over pairs of a vertex and a pivot."""
    lengths, size = known.lengths, places.shape[1]
    before, chunks = places.reshape(-1, 3).copy(), Chunks(lengths.indptr, weight=10)
    after = np.empty_like(before)
    edges = lengths.indptr, lengths.indices, lengths.data
    for _ in range(min(max(_MOVES // len(before), _FEWEST_SWEEPS), _MOST_SWEEPS)):
        chunks.run(_sweep, *edges, before[known.pivots], known.distances, before, after)
        before, after = after, before
    return before.reshape(-1, size, 3)


@subroutine
def _spring(
    dx: float, dy: float, dz: float, length: float, weight: float, sums: tuple[float, float, float, float]
) -> tuple[float, float, float, float]:
    """Add the weighted move that would give a pair its length, and the weight, to the sums."""
    pull = weight * (1 - length / math.sqrt(dx * dx + dy * dy + dz * dz + 1e-18))
    return sums[0] + pull * dx, sums[1] + pull * dy, sums[2] + pull * dz, sums[3] + weight


@kernel
def _sweep(
    indptr: Ints,
    indices: Ints,
    lengths: Floats,
    pivots: Floats,
    distances: Floats,
    before: Floats,
    after: Floats,
    part: ChunkRange,
) -> None:
    """A pivot at distance d stands for its share of the vertices, but for no more than d^2 * _STIFFEST."""
    (bounds, first, last), (_, size, count) = part, distances.shape
    for vertex in range(bounds[first], bounds[last]):
        x, y, z, sums = before[vertex, 0], before[vertex, 1], before[vertex, 2], (0.0, 0.0, 0.0, 0.0)
        end = indptr[vertex + (count < size)]  # where all are pivots, the edges would count twice
        for edge in range(indptr[vertex], end):
            to, length = np.uint32(indices[edge]), lengths[edge]
            weight = 1 / (length * length)
            sums = _spring(before[to, 0] - x, before[to, 1] - y, before[to, 2] - z, length, weight, sums)
        owner, row = vertex // size, vertex % size
        for at in range(count):
            length = distances[owner, row, at]
            if length > 0:
                weight = 1 / (length * length)
                weight = max(weight, min(size / count * weight, _STIFFEST))
                dx, dy, dz = pivots[owner, at, 0] - x, pivots[owner, at, 1] - y, pivots[owner, at, 2] - z
                sums = _spring(dx, dy, dz, length, weight, sums)
        step = _DAMPING / sums[3]
        after[vertex, 0], after[vertex, 1] = x + step * sums[0], y + step * sums[1]
        after[vertex, 2] = z + step * sums[2]
