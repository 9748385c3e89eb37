"""What the report computes for itself: whether the parts are real, their measures, and where to draw them."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from eigencut._cluster.evidence import Evidence, judge
from eigencut._cluster.pipeline import ClusterPipeline, Request
from eigencut._cluster.result import Clustering, FoundGroups
from eigencut._cuts.scores import Score, objective_value, score
from eigencut._cuts.sweep import Cut
from eigencut._graph.graph import Graph
from eigencut._networks.layout import layout
from eigencut._report.bound_gap import BoundGap
from eigencut._report.columns import Columns
from eigencut._report.data import ReportData
from eigencut._report.raster import shades
from eigencut._spectral.spectrum import Spectrum, spectrum
from eigencut._typing import Floats, Ints

# Eigenvalues need not be more accurate than this to be drawn.
_PICTURE_TOL = 1e-4
_FEWEST_VALUES, _MOST_VALUES = 10, 48


class ReportStats:
    """The costly facts behind a report's pictures and tables, each worked out once if it is needed."""

    def __init__(self, data: ReportData) -> None:
        self.data = data

    @cached_property
    def core(self) -> Graph:
        """The graph without the vertices that were set aside."""
        graph, kept = self.data.graph, self.data.kept
        return graph if len(kept) == graph.n_vertices else graph.subgraph(kept)

    @cached_property
    def found(self) -> FoundGroups:
        """The groups of `core`, which must have an edge: the result's own, if it has kept them."""
        if isinstance(result := self.data.result, Clustering) and result._found:
            return result._found
        pipeline = ClusterPipeline(self.core, Request("normalized", sampled=self.data.graph.sampled), 1, None)
        return FoundGroups(pipeline.communities, pipeline.tree, pipeline.groups, 1.0)

    @cached_property
    def evidence(self) -> Evidence | None:
        """Whether the parts are real, as `cluster` judges it. None if they are not meant to be close-knit."""
        if not (self.data.result is None or isinstance(self.data.result, Cut)):
            return getattr(self.data.result, "evidence", None)
        codes = self.data.codes[self.data.kept]
        return judge(self.core.rows, codes, *self.found[:3]) if self.core.n_edges else "none"

    @cached_property
    def pairs(self) -> Spectrum:
        """The lowest eigenpairs of `core`, which must have an edge: k of them, within reason."""
        count = min(max(self.data.k, _FEWEST_VALUES), _MOST_VALUES)
        size = int(np.count_nonzero(self.core.masses(self.data.mode)))
        return spectrum(self.core, min(count, size), mode=self.data.mode, tol=_PICTURE_TOL)

    @cached_property
    def bound_gap(self) -> BoundGap | None:
        """A result's own value and bound, if it needs no further solve; or those of anyone's labels."""
        data = self.data
        if data.result is not None or data.k < 2 or not self.core.n_edges:
            return data.bound_gap if getattr(data.result, "has_spectrum", True) else None
        k = int(np.count_nonzero(self.score.volumes))
        value = objective_value(data.graph, data.codes, "normalized")
        return BoundGap("ncut", value, self.pairs.lower_bound(k), k, data.noun)

    def bound_verdict(self, gap: BoundGap) -> str:
        """What a bound proves of these parts."""
        return gap.verdict(lambda: self.evidence == "clear")

    @cached_property
    def score(self) -> Score:
        """The measures of each part, by its code."""
        return score(self.data.graph, self.data.codes)

    @cached_property
    def columns(self) -> Columns:
        """The columns of the points, which there must be."""
        return Columns(self.data)

    @cached_property
    def shades(self) -> Floats:
        """The image, which there must be, as RGB shares."""
        return shades(self.data.image)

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
    def members(self) -> list[Ints]:
        """The vertices of each part, and then those set aside, by falling weight of their edges inside it."""
        (ends, weights), codes = self.edges, self.data.codes
        inner = weights.copy()
        inner[self.crossing] = 0
        inner_degrees = np.bincount(ends.ravel(), inner.repeat(2), len(codes))
        return np.split(np.lexsort((-inner_degrees, codes)), np.cumsum(self.data.sizes, dtype=int))

    @cached_property
    def places(self) -> Floats:
        """The graph's own layout."""
        return layout(self.data.graph).coordinates

    def heaviest_cut_edges(self, count: int) -> Ints:
        """Indices in `edges`, by falling weight; of equal ones, first those that join large hubs."""
        ends, weights = self.edges[0][self.crossing], self.edges[1][self.crossing]
        return self.crossing[np.lexsort((-self.data.graph.degrees[ends].min(axis=1), -weights))[:count]]
