"""What the report computes for itself: the eigenvalues around k, and facts about the parts."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from eigencut._cuts.scores import Score, objective_value, score
from eigencut._graph.graph import Graph
from eigencut._report.bound_gap import BoundGap
from eigencut._report.data import ReportData
from eigencut._spectral.spectrum import Spectrum, spectrum
from eigencut._typing import Floats, Ints

#: Eigenvalues need not be more accurate than this to be drawn.
PICTURE_TOL = 1e-4
_PAST_K, _FEWEST_VALUES, _MOST_VALUES = 5, 10, 48


class CutEdge(NamedTuple):
    """An edge between two parts."""

    ends: tuple[int, int]
    weight: float


# Fitted: neighbour counts vary by more than this share of their mean in networks, and by less in meshes.
_NETWORK_SPREAD = 0.9


class ReportStats:
    """The costly facts behind a report's pictures and tables, each worked out once if it is needed."""

    def __init__(self, data: ReportData) -> None:
        self.data = data

    @cached_property
    def core(self) -> Graph:
        """The graph without the vertices that were set aside."""
        return self.data.graph.subgraph(self.data.kept)

    @cached_property
    def is_network(self) -> bool:
        """Whether the numbers of neighbours vary as they do in social, citation and web graphs."""
        counts = np.diff(self.core.weights.indptr)
        return bool(counts.std() > _NETWORK_SPREAD * counts.mean())

    @cached_property
    def pairs(self) -> Spectrum:
        """The lowest eigenpairs of `core`, which must have an edge: a few past k, within reason."""
        count = min(max(self.data.k + _PAST_K, _FEWEST_VALUES), _MOST_VALUES)
        size = int(np.count_nonzero(self.core.masses(self.data.mode)))
        return spectrum(self.core, min(count, size), mode=self.data.mode, tol=PICTURE_TOL)

    @cached_property
    def bound_gap(self) -> BoundGap | None:
        """The result's own value and bound, or else those of its labels by Ncut."""
        data = self.data
        if data.bound_gap is not None or data.cut is not None or data.labels is None or not self.core.n_edges:
            return data.bound_gap
        k = int(np.count_nonzero(self.score.volumes))
        value = objective_value(data.graph, data.labels, "normalized")
        return BoundGap("ncut", value, self.pairs.lower_bound(k), k, data.noun)

    @cached_property
    def score(self) -> Score:
        """The measures of each part, by its code."""
        return score(self.data.graph, self.data.codes)

    @cached_property
    def edges(self) -> tuple[Ints, Floats]:
        """The two ends of each edge, as an array of shape (edges, 2), and its weight."""
        entries = self.data.graph.weights.tocoo(copy=False)
        upper = entries.row < entries.col
        return np.column_stack([entries.row[upper], entries.col[upper]]), entries.data[upper]

    @cached_property
    def crossing(self) -> Ints:
        """The indices in `edges` of those between parts."""
        codes = self.data.codes[self.edges[0]]
        return np.flatnonzero(codes[:, 0] != codes[:, 1])

    @cached_property
    def by_centrality(self) -> Ints:
        """The vertices part by part; within each, by falling weight of their edges inside it."""
        ends, weights = self.edges
        inner, n = weights.copy(), self.data.graph.n_vertices
        inner[self.crossing] = 0
        inner_degrees = np.bincount(ends[:, 0], inner, n) + np.bincount(ends[:, 1], inner, n)
        return np.lexsort((-inner_degrees, self.data.codes))

    def central_members(self, code: int, count: int) -> list[int]:
        """The first few of a part's vertices in `by_centrality`."""
        start = int(self.score.sizes[:code].sum())
        return self.by_centrality[start : start + min(count, self.score.sizes[code])].tolist()

    def heaviest_cut_edges(self, count: int) -> list[CutEdge]:
        """Edges between parts, by falling weight; of equal ones, first those that join large hubs."""
        ends, weights = self.edges[0][self.crossing], self.edges[1][self.crossing]
        order = np.lexsort((-self.data.graph.degrees[ends].min(axis=1), -weights))[:count]
        return [CutEdge(tuple(ends[at].tolist()), float(weights[at])) for at in order]
