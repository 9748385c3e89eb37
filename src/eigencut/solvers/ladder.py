"""Choosing an iteration for a connected graph, and climbing to sturdier ones when it falls short.

Every choice rests on counts and computed values, never on a clock, so results repeat exactly.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from eigencut.runtime.session import report
from eigencut.solvers.accuracy import Goal, Monitor, Outcome, Verdict
from eigencut.solvers.canonical import TIE_WIDTH
from eigencut.solvers.factor import Factor, factorize
from eigencut.solvers.filtered import Filtered
from eigencut.solvers.lobpcg import Lobpcg
from eigencut.solvers.multigrid import Level, hierarchy
from eigencut.solvers.multilevel import coarse_start
from eigencut.solvers.problem import Operator
from eigencut.solvers.ritz import Breakdown
from eigencut.solvers.threaded import ThreadedBlocks

Method = Literal["filtered", "multilevel", "factorized"]

# Beyond this ratio of the spectrum's bound to the block's values, a preconditioner beats a filter.
_STIFF = 600.0
# Float32 is tried only if the degrees span no more than this.
_SINGLE_RANGE = 1e10
#: Beyond this ratio of the spectrum's bound to an eigenvalue, filtering out its eigenspace takes too long.
UNFILTERABLE = 1e7


class Attempt(NamedTuple):
    """One run of one method."""

    method: Method
    blocks: ThreadedBlocks
    outcome: Outcome


def block_shape(count: int) -> tuple[int, int]:
    """Panels and lanes for `count` vectors, with spare columns to converge against."""
    return math.ceil((count + max(3, count // 5)) / 16), 16


class Ladder:
    """The attempts on one problem. Each starts from the vectors of the one before."""

    def __init__(self, operator: Operator, goal: Goal) -> None:
        self.operator, self.goal = operator, goal
        self.count, self.lanes = block_shape(goal.count)
        self.first_width = self.count * self.lanes
        self.last: Attempt | None = None
        self.verdict: Verdict | None = None  # of the latest run; None if it broke down

    def climb(self, first: Method, insist: bool = False) -> Attempt | None:
        """Return the first attempt that meets the goal, or else the last that ran to an end.

        With `insist`, a filter is not given up merely because another method would be quicker.
        """
        for method, single in self._rungs(first):
            may_widen = True
            with np.errstate(all="ignore"):  # what overflows is caught as a breakdown
                while self._try(method, single, may_widen, insist) is Verdict.CROWDED and may_widen:
                    may_widen = self._widen()
            if self.verdict is Verdict.MET:
                break
        return self.last

    def _rungs(self, first: Method) -> Iterator[tuple[Method, bool]]:
        degrees = self.operator.degrees + self.operator.ground
        narrow = degrees.max() <= _SINGLE_RANGE * degrees.min()
        for method in dict.fromkeys((first,) if self.operator.ground else (first, "factorized")):
            if method == "multilevel" and not (narrow and self.levels):
                continue
            if narrow and not (self.last and self.last.blocks.operator is self.operator):
                yield method, True
                if self.verdict is Verdict.SLOW and method != "factorized" and not self.operator.ground:
                    continue
            yield method, False

    @cached_property
    def levels(self) -> Level | None:
        report("coarsening")
        return hierarchy(self.operator.single)

    @cached_property
    def factor(self) -> Factor:
        return factorize(self.operator)

    def _widen(self) -> bool:
        """Add columns, unless it is cheaper to filter an eigenspace out afterwards than to hold it all."""
        assert self.last is not None
        found, size = self.last.outcome.estimate, self.operator.size
        value, scale = found.values[self.goal.count - 1], found.scales[self.goal.count - 1]
        most = max(64, 2 * self.first_width)
        if TIE_WIDTH * scale < value < self.operator.bound / UNFILTERABLE:
            most = max(most, min(512, 10**8 // size))
        count = math.ceil(self.count * self.lanes / 16 * (2 if self.count < 4 else 1.5))
        if 16 * count > min(most, size // 4):
            return False
        self.count, self.lanes = count, 16
        return True

    def _try(self, method: Method, single: bool, may_widen: bool, insist: bool) -> Verdict | None:
        report("solving for eigenvectors")
        operator = self.operator.single if single else self.operator
        blocks = ThreadedBlocks(operator, 3 * self.count, self.lanes, self.operator)
        try:
            if method == "filtered":
                self._inherit(blocks)
                least = 0.0 if insist or operator.ground else operator.bound / _STIFF
                outcome = Filtered(
                    blocks, self.count, Monitor(blocks, self.goal, may_widen=may_widen), least
                ).solve()
            else:
                promising = False
                if method == "factorized":
                    blocks.preconditioner = self.factor.single if single else self.factor
                else:
                    blocks.preconditioner = self.levels
                if method == "multilevel" and single and self.levels:
                    promising = coarse_start(self.levels, blocks, self.count, self.goal) is not None
                else:
                    self._inherit(blocks)
                patience = 6 if method == "multilevel" else 30 if single else math.inf
                outcome = Lobpcg(blocks, self.count, Monitor(blocks, self.goal, patience, may_widen)).solve(
                    promising
                )
        except Breakdown:
            self.verdict = None
            return None
        self.last, self.verdict = Attempt(method, blocks, outcome), outcome.verdict
        return outcome.verdict

    def _inherit(self, blocks: ThreadedBlocks) -> None:
        """Start from the last attempt's columns, and from noise in any others."""
        old = [self.last.blocks.columns(panel) for panel in self.last.outcome.panels] if self.last else []
        blocks.randomize(range(len(old) if old and old[0].shape[1] == self.lanes else 0, self.count))
        for panel, columns in enumerate(old):
            blocks.columns(panel)[:, : columns.shape[1]] = columns
