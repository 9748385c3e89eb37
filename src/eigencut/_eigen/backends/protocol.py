"""What an iteration needs of the machine that holds its vectors.

The iterations never see a vector: they name panels, which are groups of `lanes` columns with one
row a vertex, and work on the small matrices that come back. So the same code drives threads, a
cluster or a GPU.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from eigencut._typing import Array, Bools, Floats, Ints

Panels = Sequence[int]
#: The coefficients (a, b, c) of each step of a three-term recurrence.
Steps = Sequence[tuple[float, float, float]]

# Fitted: no vector's scale counts as less than this share of the spectrum's bound.
_LEAST_SCALE = 1e-8


@functools.lru_cache(8)
def _lower_triangle(size: int) -> Bools:
    return np.tri(size, dtype=np.bool_)


class Gram(NamedTuple):
    """Inner products of the columns S of some panels."""

    energy: Floats  #: S' A S
    mass: Floats  #: S' M S
    means: Floats  #: the mass-weighted mean of each column

    @classmethod
    def from_upper(cls, upper: Floats, means: Floats) -> Gram:
        """From the upper triangles of the two matrices, stacked."""
        energy, mass = np.where(_lower_triangle(len(means)), upper.transpose(0, 2, 1), upper)
        return cls(energy, mass, means)


class Residuals(NamedTuple):
    """Column by column, for r = A x - value M x."""

    squares: Floats  #: r' M^-1 r
    scales: Floats  #: 2 x' diag(A) x, the size of the operator where x lives
    energies: Floats  #: r' T r for the preconditioner T; zero if it was not applied

    @classmethod
    def from_sums(cls, sums: Floats, bound: float) -> Residuals:
        """From the three rows r' M^-1 r, x' diag(A) x and r' T r."""
        return cls(sums[0], np.maximum(2 * sums[1], _LEAST_SCALE * bound), sums[2])

    def after(self, earlier: Residuals, count: int) -> Residuals:
        """These, preceded by the first `count` columns of others."""
        return Residuals._make(np.hstack([np.array(earlier)[:, :count], self]))


class Blocks(Protocol):
    """Numbered panels of vectors, and the eigenproblem A x = value M x that acts on them."""

    lanes: int  #: columns in a panel
    eps: float  #: the rounding unit of the panels
    bound: float  #: no eigenvalue is larger
    null_mass: float  #: 1' M 1 if the constant vector has eigenvalue 0, and otherwise 0

    def chebyshev_steps(self, current: Panels, previous: Panels, steps: Steps) -> None:
        """Run a three-term recurrence.

        Each step (a, b, c) sets ``previous = a * M^-1 A current + b * current + c * previous``, not
        reading `previous` if c is 0, and then swaps the two names.
        """

    def gram(self, panels: Panels, known: int = 0, in_float64: bool = False) -> Gram:
        """Inner products. Those among the first `known` panels, and their means, may be left at 0."""

    def combine(
        self, sources: Panels, factor: Floats, offsets: Floats, targets: Panels, plus: Panels = ()
    ) -> None:
        """Set ``targets = sources @ factor + offsets + plus``. Targets may be among the sources."""

    def residuals(
        self, panels: Panels, values: Floats, into: Panels = (), in_float64: bool = False
    ) -> Residuals:
        """Measure the residuals; if `into` is given, store the preconditioned ones there."""


class Storage(Blocks, Protocol):
    """`Blocks` with the ways in and out, which the iterations themselves do not use."""

    def columns(self, panel: int) -> Array:
        """A panel as a matrix in the host's memory. It may be a copy."""

    def assign(self, panel: int, columns: Array) -> None:
        """Set a panel from such a matrix."""

    def copy_from(self, other: Storage, source: int, panel: int) -> None:
        """Set a panel from one of other blocks, on any backend."""
        self.assign(panel, other.columns(source))

    def randomize(self, panels: Panels, seed: int = 0) -> None:
        """Fill panels with uniform noise over the root of the mass, which favours no vertex."""

    def export(self, sources: Panels, factor: Floats, offsets: Floats, order: Ints) -> Floats:
        """The float64 columns of ``M^(1/2) (sources @ factor + offsets)``, with row i at ``order[i]``."""
