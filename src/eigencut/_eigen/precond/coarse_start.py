"""A start for LOBPCG from coarser graphs: solve on the coarsest, interpolate, improve, and so on up."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eigencut._eigen.backends.cpu.blocks import ThreadedBlocks
from eigencut._eigen.backends.cpu.panels import as_rows
from eigencut._eigen.backends.cpu.simd import fma, load, store, times
from eigencut._eigen.convergence import Goal, Monitor
from eigencut._eigen.lobpcg import Lobpcg
from eigencut._eigen.precond.multigrid import Eliminating, Finer, Level
from eigencut._eigen.work import Tally, Work
from eigencut._runtime.jit import compiled
from eigencut._typing import Array, Floats, Ints

# A level is worth solving on if it has this many vertices for each column.
_VERTICES_A_COLUMN = 12
# Coarsening keeps the eigenvectors whose values are this far below each vertex's grip over its mass.
_RESOLUTION = 2.0
# The share of any other eigenvector that noise puts into each column.
_NOISE = 0.1
#: The accuracy that is worth reaching on an aggregated graph.
COARSE_TOL = 1e-2


class Rough(NamedTuple):
    """What an unverified solve found; see `Lobpcg`."""

    values: Floats
    stiffness: float


def coarse_start(level: Level, blocks: ThreadedBlocks, count: int, goal: Goal, tally: Tally) -> Rough | None:
    """Fill the first `count` panels on `level`, for a solve to `goal`.

    Returns None unless the start may already be good enough.
    """
    least = _VERTICES_A_COLUMN * count * blocks.lanes
    if not isinstance(level, Finer) or level.coarser.operator.size < least:
        blocks.randomize(range(count))
        return None
    exact = isinstance(level, Eliminating)
    coarser = level.coarser
    below = ThreadedBlocks(coarser.operator, 3 * count, blocks.lanes, preconditioner=coarser)
    # Only the finest level resolves ties. It leaves room for the error of lumping masses.
    tol = goal.tol / (3 if goal.ties else 1) if exact else max(goal.tol, COARSE_TOL)
    goal = Goal(goal.count, tol, ties=False)
    rough = solve_roughly(coarser, below, count, goal, tally)

    for panel, part in enumerate(rough.values.reshape(count, -1)):
        x = blocks.storage[panel]
        level.prolong(below.storage[panel], x, x)
        if level.maps.pivots is not None:
            lift = as_rows(part[None], x.dtype)
            level.operator.chunks.run(_lift, level.maps.pivots, level.operator.masses, lift, x)
    panels = [blocks.columns(panel) for panel in range(count)]
    seeded = seed_unresolved(panels, level.maps.grips, level.operator.masses, float(rough.values[-1]))
    return rough if exact and not seeded else None


def solve_roughly(level: Level, blocks: ThreadedBlocks, count: int, goal: Goal, tally: Tally) -> Rough:
    """Fill the first `count` panels with vectors that probably meet `goal`."""
    if rough := coarse_start(level, blocks, count, goal, tally):
        return rough
    iteration = Lobpcg(blocks, count, Monitor(blocks, goal, patience=4), Tally())
    try:
        return Rough(iteration.approximate(40), iteration.stiffness)
    finally:
        tally.work += Work(coarse_iterations=iteration.tally.work.iterations)


def seed_unresolved(panels: list[Array], grips: Array, masses: Array, top: float, seed: int = 0) -> bool:
    """Add noise wherever an eigenvector of a value up to `top` could hide from the coarser graph.

    Returns whether there was such a place.
    """
    rows = np.flatnonzero(grips < _RESOLUTION * top * masses)
    if len(rows):
        rng, scale = np.random.default_rng(seed), (2 * _NOISE / np.sqrt(masses[rows]))[:, None]
        for columns in panels:
            columns[rows] += scale * (rng.random((len(rows), columns.shape[1]), np.float32) - 0.5)
    return bool(len(rows))


@compiled
def _lift(pivots: Array, masses: Array, values: Array, x: Array, bounds: Ints, first: int, last: int) -> None:
    """An eigenvector exceeds the mean of its neighbours by the share value * mass / degree."""
    for i in range(bounds[first], bounds[last]):
        store(x, i, fma(times(pivots[i] * masses[i], load(values, 0)), load(x, i), load(x, i)))
