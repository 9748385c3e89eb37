"""A start for LOBPCG by nested iteration: solve on the coarsest, interpolate, improve, and so on up."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eigencut._eigen.backends.cpu.blocks import ThreadedBlocks
from eigencut._eigen.backends.cpu.kernels import lift
from eigencut._eigen.backends.cpu.multigrid import CoarsestLevel, Level
from eigencut._eigen.backends.cpu.panels import as_rows
from eigencut._eigen.backends.workspace import Request
from eigencut._eigen.convergence import Monitor, Tolerance
from eigencut._eigen.lobpcg import Lobpcg
from eigencut._eigen.work import Tally
from eigencut._typing import Array, Floats

# Fitted: a level is worth solving on if it has this many vertices for each column.
_VERTICES_A_COLUMN = 12
# Fitted: coarsening keeps the eigenvectors whose values are this far below each coupling over its mass.
_RESOLUTION = 2.0
# Fitted: the share of any other eigenvector that noise puts into each column.
_NOISE = 0.1
# Fitted: the accuracy worth reaching on an aggregated graph; and by how much more than the caller's to
# solve on the first Schur complement, which leaves room for the error of lumping masses.
_AGGREGATED_TOL, _LUMPING_MARGIN = 1e-2, 3
# Fitted: interpolation leaves rough errors. So many sweeps remove what would take LOBPCG a step and a half.
_SWEEPS = 4
# Fitted: the most steps on one level, and the most checks without progress.
_MOST_STEPS, _PATIENCE = 40, 4


class RoughSolve(NamedTuple):
    """What an unverified solve found; see `Lobpcg`."""

    values: Floats
    condition_estimate: float


def coarser_request(request: Request, eliminated: bool = False) -> Request:
    """What to ask of the next coarser level. Only the finest resolves ties."""
    asked = request.tolerance
    finer = asked.tol / _LUMPING_MARGIN if asked.ties else asked.tol
    tol = finer if eliminated else max(asked.tol, _AGGREGATED_TOL)
    return request._replace(tolerance=Tolerance(asked.count, tol, ties=False))


def coarse_start(level: Level, blocks: ThreadedBlocks, request: Request) -> RoughSolve | None:
    """Fill the first panels on `level`. Returns None unless they may meet the tolerance already."""
    count = request.panels
    if isinstance(level, CoarsestLevel) or level.maps.coarse.size < _VERTICES_A_COLUMN * count * blocks.lanes:
        blocks.randomize(range(count))
        return None
    maps, masses = level.maps, level.operator.masses
    below = ThreadedBlocks(maps.coarse, 3 * count, blocks.lanes, preconditioner=level.below)
    solved = solve_roughly(level.below, below, coarser_request(request, level.eliminates))
    for panel, values in enumerate(solved.values.reshape(count, 1, -1)):
        x = blocks.storage[panel]
        level.prolong(below.storage[panel], None, x)
        if level.eliminates:
            level.operator.chunks.run(lift, maps.inverse_pivots, masses, as_rows(values, x.dtype), x)
        else:
            level.sweep(x[:0], x, 1, _SWEEPS)
    panels = [blocks.columns(panel) for panel in range(count)]
    seeded = seed_unresolved(panels, maps.coupling_strength, masses, float(solved.values[-1]))
    return solved if level.eliminates and not seeded else None


def solve_roughly(level: Level, blocks: ThreadedBlocks, request: Request) -> RoughSolve:
    """Fill the first panels with vectors that probably meet the tolerance."""
    if solved := coarse_start(level, blocks, request):
        return solved
    iteration = Lobpcg(blocks, request.panels, Monitor(blocks, request.tolerance, _PATIENCE), Tally())
    try:
        return RoughSolve(iteration.approximate(_MOST_STEPS), iteration.condition_estimate)
    finally:
        request.tally.coarse_iterations += iteration.tally.iterations


def seed_unresolved(panels: list[Array], coupling: Array, masses: Array, top: float, seed: int = 0) -> bool:
    """Add noise wherever an eigenvector of a value up to `top` could hide from the coarser graph.

    Returns whether there was such a place.
    """
    rows = np.flatnonzero(coupling < _RESOLUTION * top * masses)
    if len(rows):
        rng, scale = np.random.default_rng(seed), (2 * _NOISE / np.sqrt(masses[rows]))[:, None]
        for columns in panels:
            columns[rows] += scale * (rng.random((len(rows), columns.shape[1]), np.float32) - 0.5)
    return bool(len(rows))
