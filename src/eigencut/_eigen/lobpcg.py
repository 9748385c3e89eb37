"""Locally optimal block preconditioned conjugate gradients (Knyazev, 2001)."""

from __future__ import annotations

import math

import numpy as np

from eigencut._eigen.backends.protocol import Blocks, Gram, Residuals
from eigencut._eigen.convergence import Estimate, Monitor, Outcome, StopReason, estimate
from eigencut._eigen.ritz import centered, rayleigh_ritz
from eigencut._eigen.verification import verify
from eigencut._eigen.work import CountedBlocks, Tally
from eigencut._typing import EPS, Floats

# A safety cap on the steps of one attempt.
_MOST_STEPS = 2000
# Fitted: rounding units by which carried inner products may be off before they are computed afresh.
_MOST_DRIFT = 100.0
# Fitted, near the root of the rounding unit: a column is dropped if less than this share of it is new.
_DROP_32, _DROP_64 = 1e-4, 1e-7
# Fitted: corrections are orthogonalised explicitly if less than eps to this power of one of them is new.
_ORTHOGONALIZE_POWER = 0.3
# Fitted: the rate of convergence and condition number assumed at first, and the limits on their estimates.
_FIRST_RATE, _FIRST_CONDITION, _SLOWEST_RATE, _LEAST_CONDITION = 0.1, 10.0, 0.8, 2.0
# Fitted: the rate is taken over this many steps, with no value counting as less than this share of the last.
_RATE_STEPS, _LEAST_VALUE = 4, 1e-3


