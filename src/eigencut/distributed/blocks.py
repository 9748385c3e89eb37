"""The block interface across shards: each runs the one-machine kernels on its rows, after a halo exchange."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from eigencut._eigen.backends.cpu.blocks import Preconditioner, ThreadedBlocks
from eigencut._eigen.backends.cpu.panels import empty_panels
from eigencut._eigen.backends.protocol import Panels, Products, Residuals
from eigencut._eigen.fallback import LANES
from eigencut._eigen.iterative import Layout
from eigencut._eigen.operator import Csr, Operator, unsigned
from eigencut._typing import Array, Floats
from eigencut._validation import Mode
from eigencut.distributed.crew import Crew, Handle
from eigencut.distributed.rows import Rows

# Weights that are within this power of two of the best scale are used as they are, which saves a copy.
_FAIR_EXPONENT = 16
# Steps of a recurrence in one call, so that no call comes near its timeout. Even, to keep the panels' names.
_STEPS_A_CALL = 16
_NOISE_ROWS = 2**14


class ShardLayout(Layout):
    """A shard's rows of the eigenproblem. The operator's bound and total mass are the whole graph's."""

    def __init__(self, rows: Rows, mode: Mode, degree_range: tuple[float, float], ground: float) -> None:
        low, high = (math.frexp(degree + ground)[1] for degree in degree_range)
        exponent = min(1000, -high if mode == "ratio" else -(low + high) // 2)
        scale = math.ldexp(1.0, exponent) if abs(exponent) > _FAIR_EXPONENT else 1.0
        weights, degrees = rows.weights, rows.degrees * scale
        matrix = Csr(
            unsigned(weights.indptr),
            unsigned(weights.indices),
            weights.data if scale == 1 else weights.data * scale,
        )
        masses = np.ones(rows.size) if mode == "ratio" else degrees + ground * scale
        self.rows, self.order = rows, np.arange(rows.size, dtype=np.uint32)
        self.unit = 1 / scale if mode == "ratio" else 1.0
        self.operator = Operator(matrix, degrees, masses, ground * scale)
        bound = max(rows.link.allgather(self.operator.bound if rows.size else 0.0))
        vars(self.operator).update(bound=bound, total_mass=float(rows.link.total(masses.sum())))


class ShardBlocks(ThreadedBlocks):
    """A shard's rows of the panels, followed by its ghosts'. Sums cover its own rows only."""

    def __init__(
        self, layout: ShardLayout, single: bool, count: int, preconditioner: Preconditioner | None
    ) -> None:
        exact, self.rows = layout.operator, layout.rows
        super().__init__(exact.single if single else exact, count, LANES, exact, preconditioner)
        self.storage = empty_panels((count, self.rows.weights.shape[1] + 3), self.row)
        self._current: set[int] = set()  # the panels whose ghosts are up to date

    def _refresh(self, panels: Panels) -> None:
        for panel in panels:
            if panel not in self._current:
                self.rows.fill_ghosts(self.storage[panel]["row"])
                self._current.add(panel)

    def advance(self, current: Panels, previous: Panels, steps: Sequence[tuple[float, float, float]]) -> None:
        for step in steps:
            self._refresh(current)
            super().advance(current, previous, [step])
            self._current.difference_update(previous)
            current, previous = previous, current

    def products(self, panels: Panels, known: int = 0, exact: bool = False) -> Products:
        self._refresh(panels[known:])
        return super().products(panels, known, exact)

    def combine(
        self, sources: Panels, factor: Floats, offsets: Floats, targets: Panels, plus: Panels = ()
    ) -> None:
        super().combine(sources, factor, offsets, targets, plus)
        self._current.difference_update(targets)

    def residuals(self, panels: Panels, values: Floats, into: Panels = (), exact: bool = False) -> Residuals:
        self._refresh(panels)
        self._current.difference_update(into)
        # Panel by panel, because the preconditioner's swaps must come in the same order on all shards.
        parts = [
            ThreadedBlocks.residuals(self, panels[t : t + 1], part, into[t : t + 1], exact)
            for t, part in enumerate(values.reshape(-1, self.lanes))
        ]
        return Residuals(*np.hstack(parts))

    def randomize(self, panels: Panels, seed: int = 0) -> None:
        """A vertex gets the same noise on any shard, so that the number of workers hardly shows."""
        first, scale = (
            int(self.rows.directory.starts[self.rows.link.rank]),
            self.operator.masses[:, None] ** -0.5,
        )
        for panel in panels:
            rng = np.random.Generator(np.random.PCG64([seed, panel]).advance(first * self.lanes))
            for start in range(0, self.rows.size, _NOISE_ROWS):
                part = slice(start, start + _NOISE_ROWS)
                self.columns(panel)[part] = (
                    rng.uniform(-0.5, 0.5, (len(scale[part]), self.lanes)) * scale[part]
                )

    def inherit(self, count: int, last: ShardBlocks | None = None, panels: Panels = ()) -> None:
        """Start the first `count` panels from those of another attempt, and then from noise."""
        for panel, source in enumerate(panels):
            assert last is not None
            self.columns(panel)[:] = last.columns(source)
        self.randomize(range(len(panels), count))

    def save(self, name: str, panels: Panels) -> None:
        """Keep a checkpoint of some panels, here and on the next shard."""
        link = self.rows.link
        own = [self.columns(panel).copy() for panel in panels]
        before = (link.rank - 1) % link.count
        link.shelf[name, "before"] = link.swap({(link.rank + 1) % link.count: own}, [before])[before]
        link.shelf[name, "own"] = own

    def restore(self, name: str, count: int) -> None:
        """Start from a checkpoint. Rows of which both copies are lost start from noise."""
        link = self.rows.link
        after = (link.rank + 1) % link.count
        copy = link.swap({(link.rank - 1) % link.count: link.shelf.get((name, "before"), [])}, [after])[after]
        saved: list[Array] = link.shelf.get((name, "own"), copy)
        self.inherit(count)
        for panel, columns in enumerate(saved[:count]):
            self.columns(panel)[:] = columns


class RemoteBlocks:
    """The client's side of `ShardBlocks`; see `Blocks`. It adds up the shards' sums in their order.

    `passed` hears of the iteration's vectors, and of the products with L since it last did.
    """

    def __init__(
        self, crew: Crew, handle: Handle, count: int, passed: Callable[[Handle, Panels, int], None]
    ) -> None:
        self.crew, self.handle, self._count, self._passed = crew, handle, count, passed
        self.lanes, self.eps, self.bound, self.null_mass = crew.first(_constants, handle)
        self._steps = 0

    def advance(self, current: Panels, previous: Panels, steps: Sequence[tuple[float, float, float]]) -> None:
        for start in range(0, len(steps), _STEPS_A_CALL):
            if start:
                self.crew.flush()
            part = steps[start : start + _STEPS_A_CALL]
            self.crew.later(ShardBlocks.advance, self.handle, list(current), list(previous), part)
        self._steps += len(steps)

    def products(self, panels: Panels, known: int = 0, exact: bool = False) -> Products:
        parts = self.crew.each(ShardBlocks.products, self.handle, panels, known, exact)
        if panels[0] < 2 * self._count:  # the vectors come first in all but the filter's probe
            self._passed(self.handle, panels[: self._count], self._steps + 1)
            self._steps = 0
        return Products._make(np.sum(part, axis=0) for part in zip(*parts, strict=True))

    def combine(
        self, sources: Panels, factor: Floats, offsets: Floats, targets: Panels, plus: Panels = ()
    ) -> None:
        self.crew.later(
            ShardBlocks.combine, self.handle, list(sources), factor, offsets, list(targets), list(plus)
        )

    def residuals(self, panels: Panels, values: Floats, into: Panels = (), exact: bool = False) -> Residuals:
        self._steps += 8 * bool(into)  # about what a cycle of the preconditioner costs
        parts = self.crew.each(ShardBlocks.residuals, self.handle, panels, values, into, exact)
        return Residuals(*np.sum(parts, axis=0))


def _constants(blocks: ShardBlocks) -> tuple[int, float, float, float]:
    return blocks.lanes, blocks.eps, blocks.bound, blocks.null_mass
