"""What refinement minimises, and the state of a partition under that measure."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigencut._multilevel.graph import EXTERNAL_CUT, MASS, WeightedGraph
from eigencut._typing import Bools, Floats, Ints

#: The kinds of `Objective`.
RATIO_SUM, RATIO_MAX, MODULARITY, BALANCED_CUT = range(4)
#: The columns of `Labelling.parts`. CUT, MASS and SIZE lie as in `WeightedGraph.vertex_weights`.
CUT = EXTERNAL_CUT
MIN_SIZE, MIN_MASS, MAX_MASS, OVERLOAD_PENALTY, EVENNESS_PENALTY, COST, N_COLUMNS = range(3, 10)
#: Relative differences below this are taken for rounding (derived: float64's 1e-16, after 1e7 updates).
NEGLIGIBLE = 1e-9
# Fitted: a slight preference for even parts, which keeps room free for later moves.
_EVENNESS = 0.02
# Fitted: on a coarse level a part may exceed its limit by this share of an average vertex, up to this
# share of the limit.
_LEEWAY, _MAX_LEEWAY = 0.5, 0.04


@dataclass(frozen=True)
class Objective:
    """An objective for k parts, and limits on each of them.

    `kind` is one of:

    - RATIO_SUM: the sum of cut / mass, which is Ncut or RatioCut;
    - RATIO_MAX: the greater cut / mass of two parts, which is conductance;
    - MODULARITY: the sum of (cut + resolution mass^2 / total mass) / 2, which is 1 - Q times the total
      edge weight, for Newman's modularity Q;
    - BALANCED_CUT: the sum of cut / 2 + OVERLOAD_PENALTY max(mass - max_mass, 0) + EVENNESS_PENALTY mass^2.
      At `strictness` 1, an excess of one average vertex costs as much as cutting all its edges.
    """

    kind: int
    k: int
    min_size: float | Ints = 1.0
    min_mass: float | Floats = 0.0
    max_mass: float | Floats = np.inf
    strictness: float = 1.0
    resolution: float = 1.0
    hasty: bool = False  #: whether large graphs get only moves that gain at once
    connected: bool = False  #: whether FM may break no part into more pieces

    @property
    def balanced(self) -> bool:
        return self.kind == BALANCED_CUT

    def empty_parts(self, graph: WeightedGraph) -> Floats:
        """A table for `Labelling.parts`, with the limits and penalties for this graph and totals of zero."""
        parts = np.zeros((self.k, N_COLUMNS))
        parts[:, MIN_SIZE] = self.min_size
        if self.kind == MODULARITY:
            parts[:, EVENNESS_PENALTY] = self.resolution / (2 * graph.masses.sum())
        if not self.balanced:
            parts[:, MIN_MASS] = self.min_mass
            return parts
        mass, size = graph.masses.sum(), graph.sizes.sum()
        degree_per_mass = (graph.weights.sum() or 1.0) / mass
        parts[:, MIN_MASS] = self.min_mass - NEGLIGIBLE * mass
        leeway = np.minimum(_LEEWAY * (mass / graph.n - mass / size), _MAX_LEEWAY * self.max_mass)
        parts[:, MAX_MASS] = self.max_mass + leeway
        parts[:, OVERLOAD_PENALTY] = degree_per_mass * self.strictness
        parts[:, EVENNESS_PENALTY] = (
            degree_per_mass * _EVENNESS / np.maximum(self.max_mass, NEGLIGIBLE * mass)
        )
        return parts


class Labelling(NamedTuple):
    """The state of a partition, which the kernels keep up to date as vertices move."""

    labels: Ints
    boundary: Bools  #: marks at least the vertices with a neighbour in another part
    parts: Floats  #: a row for each part: its totals, limits, penalties and cost
    kind: int

    @property
    def costs(self) -> Floats:
        return self.parts[:, COST]

    @property
    def cost(self) -> float:
        return float(total_cost(self.kind, self.costs))

    @property
    def overloaded(self) -> bool:
        """Whether a part is heavier than its limit. Only BALANCED_CUT sets one."""
        masses, limits = self.parts[:, MASS], self.parts[:, MAX_MASS]
        return self.kind == BALANCED_CUT and bool(np.count_nonzero(masses > limits))


def total_cost(kind: int, costs: Floats) -> Floats:
    """The cost of the parts along the last axis, taken together."""
    return costs.max(axis=-1) if kind == RATIO_MAX else costs.sum(axis=-1)


def cheapest(*labellings: Labelling) -> Labelling:
    """The first labelling of least cost."""
    return min(labellings, key=lambda labelling: labelling.cost)


def fill_empty_parts(graph: WeightedGraph, labels: Ints, k: int) -> None:
    """Give each empty part one vertex, the least connected that its own part can spare. Needs k <= n."""
    empty = np.flatnonzero(np.bincount(labels, minlength=k) == 0)
    if len(empty):
        order = np.argsort(-graph.degrees, kind="stable")
        spare = np.delete(order, np.unique(labels[order], return_index=True)[1])
        labels[spare[-len(empty) :]] = empty
