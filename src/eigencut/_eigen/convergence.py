"""How wrong Ritz values may be, how right they must be, and when an iteration should stop."""

from __future__ import annotations

import enum
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigencut._eigen.backends.protocol import Blocks, Panels, Residuals
from eigencut._eigen.canonical import TIE_WIDTH
from eigencut._eigen.ritz import Ritz
from eigencut._runtime.context import report_progress
from eigencut._typing import EPS, Floats

#: A block whose last value is within this fraction of the last wanted one has no room to converge in.
CROWDED = 1e-3
#: Beyond this ratio of the spectrum's bound to an eigenvalue, filtering out its eigenspace takes too long.
UNFILTERABLE = 1e7


class Estimate(NamedTuple):
    """Ascending Ritz values, each of which lies above its eigenvalue by at most its error."""

    values: Floats
    errors: Floats
    norms: Floats  #: of the residuals
    scales: Floats  #: the size of the operator where each vector lives


def estimate(values: Floats, residuals: Residuals, stiffness: float | None = None) -> Estimate:
    """Bound errors by the residual, or by its square over the gap to the end of the block.

    With `stiffness`, the observed condition number of a preconditioned iteration, use the
    preconditioned residuals: plain ones say little about tiny eigenvalues.
    """
    values, norms = np.maximum(values, 0), np.sqrt(residuals.squares)
    gaps = values.max() - values
    with np.errstate(all="ignore"):
        errors = np.fmin(norms, 2 * residuals.squares / gaps)
        if stiffness is not None:
            energies = np.abs(residuals.energies)
            quadratic = energies * np.maximum(3 * values.max() / gaps, max(8, stiffness))
            errors = np.fmin(errors, np.fmin(quadratic, np.sqrt(stiffness * energies * values.max())))
    return Estimate(values, np.minimum(errors, values), norms, np.maximum(residuals.scales, values.max()))


@dataclass(frozen=True)
class Goal:
    """The `count` lowest non-trivial eigenvalues, each to the relative error `tol`.

    With `ties`, also know which of them equal their neighbours, the one past the last included.
    `last_value` may give the last eigenvalue, if it is known to fill the rest of the block.
    """

    count: int
    tol: float
    ties: bool = True
    last_value: float = 0.0

    def sharpened(self, found: Estimate) -> Estimate:
        """Lower the errors of values that can be compared with `last_value`."""
        if not (self.last_value and self.tol):
            return found
        distances = np.abs(found.values - self.last_value) + EPS * found.scales
        return found._replace(errors=np.minimum(found.errors, distances))

    def targets(self, found: Estimate) -> Floats:
        """The error allowed in each column that matters."""
        values, errors, _, scales = found
        allowed = np.maximum(self.tol * values, (EPS / 4 if self.tol else EPS**2) * scales)
        if not self.ties:
            return allowed[: self.count]
        # Neighbours are either shown to be apart, or both brought to the precision of the tie rule.
        tie = np.maximum(TIE_WIDTH / 4 * scales, self.tol**2 / 10 * values)
        gaps = np.abs(values[1:] - values[:-1])
        linked = gaps <= np.maximum(errors[1:], 2 * tie[1:])
        end = self.count
        while end < len(values) and linked[end - 1]:
            end += 1
        allowed[end:] = np.inf
        for side in (slice(1, None), slice(None, -1)):
            allowed[side][:end] = np.minimum(allowed[side], np.maximum(gaps / 2, tie[side]))[:end]
        return allowed[: end + 1]

    def could_be_undercut(self, found: Estimate, judged: int) -> bool:
        """Whether a column after the first `judged` is so rough that a wanted vector could hide in it."""
        last = found.values[self.count - 1]
        margins = np.maximum(
            (found.values[judged:] - last) / 2, self.tol * last + TIE_WIDTH * found.scales[judged:]
        )
        return bool((found.errors[judged:] > margins).any())

    def values_met(self, found: Estimate, bound: float) -> bool:
        """Whether the wanted values are as accurate as promised, whatever is known of ties."""
        allowed = np.maximum(self.tol * found.values, 16 * EPS * bound)
        return bool((found.errors <= allowed)[: self.count].all())


