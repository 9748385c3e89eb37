"""What refinement minimises, and how good a labelling is by that measure."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigencut._multilevel import fm as moves
from eigencut._multilevel.levels import MASS, SIZE, WeightedGraph
from eigencut._typing import Bools, Floats, Ints

# A slight preference for even parts, which keeps room free for later moves.
_PRESSURE = 0.02
# On a coarse level a part may exceed its limit by this share of an average vertex, up to this share
# of the limit.
_LEEWAY, _MOST_LEEWAY = 0.5, 0.04


@dataclass(frozen=True)
class Objective:
    """An objective for k parts, and limits on each of them.

    `kind` is one of:

    - RATIO_SUM: the sum of cut / mass, which is Ncut or RatioCut;
    - RATIO_MAX: the greater cut / mass of two parts, which is conductance;
    - COHESION: minus the sum of (mass - cut) / mass^(3/4). With the power 1 this would be Ncut; the
      lower power makes a part count for less the smaller it is;
    - BALANCED_CUT: the cut, plus a fine for mass beyond `most_mass`. At `strictness` 1, an excess
      of one average vertex is fined like cutting all its edges.
    """

    kind: int
    k: int
    least_size: float | Ints = 1.0
    least_mass: float = 0.0
    most_mass: float | Floats = np.inf
    strictness: float = 1.0

    @property
    def balanced(self) -> bool:
        return self.kind == moves.BALANCED_CUT

    def table(self, level: WeightedGraph) -> Floats:
        """The kernels' table, with limits and prices for this level and totals of zero."""
        parts = np.zeros((self.k, moves.N_COLUMNS))
        parts[:, moves.LEAST_SIZE] = self.least_size
        if not self.balanced:
            parts[:, moves.LEAST_MASS] = self.least_mass
            return parts
        mass, size = level.loads[:, MASS].sum(), level.loads[:, SIZE].sum()
        price = (level.weights.sum() or 1.0) / mass
        parts[:, moves.LEAST_MASS] = -np.inf
        leeway = np.minimum(_LEEWAY * (mass / level.n - mass / size), _MOST_LEEWAY * self.most_mass)
        parts[:, moves.MOST_MASS] = self.most_mass + leeway
        parts[:, moves.FINE] = price * self.strictness
        parts[:, moves.PRESSURE] = price * _PRESSURE / np.maximum(self.most_mass, 1e-9 * mass)
        return parts

    def combined(self, costs: Floats) -> Floats:
        """The cost of the parts along the last axis, taken together."""
        return costs.max(axis=-1) if self.kind == moves.RATIO_MAX else costs.sum(axis=-1)


class Labelling(NamedTuple):
    """Labels for one level, with what is known of them."""

    labels: Ints
    border: Bools  #: marks at least the vertices with a neighbour in another part
    parts: Floats  #: the kernels' table
    cost: float

    @property
    def costs(self) -> Floats:
        return self.parts[:, moves.COST]

    @property
    def overloaded(self) -> bool:
        """Whether a part is heavier than its limit. Only a balanced goal sets one."""
        return bool((self.parts[:, MASS] > self.parts[:, moves.MOST_MASS]).any())


def evaluate(level: WeightedGraph, labels: Ints, goal: Objective, border: Bools | None = None) -> Labelling:
    """Score int32 labels afresh. A `border` known to cover the boundary saves time, and is narrowed."""
    border = np.ones(level.n, np.bool_) if border is None else border
    parts = goal.table(level)
    moves.tally(*level, labels, goal.kind, parts, border)
    return Labelling(labels, border, parts, float(goal.combined(parts[:, moves.COST])))


def cheapest(*labellings: Labelling) -> Labelling:
    """The first labelling of least cost."""
    return min(labellings, key=lambda labelling: labelling.cost)


def fill_empty_parts(level: WeightedGraph, labels: Ints, k: int) -> Ints:
    """Give each empty part one vertex, the least connected that its own part can spare. Needs k <= n."""
    empty = np.flatnonzero(np.bincount(labels, minlength=k) == 0)
    if len(empty):
        order = np.argsort(-level.degrees, kind="stable")
        spare = np.delete(order, np.unique(labels[order], return_index=True)[1])
        labels[spare[-len(empty) :]] = empty
    return labels
