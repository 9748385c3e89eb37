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

#: Fitted: a block whose last value is within this fraction of the last wanted one has no gap to work with.
CROWDED = 1e-3
#: Fitted: beyond this ratio of the spectrum's bound to an eigenvalue, filtering it out takes too long.
UNFILTERABLE = 1e7

# Fitted: margins on r'r / gap and on r'Tr value / gap, as the block's last Ritz value overstates the gap.
_PLAIN_MARGIN, _PRECONDITIONED_MARGIN = 2, 3
# Fitted: without a gap, an error is at most this many residuals: the root of the size of a large eigenspace.
_MOST_HIDDEN = 1000
# Fitted: the least condition number that an error estimate assumes of a preconditioner.
_LEAST_CONDITION = 8
# Fitted: rounding units of the spectrum's bound, below which no eigenvalue is promised.
_PROMISED_UNITS = 16
# Fitted: the relative error that Gram products in float32 leave in a Ritz value.
_FLOAT32_VALUE_ERROR = 1e-9
# Fitted: a panel is locked once its errors are below this share of their targets, a margin against relapses.
_LOCKING_RATIO = 0.1
# Fitted: a check shows progress if the error ratio falls by the first factor, or a value by the second.
_RATIO_PROGRESS, _VALUE_PROGRESS = 0.5, 0.98
# Fitted: the checks without progress after which each of the `Monitor`'s rules applies.
_IDLE_FILLED, _IDLE_ROUNDING, _IDLE_FLOAT32, _IDLE_UNRESOLVABLE = 3, 4, 12, 50
# Fitted: rounding units of the spectrum's bound that are left in a residual, in float32 and in float64.
_RESIDUAL_UNITS_32, _RESIDUAL_UNITS_64 = 32, 1024
# Fitted: Ritz values within this fraction of one another belong to one eigenspace.
_FILLED = 1e-9
# Fitted: a shift is worth its factorisations if the block's values are within this fraction of the first.
_SHIFTED_SPREAD = 0.1
# Fitted: crowding is believed while a value's relative error is between these rounding units and this.
_CROWDED_LEAST_UNITS, _CROWDED_MOST_ERROR = 1e3, 0.03


class Estimate(NamedTuple):
    """Ascending Ritz values, each of which lies above its eigenvalue by at most its error."""

    values: Floats
    errors: Floats
    norms: Floats  #: of the residuals
    scales: Floats  #: the size of the operator where each vector lives

    def doubted(self, bound: float) -> Estimate:
        """Raise the errors of the values that no gap parts from the block's end.

        A residual r shows that some eigenvalue lies within |r|, but a lower one may lie at any distance d,
        if its vector makes up only (r / d)^2 of the column. Rayleigh-Ritz steps pull such a vector
        forward, and so r'r / gap stays an estimate of d where the gap is less than |r|.
        """
        values, errors, _, scales = self
        with np.errstate(all="ignore"):
            factors = np.fmin(_PLAIN_MARGIN * errors / (values.max() - values), _MOST_HIDDEN)
        above_rounding = np.maximum(errors - EPS * (_RESIDUAL_UNITS_64 * scales + _PROMISED_UNITS * bound), 0)
        return self._replace(errors=np.minimum(errors + above_rounding * np.maximum(factors - 1, 0), values))


def estimate(values: Floats, residuals: Residuals, condition: float | None = None) -> Estimate:
    """Bound errors by |r|, or by r'r / gap (Kato and Temple) with the gap to the end of the block.

    Given the `condition` number of a preconditioner T, also use r'Tr, which is about the error itself:
    plain residuals say little about tiny eigenvalues.
    """
    values, norms = np.maximum(values, 0), np.sqrt(residuals.squares)
    top, gaps = values.max(), values.max() - values
    with np.errstate(all="ignore"):
        errors = np.fmin(norms, _PLAIN_MARGIN * residuals.squares / gaps)
        if condition is not None:
            energies = np.abs(residuals.energies)
            quadratic = energies * np.maximum(
                _PRECONDITIONED_MARGIN * top / gaps, max(_LEAST_CONDITION, condition)
            )
            errors = np.fmin(errors, np.fmin(quadratic, np.sqrt(condition * energies * top)))
    return Estimate(values, np.minimum(errors, values), norms, np.maximum(residuals.scales, top))