class Verdict(enum.Enum):
    """Why an iteration stopped."""

    MET = "the goal is met, or float64 can do no better"
    ROUNDED = "float32 can do no better"
    CROWDED = "the block is too narrow"
    TIED = "one eigenspace fills the block"
    SLOW = "this method makes too little progress"


class Outcome(NamedTuple):
    """Where an iteration ended. `ritz` makes float64 Ritz vectors of the panels."""

    verdict: Verdict
    panels: Panels
    ritz: Ritz
    estimate: Estimate


class Monitor:
    """Follows an iteration's estimates.

    Parameters
    ----------
    patience
        How many checks may pass without the excess being halved.
    widen_after
        How many such checks may pass before a block that has no room is given up.
    """

    def __init__(
        self, blocks: Blocks, goal: Goal, patience: float = math.inf, widen_after: float = math.inf
    ) -> None:
        self.goal, self.patience, self.widen_after = goal, patience, widen_after
        self.eps, self.bound = blocks.eps, blocks.bound
        self.may_filter = False  # whether to give up on a block that one eigenspace fills
        self.warm_up = 0  # checks to let pass, while fresh columns still overstate the gap
        self.history: list[float] = []
        self.excesses = np.zeros(0)
        self._best, self._values, self._idle = math.inf, np.zeros(goal.count), 0

    @property
    def excess(self) -> float:
        """The largest ratio of error to target, at the last check."""
        return self.history[-1]

    def finished_panels(self, lanes: int) -> int:
        """How many leading panels need no more work, with a margin against relapses."""
        return int(np.argmax(self.excesses > min(0.1, self.excess / 2))) // lanes

    def check(self, found: Estimate) -> Verdict | None:
        """Record an estimate, and say whether to stop."""
        found = self.goal.sharpened(found)
        targets = self.goal.targets(found)
        values, errors, norms, scales = (column[: len(targets)] for column in found)
        single = self.eps > EPS
        reachable = np.maximum(targets, 2 * self.eps**2 * scales + 1e-9 * values) if single else targets
        self.excesses = errors / reachable
        self.history.append(float(self.excesses.max()))
        if len(self.history) <= self.warm_up:
            return None
        if self.excess <= 1 and not self.goal.could_be_undercut(found, len(targets)):
            return Verdict.MET if (errors <= targets).all() else Verdict.ROUNDED
        if self.history[0] > 1:
            report_progress(
                "solving for eigenvectors",
                1 - math.log(np.clip(self.excess, 1, self.history[0]), self.history[0]),
            )
        self._count_idle(values[: self.goal.count])
        if self._idle >= 4 and norms.max() <= (32 if single else 1024) * self.eps * self.bound:
            return Verdict.ROUNDED if single else Verdict.MET
        if crowding := self._crowding(found):
            return crowding
        if self._idle >= self.patience:
            return Verdict.SLOW
        if single and self._idle >= 12:
            return Verdict.ROUNDED  # a long filter piles up rounding errors
        # What is left is a dense cluster of values, which cannot be told apart at any fair cost.
        return Verdict.MET if self._idle >= 50 and self.goal.values_met(found, self.bound) else None

    def _count_idle(self, values: Floats) -> None:
        """Count the checks since the excess was halved, or a value fell markedly."""
        self._idle += 1
        if self.excess < self._best / 2 or (values < 0.98 * self._values - EPS * self.bound).any():
            self._best, self._values, self._idle = self.excess, values, 0

    def confirm(self, verified: Estimate, claim: Verdict | None) -> Verdict | None:
        """Like `check`, after an unverified check that ended in `claim`. Only success needs confirming."""
        return self.check(verified) or (None if claim is Verdict.MET else claim)

    def _crowding(self, found: Estimate) -> Verdict | None:
        value, error = found.values[self.goal.count - 1], found.errors[self.goal.count - 1]
        room = found.values[-1] - value
        # LOBPCG's corrections are then eigenvectors too, and it keeps trading good columns for them.
        if self.may_filter and self._idle >= 3 and room < 1e-9 * value and value > self.bound / UNFILTERABLE:
            return Verdict.TIED
        # An eigenspace that was hit at once is most of the space, and no wider block would hold it.
        crowded = room < CROWDED * value and 1e3 * self.eps * value < error < 0.03 * value
        if self.widen_after and self.goal.values_met(found, self.bound):
            return None
        return Verdict.CROWDED if crowded and self._idle >= self.widen_after else None
