"""The block interface across shards: each runs the one-machine kernels on its rows, after a halo exchange."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from eigencut._eigen.backends.backend import LANES
from eigencut._eigen.backends.cpu.blocks import ThreadedBlocks
from eigencut._eigen.backends.protocol import Gram, Panels, Residuals, Steps
from eigencut._eigen.operator import Operator
from eigencut._eigen.precond.cycle import Preconditioner
from eigencut._graph.shards.rows import ShardRows
from eigencut._typing import Array, Floats

# Products with A between checkpoints, and about how many a multigrid cycle is worth.
_CHECKPOINT_STEPS, _CYCLE_STEPS = 16, 8


class ShardBlocks(ThreadedBlocks):
    """Three blocks of `count` panels, each with a shard's rows and then its ghosts'.

    Only rank 0, which leads the iteration, gets whole sums. `save` keeps a checkpoint of some columns.
    """

    def __init__(
        self,
        rows: ShardRows,
        operators: tuple[Operator, Operator],
        count: int,
        preconditioner: Preconditioner[Array] | None,
        save: Callable[[list[Array]], None],
    ) -> None:
        n_ghosts = rows.weights.shape[1] - rows.size
        super().__init__(operators[0], 3 * count, LANES, operators[1], preconditioner, n_ghosts=n_ghosts)
        self.rows, self._count, self._save, self._unsaved_steps = rows, count, save, 0
        self.first_row = rows.first
        self._fresh: set[int] = set()  # the panels whose ghosts are up to date

    def _refresh(self, panels: Panels) -> None:
        for panel in panels:
            if panel not in self._fresh:
                self.rows.fill_ghosts(self.storage[panel]["row"])
                self._fresh.add(panel)

    def chebyshev_steps(self, current: Panels, previous: Panels, steps: Steps) -> None:
        self._unsaved_steps += len(steps)
        for step in steps:
            self._refresh(current)
            super().chebyshev_steps(current, previous, [step])
            self._fresh.difference_update(previous)
            current, previous = previous, current

    def gram(self, panels: Panels, known: int = 0, in_float64: bool = False) -> Gram:
        self._unsaved_steps += 1
        # The vectors come first in every call but the filter's probe, which is in the third block.
        if self._unsaved_steps >= _CHECKPOINT_STEPS and panels[0] < 2 * self._count:
            self._save([self.columns(panel) for panel in panels[: self._count]])
            self._unsaved_steps = 0
        self._refresh(panels[known:])
        own = super().gram(panels, known, in_float64)
        return self.rows.comm.reduce(own, lambda first, second: Gram._make(map(np.add, first, second)))

    def combine(
        self, sources: Panels, factor: Floats, offsets: Floats, targets: Panels, plus: Panels = ()
    ) -> None:
        super().combine(sources, factor, offsets, targets, plus)
        self._fresh.difference_update(targets)

    def residuals(
        self, panels: Panels, values: Floats, into: Panels = (), in_float64: bool = False
    ) -> Residuals:
        self._unsaved_steps += _CYCLE_STEPS if into else 0
        self._refresh(panels)
        self._fresh.difference_update(into)
        # Panel by panel, because the preconditioner's exchanges must come in the same order on all shards.
        parts = [
            ThreadedBlocks.residuals(self, panels[t : t + 1], part, into[t : t + 1], in_float64)
            for t, part in enumerate(values.reshape(-1, self.lanes))
        ]
        return Residuals(*self.rows.comm.reduce(np.hstack(parts)))
