"""Counting what a solve costs, in units that do not depend on the machine."""

from __future__ import annotations

from dataclasses import dataclass

from eigencut._eigen.backends.protocol import Blocks, Gram, Panels, Residuals, Steps
from eigencut._typing import Floats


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


class Tally:
    """The running total of one eigenproblem's work, which outlasts an attempt that breaks down."""

    def __init__(self) -> None:
        self.methods: list[str] = []
        self.iterations = self.products = self.preconditioner_applications = self.coarse_iterations = 0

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

    def chebyshev_steps(self, current: Panels, previous: Panels, steps: Steps) -> None:
        self._count(len(current) * len(steps))
        self.blocks.chebyshev_steps(current, previous, steps)

    def gram(self, panels: Panels, known: int = 0, in_float64: bool = False) -> Gram:
        self._count(len(panels) - known)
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
