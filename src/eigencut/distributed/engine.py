"""The engine that lets a `Ladder` run on shards, and start again from a checkpoint."""

from __future__ import annotations

from functools import cached_property

from eigencut._eigen.backends.cpu.backend import SINGLE_RANGE
from eigencut._eigen.backends.protocol import Panels
from eigencut._eigen.convergence import Goal
from eigencut._eigen.fallback import LANES, Attempt, Method, Rung
from eigencut._eigen.work import Tally
from eigencut._runtime.context import report_progress
from eigencut._validation import Mode
from eigencut.distributed import multigrid
from eigencut.distributed.blocks import RemoteBlocks, ShardBlocks, ShardLayout
from eigencut.distributed.crew import Handle
from eigencut.distributed.shards import Shards

# Products with L between checkpoints.
_CHECKPOINT_STEPS = 16


class ShardedEngine:
    """Supplies `RemoteBlocks`. `name` tells this problem's checkpoint from those of the same call."""

    def __init__(self, shards: Shards, mode: Mode, name: str, ground: float = 0.0) -> None:
        self.crew, self.size, self.lanes = shards.crew, shards.n_vertices, LANES
        self.name = f"{name} {self.size} {mode} {ground}"
        low, high = shards.census.least_degree, shards.census.greatest_degree
        self.layout = self.crew.keep(ShardLayout, shards.rows, mode, (low, high), ground)
        self.narrow = high + ground <= SINGLE_RANGE * (low + ground)
        #: The method whose checkpoint is waiting, if this problem was worked on before.
        self.resumed: Method | None = self.crew.checkpoints.get(self.name)
        self._unsaved = 0

    @cached_property
    def levels(self) -> Handle | None:
        report_progress("coarsening")
        levels = self.crew.keep(multigrid.hierarchy, self.layout, multigrid.GATHERED_VERTICES)
        return levels if self.crew.first(bool, levels) else None

    def offers(self, rung: Rung) -> bool:
        if rung.method == "multilevel":
            return self.narrow and self.levels is not None
        return rung.method == "filtered" and (self.narrow or not rung.single)

    def start(
        self, rung: Rung, count: int, goal: Goal, last: Attempt[RemoteBlocks] | None, tally: Tally
    ) -> tuple[RemoteBlocks, float]:
        crew, levels = self.crew, self.levels if rung.method == "multilevel" else None
        handle = crew.keep(ShardBlocks, self.layout, rung.single, 3 * count, levels)
        if last is None and self.resumed:
            report_progress("resuming from a checkpoint")
            crew.later(ShardBlocks.restore, handle, self.name, count)
        elif levels and rung.single:
            crew.later(multigrid.coarse_start, levels, handle, count, goal)
        else:
            crew.later(
                ShardBlocks.inherit,
                handle,
                count,
                *((last.blocks.handle, last.outcome.panels) if last else ()),
            )

        def passed(blocks: Handle, panels: Panels, steps: int) -> None:
            self._unsaved += steps
            if self._unsaved >= _CHECKPOINT_STEPS and crew.count > 1:
                crew.each(ShardBlocks.save, blocks, self.name, panels)
                crew.checkpoints[self.name], self._unsaved = rung.method, 0

        return RemoteBlocks(crew, handle, count, passed), 0.0
