"""Running a plan's iterations in turn, from the quickest to the sturdiest, until one converges."""

from __future__ import annotations

import math

import numpy as np

from eigencut._eigen.backends.backend import CPU, LANES, Iteration, Plan
from eigencut._eigen.backends.protocol import Blocks
from eigencut._eigen.backends.workspace import Attempt, Request, Stage, Workspace
from eigencut._eigen.canonical import TIE_WIDTH
from eigencut._eigen.chebyshev import ChebyshevIteration
from eigencut._eigen.convergence import UNFILTERABLE, Monitor, Outcome, StopReason, Tolerance, Widening
from eigencut._eigen.lobpcg import Lobpcg
from eigencut._eigen.ritz import Breakdown
from eigencut._eigen.work import Tally
from eigencut._runtime.context import report_progress

# Fitted: the checks that may pass without progress before a sturdier method takes over.
_PATIENCE = {"filtered": math.inf, "multilevel": 6, "factorized": 30}
# Fitted: an exact factor costs so many steps, and one more for so many times n in its separator's cube.
_FACTOR_STEPS, _SEPARATOR_SPEED = 20, 100
# Fitted: guard columns give the wanted ones a gap to converge against. At least so many, and one for so many.
_FEWEST_GUARDS, _WANTED_PER_GUARD = 3, 5
# Fitted: a block doubles up to the first width, and after a stall grows by half up to the other two limits.
_NARROW_COLUMNS, _MOST_COLUMNS, _MOST_ENTRIES = 64, 768, 10**8
# Fitted: the checks for which fresh random columns still overstate the gap.
_WARM_UP = 3
# Fitted: a value is in the bulk if the next is within this share of it, and it exceeds that of the mean.
_BULK_GAP, _BULK_LEVEL = 1e-5, 0.45


