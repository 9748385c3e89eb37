"""The block interface on a GPU."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from eigencut._eigen.backends.cuda.matrices import DeviceOperator
from eigencut._eigen.backends.cuda.runtime import (
    CREWS,
    NULL,
    THREADS,
    DeviceArray,
    blocks_for,
    empty,
    kernels,
    upload,
)
from eigencut._eigen.backends.protocol import Panels, Products, Residuals
from eigencut._typing import Array, Floats, Ints

#: Sets its second panel to an approximate inverse of L, symmetric and positive, times its first.
Preconditioner = Callable[[DeviceArray, DeviceArray], None]

# Blocks that share a sum over all rows. The number must not depend on the card, as the rounding does on it.
_MOST_PARTS = 1024


class CudaBlocks:
    """Panels in a GPU's memory, each allocated when first named; see `Blocks`.

    Only `products` and `residuals` wait for the device, and only their small results leave it.
    """

    lanes = 16  # as in kernels.cu

    def __init__(
        self, exact: DeviceOperator, single: bool, preconditioner: Preconditioner | None = None
    ) -> None:
        host = exact.host
        self.operator, self.exact = exact.single if single else exact, exact
        self.preconditioner, self.dtype = preconditioner, self.operator.dtype
        self.size, self.ground, self.eps = host.size, float(host.ground), float(np.finfo(self.dtype).eps)
        self.bound, self.null_mass = host.bound, 0.0 if host.ground else host.total_mass
        self.launch, self.launch_exact = kernels(self.dtype).launch, kernels(np.float64, self.dtype).launch
        self._new_panel = partial(empty, (self.size, self.lanes), self.dtype)
        self.panels: dict[int, DeviceArray] = defaultdict(self._new_panel)
        self._tiles = blocks_for(self.size, CREWS)
        self._parts = min(self._tiles, _MOST_PARTS)

    def columns(self, panel: int) -> Array:
        """A copy of a panel in the host's memory."""
        return self.panels[panel].get()

    def randomize(self, panels: Panels) -> None:
        """Fill panels with noise that favours no vertex, however light."""
        blocks = blocks_for(self.size * self.lanes, THREADS)
        for panel in panels:
            self.launch("noise", blocks, self.size, panel, self.operator.masses, self.panels[panel])

    def advance(self, current: Panels, previous: Panels, steps: Sequence[tuple[float, float, float]]) -> None:
        matrix, masses = self.operator.matrix, self.operator.masses
        for pair in zip(current, previous, strict=True):
            x, z = (self.panels[panel] for panel in pair)
            for step in steps:
                terms = x, NULL, masses, *map(float, step)
                self.launch("laplacian", matrix.blocks, matrix.struct, self.ground, *terms, z)
                x, z = z, x

    def products(self, panels: Panels, known: int = 0, exact: bool = False) -> Products:
        operator, launch = self._precision(exact)
        lanes, addresses = self.lanes, self._addresses(self.panels[panel] for panel in panels)
        sums = empty((len(panels) - known, len(panels), 2 * lanes + 1, lanes))
        for right in range(known, len(panels)):
            x, count = self.panels[panels[right]], right + 1
            parts = blocks_for(self._parts, count)
            image, partials = self._image(x, exact), empty((parts, count, *sums.shape[2:]))
            launch("gram", parts * count, self.size, addresses, count, x, image, operator.masses, partials)
            self._add_up(partials, sums[right - known])

        full, means = np.zeros((2, len(panels), lanes, len(panels), lanes)), np.zeros((len(panels), lanes))
        for right, found in enumerate(sums.get(), known):
            full[:, : right + 1, :, right] = np.split(found[: right + 1, :-1], 2, axis=1)
            means[right] = found[0, -1] / operator.host.total_mass
        upper = full.reshape(2, means.size, means.size)
        energy, mass = np.where(np.tri(means.size, dtype=bool), upper.transpose(0, 2, 1), upper)
        return Products(energy, mass, means.ravel())

    def combine(
        self, sources: Panels, factor: Floats, offsets: Floats, targets: Panels, plus: Panels = ()
    ) -> None:
        # Results go to new panels, since a target may still be needed as a source.
        results = [self._new_panel() for _ in targets]
        added = [self.panels[panel] for panel in plus] or [None] * len(targets)
        addresses = self._addresses([*(self.panels[panel] for panel in sources), *results, *added])
        table = upload(np.vstack([factor, offsets], dtype=self.dtype))
        counts = len(sources), len(targets)
        self.launch("combine", self._tiles * len(targets), self.size, addresses, *counts, table)
        self.panels.update(zip(targets, results, strict=True))

    def residuals(self, panels: Panels, values: Floats, into: Panels = (), exact: bool = False) -> Residuals:
        operator, launch = self._precision(exact)
        lanes, parts = self.lanes, self._parts
        by_panel = upload(values.astype(operator.dtype).reshape(-1, lanes))
        sums, residual = empty((len(panels), 3, lanes)), self._new_panel() if into else NULL
        for t, panel in enumerate(panels):
            x, partials = self.panels[panel], empty((parts, 2, lanes))
            terms = x, self._image(x, exact), operator.masses, operator.degrees, by_panel[t]
            launch("residual", parts, self.size, *terms, residual, partials)
            self._add_up(partials, sums[t])
            if into:
                self._precondition(residual, self.panels[into[t]], sums[t, 2])
        squares, scales, energies = np.hstack(sums.get())
        energies = energies if into else np.zeros(len(values))
        return Residuals(squares, np.maximum(2 * scales, 1e-8 * self.bound), energies)

    def export(self, sources: Panels, factor: Floats, offsets: Floats, order: Ints) -> Floats:
        """The float64 columns of ``M^(1/2) (sources @ factor + offsets)``, with row i at ``order[i]``."""
        count, targets = len(offsets), blocks_for(len(offsets), self.lanes)
        table = upload(np.pad(np.vstack([factor, offsets]), ((0, 0), (0, -count % self.lanes))))
        terms = self._addresses(self.panels[panel] for panel in sources), len(sources), targets, table
        out = empty((self.size, count))
        layout = self.exact.masses, upload(order, np.uint32), count
        self.launch_exact("export_rows", self._tiles * targets, self.size, *terms, *layout, out)
        return out.get()

    def _precision(self, exact: bool) -> tuple[DeviceOperator, Callable[..., None]]:
        return (self.exact, self.launch_exact) if exact else (self.operator, self.launch)

    def _image(self, x: DeviceArray, exact: bool) -> DeviceArray:
        """L x."""
        operator, launch = self._precision(exact)
        matrix, image = operator.matrix, empty(x.shape, operator.dtype)
        launch("laplacian", matrix.blocks, matrix.struct, self.ground, x, NULL, NULL, 1.0, 0.0, 0.0, image)
        return image

    def _precondition(self, residual: DeviceArray, out: DeviceArray, energies: DeviceArray) -> None:
        assert self.preconditioner is not None
        self.preconditioner(residual, out)
        partials = empty((self._parts, self.lanes))
        self.launch("dots", self._parts, self.size, residual, out, partials)
        self._add_up(partials, energies)

    def _add_up(self, partials: DeviceArray, out: DeviceArray) -> None:
        """Sum over the first axis, into the start of `out`."""
        parts = len(partials)
        self.launch("add_up", partials.size // (parts * self.lanes), partials, parts, out)

    @staticmethod
    def _addresses(panels: Iterable[DeviceArray | None]) -> DeviceArray:
        return upload(np.array([NULL if panel is None else panel.data.ptr for panel in panels], np.int64))
