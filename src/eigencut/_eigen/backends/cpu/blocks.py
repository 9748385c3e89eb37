"""The block interface on one machine's threads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from eigencut._eigen.backends.cpu import kernels
from eigencut._eigen.backends.cpu.kernels import TILE
from eigencut._eigen.backends.cpu.panels import Chunks, as_rows, empty_panels, row_type
from eigencut._eigen.backends.protocol import Panels, Products, Residuals
from eigencut._eigen.operator import Operator
from eigencut._runtime.pool import free_threads, parallel_map
from eigencut._typing import Array, Floats, Ints

# Bytes that the partial sums of one Gram product may take.
_PARTIAL_SUMS = 2**24
# Threads that share a recurrence trade the whole panel at every step, which pays only on larger graphs.
_STEP_WEIGHT = 0.2


class Preconditioner(Protocol):
    """An approximate inverse of L that is symmetric and positive."""

    dtype: np.dtype[Any]

    def solve(self, residual: Array, out: Array) -> None:
        """Apply it to a panel."""


class ThreadedBlocks:
    """Panels in memory; see `Blocks`.

    Parameters
    ----------
    operator
        The problem, in the precision of the panels.
    count, lanes
        How many panels there are, and the columns in each. Unused panels cost no memory.
    exact
        The same problem in float64, if `operator` is not.
    """

    def __init__(
        self,
        operator: Operator,
        count: int,
        lanes: int,
        exact: Operator | None = None,
        preconditioner: Preconditioner | None = None,
    ) -> None:
        self.operator, self.exact, self.preconditioner = operator, exact or operator, preconditioner
        self.lanes, self.eps = lanes, float(np.finfo(operator.dtype).eps)
        self.bound, self.null_mass = operator.bound, 0.0 if operator.ground else operator.total_mass
        self.row, self.wide_row = row_type(operator.dtype, lanes), row_type(np.dtype(np.float64), lanes)
        # Dense kernels take rows four at a time, and may read past the last.
        self.storage = empty_panels((count, operator.size + 3), self.row)
        self._spares: list[Array] = []

    def columns(self, panel: int) -> Array:
        """A panel as a plain, writable matrix."""
        return self.storage[panel]["row"][: self.operator.size]

    def randomize(self, panels: Panels, seed: int = 0) -> None:
        """Fill panels with noise that favours no vertex, however light."""
        scale = 1 / np.sqrt(self.operator.masses)[:, None]
        for panel in panels:
            columns = self.columns(panel)
            np.random.default_rng((seed, panel)).random(out=columns, dtype=columns.dtype)
            columns -= 0.5
            columns *= scale

    def advance(self, current: Panels, previous: Panels, steps: Sequence[tuple[float, float, float]]) -> None:
        operator = self.operator

        def recur(pair: tuple[int, int]) -> None:
            x, z = (self.storage[panel] for panel in pair)
            for step in steps:
                operator.run(
                    kernels.advance, operator.masses, operator.ground, x, z, *step, weight=_STEP_WEIGHT
                )
                x, z = z, x

        _by_panel(recur, list(zip(current, previous, strict=True)))

    def products(self, panels: Panels, known: int = 0, exact: bool = False) -> Products:
        operator, lanes = self.exact if exact else self.operator, self.lanes
        shape = (2, len(panels) - known, len(panels), lanes)
        chunks, size = operator.chunks, int(np.prod(shape)) * self.wide_row.itemsize
        if chunks.count * size > _PARTIAL_SUMS:
            chunks = Chunks(operator.matrix.indptr, most=max(4, _PARTIAL_SUMS // size))
        scratch = empty_panels((chunks.count, 2, TILE), row_type(operator.dtype, lanes))
        grams, sums = (
            np.zeros((chunks.count, *shape), self.wide_row),
            np.zeros((chunks.count, shape[1]), self.wide_row),
        )
        problem = *operator.matrix, operator.masses, operator.ground
        chunks.run(
            kernels.products, *problem, self.storage, _ids(panels), known, scratch, grams, sums, weight=4
        )

        width, old = len(panels) * lanes, known * lanes
        full, means = np.zeros((2, width, width)), np.zeros(width)
        full[:, :, old:] = grams["row"].sum(axis=0).transpose(0, 2, 3, 1, 4).reshape(2, width, -1)
        full = np.where(np.tri(width, dtype=bool), full.transpose(0, 2, 1), full)
        means[old:] = sums["row"].sum(axis=0).ravel() / operator.total_mass
        return Products(full[0], full[1], means)

    def combine(
        self, sources: Panels, factor: Floats, offsets: Floats, targets: Panels, plus: Panels = ()
    ) -> None:
        chunks = self.operator.chunks
        scratch = empty_panels((chunks.count, len(targets), TILE), self.row)
        terms = _ids(sources), *self._tiled(factor, offsets, self.row), _ids(plus)
        chunks.run(kernels.combine, self.storage, *terms, _ids(targets), scratch, weight=len(targets))

    def _tiled(self, factor: Floats, offsets: Floats, row: np.dtype[Any]) -> tuple[Array, Array]:
        lanes = self.lanes
        tiles = factor.reshape(-1, lanes, factor.shape[1] // lanes, lanes).transpose(2, 0, 1, 3)
        return as_rows(tiles, row), as_rows(offsets.reshape(-1, lanes), row)

    def residuals(self, panels: Panels, values: Floats, into: Panels = (), exact: bool = False) -> Residuals:
        operator, by_panel = self.exact if exact else self.operator, values.reshape(-1, self.lanes)

        def measure(t: int) -> Floats:
            sums = np.zeros((operator.chunks.count, 3), self.wide_row)
            spare = self._spare() if into else self.storage[:1, :0]
            x, value = (
                self.storage[panels[t]],
                as_rows(by_panel[t : t + 1], row_type(operator.dtype, self.lanes)),
            )
            operator.run(
                kernels.residual,
                operator.masses,
                operator.degrees,
                operator.ground,
                x,
                value,
                spare[0],
                sums,
                weight=2,
            )
            if into:
                sums[:, 2] = self._precondition(spare, self.storage[into[t]])
                self._spares.append(spare)
            return sums["row"].sum(axis=0)

        squares, scales, energies = np.hstack(_by_panel(measure, list(range(len(panels)))))
        return Residuals(squares, np.maximum(2 * scales, 1e-8 * self.bound), energies)

    def _spare(self) -> Array:
        """Room for a residual and its image, in the preconditioner's precision."""
        assert self.preconditioner is not None
        try:
            return self._spares.pop()
        except IndexError:
            return empty_panels((2, self.operator.size + 3), row_type(self.preconditioner.dtype, self.lanes))

    def _precondition(self, spare: Array, target: Array) -> Array:
        assert self.preconditioner is not None
        chunks, size = self.operator.chunks, self.operator.size
        residual, out = spare[0], target if target.dtype == spare.dtype else spare[1]
        self.preconditioner.solve(residual[:size], out[:size])
        if out is not target:
            target["row"][:size] = out["row"][:size]
        sums = np.zeros(chunks.count, self.wide_row)
        chunks.run(kernels.dots, residual, out, sums)
        return sums

    def export(self, sources: Panels, factor: Floats, offsets: Floats, order: Ints) -> Floats:
        """The float64 columns of ``M^(1/2) (sources @ factor + offsets)``, with row i at ``order[i]``."""
        chunks, count = self.operator.chunks, len(offsets)
        padding = (0, -count % self.lanes)
        tiled = self._tiled(np.pad(factor, ((0, 0), padding)), np.pad(offsets, padding), self.wide_row)
        scratch, out = (
            empty_panels((chunks.count, TILE), self.wide_row),
            np.empty((self.operator.size, count)),
        )
        roots, plain = np.sqrt(self.exact.masses), scratch.view(np.float64).reshape(chunks.count, TILE, -1)
        chunks.run(
            kernels.export, self.storage, _ids(sources), *tiled, roots, order, scratch, plain, out, weight=2
        )
        return out


def _ids(panels: Panels) -> Ints:
    return np.array(panels, np.int64)


def _by_panel(function: Any, items: list[Any]) -> list[Any]:
    """Give each thread whole panels while there are enough; the rest share out their rows."""
    whole = len(items) - len(items) % free_threads()
    return parallel_map(function, items[:whole]) + [function(item) for item in items[whole:]]
