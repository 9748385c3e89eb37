"""Counting what a solve costs, in units that do not depend on the machine."""

from __future__ import annotations

import math
from dataclasses import dataclass

from eigencut._eigen.backends.protocol import Blocks, Gram, Panels, Residuals, Steps
from eigencut._typing import EPS, Floats

# Fitted: nominal nanoseconds for one float32 column and an entry of the matrix, or a row of another column;
# for the cube of a Rayleigh-Ritz step's size; and for a call. A preconditioner costs so many products.
_ENTRY_COST, _ROW_COST, _RITZ_COST, _CALL_COST, _PRECONDITIONER_COST = 0.06, 0.06, 0.6, 100_000, 8


@dataclass(frozen=True)
class Work:
    """What a solve did, summed over all components and attempts. It is the same on any number of threads.

    Attributes
    ----------
    methods : tuple of str
        The solvers that ran, each named once, in the order in which they were first tried.
    iterations : int
        LOBPCG steps, and passes of the Chebyshev filter. Each ends in a Rayleigh-Ritz step.
    products : int
        Products of the Laplacian with one vector, apart from those inside a preconditioner.
    preconditioner_applications : int
        Multigrid cycles or solves with the Cholesky factor, also counted by the vector.
    coarse_iterations : int
        LOBPCG steps on the coarser graphs that give the multilevel solver its start. The other counts
        leave these graphs out.
    """

    methods: tuple[str, ...] = ()
    iterations: int = 0
    products: int = 0
    preconditioner_applications: int = 0
    coarse_iterations: int = 0

    def __add__(self, other: Work) -> Work:
        return Work(
            tuple(dict.fromkeys(self.methods + other.methods)),
            self.iterations + other.iterations,
            self.products + other.products,
            self.preconditioner_applications + other.preconditioner_applications,
            self.coarse_iterations + other.coarse_iterations,
        )


class OverBudget(Exception):
    """The iterations have cost more than a direct solve would."""


class Tally:
    """The running total of one eigenproblem's work, which outlasts an attempt that breaks down.

    It raises `OverBudget` once that exceeds `budget`, in nominal nanoseconds, on a matrix of this shape.
    """

    def __init__(self, budget: float = math.inf, rows: int = 0, entries: int = 0) -> None:
        self.methods: list[str] = []
        self.iterations = self.products = self.preconditioner_applications = self.coarse_iterations = 0
        self.budget, self.rows, self.entries = budget, rows, entries

    def spend(self, nanoseconds: float) -> None:
        """Take a cost from the budget."""
        self.budget -= nanoseconds
        if self.budget < 0:
            raise OverBudget

    def total(self) -> Work:
        """The counts so far."""
        counts = self.iterations, self.products, self.preconditioner_applications, self.coarse_iterations
        return Work(tuple(dict.fromkeys(self.methods)), *counts)


class CountedBlocks:
    """`Blocks` that add their products and preconditioner applications to a tally."""

    def __init__(self, blocks: Blocks, tally: Tally) -> None:
        self.blocks, self.tally = blocks, tally
        self.lanes, self.eps = blocks.lanes, blocks.eps
        self.bound, self.null_mass = blocks.bound, blocks.null_mass
        self.words = 1 if blocks.eps > EPS else 2

    def chebyshev_steps(self, current: Panels, previous: Panels, steps: Steps) -> None:
        self._count(len(current) * len(steps))
        self.tally.spend(_CALL_COST / 20 * len(current) * len(steps))
        self.blocks.chebyshev_steps(current, previous, steps)

    def gram(self, panels: Panels, known: int = 0, in_float64: bool = False) -> Gram:
        self._count(len(panels) - known)
        width = len(panels) * self.lanes
        self.tally.spend((_ROW_COST * self.tally.rows * self.words + _RITZ_COST * width) * width**2)
        return self.blocks.gram(panels, known, in_float64)

    def combine(
        self, sources: Panels, factor: Floats, offsets: Floats, targets: Panels, plus: Panels = ()
    ) -> None:
        self.blocks.combine(sources, factor, offsets, targets, plus)

    def residuals(
        self, panels: Panels, values: Floats, into: Panels = (), in_float64: bool = False
    ) -> Residuals:
        self._count(len(panels), preconditioned=len(into))
        return self.blocks.residuals(panels, values, into, in_float64)

    def _count(self, multiplied: int, preconditioned: int = 0) -> None:
        self.tally.products += multiplied * self.lanes
        self.tally.preconditioner_applications += preconditioned * self.lanes
        columns = (multiplied + _PRECONDITIONER_COST * preconditioned) * self.lanes * self.words
        self.tally.spend(_CALL_COST + _ENTRY_COST * columns * (self.tally.entries + 4 * self.tally.rows))
