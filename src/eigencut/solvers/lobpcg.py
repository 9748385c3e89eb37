"""Locally optimal block preconditioned conjugate gradients (Knyazev, 2001)."""

from __future__ import annotations

import math

import numpy as np

from eigencut.arrays import EPS, Floats
from eigencut.solvers.accuracy import Estimate, Monitor, Outcome, Verdict, estimate
from eigencut.solvers.blocks import Blocks, Products, Residuals
from eigencut.solvers.ritz import centred, rayleigh_ritz
from eigencut.solvers.verification import verify

_MOST_STEPS = 2000
# Rounding units by which carried inner products may be off before they are computed afresh.
_DRIFT = 100.0


class Lobpcg:
    """The iteration on three blocks of `count` panels: vectors, last steps, and corrections.

    The first `count` panels hold the start. In float32, inner products among vectors and last steps
    are carried from one step to the next for as long as their rounding errors stay small.
    """

    def __init__(self, blocks: Blocks, count: int, monitor: Monitor) -> None:
        self.blocks, self.monitor = blocks, monitor
        self.x, self.p, self.w = (list(range(t * count, (t + 1) * count)) for t in range(3))
        self.width = count * blocks.lanes
        self.single = blocks.eps > EPS
        self.locked = 0  # leading panels that get no correction
        self.carried = np.zeros((2, 0, 0))  # energy and mass products of x and, after one step, p
        self.drift = 1.0
        self.residuals = Residuals(*np.zeros((3, 0)))
        self.values = np.zeros(self.width)

    def approximate(self, most_steps: int) -> Floats:
        """Iterate until the goal is probably met, with no check of the result. Returns the values."""
        self._start()
        for _ in range(most_steps):
            verdict = self.monitor.check(self._correct())
            self._step()
            if verdict or self._forecast() <= 1:
                break
        return self.values

    def solve(self, promising: bool = False) -> Outcome:
        """Iterate to a verified end. A `promising` start is checked before anything else is done."""
        if not promising:
            self._start()
        verdict = None
        for step in range(_MOST_STEPS + 1):
            if not (promising or verdict or step == _MOST_STEPS):
                verdict = self.monitor.check(self._correct())
            else:
                products, ritz, found, self.residuals = verify(self.blocks, self.x, self.w, self._stiffness())
                final = self.monitor.check(found)
                if final or verdict not in (None, Verdict.MET) or step == _MOST_STEPS:
                    return Outcome(final or verdict or Verdict.SLOW, self.x, ritz, found)
                verdict = None
                self._adopt(products)
            self._step()
            promising = self._forecast() <= 1
        raise AssertionError("the last step returns")

    def _start(self) -> None:
        products = centred(self.blocks.products(self.x), self.blocks.null_mass)
        ritz = rayleigh_ritz(products, self.width)
        self.blocks.combine(self.x, ritz.factor, ritz.offsets, self.x)
        self.values, self.carried = ritz.values, _projected(products, ritz.factor)
        self.drift = _growth(products, ritz.factor)

    def _adopt(self, products: Products) -> None:
        """Replace the carried products of the vectors by verified ones, after which no panel is locked."""
        self.locked = 0
        if self.carried.size:
            self.carried[:, : self.width, : self.width] = products[:2]
        else:
            self.carried, self.drift = np.array(products[:2]), math.inf

    def _correct(self) -> Estimate:
        """Put preconditioned residuals into w, and estimate errors. Locked panels keep their figures."""
        if len(self.residuals.squares):
            self.locked = min(self.monitor.finished_panels(self.blocks.lanes), len(self.x) - 1)
        skip = self.locked * self.blocks.lanes
        fresh = self.blocks.residuals(self.x[self.locked :], self.values[skip:], self.w[self.locked :])
        if skip:
            fresh = Residuals._make(
                np.append(old[:skip], new) for old, new in zip(self.residuals, fresh, strict=True)
            )
        self.residuals = fresh
        return estimate(self.values, fresh, self._stiffness())

    def _step(self) -> None:
        """Replace the vectors by the best ones in the span of all three blocks."""
        width, blocks = self.width, self.blocks
        p = self.p[self.locked :] if self.carried.shape[1] > width else []
        others = p + self.w[self.locked :]
        products = self._products(p)
        ritz = rayleigh_ritz(products, width, drop=1e-4 if self.single else 1e-7)
        own, step = ritz.factor[:width], ritz.factor[width:]
        blocks.combine(others, step, -products.means[width:] @ step, self.p)
        blocks.combine(self.x, own, -products.means[:width] @ own, self.x, plus=self.p)

        both = np.hstack([ritz.factor, ritz.factor])
        both[:width, width:] = 0
        self.values, self.carried = ritz.values, _projected(products, both)
        old = width + len(p) * blocks.lanes
        shares = both**2 * products.mass.diagonal()[:, None] / np.maximum(self.carried[1].diagonal(), 1e-300)
        self.drift = float((self.drift * shares[:old].sum(axis=0) + shares[old:].sum(axis=0)).max())

    def _products(self, p: list[int]) -> Products:
        """Centred products of x, the given last steps, and the corrections."""
        blocks, width, w = self.blocks, self.width, self.w[self.locked :]
        panels = self.x + p + w
        known = len(panels) - len(w) if self.single and self.drift <= _DRIFT else 0
        products = centred(blocks.products(panels, known), blocks.null_mass)
        if known:
            kept = np.r_[:width, 2 * width - len(p) * blocks.lanes : 2 * width]
            products.energy[: len(kept), : len(kept)], products.mass[: len(kept), : len(kept)] = self.carried[
                :, kept[:, None], kept
            ]
        else:
            self.drift = 1.0
        return products

    def _rate(self) -> float:
        """The factor by which a step has lately cut the error."""
        recent = np.maximum(self.monitor.history[-4:], 1e-300)
        return float((recent[-1] / recent[0]) ** (1 / (len(recent) - 1))) if len(recent) > 1 else 0.1

    def _forecast(self) -> float:
        history = self.monitor.history
        return history[-1] * max(self._rate(), history[-1] / history[-2] if len(history) > 1 else 0.0)

    def _stiffness(self) -> float:
        """The condition number at which conjugate gradients would converge at the rate seen."""
        root = min(self._rate(), 0.9) ** 0.25
        return max(2.0, ((1 + root**2) / (1 - root**2)) ** 2)


def _projected(products: Products, factor: Floats) -> Floats:
    return factor.T @ np.array(products[:2]) @ factor


def _growth(products: Products, factor: Floats) -> float:
    """How much combining columns into unit vectors magnifies errors in their products."""
    return float((products.mass.diagonal() @ factor**2).max())
