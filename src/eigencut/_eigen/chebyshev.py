"""Chebyshev-filtered block iteration, for graphs whose wanted eigenvalues are not tiny."""

from __future__ import annotations

import math

import numpy as np

from eigencut._eigen.backends.protocol import Blocks
from eigencut._eigen.convergence import CROWDED, Estimate, Monitor, Outcome, Verdict, estimate
from eigencut._eigen.ritz import centred, rayleigh_ritz
from eigencut._eigen.verification import verify
from eigencut._eigen.work import CountedBlocks, Tally, Work
from eigencut._typing import Floats

_SHORTEST_PASS, _FIRST_PASS, _LONGEST_PASS = 4, 8, 400
# Ritz values are too high, and a cutoff that is too high costs far more than one as much too low. So it
# is set lower by a share of the gap, and a running polynomial is kept within a lopsided window.
_UNDERSHOOT, _KEEP_BELOW, _KEEP_ABOVE = 0.12, 0.4, 0.1


class Filtered:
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
        found, verdict = estimate(values, residuals), None
        self.monitor.check(found)
        while True:
            due = self._filter(found)
            values = self._rotate(found.values)
            if values[-1] < self.least_cutoff or self.steps >= most_steps:
                verdict = Verdict.SLOW
            elif not due:
                skip = self.locked * self.blocks.lanes
                residuals = self.blocks.residuals(self.x[self.locked :], values[skip:]).after(residuals, skip)
                found = estimate(values, residuals)
                verdict = self.monitor.check(found)
            if due or verdict:
                _, ritz, residuals, inherited = verify(self.blocks, self.x)
                found = estimate(ritz.values, inherited)
                if final := self.monitor.confirm(found, verdict):
                    return Outcome(final, self.x, ritz, self.monitor.goal.sharpened(found))
                verdict = None

    def _growth(self, values: Floats | float) -> Floats:
        """The logarithm of the factor by which a step favours these eigenvalues over the damped ones."""
        return np.arccosh(1 + 2 * np.maximum(self.cutoff - values, 0) / (self.blocks.bound - self.cutoff))

    def _filter(self, found: Estimate) -> bool:
        """Run one pass. Returns whether it should be the last."""
        excesses, cutoff = self.monitor.excesses, self._choose_cutoff(found)
        locked = min(self.monitor.finished_panels(self.blocks.lanes), len(self.x) - 1)
        gap = cutoff - found.values[len(excesses) - 1]
        restart = locked < self.locked or not -_KEEP_BELOW * gap <= self.cutoff - cutoff <= _KEEP_ABOVE * gap
        self.cutoff, self.locked = cutoff if restart else self.cutoff, locked

        with np.errstate(divide="ignore", invalid="ignore"):
            # A new polynomial starts a factor of two behind.
            gains = np.log(np.maximum(excesses, 1e-300)) / 2 + 0.35 + restart * math.log(2)
            needed = float(
                np.nanmax(gains / self._growth(found.values[: len(excesses)]), initial=_SHORTEST_PASS)
            )
            limit = min(self._safe_degree(found), max(_FIRST_PASS, self.steps), _LONGEST_PASS)
        degree = math.ceil(min(needed, limit))

        half = (self.blocks.bound - self.cutoff) / 2
        a, b = -1 / half, 1 + self.cutoff / half
        steps = [(2 * a, 2 * b, -1.0)] * degree
        if restart:
            steps[0] = (a, b, 0.0)
        self.blocks.advance(self.x[locked:], self.z[locked:], steps)
        if degree % 2:
            self.x[locked:], self.z[locked:] = self.z[locked:], self.x[locked:]
        self.steps += degree
        self.tally.work += Work(iterations=1)
        return degree >= needed

    def _safe_degree(self, found: Estimate) -> float:
        """The most steps after which the lowest eigenvector, or the constant, has not drowned the rest."""
        digits, lowest = -math.log(self.blocks.eps), max(found.values[0] - found.norms[0], 0.0)
        # Other columns hold about as much of the lowest eigenvector as the first column lacks.
        share = np.clip(found.norms[0] / max(self.cutoff - lowest, 1e-300), 1e-300, 1.0)
        first = min(0.36 * digits - math.log(share), 0.55 * digits) / self._growth(lowest)
        return min(float(first), float(0.7 * digits / self._growth(0.0)))

    def _choose_cutoff(self, found: Estimate) -> float:
        """The block's last value or, where that equals the wanted ones, a point below their errors' own."""
        blocks, goal = self.blocks, self.monitor.goal
        wanted, cutoff = float(found.values[goal.count - 1]), float(found.values[-1])
        if self.steps and (cutoff - wanted < CROWDED * wanted or self.tied):
            column = int(self.monitor.excesses.argmax())
            panel, lane = divmod(column, blocks.lanes)
            blocks.advance([self.x[panel]], [self.spare], [(1.0, -float(found.values[column]), 0.0)])
            energy, mass, _ = blocks.products([self.spare])
            if mass[lane, lane] > 0:
                cutoff = max(cutoff, wanted + 0.3 * (energy[lane, lane] / mass[lane, lane] - wanted))
        else:
            cutoff -= _UNDERSHOOT * (cutoff - wanted)
        return float(min(cutoff, 0.9 * blocks.bound)) if cutoff > 0 else 1e-12 * blocks.bound

    def _rotate(self, before: Floats | None) -> Floats:
        """Make the columns Ritz vectors. Given the values `before` the pass, keep the recurrence in step."""
        blocks, locked = self.blocks, self.locked
        ritz = rayleigh_ritz(centred(blocks.products(self.x), blocks.null_mass), self.width)
        if before is not None:
            # A locked column is an eigenvector, so its previous term would be a multiple of itself.
            skip = locked * blocks.lanes
            factor = ritz.factor[:, skip:].copy()
            factor[:skip] *= np.exp(-self._growth(before[:skip]))[:, None]
            offsets = ritz.offsets[skip:] * np.exp(-self._growth(0.0))
            blocks.combine(self.x[:locked] + self.z[locked:], factor, offsets, self.z[locked:])
        blocks.combine(self.x, ritz.factor, ritz.offsets, self.x)
        return ritz.values
