"""Running an iteration on a connected graph, and climbing to sturdier ones when it falls short.

Every choice rests on counts and computed values, never on a clock, so results repeat exactly.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Generic, Literal, NamedTuple, Protocol, TypeVar

import numpy as np

from eigencut._eigen.backends.protocol import Blocks
from eigencut._eigen.canonical import TIE_WIDTH
from eigencut._eigen.chebyshev import Filtered
from eigencut._eigen.convergence import UNFILTERABLE, Goal, Monitor, Outcome, Verdict
from eigencut._eigen.lobpcg import Lobpcg
from eigencut._eigen.ritz import Breakdown
from eigencut._eigen.work import Tally, Work
from eigencut._runtime.context import report_progress

Method = Literal["filtered", "multilevel", "factorized"]
AnyBlocks = TypeVar("AnyBlocks", bound=Blocks)

#: The usual number of columns in a panel.
LANES = 16
# Checks that may pass without progress before a sturdier method takes over.
_PATIENCE = {"filtered": math.inf, "multilevel": 6, "factorized": 30}
# The checks that count as a stall of a crowded block, and how large it may then grow.
_STALL, _MOST_COLUMNS, _MOST_ENTRIES = 8, 768, 10**8


class Rung(NamedTuple):
    """A method in one precision. All but "filtered" are LOBPCG, with different preconditioners."""

    method: Method
    single: bool


class Attempt(NamedTuple, Generic[AnyBlocks]):
    """One run of one method."""

    rung: Rung
    blocks: AnyBlocks
    outcome: Outcome


class Engine(Protocol[AnyBlocks]):
    """Where a problem lives: it supplies the blocks, preconditioners and starting vectors."""

    size: int  #: the number of vertices
    lanes: int  #: columns in a panel

    def offers(self, rung: Rung) -> bool:
        """Whether this problem can be tried on that rung."""

    def start(
        self, rung: Rung, count: int, goal: Goal, last: Attempt[AnyBlocks] | None, tally: Tally
    ) -> tuple[AnyBlocks, float]:
        """Make ``3 * count`` panels, with a start in the first `count`.

        The start is the panels of `last`, if any, and then noise; or something better. The second
        result is the `promise` of `Lobpcg.solve`, or 0. Iterations spent on the start go into `tally`.
        """


class Ladder(Generic[AnyBlocks]):
    """The attempts on one problem. Each starts from the vectors of the one before."""

    #: Beyond this ratio of the spectrum's bound to the block's values, a preconditioner beats a filter.
    stiff = 250.0
    #: The mean of all eigenvalues, if known.
    mean_value = math.inf

    def __init__(self, engine: Engine[AnyBlocks], goal: Goal, tally: Tally) -> None:
        self.engine, self.goal, self.tally = engine, goal, tally
        # Spare columns give the wanted ones a gap to converge against.
        self.count = self.first_count = math.ceil((goal.count + max(3, goal.count // 5)) / engine.lanes)
        self.last: Attempt[AnyBlocks] | None = None
        self.widen_after = 0.0
        self.tied = False  # whether one eigenspace has been seen to fill the block

    def climb(self, methods: Sequence[Method], insist: bool = False) -> Attempt[AnyBlocks] | None:
        """Return the first attempt that meets the goal, or else the last that ran to an end.

        Each method runs in float32 and then, if rounding stopped it, in float64. With `insist`, a
        filter is not given up merely because a later method would be quicker.
        """
        for method in methods:
            final = method == methods[-1]
            for single in (True, False):
                rung = Rung(method, single)
                if (single and self.last and not self.last.rung.single) or not self.engine.offers(rung):
                    continue
                verdict = self._converge(rung, final or insist, final and not single)
                if verdict is Verdict.MET:
                    return self.last
                if verdict is Verdict.SLOW and not final:
                    break
        return self.last

    def _converge(self, rung: Rung, insist: bool, last_chance: bool) -> Verdict | None:
        """Run one rung, with more columns for as long as that helps. None stands for a breakdown."""
        while True:
            report_progress("solving for eigenvectors")
            try:
                with np.errstate(all="ignore"):  # what overflows is caught as a breakdown
                    self.last = self._attempt(rung, insist, last_chance)
            except Breakdown:
                return None
            verdict = self.last.outcome.verdict
            if verdict is Verdict.TIED or (verdict is not Verdict.MET and self._in_bulk(self.last)):
                rung, insist, self.tied = Rung("filtered", False), True, True
                self.widen_after = max(self.widen_after, _STALL)
            elif verdict is not Verdict.CROWDED:
                return verdict
            elif not self._widen(self.last) and rung.single:
                return Verdict.ROUNDED  # values this close can be told apart only in float64

    def _attempt(self, rung: Rung, insist: bool, last_chance: bool) -> Attempt[AnyBlocks]:
        self.tally.work += Work(methods=(rung.method,))
        blocks, promise = self.engine.start(rung, self.count, self.goal, self.last, self.tally)
        monitor = Monitor(
            blocks, self.goal, math.inf if last_chance else _PATIENCE[rung.method], self.widen_after
        )
        if self.last and len(self.last.outcome.panels) < self.count:
            monitor.warm_up = 3
        if rung.method == "filtered":
            least_cutoff = 0.0 if insist else blocks.bound / self.stiff
            outcome = Filtered(blocks, self.count, monitor, self.tally, least_cutoff, self.tied).solve()
        else:
            monitor.may_filter = not rung.single
            outcome = Lobpcg(blocks, self.count, monitor, self.tally).solve(promise)
        return Attempt(rung, blocks, outcome)

    def _in_bulk(self, attempt: Attempt[AnyBlocks]) -> bool:
        """Whether the last wanted value has just proved to be a repeated one near the mean, as in a star.

        Such an eigenspace is much of the whole space, and a filter finds it in a few steps.
        """
        value, following = attempt.outcome.estimate.values[self.goal.count - 1 : self.goal.count + 1]
        return bool(not self.tied and following - value < 1e-5 * value and value > 0.45 * self.mean_value)

    def _widen(self, crowded: Attempt[AnyBlocks]) -> bool:
        """Add panels, and say whether that was done.

        A few are added at once. Many are added only after a stall, or for an eigenspace that cannot
        be filtered out afterwards, which is the cheaper way with a large one.
        """
        found, size, lanes = crowded.outcome.estimate, self.engine.size, self.engine.lanes
        value, scale = found.values[self.goal.count - 1], found.scales[self.goal.count - 1]
        most = max(64, 2 * self.first_count * lanes)
        if self.widen_after or TIE_WIDTH * scale < value < crowded.blocks.bound / UNFILTERABLE:
            most = max(most, min(_MOST_COLUMNS, _MOST_ENTRIES // size))
        count = 2 * self.count if self.count * lanes < 64 else math.ceil(1.5 * self.count)
        if count * lanes > min(most, size // 4):
            self.widen_after = math.inf if self.widen_after else _STALL
            return False
        self.count = count
        return True
