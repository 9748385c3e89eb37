"""The block interface on a GPU."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

import numpy as np

from eigencut._eigen.backends.cuda.matrices import DeviceOperator
from eigencut._eigen.backends.cuda.runtime import (
    ROWS_PER_BLOCK,
    THREADS,
    DeviceArray,
    Real,
    blocks_for,
    empty,
    kernels,
    upload,
)
from eigencut._eigen.backends.protocol import Gram, Panels, Residuals, Steps, Storage
from eigencut._eigen.precond.cycle import Preconditioner
from eigencut._typing import Array, Floats, Ints

# Blocks that share a sum over all rows. The number must not depend on the card, as the rounding does on it.
_MOST_PARTS = 1024


class CudaBlocks(Storage):
    """Panels in a GPU's memory, each allocated when first named; see `Blocks`.

    Only `gram` and `residuals` wait for the device, and only their small results leave it.
    """

    lanes = 16  # as in kernels.cu

    def __init__(
        self, float64: DeviceOperator, dtype: Real, preconditioner: Preconditioner[DeviceArray] | None = None
    ) -> None:
        self.operator, self.float64 = float64.float32 if dtype is np.float32 else float64, float64
        self.preconditioner, self.dtype, self.eps = preconditioner, dtype, float(np.finfo(dtype).eps)
        self.size, self.bound, self.null_mass = float64.host.size, float64.host.bound, float64.host.null_mass
        self.launch = kernels(dtype).launch
        self._new_panel = partial(empty, (self.size, self.lanes), dtype)
        self.panels: dict[int, DeviceArray] = defaultdict(self._new_panel)
        self._tiles = blocks_for(self.size, ROWS_PER_BLOCK)
        self._parts = min(self._tiles, _MOST_PARTS)

    def columns(self, panel: int) -> Array:
        return self.panels[panel].get()

    def assign(self, panel: int, columns: Array) -> None:
        self.panels[panel] = upload(columns, self.dtype)

    def copy_from(self, other: Storage, source: int, panel: int) -> None:
        if isinstance(other, CudaBlocks):
            self.panels[panel] = other.panels[source].astype(self.dtype)
        else:
            super().copy_from(other, source, panel)

    def randomize(self, panels: Panels, seed: int = 0) -> None:
        blocks = blocks_for(self.size * self.lanes, THREADS)
        for panel in panels:
            stream = panel + (seed << 16)
            self.launch("noise", blocks, self.size, stream, self.operator.masses, self.panels[panel])

    def chebyshev_steps(self, current: Panels, previous: Panels, steps: Steps) -> None:
        matrix, masses = self.operator.matrix, self.operator.masses
        for pair in zip(current, previous, strict=True):
            x, z = (self.panels[panel] for panel in pair)
            for step in steps:
                terms = self.operator.potential, x, None, masses, *map(float, step)
                self.launch("laplacian", matrix.blocks, matrix.struct, *terms, z)
                x, z = z, x

    def gram(self, panels: Panels, known: int = 0, in_float64: bool = False) -> Gram:
        operator = self.float64 if in_float64 else self.operator
        launch = kernels(operator.dtype, self.dtype).launch
        lanes, addresses = self.lanes, self._addresses(self.panels[panel] for panel in panels)
        sums = empty((len(panels) - known, len(panels), 2 * lanes + 1, lanes))
        for right in range(known, len(panels)):
            x, count = self.panels[panels[right]], right + 1
            parts = blocks_for(self._parts, count)
            image, partials = self._image(x, operator), empty((parts, count, *sums.shape[2:]))
            launch("gram", parts * count, self.size, addresses, count, x, image, operator.masses, partials)
            self._add_up(partials, sums[right - known])

        full, means = np.zeros((2, len(panels), lanes, len(panels), lanes)), np.zeros((len(panels), lanes))
        for right, found in enumerate(sums.get(), known):
            full[:, : right + 1, :, right] = np.split(found[: right + 1, :-1], 2, axis=1)
            means[right] = found[0, -1] / operator.host.total_mass
        return Gram.from_upper(full.reshape(2, means.size, means.size), means.ravel())

    def combine(
        self, sources: Panels, factor: Floats, offsets: Floats, targets: Panels, plus: Panels = ()
    ) -> None:
        # Results go to new panels, since a target may still be needed as a source.
        results = [self._new_panel() for _ in targets]
        added = [self.panels[plus[t]] if plus else None for t in range(len(targets))]
        addresses = self._addresses([*(self.panels[panel] for panel in sources), *results, *added])
        table = upload(np.vstack([factor, offsets], dtype=self.dtype))
        counts = len(sources), len(targets)
        self.launch("combine", self._tiles * len(targets), self.size, addresses, *counts, table)
        self.panels.update(zip(targets, results, strict=True))

    def residuals(
        self, panels: Panels, values: Floats, into: Panels = (), in_float64: bool = False
    ) -> Residuals:
        operator = self.float64 if in_float64 else self.operator
        launch = kernels(operator.dtype, self.dtype).launch
        lanes, parts = self.lanes, self._parts
        by_panel = upload(values.astype(operator.dtype).reshape(-1, lanes))
        sums, residual = empty((len(panels), 3, lanes)), self._new_panel() if into else None
        for t, panel in enumerate(panels):
            x, partials = self.panels[panel], empty((parts, 2, lanes))
            terms = x, self._image(x, operator), operator.masses, operator.diagonal, by_panel[t]
            launch("eigen_residual", parts, self.size, *terms, residual, partials)
            self._add_up(partials, sums[t])
            if residual is not None:
                self._precondition(residual, self.panels[into[t]], sums[t, 2])
        found = np.hstack(list(sums.get()))
        found[2] = found[2] if into else 0
        return Residuals.from_sums(found, self.bound)

    def export(self, sources: Panels, factor: Floats, offsets: Floats, order: Ints) -> Floats:
        count, targets = len(offsets), blocks_for(len(offsets), self.lanes)
        table = upload(np.pad(np.vstack([factor, offsets]), ((0, 0), (0, -count % self.lanes))))
        terms = self._addresses(self.panels[panel] for panel in sources), len(sources), targets, table
        out = empty((self.size, count))
        layout = self.float64.masses, upload(order, np.uint32), count
        kernels(np.float64, self.dtype).launch(
            "export_rows", self._tiles * targets, self.size, *terms, *layout, out
        )
        return out.get()

    def _image(self, x: DeviceArray, operator: DeviceOperator) -> DeviceArray:
        """A x, in the operator's precision."""
        matrix, image = operator.matrix, empty(x.shape, operator.dtype)
        terms = operator.potential, x, None, None, 1.0, 0.0, 0.0, image
        kernels(operator.dtype, self.dtype).launch("laplacian", matrix.blocks, matrix.struct, *terms)
        return image

    def _precondition(self, residual: DeviceArray, out: DeviceArray, energies: DeviceArray) -> None:
        assert self.preconditioner is not None
        self.preconditioner.solve(residual, out)
        partials = empty((self._parts, self.lanes))
        self.launch("dots", self._parts, self.size, residual, out, partials)
        self._add_up(partials, energies)

    def _add_up(self, partials: DeviceArray, out: DeviceArray) -> None:
        """Sum over the first axis, into the start of `out`."""
        parts = partials.shape[0]
        self.launch("add_up", partials.size // (parts * self.lanes), partials, parts, out)

    @staticmethod
    def _addresses(panels: Iterable[DeviceArray | None]) -> DeviceArray:
        return upload(np.array([0 if panel is None else panel.data.ptr for panel in panels], np.int64))
