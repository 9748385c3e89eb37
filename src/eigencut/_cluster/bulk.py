"""Groups in a graph that is otherwise random: one for each eigenvalue beyond the bulk of the spectrum.

Where a third of the weight or more leaves even the true groups, lucky subsets have as much modularity as
they do, and local moves cannot tell them apart. The eigenvectors of B = R^(-1/2) W R^(-1/2) can, where R is
D plus the mean degree. Noise fills the spectrum of B up to the edge 2 sqrt(r), where r is a row's sum of
squares, and each group adds one eigenvalue beyond it (Nadakuditi and Newman 2012).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eigencut._cluster.rounding import roundings, unit_rows
from eigencut._graph.graph import Graph
from eigencut._graph.operators import normalized_weights
from eigencut._multilevel.fm import fm_refine
from eigencut._multilevel.graph import WeightedGraph
from eigencut._multilevel.objective import MODULARITY, Objective
from eigencut._spectral.spectrum import regularized_pairs
from eigencut._typing import Ints

# All of these are fitted.
# Eigenvalues are computed to this accuracy, and stand out from this multiple of the edge.
_TOL, _BEYOND = 1e-2, 1.05
# The bulk is in sight if this many values follow, between these multiples of the edge.
_FOLLOWING, _BULK = 4, (0.8, 1.01)
# A vector that lives on fewer vertices than this marks a heavy edge or a clump, and no group.
_LEAST_SUPPORT = 15


class Planted(NamedTuple):
    """Labels from 0, and the last group's eigenvalue over the edge; if there is one group, the next value."""

    labels: Ints
    strength: float


def planted_groups(graph: WeightedGraph, most: int) -> Planted | None:
    """Up to `most` groups. None if there are more, or if what is left does not look random."""
    plain, count = Graph.unchecked(graph.matrix.sorted_indices()), min(most + _FOLLOWING, graph.n)
    tau = float(plain.degrees.mean())
    values, vectors = regularized_pairs(plain, count, tau, _TOL)
    squares = normalized_weights(plain.weights, plain.degrees + tau).power(2).sum(axis=1)
    values = (1 - values) / (2 * np.sqrt(squares @ squares / squares.sum()))
    k = max(int(np.count_nonzero(values > _BEYOND)), 1)
    if k + _FOLLOWING > count or values[k] > _BULK[1] or values[k + _FOLLOWING - 1] < _BULK[0]:
        return None
    if k == 1:
        return Planted(np.zeros(graph.n, np.int32), float(np.float32(values[1])))
    if _LEAST_SUPPORT * (vectors[:, :k] ** 4).sum(axis=0).max() > 1:
        return None
    start = roundings(unit_rows(vectors[:, :k]), k, plain.rows.comm)[1].astype(np.int32)
    labels = fm_refine(graph, start, Objective(MODULARITY, k, hasty=True)).labels
    return Planted(labels, float(np.float32(values[k - 1])))
