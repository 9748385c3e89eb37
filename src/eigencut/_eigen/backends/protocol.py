"""What an iteration needs of the machine that holds its vectors.

The iterations never see a vector: they name panels, which are groups of `lanes` columns with one
row a vertex, and work on the small matrices that come back. So the same code drives threads, a
cluster or a GPU.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from eigencut._typing import Floats

Panels = Sequence[int]


class Products(NamedTuple):
    """Inner products of the columns S of some panels."""

    energy: Floats  #: S' L S
    mass: Floats  #: S' M S
    means: Floats  #: the mass-weighted mean of each column


class Residuals(NamedTuple):
    """Column by column, for r = L x - value M x."""

    squares: Floats  #: r' M^-1 r
    scales: Floats  #: 2 x' D x, the size of the operator where x lives
    energies: Floats  #: r' T r for the preconditioner T; zero if it was not applied

    def after(self, earlier: Residuals, count: int) -> Residuals:
        """These, preceded by the first `count` columns of others."""
        return Residuals._make(np.hstack([np.array(earlier)[:, :count], self]))


class Blocks(Protocol):
    """Numbered panels of vectors, and the eigenproblem L x = value M x that acts on them.

    With ``exact=True`` an operation works in float64, whatever the precision of the panels.
    """

    lanes: int  #: columns in a panel
    eps: float  #: the rounding unit of the panels
    bound: float  #: no eigenvalue is larger
    null_mass: float  #: 1' M 1 if the constant vector has eigenvalue 0, and otherwise 0

    def advance(self, current: Panels, previous: Panels, steps: Sequence[tuple[float, float, float]]) -> None:
        """Run a three-term recurrence.

        Each step (a, b, c) sets ``previous = a * M^-1 L current + b * current + c * previous``, not
        reading `previous` if c is 0, and then swaps the two names.
        """

    def products(self, panels: Panels, known: int = 0, exact: bool = False) -> Products:
        """Inner products. Those among the first `known` panels, and their means, may be left at 0."""

    def combine(
        self, sources: Panels, factor: Floats, offsets: Floats, targets: Panels, plus: Panels = ()
    ) -> None:
        """Set ``targets = sources @ factor + offsets + plus``. Targets may be among the sources."""

    def residuals(self, panels: Panels, values: Floats, into: Panels = (), exact: bool = False) -> Residuals:
        """Measure the residuals; if `into` is given, store the preconditioned ones there."""
