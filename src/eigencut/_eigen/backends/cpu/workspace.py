"""A problem loaded for one machine's threads."""

from __future__ import annotations

import numpy as np

from eigencut._eigen.backends.cpu.blocks import ThreadedBlocks
from eigencut._eigen.backends.cpu.coarse_start import coarse_start
from eigencut._eigen.backends.cpu.multigrid import CpuLevel, Level, hierarchy
from eigencut._eigen.backends.cpu.panels import as_rows, row_type
from eigencut._eigen.backends.protocol import Storage
from eigencut._eigen.backends.workspace import Attempt, Request, Stage, Workspace
from eigencut._eigen.convergence import Estimate
from eigencut._eigen.precond.approximate_cholesky import Factor, factorize
from eigencut._eigen.precond.exact_cholesky import SliverCycle, signed_factor
from eigencut._eigen.precond.shift import factor_below
from eigencut._runtime.context import report_progress
from eigencut._runtime.lazy import cached_property

# Fitted: a step of inverse iteration damps the rest by this share of the value over the gap; and the steps.
_PROJECTION_DISTANCE, _PROJECTION_STEPS = 1 / 64, 8


class CpuWorkspace(Workspace):
    """Supplies `ThreadedBlocks`."""

    @cached_property
    def multigrid(self) -> Level | None:
        report_progress("coarsening")
        return hierarchy(self.operator.float32, eliminating=not self.scaled.problem.signed)

    @cached_property
    def factor(self) -> Factor:
        if self.scaled.problem.signed:
            return signed_factor(self.operator, int(self.scaled.problem.graph.traversal.widths.max()))
        return factorize(self.operator)

    def supports(self, stage: Stage) -> bool:
        return super().supports(stage) and not (stage == ("factorized", np.float32) and self.factor.graded)

    def blocks(self, stage: Stage, count: int, lanes: int) -> Storage:
        layout = self.operator_in(stage), 3 * count, lanes, self.operator
        if stage.method == "factorized":
            return ThreadedBlocks(*layout, self.factor.astype(stage.dtype), stage.dtype)
        levels = self.multigrid if stage.method == "multilevel" else None
        if self.scaled.problem.signed and isinstance(levels, CpuLevel):
            return ThreadedBlocks(*layout, SliverCycle.around(self.operator, levels))
        return ThreadedBlocks(*layout, levels)

    def release(self, blocks: Storage) -> None:
        if isinstance(blocks, ThreadedBlocks):
            blocks.preconditioner, blocks.spares = None, []
        for name in ("multigrid", "factor"):
            vars(self).pop(name, None)

    def shifted_blocks(self, found: Estimate, count: int, lanes: int) -> Storage | None:
        factor = factor_below(self.operator, found)
        return factor and ThreadedBlocks(self.operator, 3 * count, lanes, None, factor, np.float64)

    def project(self, blocks: Storage, count: int, value: float) -> None:
        """Inverse iteration, which an approximate factor would lead to another part of the eigenspace."""
        operator, distance = self.operator, _PROJECTION_DISTANCE * value
        if self.is_treelike and (factor := factorize(operator, value - distance)).is_exact:
            for panel in range(count):
                columns = blocks.columns(panel)
                rows = as_rows(columns, row_type(columns.dtype, blocks.lanes))
                for _ in range(_PROJECTION_STEPS):
                    columns *= distance * operator.masses[:, None]
                    factor.solve(rows, rows)

    def start(self, stage: Stage, blocks: Storage, request: Request, last: Attempt | None) -> float:
        if stage == ("multilevel", np.float32) and self.multigrid and isinstance(blocks, ThreadedBlocks):
            solved = coarse_start(self.multigrid, blocks, request)
            return solved.condition_estimate if solved else 0.0
        return super().start(stage, blocks, request, last)
