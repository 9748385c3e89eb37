"""A start for LOBPCG from coarser graphs: solve on the coarsest, interpolate, improve, and so on up."""

from __future__ import annotations

import numpy as np

from eigencut.arrays import Array, Floats, Ints
from eigencut.runtime.kernels import compiled
from eigencut.solvers.accuracy import Goal, Monitor
from eigencut.solvers.lobpcg import Lobpcg
from eigencut.solvers.multigrid import Eliminating, Finer, Level
from eigencut.solvers.panels import as_rows
from eigencut.solvers.problem import Operator
from eigencut.solvers.simd import fma, load, store, times
from eigencut.solvers.threaded import ThreadedBlocks

# A level is worth solving on if it has this many vertices for each column.
_VERTICES_A_COLUMN = 12
# Aggregation keeps the eigenvectors whose values are this far below a vertex's degree over its mass.
_RESOLUTION = 8
#: The accuracy that is worth reaching on an aggregated graph.
COARSE_TOL = 1e-2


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
    goal = Goal(goal.count, goal.tol / 2 if exact else max(goal.tol, COARSE_TOL), ties=False)
    values = solve_roughly(coarser, below, count, goal)

    for panel, part in enumerate(values.reshape(count, -1)):
        x = blocks.storage[panel]
        level.prolong(below.storage[panel], x, x)
        if level.maps.pivots is not None:
            lift = as_rows(part[None], x.dtype)
            level.operator.chunks.run(_lift, level.maps.pivots, level.operator.masses, lift, x)
    rows = unresolved_rows(level.operator, float(values[-1]))
    seed_rows([blocks.columns(panel) for panel in range(count)], level.operator, rows, len(rows))
    return values if exact and not len(rows) else None


def solve_roughly(level: Level, blocks: ThreadedBlocks, count: int, goal: Goal) -> Floats:
    """Fill the first `count` panels with vectors that probably meet `goal`, and return their values."""
    values = coarse_start(level, blocks, count, goal)
    if values is None:
        values = Lobpcg(blocks, count, Monitor(blocks, goal, patience=4)).approximate(40)
    return values


def unresolved_rows(operator: Operator, top: float) -> Ints:
    """Where an eigenvector of a value up to `top` could hide from the coarser graph."""
    return np.flatnonzero(operator.degrees < _RESOLUTION * top * operator.masses)


def seed_rows(panels: list[Array], operator: Operator, rows: Ints, total: int, seed: int = 0) -> None:
    """Add noise to some rows of plain panels: their share of what `total` such rows get."""
    scale = (0.5 / np.sqrt(total * operator.masses[rows]))[:, None]
    for at, columns in enumerate(panels, seed * len(panels)):
        columns[rows] += scale * np.random.default_rng(at).uniform(-1, 1, (len(rows), columns.shape[1]))


@compiled
def _lift(pivots: Array, masses: Array, values: Array, x: Array, bounds: Ints, first: int, last: int) -> None:
    """An eigenvector exceeds the mean of its neighbours by the share value * mass / degree."""
    for i in range(bounds[first], bounds[last]):
        store(x, i, fma(times(pivots[i] * masses[i], load(values, 0)), load(x, i), load(x, i)))