@dataclass(frozen=True)
class Tolerance:
    """The `count` lowest non-trivial eigenvalues, each to the relative error `tol`.

    With `ties`, also know which of them equal their neighbours, the one past the last included, as the
    canonical basis needs. `last_value` may give the eigenvalue that is known to fill the rest of the block.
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

    def judged(self, found: Estimate, bound: float) -> Estimate:
        """The estimate that an answer carries. Rough ones, which resolve no ties, may pass over a value."""
        return found.doubted(bound) if self.ties and not self.last_value else found

    def targets(self, found: Estimate) -> Floats:
        """The error allowed in each column that matters."""
        values, errors, _, scales = found
        # A value is rounded by about eps * scale; a vector that is right to eps has the error eps^2 * scale.
        allowed = np.maximum(self.tol * values, (EPS / 4 if self.tol else EPS**2) * scales)
        if not self.ties:
            return allowed[: self.count]
        # Neighbours are either shown to be apart, or both brought well within the tie rule or tol^2.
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
        allowed = np.maximum(self.tol * found.values, _PROMISED_UNITS * EPS * bound)
        return bool((self.judged(found, bound).errors <= allowed)[: self.count].all())


class StopReason(enum.Enum):
    """Why an iteration stopped."""

    CONVERGED = "the tolerance is met, or float64 can do no better"
    FLOAT32_LIMIT = "float32 can do no better"
    BLOCK_TOO_NARROW = "the block leaves no gap after the wanted values"
    EIGENSPACE_FILLS_BLOCK = "one eigenspace reaches from the last wanted value to the block's end"
    NEEDS_SHIFT = "the block's values are far closer to one another than to 0"
    STAGNATED = "this method makes too little progress"


class Widening(enum.Enum):
    """When a crowded block is given up for a wider one. The value, which is fitted, counts idle checks."""

    AT_ONCE = 0
    AFTER_STALL = 8
    NEVER = math.inf


class Outcome(NamedTuple):
    """Where an iteration ended. `ritz` makes float64 Ritz vectors of the panels."""

    reason: StopReason
    panels: Panels
    ritz: Ritz
    estimate: Estimate
    measured: Residuals  #: of the panels' own columns, in float64


class Monitor:
    """Follows an iteration's estimates, and says when to stop.

    Parameters
    ----------
    patience
        How many checks may pass without progress.
    warm_up
        How many checks to let pass at first.
    may_filter
        Whether to stop for a filter when one eigenspace fills the block.
    may_shift
        Whether to stop for a shifted preconditioner when all the block's values lie close together.
    """

    def __init__(
        self,
        blocks: Blocks,
        tolerance: Tolerance,
        patience: float = math.inf,
        widening: Widening = Widening.NEVER,
        warm_up: int = 0,
        may_filter: bool = False,
        may_shift: bool = False,
    ) -> None:
        self.tolerance, self.patience, self.widening = tolerance, patience, widening
        self.warm_up, self.may_filter, self.may_shift = warm_up, may_filter, may_shift
        self.eps, self.bound, self.in_float32 = blocks.eps, blocks.bound, blocks.eps > EPS
        #: Each judged column's error over its target at the last check, and the largest at each check.
        self.error_ratios, self.history = np.zeros(0), list[float]()
        self._best, self._values, self._idle = math.inf, np.zeros(tolerance.count), 0
        self._is_filled = False  # whether one eigenspace fills the whole block, in float64

    @property
    def error_ratio(self) -> float:
        """The largest ratio of error to target, at the last check."""
        return self.history[-1]

    @property
    def gains_by_a_step(self) -> bool:
        """Whether one more step after convergence would improve the vectors, and not stir in noise."""
        return self.error_ratio <= 1 and not self._is_filled

    def finished_panels(self, lanes: int) -> int:
        """How many leading panels need no more work, and can be locked."""
        return int(np.argmax(self.error_ratios > min(_LOCKING_RATIO, self.error_ratio / 2))) // lanes

    def check(self, found: Estimate) -> StopReason | None:
        """Record an estimate, and say whether to stop."""
        found = self.tolerance.sharpened(found)
        reachable = targets = self.tolerance.targets(found)
        values, errors, _, scales = (column[: len(targets)] for column in found)
        if self.in_float32:  # rounding a vector adds about eps^2 scale to its value
            reachable = np.maximum(targets, 2 * self.eps**2 * scales + _FLOAT32_VALUE_ERROR * values)
        self.error_ratios = errors / reachable
        self._is_filled = not self.in_float32 and found.values[-1] - values[0] < _FILLED * values[0]
        self.history.append(float(self.error_ratios.max()))
        if len(self.history) <= self.warm_up:
            return None
        if self.error_ratio <= 1 and not self.tolerance.could_be_undercut(found, len(targets)):
            if (errors > targets).any():
                return StopReason.FLOAT32_LIMIT
            if self.tolerance.values_met(found, self.bound):
                return StopReason.CONVERGED
        self._note_progress(values[: self.tolerance.count])
        rules = (
            (
                self._is_at_rounding_level,
                StopReason.FLOAT32_LIMIT if self.in_float32 else StopReason.CONVERGED,
            ),
            (self._needs_shift, StopReason.NEEDS_SHIFT),
            (self._eigenspace_fills_block, StopReason.EIGENSPACE_FILLS_BLOCK),
            (self._block_is_too_narrow, StopReason.BLOCK_TOO_NARROW),
            (self._is_out_of_patience, StopReason.STAGNATED),
            (self._float32_has_stalled, StopReason.FLOAT32_LIMIT),
            (self._only_ties_are_unresolved, StopReason.CONVERGED),
        )
        return next((reason for applies, reason in rules if applies(found)), None)

    def confirm(self, verified: Estimate, claim: StopReason | None) -> StopReason | None:
        """Like `check`, after an unverified check that ended in `claim`. Only success needs confirming."""
        return self.check(verified) or (None if claim is StopReason.CONVERGED else claim)

    def _note_progress(self, values: Floats) -> None:
        """Tell the caller how far the iteration has come, and count the checks since it last got on."""
        ratio, first = self.error_ratio, self.history[0]
        if first > 1:
            report_progress("solving for eigenvectors", 1 - math.log(np.clip(ratio, 1, first), first))
        self._idle += 1
        if (
            ratio < _RATIO_PROGRESS * self._best
            or (values < _VALUE_PROGRESS * self._values - EPS * self.bound).any()
        ):
            self._best, self._values, self._idle = ratio, values, 0

    def _is_at_rounding_level(self, found: Estimate) -> bool:
        floor = (_RESIDUAL_UNITS_32 if self.in_float32 else _RESIDUAL_UNITS_64) * self.eps * self.bound
        is_done = self._idle >= _IDLE_ROUNDING or (
            self._is_filled and self.tolerance.values_met(found, self.bound)
        )
        return is_done and found.norms[: len(self.error_ratios)].max() <= floor

    def _needs_shift(self, found: Estimate) -> bool:
        values, error = found.values, found.errors[0]
        return self.may_shift and values[-1] - values[0] + error < _SHIFTED_SPREAD * values[0]

    def _eigenspace_fills_block(self, found: Estimate) -> bool:
        """LOBPCG's corrections are then eigenvectors too, and it keeps trading good columns for them."""
        value = found.values[self.tolerance.count - 1]
        filled = found.values[-1] - value < _FILLED * value and value > self.bound / UNFILTERABLE
        return self.may_filter and self._idle >= _IDLE_FILLED and filled

    def _block_is_too_narrow(self, found: Estimate) -> bool:
        """Not if the value is exact at once: its eigenspace is then too large for any block."""
        value, error = found.values[self.tolerance.count - 1], found.errors[self.tolerance.count - 1]
        believed = _CROWDED_LEAST_UNITS * self.eps * value < error < _CROWDED_MOST_ERROR * value
        if not (
            believed and found.values[-1] - value < CROWDED * value and self._idle >= self.widening.value
        ):
            return False
        return self.widening is Widening.AT_ONCE or not self.tolerance.values_met(found, self.bound)

    def _is_out_of_patience(self, found: Estimate) -> bool:
        return self._idle >= self.patience

    def _float32_has_stalled(self, found: Estimate) -> bool:
        """A long filter piles up rounding errors."""
        return self.in_float32 and self._idle >= _IDLE_FLOAT32

    def _only_ties_are_unresolved(self, found: Estimate) -> bool:
        """The values are accurate, but lie too close to be told apart at any fair cost."""
        return self._idle >= _IDLE_UNRESOLVABLE and self.tolerance.values_met(found, self.bound)
