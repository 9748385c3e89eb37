"""The engine for one machine's threads."""

from __future__ import annotations

from functools import cached_property

from eigencut._eigen.backends.cpu.blocks import ThreadedBlocks
from eigencut._eigen.convergence import Goal
from eigencut._eigen.fallback import LANES, Attempt, Rung
from eigencut._eigen.operator import Operator
from eigencut._eigen.precond.approximate_cholesky import Factor, factorize
from eigencut._eigen.precond.coarse_start import coarse_start
from eigencut._eigen.precond.multigrid import Level, hierarchy
from eigencut._eigen.work import Tally
from eigencut._runtime.context import report_progress

#: Float32 is tried only if the degrees span no more than this.
SINGLE_RANGE = 1e10


class ThreadedEngine:
    """Supplies a `Ladder` with `ThreadedBlocks`, building each preconditioner when first needed."""

    def __init__(self, operator: Operator, lanes: int = LANES) -> None:
        self.operator, self.size, self.lanes = operator, operator.size, lanes
        low, high = (degree + operator.ground for degree in (operator.degrees.min(), operator.degrees.max()))
        self.narrow = bool(high <= SINGLE_RANGE * low)

    @cached_property
    def levels(self) -> Level | None:
        report_progress("coarsening")
        return hierarchy(self.operator.single)

    @cached_property
    def factor(self) -> Factor:
        return factorize(self.operator)

    def offers(self, rung: Rung) -> bool:
        if rung.method == "multilevel":
            return self.narrow and self.levels is not None
        if not rung.single:
            return True
        return self.narrow and not (rung.method == "factorized" and self.factor.graded)

    def start(
        self, rung: Rung, count: int, goal: Goal, last: Attempt[ThreadedBlocks] | None, tally: Tally
    ) -> tuple[ThreadedBlocks, float]:
        blocks = ThreadedBlocks(
            self.operator.single if rung.single else self.operator, 3 * count, self.lanes, self.operator
        )
        if rung.method == "factorized":
            blocks.preconditioner = self.factor.single if rung.single else self.factor
        elif rung.method == "multilevel" and self.levels:
            blocks.preconditioner = self.levels
            if rung.single:
                good = coarse_start(self.levels, blocks, count, goal, tally)
                return blocks, good.stiffness if good else 0.0
        inherited = last.outcome.panels if last else ()
        for panel, source in enumerate(inherited):
            assert last is not None
            blocks.columns(panel)[:] = last.blocks.columns(source)
        blocks.randomize(range(len(inherited), count))
        return blocks, 0.0
