"""Places for a connected network, in which neighbours attract and all vertices repel.

This is a neighbour embedding by negative sampling, with the Cauchy kernel q = 1 / (1 + r^2) of LargeVis and
UMAP: a vertex climbs log q for neighbours, and log (1 - q) for random vertices. All move at once.
"""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from eigencut._graph.graph import Graph
from eigencut._graph.operators import transitions
from eigencut._runtime.chunks import ChunkRange, Chunks
from eigencut._runtime.context import report_progress
from eigencut._runtime.jit import kernel
from eigencut._typing import Floats, Ints

# All of these are fitted. Each vertex draws this many neighbours once, and uses the second number an epoch.
_DRAWN, _USED = 32, 4
# The epochs: as many as this many vertex moves pay for, within these limits.
_MOVES, _FEWEST_EPOCHS, _MOST_EPOCHS = 10_000_000, 100, 400
# The radius of the start, the last epoch's repulsion against an attraction of 1, and the core that bounds it.
_RADIUS, _REPULSION, _CORE = 5.0, 3.0, 0.05
# The share of the vertices that sets the scale of the drawing.
_BULK = 0.98
# The random vertices of an epoch are copied to a pool that stays in cache.
_POOL = 4096


def attracted(graph: Graph, start: Floats, rng: Generator) -> Floats:
    """Improve places (n, 3). Repulsion grows as the step falls, so groups form first and spread later."""
    n, weights = graph.n_vertices, graph.weights
    # Systematic sampling from each row of the walk's matrix, whose running sum passes i at row i.
    marks = np.arange(n)[:, None] + (np.arange(_DRAWN) + rng.random((n, 1))) / _DRAWN
    edges = np.searchsorted(np.cumsum(transitions(graph).data), marks)
    drawn = weights.indices[edges.clip(weights.indptr[:-1, None], weights.indptr[1:, None] - 1)]
    batches = drawn.reshape(n, _USED, -1).transpose(2, 0, 1).copy()
    before, after = _RADIUS * _reined_in(start), np.empty_like(start)
    chunks, epochs = Chunks(np.arange(n + 1) * 8 * _USED), min(max(_MOVES // n, _FEWEST_EPOCHS), _MOST_EPOCHS)
    for epoch in range(epochs):
        report_progress("placing", done := epoch / epochs)
        pool = before[rng.integers(n, size=min(n, _POOL) * _USED)].reshape(-1, _USED, 3)
        chunks.run(_epoch, batches[epoch % len(batches)], pool, 1 - done, _REPULSION * done, before, after)
        before, after = after, before
    return _reined_in(before)


def _reined_in(places: Floats) -> Floats:
    """Centred places whose bulk has radius 1. Dangling paths, which would dwarf it, are drawn closer."""
    places = places - np.median(places, axis=0)
    radii = np.linalg.norm(places, axis=1, keepdims=True).clip(1e-100)
    ratios = radii / np.quantile(radii, _BULK)
    return places / radii * np.minimum(ratios, 1.25 - 0.25 / ratios.clip(1) ** 4)


@kernel
def _epoch(
    neighbours: Ints,
    pool: Floats,
    step: float,
    repulsion: float,
    before: Floats,
    after: Floats,
    part: ChunkRange,
) -> None:
    bounds, first, last = part
    for vertex in range(bounds[first], bounds[last]):
        x, y, z, row = before[vertex, 0], before[vertex, 1], before[vertex, 2], vertex % len(pool)
        move_x = move_y = move_z = 0.0
        for at in range(_USED):
            near = np.uint32(neighbours[vertex, at])
            dx, dy, dz = before[near, 0] - x, before[near, 1] - y, before[near, 2] - z
            pull = 1 / (1 + dx * dx + dy * dy + dz * dz)
            ex, ey, ez = pool[row, at, 0] - x, pool[row, at, 1] - y, pool[row, at, 2] - z
            square = ex * ex + ey * ey + ez * ez
            push = repulsion / ((_CORE + square) * (1 + square))
            move_x += pull * dx - push * ex
            move_y += pull * dy - push * ey
            move_z += pull * dz - push * ez
        scale = step / _USED
        after[vertex, 0], after[vertex, 1] = x + scale * move_x, y + scale * move_y
        after[vertex, 2] = z + scale * move_z
