"""The multigrid cycle, for any backend that can smooth, restrict and prolong."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import Generic, Protocol, TypeVar

Panel = TypeVar("Panel")
AnyPanel = TypeVar("AnyPanel", contravariant=True)

# Derived: Jacobi steps of these sizes make the Chebyshev polynomial of degree 2 for the eigenvalues
# 1.2 +- 0.8 of D^-1 A. The lower end of that range is fitted.
_JACOBI_STEPS = 1 / (1.2 + 0.8 * math.sqrt(0.5)), 1 / (1.2 - 0.8 * math.sqrt(0.5))


class Preconditioner(Protocol[AnyPanel]):
    """An approximate inverse of A that is symmetric and positive."""

    def solve(self, rhs: AnyPanel, x: AnyPanel) -> None:
        """Set x to the approximate solution of A x = rhs."""


class MultigridLevel(ABC, Generic[Panel]):
    """A problem with a prolongation P from a coarser one, P'AP; see `Preconditioner`.

    Parameters
    ----------
    eliminates
        Whether the coarser problem is the exact Schur complement, so that nothing is left to smooth.
    revisits
        Whether to solve twice on a coarser level that does smooth, which makes a W-cycle.
    """

    def __init__(
        self, coarser: Preconditioner[Panel], eliminates: bool = False, revisits: bool = False
    ) -> None:
        self.coarser, self.eliminates = coarser, eliminates
        self.revisited = (
            coarser if revisits and isinstance(coarser, MultigridLevel) and not coarser.eliminates else None
        )
        self._scratch: list[tuple[Panel, Panel, Panel]] = []  # one set for each thread that has come by

    def solve(self, rhs: Panel, x: Panel, from_zero: bool = True) -> None:
        """One cycle for A x = rhs."""
        try:
            scratch = self._scratch.pop()
        except IndexError:
            scratch = self.allocate(x)
        residual, coarse_rhs, correction = scratch
        if not self.eliminates:
            self.smooth(rhs, x, residual, from_zero, forward=True)
            self.residual(rhs, x, residual)
        self.restrict(rhs if self.eliminates else residual, coarse_rhs)
        self.coarser.solve(coarse_rhs, correction)
        if self.revisited:
            self.revisited.solve(coarse_rhs, correction, from_zero=False)
        self.prolong(correction, rhs if self.eliminates else x, x)
        if not self.eliminates:
            self.smooth(rhs, x, residual, from_zero=False, forward=False)
        self._scratch.append(scratch)

    @abstractmethod
    def allocate(self, like: Panel) -> tuple[Panel, Panel, Panel]:
        """One panel of this level and two of the coarser one."""

    @abstractmethod
    def smooth(self, rhs: Panel, x: Panel, spare: Panel, from_zero: bool, forward: bool) -> None:
        """Damp the rough part of the error in x. The backward smoother is the adjoint of the forward one."""

    @abstractmethod
    def residual(self, rhs: Panel, x: Panel, out: Panel) -> None:
        """out = rhs - A x."""

    @abstractmethod
    def restrict(self, fine: Panel, out: Panel) -> None:
        """out = P' fine."""

    @abstractmethod
    def prolong(self, coarse: Panel, base: Panel, out: Panel) -> None:
        """out = P coarse + base. After an elimination, `base` is first multiplied by the inverse pivots."""


class JacobiLevel(MultigridLevel[Panel]):
    """A level whose smoother is a polynomial, so that all rows can be updated at once."""

    def smooth(self, rhs: Panel, x: Panel, spare: Panel, from_zero: bool, forward: bool) -> None:
        self.relax(rhs, None if from_zero else x, _JACOBI_STEPS[0], spare)
        self.relax(rhs, spare, _JACOBI_STEPS[1], x)

    @abstractmethod
    def relax(self, rhs: Panel, x: Panel | None, step: float, out: Panel) -> None:
        """out = x + step D^-1 (rhs - A x), where None is zero.

        Coarse weights may be negative. D is the potential plus the positive weights of each row, so that
        D^-1 A still has no eigenvalue above 2.
        """
