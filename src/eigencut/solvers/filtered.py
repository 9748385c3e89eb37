"""Chebyshev-filtered block iteration, for graphs whose wanted eigenvalues are not tiny."""

from __future__ import annotations

import math

import numpy as np

from eigencut.arrays import Floats
from eigencut.solvers.accuracy import Estimate, Monitor, Outcome, Verdict, estimate
from eigencut.solvers.blocks import Blocks
from eigencut.solvers.ritz import centred, rayleigh_ritz
from eigencut.solvers.verification import verify

_LONGEST_PASS = 400


class Filtered:
    """The iteration on two blocks of `count` panels, and one spare panel.

    A Chebyshev polynomial damps the spectrum above a cutoff. It is applied in passes, short enough
    that the columns stay independent. The Rayleigh-Ritz step between passes is applied to both
    terms of the recurrence, so that the polynomial's degree keeps growing from pass to pass.

    Parameters
    ----------
    least_cutoff
        Give up if the block's values fall below this, where a preconditioner does better.
    """

    def __init__(self, blocks: Blocks, count: int, monitor: Monitor, least_cutoff: float = 0.0) -> None:
        self.blocks, self.monitor, self.least_cutoff = blocks, monitor, least_cutoff
        self.x, self.z, self.spare = list(range(count)), list(range(count, 2 * count)), 2 * count
        self.width = count * blocks.lanes
        self.cutoff = math.nan
        self.locked = 0  # leading panels that are not filtered
        self.steps = 0

    def solve(self, most_steps: int = 200_000) -> Outcome:
        """Iterate from the first `count` panels to a verified end."""
        values = self._rotate(continuing=False)
        residuals = self.blocks.residuals(self.x, values)
        found, verdict = estimate(values, residuals), None
        self.monitor.check(found)
        while True:
            expected = self._filter(found)
            values = self._rotate(continuing=True)
            if values[-1] < self.least_cutoff or self.steps >= most_steps:
                verdict = Verdict.SLOW
            elif not expected:
                skip = self.locked * self.blocks.lanes
                fresh = self.blocks.residuals(self.x[self.locked :], values[skip:])
                residuals = fresh.after(residuals, skip)
                found = estimate(values, residuals)
                verdict = self.monitor.check(found)
            if expected or verdict:
                _, ritz, residuals, inherited = verify(self.blocks, self.x)
                found = estimate(ritz.values, inherited)
                final = self.monitor.check(found)
                if final or verdict not in (None, Verdict.MET):
                    return Outcome(
                        final or verdict or Verdict.SLOW, self.x, ritz, self.monitor.goal.sharpened(found)
                    )
                verdict = None

    def _growth(self, values: Floats | float) -> Floats:
        """The logarithm of the factor by which a step favours these eigenvalues over the damped ones."""
        return np.arccosh(1 + 2 * np.maximum(self.cutoff - values, 0) / (self.blocks.bound - self.cutoff))

    def _filter(self, found: Estimate) -> bool:
        """Run one pass. Returns whether it should be the last."""
        excesses = self.monitor.excesses
        critical = float(found.values[min(len(excesses), self.width) - 1])
        cutoff = self._choose_cutoff(found)
        locked = min(self.monitor.finished_panels(self.blocks.lanes), len(self.x) - 1)
        # Starting afresh costs a factor of two, so keep the polynomial while its cutoff is nearly right.
        restart = locked < self.locked or not abs(cutoff - self.cutoff) <= 0.25 * (cutoff - critical)
        self.cutoff, self.locked = cutoff if restart else self.cutoff, locked

        with np.errstate(divide="ignore", invalid="ignore"):
            gains = np.log(np.maximum(excesses, 1e-300)) / 2 + (0.9 if restart else 0.2)
            needed = np.nanmax(gains / self._growth(found.values[: len(excesses)]))
            lowest = max(found.values[0] - found.norms[0], 0.0)
            precision = -math.log(self.blocks.eps)
            head_start = min(1.0, found.norms[0] / max(cutoff - lowest, 1e-300))
            safe = min(
                (0.36 * precision - math.log(max(head_start, 1e-300))) / self._growth(lowest),
                0.7 * precision / self._growth(0.0),
            )
        degree = math.ceil(max(1, min(float(needed), float(safe), max(8, self.steps), _LONGEST_PASS)))

        half = (self.blocks.bound - self.cutoff) / 2
        a, b = -1 / half, 1 + self.cutoff / half
        steps = [(2 * a, 2 * b, -1.0)] * degree
        if restart:
            steps[0] = (a, b, 0.0)
        self.blocks.advance(self.x[locked:], self.z[locked:], steps)
        if degree % 2:
            self.x[locked:], self.z[locked:] = self.z[locked:], self.x[locked:]
        self.steps += degree
        self.values = found.values
        return bool(degree >= needed)

    def _choose_cutoff(self, found: Estimate) -> float:
        """The block's last value or, where that equals the wanted ones, a point below their errors' own."""
        wanted, cutoff = float(found.values[self.monitor.goal.count - 1]), float(found.values[-1])
        if self.steps and (cutoff - wanted < 1e-3 * wanted or self.monitor.goal.last_value):
            column = int(self.monitor.excesses.argmax())
            blocks, (panel, lane) = self.blocks, divmod(column, self.blocks.lanes)
            blocks.advance([self.x[panel]], [self.spare], [(1.0, -found.values[column], 0.0)])
            energy, mass, _ = blocks.products([self.spare])
            if mass[lane, lane] > 0:
                cutoff = max(cutoff, wanted + 0.3 * (energy[lane, lane] / mass[lane, lane] - wanted))
        return min(cutoff, 0.9 * self.blocks.bound) if cutoff > 0 else 1e-12 * self.blocks.bound

    def _rotate(self, continuing: bool) -> Floats:
        blocks, locked = self.blocks, self.locked
        ritz = rayleigh_ritz(centred(blocks.products(self.x), blocks.null_mass), self.width)
        if continuing:
            # A locked column is an eigenvector, so its previous term would be a multiple of itself.
            skip = locked * blocks.lanes
            factor = ritz.factor[:, skip:].copy()
            factor[:skip] *= np.exp(-self._growth(self.values[:skip]))[:, None]
            offsets = ritz.offsets[skip:] * np.exp(-self._growth(0.0))
            blocks.combine(self.x[:locked] + self.z[locked:], factor, offsets, self.z[locked:])
        blocks.combine(self.x, ritz.factor, ritz.offsets, self.x)
        return ritz.values
