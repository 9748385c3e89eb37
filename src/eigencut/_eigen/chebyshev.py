"""Chebyshev-filtered subspace iteration (Rutishauser; Zhou and Saad), for eigenvalues that are not tiny."""

from __future__ import annotations

import math

import numpy as np

from eigencut._eigen.backends.protocol import Blocks, Steps
from eigencut._eigen.convergence import CROWDED, Estimate, Monitor, Outcome, StopReason, estimate
from eigencut._eigen.ritz import centered, rayleigh_ritz
from eigencut._eigen.verification import verify
from eigencut._eigen.work import CountedBlocks, Tally
from eigencut._typing import Floats

# Fitted: the fewest steps in a pass, the most in the first, and the most in any.
_SHORTEST_PASS, _FIRST_PASS, _LONGEST_PASS = 4, 8, 400
# Fitted. Ritz values are too high, and a cutoff that is too high costs far more than one as much too low.
# So it is set lower by a share of the gap, and a running polynomial is kept within a lopsided window.
_UNDERSHOOT, _KEEP_BELOW, _KEEP_ABOVE = 0.12, 0.4, 0.1
# Fitted: with no gap in the block, the cutoff lies this share of the way to a residual's Rayleigh quotient.
_PROBED_SHARE = 0.3
# Fitted: the highest cutoff as a share of the spectrum's bound, and the one that stands in for 0.
_HIGHEST_CUTOFF, _ZERO_CUTOFF = 0.9, 1e-12
# Derived: log(2) / 2, so that a pass aims at half the allowed error.
_MARGIN = 0.35
# Fitted: the shares of the precision's digits by which a pass may magnify what the other columns hold of the
# lowest eigenvector; that vector, however little they hold; and the constant vector.
_IMPURITY_DIGITS, _LOWEST_DIGITS, _CONSTANT_DIGITS = 0.36, 0.55, 0.7


def chebyshev_coefficients(cutoff: float, bound: float, degree: int, restart: bool = True) -> Steps:
    """T_(m+1)(t) = 2 t T_m(t) - T_(m-1)(t), where t runs from 1 at `cutoff` to -1 at `bound`."""
    half = (bound - cutoff) / 2
    a, b = -1 / half, 1 + cutoff / half
    return [(a, b, 0.0) if restart else (2 * a, 2 * b, -1.0)] + [(2 * a, 2 * b, -1.0)] * (degree - 1)


