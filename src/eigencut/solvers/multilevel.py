"""A start for LOBPCG from coarser graphs: solve on the coarsest, interpolate, improve, and so on up."""

from __future__ import annotations

import numpy as np

from eigencut.arrays import Array, Floats, Ints
from eigencut.runtime.kernels import compiled
from eigencut.solvers.accuracy import Goal, Monitor
from eigencut.solvers.lobpcg import Lobpcg
from eigencut.solvers.multigrid import Eliminating, Finer, Level
from eigencut.solvers.panels import as_rows
from eigencut.solvers.simd import fma, load, store, times
from eigencut.solvers.threaded import ThreadedBlocks

# A level is worth solving on if it has this many vertices for each column.
_VERTICES_A_COLUMN = 12
# Aggregation keeps the eigenvectors whose values are this far below a vertex's degree over its mass.
_RESOLUTION = 8
_COARSE_TOL = 1e-2


def coarse_start(level: Level, blocks: ThreadedBlocks, count: int, goal: Goal) -> Floats | None:
    """Fill the first `count` panels on `level`, for a solve to `goal`.

    Returns estimates of the values if the start may already be good enough, and otherwise None.
    """
    least = _VERTICES_A_COLUMN * count * blocks.lanes
    if not isinstance(level, Finer) or level.coarser.operator.size < least:
        blocks.randomize(range(count))
        return None
    exact = isinstance(level, Eliminating)
    coarser = level.coarser
    below = ThreadedBlocks(coarser.operator, 3 * count, blocks.lanes, preconditioner=coarser)
    goal = Goal(goal.count, goal.tol / 2 if exact else max(goal.tol, _COARSE_TOL), ties=False)
    values = coarse_start(coarser, below, count, goal)
    if values is None:
        values = Lobpcg(below, count, Monitor(below, goal, patience=4)).approximate(40)

    for panel, part in enumerate(values.reshape(count, -1)):
        x = blocks.storage[panel]
        level.prolong(below.storage[panel], x, x)
        if level.maps.pivots is not None:
            lift = as_rows(part[None], x.dtype)
            level.operator.chunks.run(_lift, level.maps.pivots, level.operator.masses, lift, x)
    unresolved = _seed_unresolved(level, blocks, count, float(values[-1]))
    return values if exact and not unresolved else None


def _seed_unresolved(level: Finer, blocks: ThreadedBlocks, count: int, top: float) -> bool:
    """Add noise wherever an eigenvector could hide from the coarser graph; say whether there was any."""
    operator = level.operator
    rows = np.flatnonzero(operator.degrees < _RESOLUTION * top * operator.masses)
    if len(rows):
        scale = (0.5 / np.sqrt(len(rows) * operator.masses[rows]))[:, None]
        for panel in range(count):
            blocks.columns(panel)[rows] += scale * np.random.default_rng(panel).uniform(
                -1, 1, (len(rows), blocks.lanes)
            )
    return bool(len(rows))


@compiled
def _lift(pivots: Array, masses: Array, values: Array, x: Array, bounds: Ints, first: int, last: int) -> None:
    """An eigenvector exceeds the mean of its neighbours by the share value * mass / degree."""
    for i in range(bounds[first], bounds[last]):
        store(x, i, fma(times(pivots[i] * masses[i], load(values, 0)), load(x, i), load(x, i)))
