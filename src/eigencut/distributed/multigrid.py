"""A multigrid cycle across shards, down to a graph small enough for the first shard's own hierarchy."""

from __future__ import annotations

from contextlib import suppress

import numpy as np
from scipy import sparse

from eigencut._eigen.backends.cpu import kernels as block_kernels
from eigencut._eigen.backends.cpu.blocks import ThreadedBlocks
from eigencut._eigen.backends.cpu.panels import as_rows, empty_panels, row_type
from eigencut._eigen.convergence import Goal
from eigencut._eigen.fallback import LANES
from eigencut._eigen.operator import Csr, Operator, unsigned
from eigencut._eigen.precond import coarse_start as multilevel
from eigencut._eigen.precond import multigrid
from eigencut._eigen.ritz import Breakdown
from eigencut._eigen.work import Tally
from eigencut._typing import Array, Floats
from eigencut.distributed.blocks import ShardBlocks, ShardLayout
from eigencut.distributed.coarsening import Coarsening, coarsened
from eigencut.distributed.rows import Rows

#: A coarse graph of at most this many vertices is gathered on the first shard.
GATHERED_VERTICES = 50_000
# Jacobi steps, which need no order among the shards, with these weights make Chebyshev's polynomial
# for the upper part of the spectrum, from 0.3 to 2.
_DAMPING = 1 / (1.15 + 0.85 * np.cos(np.pi * np.array([1, 3]) / 4))
_ROW = row_type(np.dtype(np.float32), LANES)


class Gathered:
    """The coarsest shared graph. Only the first shard has its `level`."""

    def __init__(self, rows: Rows, masses: Floats) -> None:
        self.directory, self.level = rows.directory, None
        weights, parts = rows.gathered(), rows.link.gather(masses)
        if weights is not None:
            self.level = multigrid.hierarchy(_operator(weights, np.concatenate(parts)), False)
        self.usable = rows.link.broadcast(self.level is not None)

    def cycle(self, load: Array) -> Array:
        """This shard's rows of an approximate solution of L x = load."""
        parts, answer = self.directory.link.gather(load), None
        if self.level is not None:
            answer = empty_panels((self.level.operator.size,), _ROW)
            self.level.solve(as_rows(np.concatenate(parts), _ROW), answer)
        return self.directory.shares(None if answer is None else answer["row"])

    def start(self, count: int, goal: Goal) -> tuple[list[Array], float]:
        """`count` panels of rough eigenvectors, and their greatest value."""
        panels: list[Array | None] = [None] * count
        top = 0.0
        if self.level is not None and self.level.operator.size >= 4 * count * LANES:
            blocks = ThreadedBlocks(self.level.operator, 3 * count, LANES, preconditioner=self.level)
            rough = Goal(goal.count, max(goal.tol, multilevel.COARSE_TOL), ties=False)
            with suppress(Breakdown), np.errstate(all="ignore"):
                top = float(multilevel.solve_roughly(self.level, blocks, count, rough, Tally()).values[-1])
            panels = [blocks.columns(panel) for panel in range(count)]
        top = self.directory.link.broadcast(top)
        return [self.directory.shares(panel) for panel in panels] if top else [], top


class SharedLevel:
    """A level whose rows are spread over the shards; see `Preconditioner`."""

    dtype = np.dtype(np.float32)

    def __init__(
        self, rows: Rows, operator: Operator, maps: Coarsening, coarser: SharedLevel | Gathered
    ) -> None:
        self.rows, self.operator, self.maps, self.coarser = rows, operator, maps, coarser
        self.restriction, self.ones = maps.prolongation.T.tocsr(), np.ones(rows.size, np.float32)
        # Coarse graphs have some negative weights, which this diagonal keeps the spectrum below 2 for.
        indptr, indices, weights = operator.matrix
        positive = sparse.csr_array((weights.clip(0), indices.view(np.int32), indptr), rows.weights.shape)
        self.steps = [(damping / positive.sum(axis=1)).astype(np.float32)[:, None] for damping in _DAMPING]

    def solve(self, residual: Array, out: Array) -> None:
        out["row"] = self.cycle(residual["row"])

    def cycle(self, load: Array) -> Array:
        """This shard's rows of an approximate solution of L x = load."""
        panel = empty_panels((self.rows.weights.shape[1],), _ROW)
        x = panel["row"][: self.rows.size]
        np.multiply(self.steps[0], load, out=x)
        self._smooth(panel, load, self.steps[1:])
        coarse_load = np.zeros((self.maps.rows.size, LANES), np.float32)
        self.maps.halo.deliver(np.add, self.restriction @ self._defect(panel, load), coarse_load)
        x += self._prolonged(self.coarser.cycle(coarse_load))
        self._smooth(panel, load, self.steps)
        return x

    def _smooth(self, panel: Array, load: Array, steps: list[Array]) -> None:
        for step in steps:
            change = self._defect(panel, load)
            change *= step
            panel["row"][: self.rows.size] += change

    def _defect(self, panel: Array, load: Array) -> Array:
        self.rows.fill_ghosts(panel["row"])
        defect = as_rows(load.copy(), _ROW)
        self.operator.run(block_kernels.advance, self.ones, 0.0, panel, defect, -1.0, 0.0, 1.0)
        return defect["row"]

    def _prolonged(self, coarse: Array) -> Array:
        return self.maps.prolongation @ self.maps.halo.fetch(coarse)

    def start(self, count: int, goal: Goal) -> tuple[list[Array], float]:
        """See `Gathered.start`. There are no panels if the coarsest graph is too small to give any."""
        coarse, top = self.coarser.start(count, goal)
        panels = [self._prolonged(panel) for panel in coarse]
        multilevel.seed_unresolved(panels, self.maps.grips, self.operator.masses, top, self.rows.link.rank)
        return panels, top


def hierarchy(layout: ShardLayout, gathered_vertices: int) -> SharedLevel | None:
    """The finest level of a problem; None if its graph does not coarsen well."""
    operator, weights = layout.operator, layout.rows.weights
    scaled = sparse.csr_array((operator.matrix.data, weights.indices, weights.indptr), weights.shape)
    return _level(
        layout.rows, operator.single, coarsened(layout.rows, scaled, operator.masses), gathered_vertices
    )


def _level(
    rows: Rows, operator: Operator, maps: Coarsening | None, gathered_vertices: int
) -> SharedLevel | None:
    if maps is None or rows.link.total(np.count_nonzero(maps.rows.degrees <= 0)):
        return None
    coarse = maps.rows
    if coarse.directory.size <= gathered_vertices:
        last = Gathered(coarse, maps.masses)
        return SharedLevel(rows, operator, maps, last) if last.usable else None
    further = coarsened(coarse, coarse.weights, maps.masses)
    coarser = _level(coarse, _operator(coarse.weights, maps.masses), further, gathered_vertices)
    return coarser and SharedLevel(rows, operator, maps, coarser)


def _operator(weights: sparse.csr_array, masses: Floats) -> Operator:
    matrix = Csr(unsigned(weights.indptr), unsigned(weights.indices), weights.data.astype(np.float32))
    return Operator(matrix, weights.sum(axis=1), masses)


def coarse_start(level: SharedLevel, blocks: ShardBlocks, count: int, goal: Goal) -> None:
    """Start the first `count` panels from the coarsest graph's eigenvectors, or else from noise."""
    if not (panels := level.start(count, goal)[0]):
        blocks.inherit(count)
    for panel, columns in enumerate(panels):
        blocks.columns(panel)[:] = columns
