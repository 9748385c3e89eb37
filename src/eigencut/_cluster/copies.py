"""Looking for groups among the distinct points of a sample that has repeated rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from eigencut._cluster.boundaries import FEWEST_REAL
from eigencut._cluster.contraction import Contracted, Contraction, Extra
from eigencut._graph.graph import Graph
from eigencut._typing import Ints

# Fitted: a row lies apart if its other edges weigh less than this share of those to its copies. It then keeps
# up to this many copies for each distinct row: enough for a group, and too few to set the graph's growth.
_APART, _KEPT_COPIES = 0.01, 0.2


class WithoutCopies(Contraction):
    """Runs routines on a graph of points without the copies, which get their originals' labels.

    Copies would make each repeated row look like a tight group. A row that lies apart is one, and keeps some.
    """

    def __init__(self, graph: Graph, kept: Ints, places: Ints) -> None:
        super().__init__(Graph.unchecked(graph.weights[kept][:, kept]))
        self.kept, self.places = kept, places

    def run(
        self,
        routine: Callable[[Contracted], tuple[Ints, Extra]],
        labels: Sequence[Ints] = (),
        near_cut: bool = False,
    ) -> tuple[Ints, Extra]:
        found, extra = super().run(routine, [each[self.kept] for each in labels])
        return found[self.places], extra


def contraction_for_groups(graph: Graph, wanted: int) -> Contraction:
    """The contraction on which to look for real groups, and for `wanted` clusters."""
    if (originals := graph.first_copy) is None:
        return Contraction(graph)
    n, counts = len(originals), np.bincount(originals, minlength=len(originals))
    if not wanted <= (n_distinct := np.count_nonzero(counts)) < n:
        return Contraction(graph)
    apart = (counts >= FEWEST_REAL) & (graph.degrees < (1 + _APART) * (counts - 1))
    vertices, by_row, ranks = np.arange(n), np.argsort(originals, kind="stable"), np.empty(n, np.intp)
    ranks[by_row] = vertices - (counts.cumsum() - counts)[originals[by_row]]  # among the equal rows
    stays = apart[originals] & (ranks < max(FEWEST_REAL, _KEPT_COPIES * n_distinct))
    distinct = WithoutCopies(graph, *np.unique_inverse(np.where(stays, vertices, originals)))
    return distinct if distinct.graph.degrees.all() else Contraction(graph)
