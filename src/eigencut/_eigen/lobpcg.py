"""Locally optimal block preconditioned conjugate gradients (Knyazev, 2001)."""

from __future__ import annotations

import math

import numpy as np

from eigencut._eigen.backends.protocol import Blocks, Products, Residuals
from eigencut._eigen.convergence import Estimate, Monitor, Outcome, Verdict, estimate
from eigencut._eigen.ritz import centred, rayleigh_ritz
from eigencut._eigen.verification import verify
from eigencut._eigen.work import CountedBlocks, Tally, Work
from eigencut._typing import EPS, Floats

_MOST_STEPS = 2000
# Rounding units by which carried inner products may be off before they are computed afresh.
_DRIFT = 100.0


class Lobpcg:
    """The iteration on three blocks of `count` panels: vectors x, last steps p, and corrections w.

    The first `count` panels hold the start. In float32, inner products among vectors and last steps
    are carried from one step to the next for as long as their rounding errors stay small.

    Attributes
    ----------
    stiffness
        The condition number at which conjugate gradients would converge at the rate seen. A weak
        preconditioner understates errors by about this factor.
    """

    def __init__(self, blocks: Blocks, count: int, monitor: Monitor, tally: Tally) -> None:
        self.blocks, self.monitor, self.tally = CountedBlocks(blocks, tally), monitor, tally
        self.x, self.p, self.w = (list(range(t * count, (t + 1) * count)) for t in range(3))
        self.width = count * blocks.lanes
        self.single = blocks.eps > EPS
        self.locked = 0  # leading panels that get no correction
        self.carried = np.zeros((2, 0, 0))  # energy and mass products of x and, after one step, p
        self.drift = 1.0
        self.values = np.zeros(self.width)
        self.trail: list[Residuals] = []
        self.rate, self.stiffness = 0.1, 10.0

    def approximate(self, most_steps: int) -> Floats:
        """Iterate until the goal is probably met, with no check of the result. Returns the values."""
        self._start()
        for _ in range(most_steps):
            verdict = self.monitor.check(self._correct())
            self._step()
            if verdict or self._forecast() <= 1:
                break
        return self.values

    def solve(self, promise: float = 0.0) -> Outcome:
        """Iterate to a verified end.

        A start that may be good enough already comes with a `promise`, the stiffness met in making it.
        """
        if promise:
            self.stiffness = promise
        else:
            self._start()
        verdict, due, steps = None, bool(promise), 0
        while True:
            if due:
                products, ritz, residuals, inherited = verify(self.blocks, self.x, self.w)
                self._record(residuals, ritz.values)
                found = estimate(ritz.values, inherited, self.stiffness)
                if final := self.monitor.confirm(found, verdict):
                    return Outcome(final, self.x, ritz, found)
                verdict = None
                self._adopt(products)
            else:
                verdict = self.monitor.check(self._correct())
            self._step()
            if (steps := steps + 1) >= _MOST_STEPS:
                verdict = Verdict.SLOW
            due = verdict is not None or self._forecast() <= 1

    def _start(self) -> None:
        products = centred(self.blocks.products(self.x), self.blocks.null_mass)
        ritz = rayleigh_ritz(products, self.width)
        self.blocks.combine(self.x, ritz.factor, ritz.offsets, self.x)
        self._carry(products, ritz.values, ritz.factor, 0)

    def _adopt(self, products: Products) -> None:
        """Carry the verified products of the vectors, all of which now have corrections."""
        self.locked = 0
        if self.carried.size:
            self.carried[:, : self.width, : self.width] = products[:2]
        else:
            self.carried, self.drift = np.array(products[:2]), math.inf

    def _correct(self) -> Estimate:
        """Put preconditioned residuals into w, and estimate errors. Locked panels keep their figures."""
        if self.trail:
            self.locked = min(self.monitor.finished_panels(self.blocks.lanes), len(self.x) - 1)
        skip = self.locked * self.blocks.lanes
        residuals = self.blocks.residuals(self.x[self.locked :], self.values[skip:], self.w[self.locked :])
        self._record(residuals.after(self.trail[-1], skip) if skip else residuals, self.values)
        return estimate(self.values, self.trail[-1], self.stiffness)

    def _step(self) -> None:
        """Replace the vectors by the best ones in the span of all three blocks."""
        self.tally.work += Work(iterations=1)
        width, blocks = self.width, self.blocks
        p = self.p[self.locked :] if self.carried.shape[1] > width else []
        products = self._products(p)
        if self._purify(products):
            products = self._products(p)
        ritz = rayleigh_ritz(products, width, drop=1e-4 if self.single else 1e-7)
        own, step = ritz.factor[:width], ritz.factor[width:]
        blocks.combine(p + self.w[self.locked :], step, -products.means[width:] @ step, self.p)
        blocks.combine(self.x, own, -products.means[:width] @ own, self.x, plus=self.p)
        both = np.hstack([ritz.factor, ritz.factor])
        both[:width, width:] = 0
        self._carry(products, ritz.values, both, width + len(p) * blocks.lanes)

    def _carry(self, products: Products, values: Floats, factor: Floats, old: int) -> None:
        """Work out the products of new columns, and how much they magnify errors in the `old` first ones'."""
        self.values, self.carried = values, factor.T @ np.array(products[:2]) @ factor
        lengths = np.maximum(self.carried[1].diagonal(), 1e-300)
        shares = factor**2 * products.mass.diagonal()[:, None] / lengths
        self.drift = float((self.drift * shares[:old].sum(axis=0) + shares[old:].sum(axis=0)).max())

    def _purify(self, products: Products) -> bool:
        """If corrections lie almost within the vectors' span, subtract that part, which swamps the rest."""
        w, width = self.w[self.locked :], self.width
        count = len(w) * self.blocks.lanes
        overlap, means = products.mass[:width, -count:], products.means[-count:]
        lengths = products.mass.diagonal()[-count:]
        new = lengths - (overlap**2).sum(axis=0)
        if (new >= self.blocks.eps**0.3 * (lengths + self.blocks.null_mass * means**2)).all():
            return False
        self.blocks.combine(self.x, -overlap, products.means[:width] @ overlap - means, w, plus=w)
        return True

    def _products(self, p: list[int]) -> Products:
        """Centred products of x, the given last steps, and the corrections."""
        blocks, width, w = self.blocks, self.width, self.w[self.locked :]
        panels = self.x + p + w
        known = len(panels) - len(w) if self.single and self.drift <= _DRIFT else 0
        products = centred(blocks.products(panels, known), blocks.null_mass)
        if known:
            kept, size = np.arange(known * blocks.lanes), known * blocks.lanes
            kept[width:] += self.locked * blocks.lanes
            products.energy[:size, :size], products.mass[:size, :size] = self.carried[:, kept[:, None], kept]
        else:
            self.drift = 1.0
        return products

    def _record(self, residuals: Residuals, values: Floats) -> None:
        """Keep the last few residuals, and judge the stiffness by their slowest decline."""
        self.trail = [*self.trail[-4:], residuals]
        count = self.monitor.goal.count
        weights = 1 / np.maximum(values[:count], 1e-3 * values[-1] + 1e-300)
        sizes = [float(np.abs(past.energies[:count]) @ weights) + 1e-300 for past in self.trail]
        self.rate = sizes[-1] / sizes[-2] if len(sizes) > 1 else 0.1
        if len(sizes) > 1:
            root = min(max(self.rate, (sizes[-1] / sizes[0]) ** (1 / (len(sizes) - 1))), 0.8) ** 0.5
            self.stiffness = max(2.0, ((1 + root) / (1 - root)) ** 2)

    def _forecast(self) -> float:
        """The excess that the next check should find."""
        return self.monitor.excess * self.rate