class FallbackChain:
    """The attempts on one problem. Each starts from the vectors of the one before."""

    def __init__(self, workspace: Workspace, plan: Plan, tolerance: Tolerance, tally: Tally) -> None:
        self.workspace, self.plan, self.tolerance, self.tally = workspace, plan, tolerance, tally
        guards = max(_FEWEST_GUARDS, tolerance.count // _WANTED_PER_GUARD)
        self.count = self.first_count = math.ceil((tolerance.count + guards) / plan.lanes)  # of panels
        self.last: Attempt | None = None
        self.widening = Widening.AT_ONCE
        self.can_filter = workspace.supports(Stage("filtered", np.float64))
        self.may_shift = plan.backend is CPU and self.can_filter and not workspace.scaled.problem.signed
        self.tied = False  # whether one eigenspace has been seen to fill the block

    def solve(self) -> Attempt | None:
        """Return the first attempt that converges, or else the last that ran to an end."""
        methods, persist = self.plan.iterations, self.plan.last_resort != "gathered"
        converged = any(self._try(method, final=persist and method == methods[-1]) for method in methods)
        if not converged and persist and not self.workspace.supports(Stage(methods[-1], np.float64)):
            self._try("filtered", final=True)  # it gave way to a method that this problem turned out to lack
        return self.last

    def _try(self, method: Iteration, final: bool) -> bool:
        """Run a method in float32, and in float64 if rounding stops it. A `final` one never gives way."""
        in_float64 = self.last is not None and self.last.stage.dtype is np.float64
        for stage in [Stage(method, np.float32), Stage(method, np.float64)][in_float64:]:
            if self.workspace.supports(stage):
                reason = self._converge(stage, final or self.plan.forced, final and stage.dtype is np.float64)
                if reason is StopReason.CONVERGED or (reason is StopReason.STAGNATED and not final):
                    return reason is StopReason.CONVERGED
        return False

    def _converge(self, stage: Stage, forced: bool, last_chance: bool) -> StopReason | None:
        """Run one stage, with more columns for as long as that helps. None stands for a breakdown."""
        while True:
            report_progress("solving for eigenvectors")
            with np.errstate(all="ignore"):  # what overflows is caught as a breakdown
                if (attempt := self._attempt(stage, forced, last_chance)) is None:
                    return None
                self.last, reason = attempt, attempt.outcome.reason
                if reason is StopReason.NEEDS_SHIFT:
                    if self._converges_shifted(attempt):
                        return StopReason.CONVERGED
                    continue
            if reason is StopReason.EIGENSPACE_FILLS_BLOCK or (
                self.can_filter and self._is_in_bulk(attempt.outcome)
            ):
                stage, forced, self.tied = Stage("filtered", np.float64), True, True
                if self.widening is Widening.AT_ONCE:
                    self.widening = Widening.AFTER_STALL
            elif reason is not StopReason.BLOCK_TOO_NARROW:
                return reason
            elif not self._widen(attempt.outcome) and stage.dtype is np.float32:
                return StopReason.FLOAT32_LIMIT  # values this close can be told apart only in float64

    def _attempt(self, stage: Stage, forced: bool, last_chance: bool) -> Attempt | None:
        count, tally, filtered = self.count, self.tally, stage.method == "filtered"
        tally.methods.append(stage.method)
        storage = self.workspace.blocks(stage, count, self.plan.lanes)
        try:
            condition = self.workspace.start(stage, storage, Request(count, self.tolerance, tally), self.last)
        except Breakdown:
            return None
        stalled = self.widening is not Widening.AT_ONCE and self.count > self.first_count
        suits_shift = stalled or stage.method == "factorized" or self.workspace.is_treelike
        monitor = Monitor(
            storage,
            self.tolerance,
            math.inf if last_chance else _PATIENCE[stage.method],
            self.widening,
            warm_up=_WARM_UP if self.last and len(self.last.outcome.panels) < count else 0,
            may_filter=self.can_filter and not filtered and stage.dtype is np.float64,
            may_shift=self.may_shift and suits_shift and not (filtered and self.plan.forced),
        )

        def iterate(blocks: Blocks) -> Outcome:
            if not filtered:
                return Lobpcg(blocks, count, monitor, tally).solve(condition, self._most_steps(stage))
            # A narrow block ends at a lower value, and its steps are cheaper.
            most_ratio = self.plan.backend.max_filter_ratio * LANES / min(LANES, count * blocks.lanes)
            least_cutoff = 0.0 if forced else blocks.bound / most_ratio
            return ChebyshevIteration(blocks, count, monitor, tally, least_cutoff, self.tied).solve()

        return self.workspace.run(stage, storage, iterate)

    def _most_steps(self, stage: Stage) -> float:
        """Multigrid may crawl on a signed problem, and gives way once it has cost what a factor would."""
        problem = self.workspace.scaled.problem
        if not (problem.signed and stage.method == "multilevel"):
            return math.inf
        return _FACTOR_STEPS + int(problem.graph.traversal.widths.max()) ** 3 / (
            _SEPARATOR_SPEED * problem.size
        )

    def _converges_shifted(self, crowded: Attempt) -> bool:
        """Try once to go on from an attempt with a shifted preconditioner."""
        self.may_shift, stage, count = False, Stage("factorized", np.float64), self.count
        storage = self.workspace.shifted_blocks(crowded.outcome.estimate, count, self.plan.lanes)
        if storage is None:
            return False
        self.tally.methods.append(stage.method)
        self.workspace.start(stage, storage, Request(count, self.tolerance, self.tally), crowded)
        monitor = Monitor(storage, self.tolerance, _PATIENCE[stage.method])
        attempt = self.workspace.run(
            stage, storage, lambda blocks: Lobpcg(blocks, count, monitor, self.tally).solve()
        )
        self.last = attempt or crowded
        return attempt is not None and self.tolerance.values_met(attempt.outcome.estimate, storage.bound)

    def _is_in_bulk(self, outcome: Outcome) -> bool:
        """Whether an attempt has just stopped at a repeated eigenvalue near the mean of all, as in a star.

        Such an eigenspace is much of the whole space, and a filter finds it in a few steps.
        """
        value, following = outcome.estimate.values[self.tolerance.count - 1 :][:2]
        if self.tied or outcome.reason is StopReason.CONVERGED or following - value >= _BULK_GAP * value:
            return False
        operator, problem = self.workspace.operator, self.workspace.scaled.problem
        return bool(value > _BULK_LEVEL * problem.rows.mean(operator.diagonal / operator.masses))

    def _widen(self, crowded: Outcome) -> bool:
        """Add panels, and say whether that was done.

        A few are added at once. Many are added only after a stall, or for an eigenspace that cannot
        be filtered out afterwards, which is the cheaper way with a large one.
        """
        found, size, lanes = crowded.estimate, self.workspace.scaled.problem.size, self.plan.lanes
        value, scale = found.values[self.tolerance.count - 1], found.scales[self.tolerance.count - 1]
        most = max(_NARROW_COLUMNS, 2 * self.first_count * lanes)
        stalled = self.widening is not Widening.AT_ONCE
        if stalled or TIE_WIDTH * scale < value < self.workspace.operator.bound / UNFILTERABLE:
            most = max(most, min(_MOST_COLUMNS, _MOST_ENTRIES // size))
        count = 2 * self.count if self.count * lanes < _NARROW_COLUMNS else math.ceil(1.5 * self.count)
        if count * lanes > min(most, size // 4):
            self.widening = Widening.NEVER if stalled else Widening.AFTER_STALL
            return False
        self.count = count
        return True
