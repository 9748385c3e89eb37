"""A problem loaded on shards, with checkpoints from which a call that lost a process starts again."""

from __future__ import annotations

from functools import partial

import numpy as np

from eigencut._eigen.backends.backend import Iteration
from eigencut._eigen.backends.protocol import Storage
from eigencut._eigen.backends.shards.blocks import ShardBlocks
from eigencut._eigen.backends.shards.multigrid import ShardLevel, shard_hierarchy
from eigencut._eigen.backends.workspace import Attempt, Request, Stage, Workspace
from eigencut._eigen.problem import Eigenproblem
from eigencut._graph.shards.rows import ShardRows
from eigencut._runtime.context import report_progress
from eigencut._runtime.lazy import cached_property
from eigencut._typing import Array


class ShardWorkspace(Workspace):
    """Supplies `ShardBlocks`. Each rank's checkpoint is kept by it and by the next rank."""

    def __init__(self, problem: Eigenproblem) -> None:
        super().__init__(problem)
        assert isinstance(problem.rows, ShardRows)
        self.rows, self.comm = problem.rows, problem.rows.comm
        # The problems of one call differ in their vertices or their masses.
        lowest = self.comm.allreduce(self.rows.ownership.ids.min(initial=np.iinfo(np.int64).max), min)
        self._key = lowest, self.rows.total_rows, self.operator.total_mass
        #: The method that an earlier run of this problem had come to, if any.
        self._resumed = self.comm.allreduce(self.comm.store.get((self._key, "method"), ""), max)

    @cached_property
    def multigrid(self) -> ShardLevel | None:
        report_progress("coarsening")
        return shard_hierarchy(self.rows, self.operator.float32)

    def supports(self, stage: Stage) -> bool:
        return super().supports(stage) and (stage.method, self._resumed) != ("filtered", "multilevel")

    def blocks(self, stage: Stage, count: int, lanes: int) -> Storage:
        multigrid = self.multigrid if stage.method == "multilevel" else None
        save = partial(self._save, stage.method)
        return ShardBlocks(self.rows, (self.operator_in(stage), self.operator), count, multigrid, save)

    def start(self, stage: Stage, blocks: Storage, request: Request, last: Attempt | None) -> float:
        panels: list[Array] = []
        if last is None and self._resumed:
            report_progress("resuming from a checkpoint")
            panels = self._restore()[: request.panels]
        elif stage == ("multilevel", np.float32) and self.multigrid:
            panels = self.multigrid.coarse_start(request)[0]
        if len(panels) < request.panels:
            super().start(stage, blocks, request, last)
        for panel, columns in enumerate(panels):
            blocks.assign(panel, columns)
        return 0.0

    def _shift(self, item: list[Array], step: int) -> list[Array]:
        """Pass an item to the rank `step` places on, around a ring, and return the one received."""
        target, source = ((self.comm.rank + way * step) % self.comm.size for way in (1, -1))
        return self.comm.exchange({target: item}, [source])[source]

    def _save(self, method: Iteration, panels: list[Array]) -> None:
        if self.comm.size > 1:
            own = [columns.copy() for columns in panels]
            for name, item in (("neighbor", self._shift(own, 1)), ("own", own), ("method", method)):
                self.comm.store[self._key, name] = item

    def _restore(self) -> list[Array]:
        """There are no panels for a rank of which both copies are lost."""
        copy = self._shift(self.comm.store.get((self._key, "neighbor"), []), -1)
        return self.comm.store.get((self._key, "own"), copy)
