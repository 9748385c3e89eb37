"""The block interface on one machine's threads."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from eigencut._eigen.backends.cpu import kernels
from eigencut._eigen.backends.cpu.kernels import TILE, Combination
from eigencut._eigen.backends.cpu.panels import as_rows, empty_panels, row_type
from eigencut._eigen.backends.protocol import Gram, Panels, Residuals, Steps, Storage
from eigencut._eigen.operator import Operator
from eigencut._eigen.precond.cycle import Preconditioner
from eigencut._runtime.pool import free_threads, parallel_map
from eigencut._typing import EPS, Array, Floats, Ints

# Fitted: the bytes of a Gram product's partial sums, at most, and for each unit of a pass's work.
_PARTIAL_SUMS, _SUMS_PER_WORK = 2**24, 1


class ThreadedBlocks(Storage):
    """Panels in memory; see `Blocks`.

    Parameters
    ----------
    operator
        The problem, in the precision of the panels.
    count, lanes
        How many panels there are, and the columns in each. Unused panels cost no memory.
    float64
        The same problem in float64, if `operator` is not.
    preconditioner, preconditioner_dtype
        What `residuals` applies, and the precision of the panels that it takes.
    n_ghosts
        Rows that follow the operator's own, and that its columns refer to.
    """

    #: The first row's place in the whole graph, so that a vertex gets the same noise on any shard.
    first_row = 0

    def __init__(
        self,
        operator: Operator,
        count: int,
        lanes: int,
        float64: Operator | None = None,
        preconditioner: Preconditioner[Array] | None = None,
        preconditioner_dtype: type[np.floating] = np.float32,
        n_ghosts: int = 0,
    ) -> None:
        self.operator, self.float64, self.preconditioner = operator, float64 or operator, preconditioner
        self.lanes, self.eps = lanes, float(np.finfo(operator.dtype).eps)
        self.bound, self.null_mass, self.n_rows = operator.bound, operator.null_mass, operator.size + n_ghosts
        self.row, self.wide_row = row_type(operator.dtype, lanes), row_type(np.dtype(np.float64), lanes)
        # Dense kernels take rows four at a time, and may read past the last.
        self.storage = empty_panels((count, self.n_rows + 3), self.row)
        self.spares, self._spare_row = list[Array](), row_type(np.dtype(preconditioner_dtype), lanes)

    def columns(self, panel: int) -> Array:
        """A writable view."""
        return self.storage[panel]["row"][: self.operator.size]

    def assign(self, panel: int, columns: Array) -> None:
        self.columns(panel)[:] = columns

    def randomize(self, panels: Panels, seed: int = 0) -> None:
        for panel in panels:
            counter = (seed << 56) + (panel << 38) + self.first_row * self.lanes // 2
            self.operator.chunks.run(kernels.noise, self.operator.masses, counter, self.columns(panel))

    def chebyshev_steps(self, current: Panels, previous: Panels, steps: Steps) -> None:
        arrays, chunks = self.operator.arrays, self.operator.chunks

        weight = self.operator.common_weight if self.eps > EPS else 0.0  # float64 needs differences

        def recur(pair: tuple[int, int]) -> None:
            x, z = (self.storage[panel] for panel in pair)
            for step in steps:
                chunks.run(kernels.recurrence_step, arrays, x, z, (*step, weight))
                x, z = z, x

        _by_panel(recur, list(zip(current, previous, strict=True)))

    def gram(self, panels: Panels, known: int = 0, in_float64: bool = False) -> Gram:
        operator, lanes = self.float64 if in_float64 else self.operator, self.lanes
        shape = (2, len(panels) - known, len(panels), lanes)
        chunks, size = operator.chunks, math.prod(shape) * self.wide_row.itemsize
        most = min(_PARTIAL_SUMS, _SUMS_PER_WORK * len(panels) * chunks.work) // size
        chunks = chunks.merged(max(4, most & -2))
        sums = kernels.GramSums(
            empty_panels((chunks.count, 2, TILE), row_type(operator.dtype, lanes)),
            np.zeros((chunks.count, *shape), self.wide_row),
            np.zeros((chunks.count, shape[1]), self.wide_row),
        )
        pencil = operator.arrays, operator.mass_matrix
        chunks.run(kernels.gram, *pencil, self.storage, _ids(panels), known, sums)

        width, old = len(panels) * lanes, known * lanes
        upper, means = np.zeros((2, width, width)), np.zeros(width)
        upper[:, :, old:] = sums.grams["row"].sum(axis=0).transpose(0, 2, 3, 1, 4).reshape(2, width, -1)
        means[old:] = sums.means["row"].sum(axis=0).ravel() / operator.total_mass
        return Gram.from_upper(upper, means)

    def combine(
        self, sources: Panels, factor: Floats, offsets: Floats, targets: Panels, plus: Panels = ()
    ) -> None:
        chunks, terms = self.operator.chunks, self._combination(sources, factor, offsets, self.row)
        scratch = empty_panels((chunks.count, len(targets), TILE), self.row)
        chunks.run(kernels.combine, self.storage, terms, _ids(plus), _ids(targets), scratch)

    def _combination(
        self, sources: Panels, factor: Floats, offsets: Floats, row: np.dtype[Any]
    ) -> Combination:
        lanes = self.lanes
        tiles = factor.reshape(-1, lanes, factor.shape[1] // lanes, lanes).transpose(2, 0, 1, 3)
        return Combination(_ids(sources), as_rows(tiles, row), as_rows(offsets.reshape(-1, lanes), row))

    def residuals(
        self, panels: Panels, values: Floats, into: Panels = (), in_float64: bool = False
    ) -> Residuals:
        operator, by_panel = self.float64 if in_float64 else self.operator, values.reshape(-1, 1, self.lanes)

        def measure(t: int) -> Floats:
            sums = np.zeros((operator.chunks.count, 3), self.wide_row)
            spare = self._spare() if into else self.storage[:1, :0]
            x, value = self.storage[panels[t]], as_rows(by_panel[t], row_type(operator.dtype, self.lanes))
            pencil = operator.arrays, operator.mass_matrix
            operator.chunks.run(kernels.eigen_residual, *pencil, x, value, spare[0], sums)
            if into:
                sums[:, 2] = self._precondition(spare, self.storage[into[t]])
                self.spares.append(spare)
            return sums["row"].sum(axis=0)

        return Residuals.from_sums(np.hstack(_by_panel(measure, list(range(len(panels))))), self.bound)

    def _spare(self) -> Array:
        """Room for a residual and its image, in the preconditioner's precision."""
        try:
            return self.spares.pop()
        except IndexError:
            return empty_panels((2, self.n_rows + 3), self._spare_row)

    def _precondition(self, spare: Array, target: Array) -> Array:
        assert self.preconditioner is not None
        chunks, size = self.operator.chunks, self.operator.size
        residual, out = spare[0], target if target.dtype == spare.dtype else spare[1]
        self.preconditioner.solve(residual[:size], out[: self.n_rows])
        if out is not target:
            target["row"][:size] = out["row"][:size]
        sums = np.zeros(chunks.count, self.wide_row)
        chunks.run(kernels.dots, residual, out, sums)
        return sums

    def export(self, sources: Panels, factor: Floats, offsets: Floats, order: Ints) -> Floats:
        chunks, padding = self.operator.chunks, (0, -len(offsets) % self.lanes)
        terms = self._combination(
            sources, np.pad(factor, ((0, 0), padding)), np.pad(offsets, padding), self.wide_row
        )
        scratch = empty_panels((chunks.count, TILE), self.wide_row)
        plain = scratch.view(np.float64).reshape(chunks.count, TILE, -1)
        out = np.empty((len(order), len(offsets)))
        to = kernels.Export(np.sqrt(self.float64.masses), order, plain, out)
        chunks.run(kernels.export, self.storage, terms, scratch, to)
        return out


def _ids(panels: Panels) -> Ints:
    return np.array(panels, np.int64)


def _by_panel(function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
    """Give each thread whole panels while there are enough; the rest share out their rows."""
    whole = len(items) - len(items) % free_threads()
    return parallel_map(function, items[:whole]) + [function(item) for item in items[whole:]]