class Lobpcg:
    """The iteration on three blocks of `count` panels: vectors x, last steps p, and corrections w.

    The first `count` panels hold the start. In float32, inner products among vectors and last steps
    are carried from one step to the next for as long as their rounding errors stay small.

    Attributes
    ----------
    condition_estimate
        The condition number at which conjugate gradients would converge at the rate seen. A weak
        preconditioner understates errors by about this factor.
    """

    def __init__(self, blocks: Blocks, count: int, monitor: Monitor, tally: Tally) -> None:
        self.blocks, self.monitor, self.tally = CountedBlocks(blocks, tally), monitor, tally
        self.x, self.p, self.w = (list(range(t * count, (t + 1) * count)) for t in range(3))
        self.width = count * blocks.lanes
        self.in_float32 = blocks.eps > EPS
        self.locked = 0  # leading panels that get no correction
        self.carried = np.zeros((2, 0, 0))  # energy and mass products of x and, after one step, p
        self.drift = 1.0
        self.values = np.zeros(self.width)
        self.residual_history: list[Residuals] = []
        self.rate, self.condition_estimate = _FIRST_RATE, _FIRST_CONDITION

    def approximate(self, most_steps: int) -> Floats:
        """Iterate until the tolerance is probably met, with no check of the result. Returns the values."""
        self._start()
        for _ in range(most_steps):
            reason = self.monitor.check(self._correct())
            self._step()
            if reason or self._forecast() <= 1:
                break
        return self.values

    def solve(self, start_condition: float = 0.0, most_steps: float = math.inf) -> Outcome:
        """Iterate to a verified end.

        A start that may have converged already is verified at once. It comes with `start_condition`,
        the `condition_estimate` of the coarse solve that made it.
        """
        if start_condition:
            self.condition_estimate = start_condition
        else:
            self._start()
        reason, due, steps = None, bool(start_condition), 0
        while True:
            if due:
                gram, ritz, residuals, inherited = verify(self.blocks, self.x, self.w)
                self._record(residuals, ritz.values)
                found = estimate(ritz.values, inherited, self.condition_estimate)
                if final := self.monitor.confirm(found, reason):
                    return Outcome(final, self.x, ritz, found, residuals)
                reason = None
                self._adopt(gram)
            else:
                reason = self.monitor.check(self._correct())
            if reason is not StopReason.CONVERGED or self.monitor.gains_by_a_step:
                self._step()
            if (steps := steps + 1) >= min(most_steps, _MOST_STEPS):
                reason = StopReason.STAGNATED
            due = reason is not None or self._forecast() <= 1

    def _start(self) -> None:
        gram = centered(self.blocks.gram(self.x), self.blocks.null_mass)
        ritz = rayleigh_ritz(gram, self.width)
        self.blocks.combine(self.x, ritz.factor, ritz.offsets, self.x)
        self._carry(gram, ritz.values, ritz.factor, 0)

    def _adopt(self, gram: Gram) -> None:
        """Carry the verified products of the vectors, all of which now have corrections."""
        self.locked = 0
        if self.carried.size:
            self.carried[:, : self.width, : self.width] = gram[:2]
        else:
            self.carried, self.drift = np.array(gram[:2]), math.inf

    def _correct(self) -> Estimate:
        """Put preconditioned residuals into w, and estimate errors. Locked panels keep their figures."""
        if self.residual_history:
            self.locked = min(self.monitor.finished_panels(self.blocks.lanes), len(self.x) - 1)
        skip = self.locked * self.blocks.lanes
        residuals = self.blocks.residuals(self.x[self.locked :], self.values[skip:], self.w[self.locked :])
        self._record(residuals.after(self.residual_history[-1], skip) if skip else residuals, self.values)
        return estimate(self.values, self.residual_history[-1], self.condition_estimate)

    def _step(self) -> None:
        """Replace the vectors by the best ones in the span of all three blocks."""
        self.tally.iterations += 1
        width, blocks = self.width, self.blocks
        p = self.p[self.locked :] if self.carried.shape[1] > width else []
        gram = self._gram(p)
        if self._orthogonalize_corrections(gram):
            gram = self._gram(p)
        ritz = rayleigh_ritz(gram, width, drop=_DROP_32 if self.in_float32 else _DROP_64)
        own, step = ritz.factor[:width], ritz.factor[width:]
        blocks.combine(p + self.w[self.locked :], step, -gram.means[width:] @ step, self.p)
        blocks.combine(self.x, own, -gram.means[:width] @ own, self.x, plus=self.p)
        both = np.hstack([ritz.factor, ritz.factor])
        both[:width, width:] = 0
        self._carry(gram, ritz.values, both, width + len(p) * blocks.lanes)

    def _carry(self, gram: Gram, values: Floats, factor: Floats, old: int) -> None:
        """Work out the products of new columns, and how much they magnify errors in the `old` first ones'."""
        self.values, self.carried = values, factor.T @ np.array(gram[:2]) @ factor
        lengths = np.maximum(self.carried[1].diagonal(), 1e-300)
        shares = factor**2 * gram.mass.diagonal()[:, None] / lengths
        self.drift = float((self.drift * shares[:old].sum(axis=0) + shares[old:].sum(axis=0)).max())

    def _orthogonalize_corrections(self, gram: Gram) -> bool:
        """If corrections lie almost within the vectors' span, subtract that part, which swamps the rest."""
        w, width = self.w[self.locked :], self.width
        count = len(w) * self.blocks.lanes
        overlap, means = gram.mass[:width, -count:], gram.means[-count:]
        lengths = gram.mass.diagonal()[-count:]
        new = lengths - (overlap**2).sum(axis=0)
        if (
            new >= self.blocks.eps**_ORTHOGONALIZE_POWER * (lengths + self.blocks.null_mass * means**2)
        ).all():
            return False
        self.blocks.combine(self.x, -overlap, gram.means[:width] @ overlap - means, w, plus=w)
        return True

    def _gram(self, p: list[int]) -> Gram:
        """Centred products of x, the given last steps, and the corrections."""
        blocks, width, w = self.blocks, self.width, self.w[self.locked :]
        panels = self.x + p + w
        known = len(panels) - len(w) if self.in_float32 and self.drift <= _MOST_DRIFT else 0
        gram = centered(blocks.gram(panels, known), blocks.null_mass)
        if known:
            kept, size = np.arange(known * blocks.lanes), known * blocks.lanes
            kept[width:] += self.locked * blocks.lanes
            gram.energy[:size, :size], gram.mass[:size, :size] = self.carried[:, kept[:, None], kept]
        else:
            self.drift = 1.0
        return gram

    def _record(self, residuals: Residuals, values: Floats) -> None:
        """Keep the last few residuals, and estimate the condition number c from their slowest decline.

        Conjugate gradients multiply r'Tr by ((sqrt(c) - 1) / (sqrt(c) + 1))^2 in each step.
        """
        self.residual_history = [*self.residual_history[-_RATE_STEPS:], residuals]
        count = self.monitor.tolerance.count
        weights = 1 / np.maximum(values[:count], _LEAST_VALUE * values[-1] + 1e-300)
        sizes = [float(np.abs(past.energies[:count]) @ weights) + 1e-300 for past in self.residual_history]
        if len(sizes) > 1:
            self.rate, mean_rate = sizes[-1] / sizes[-2], (sizes[-1] / sizes[0]) ** (1 / (len(sizes) - 1))
            root = min(max(self.rate, mean_rate), _SLOWEST_RATE) ** 0.5
            self.condition_estimate = max(_LEAST_CONDITION, ((1 + root) / (1 - root)) ** 2)

    def _forecast(self) -> float:
        """The error ratio that the next check should find."""
        return self.monitor.error_ratio * self.rate