class ChebyshevIteration:
    """The iteration on two blocks of `count` panels, and one spare panel.

    A Chebyshev polynomial damps the spectrum above a cutoff. It is applied in passes, short enough
    that the columns stay independent. The Rayleigh-Ritz step between passes is applied to both
    terms of the recurrence, so that the polynomial's degree keeps growing from pass to pass.

    Parameters
    ----------
    least_cutoff
        Give up if the block's values fall below this, where a preconditioner does better.
    tied
        Whether one eigenspace is expected to fill the block, so that its values show no gap.
    """

    def __init__(
        self,
        blocks: Blocks,
        count: int,
        monitor: Monitor,
        tally: Tally,
        least_cutoff: float = 0.0,
        tied: bool = False,
    ) -> None:
        self.tied, self.tally = tied, tally
        self.blocks, self.monitor, self.least_cutoff = CountedBlocks(blocks, tally), monitor, least_cutoff
        self.x, self.z, self.spare = list(range(count)), list(range(count, 2 * count)), 2 * count
        self.width = count * blocks.lanes
        self.cutoff = math.nan
        self.locked = 0  # leading panels that are not filtered
        self.steps = 0

    def solve(self, most_steps: int = 200_000) -> Outcome:
        """Iterate from the first `count` panels to a verified end."""
        values = self._rotate(None)
        residuals = self.blocks.residuals(self.x, values)
        found, reason = estimate(values, residuals), None
        self.monitor.check(found)
        while True:
            due = self._filter(found)
            values = self._rotate(found.values)
            if values[-1] < self.least_cutoff or self.steps >= most_steps:
                reason = StopReason.STAGNATED
            elif not due:
                skip = self.locked * self.blocks.lanes
                residuals = self.blocks.residuals(self.x[self.locked :], values[skip:]).after(residuals, skip)
                found = estimate(values, residuals)
                reason = self.monitor.check(found)
            if due or reason:
                _, ritz, residuals, inherited = verify(self.blocks, self.x)
                found = estimate(ritz.values, inherited)
                if final := self.monitor.confirm(found, reason):
                    return Outcome(final, self.x, ritz, self.monitor.tolerance.sharpened(found), residuals)
                reason = None

    def _growth(self, values: Floats | float) -> Floats:
        """The logarithm of the factor by which a step favours these eigenvalues over the damped ones."""
        return np.arccosh(1 + 2 * np.maximum(self.cutoff - values, 0) / (self.blocks.bound - self.cutoff))

    def _filter(self, found: Estimate) -> bool:
        """Run one pass. Returns whether it should be the last."""
        error_ratios, cutoff = self.monitor.error_ratios, self._choose_cutoff(found)
        locked = min(self.monitor.finished_panels(self.blocks.lanes), len(self.x) - 1)
        gap = cutoff - found.values[len(error_ratios) - 1]
        restart = locked < self.locked or not -_KEEP_BELOW * gap <= self.cutoff - cutoff <= _KEEP_ABOVE * gap
        self.cutoff, self.locked = cutoff if restart else self.cutoff, locked

        with np.errstate(divide="ignore", invalid="ignore"):
            # Errors go with the square of a vector's impurity, and T_m(cosh g) is only half of exp(m g).
            gains = np.log(np.maximum(error_ratios, 1e-300)) / 2 + _MARGIN + restart * math.log(2)
            needed = float(
                np.nanmax(gains / self._growth(found.values[: len(error_ratios)]), initial=_SHORTEST_PASS)
            )
            limit = min(self._safe_degree(found), max(_FIRST_PASS, self.steps), _LONGEST_PASS)
        degree = math.ceil(min(needed, limit))

        steps = chebyshev_coefficients(self.cutoff, self.blocks.bound, degree, restart)
        self.blocks.chebyshev_steps(self.x[locked:], self.z[locked:], steps)
        if degree % 2:
            self.x[locked:], self.z[locked:] = self.z[locked:], self.x[locked:]
        self.steps += degree
        self.tally.iterations += 1
        return degree >= needed

    def _safe_degree(self, found: Estimate) -> float:
        """The most steps after which the lowest eigenvector, or the constant, has not drowned the rest."""
        digits, lowest = -math.log(self.blocks.eps), max(found.values[0] - found.norms[0], 0.0)
        # Other columns hold about as much of the lowest eigenvector as the first column lacks.
        share = np.clip(found.norms[0] / max(self.cutoff - lowest, 1e-300), 1e-300, 1.0)
        lowest_digits = min(_IMPURITY_DIGITS * digits - math.log(share), _LOWEST_DIGITS * digits)
        return float(min(lowest_digits / self._growth(lowest), _CONSTANT_DIGITS * digits / self._growth(0.0)))

    def _choose_cutoff(self, found: Estimate) -> float:
        """Where damping starts: near the block's last value.

        If that equals the wanted ones, the Rayleigh quotient of the worst residual shows where the
        eigenvalues lie that are still to be damped.
        """
        blocks, tolerance = self.blocks, self.monitor.tolerance
        wanted, cutoff = float(found.values[tolerance.count - 1]), float(found.values[-1])
        if self.steps and (cutoff - wanted < CROWDED * wanted or self.tied):
            column = int(self.monitor.error_ratios.argmax())
            panel, lane = divmod(column, blocks.lanes)
            blocks.chebyshev_steps([self.x[panel]], [self.spare], [(1.0, -float(found.values[column]), 0.0)])
            energy, mass, _ = blocks.gram([self.spare])
            if mass[lane, lane] > 0:
                quotient = float(energy[lane, lane] / mass[lane, lane])
                cutoff = max(cutoff, wanted + _PROBED_SHARE * (quotient - wanted))
        else:
            cutoff -= _UNDERSHOOT * (cutoff - wanted)
        return min(cutoff, _HIGHEST_CUTOFF * blocks.bound) if cutoff > 0 else _ZERO_CUTOFF * blocks.bound

    def _rotate(self, before: Floats | None) -> Floats:
        """Make the columns Ritz vectors. Given the values `before` the pass, keep the recurrence in step."""
        blocks, locked = self.blocks, self.locked
        ritz = rayleigh_ritz(centered(blocks.gram(self.x), blocks.null_mass), self.width)
        if before is not None:
            # A locked column is an eigenvector, so its previous term would be a multiple of itself.
            skip = locked * blocks.lanes
            factor = ritz.factor[:, skip:].copy()
            factor[:skip] *= np.exp(-self._growth(before[:skip]))[:, None]
            offsets = ritz.offsets[skip:] * np.exp(-self._growth(0.0))
            blocks.combine(self.x[:locked] + self.z[locked:], factor, offsets, self.z[locked:])
        blocks.combine(self.x, ritz.factor, ritz.offsets, self.x)
        return ritz.values
