"""Any result, reduced to what its summary, pictures and tables need.

The command line imports this before it knows its job, so modules that load SciPy are imported on use.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import eigencut
from eigencut._graph.result import VertexResult
from eigencut._report.bound_gap import BoundGap
from eigencut._report.chart import FAINT, part_colors, rgb
from eigencut._typing import Array, Floats, Ints
from eigencut._validation import Mode


@dataclass(frozen=True, eq=False)
class ReportData:
    """A graph, and what is known about it."""

    graph: eigencut.Graph
    mode: Mode = "normalized"
    #: Each vertex's index in `parts`, or `k` if it was set aside. None where nothing was divided.
    labels: Ints | None = None
    parts: Sequence[Hashable] = ()
    #: What a part, and what a vertex, is called.
    noun: str = "part"
    member: str = "vertex"
    bound_gap: BoundGap | None = None
    #: What was done to reach the result, which may explain its gap to the bound.
    notes: Sequence[str] = ()
    #: Eigenvalues that are themselves the result, from the zero on.
    eigenvalues: Floats | None = None
    #: Coordinates that are themselves the result.
    embedding: Floats | None = None
    cut: eigencut.Cut | None = None
    #: The points or the image that the graph was built from.
    points: Any = None
    image: Any = None

    @property
    def k(self) -> int:
        """The number of parts."""
        return len(self.parts)

    @cached_property
    def codes(self) -> Ints:
        """`labels`, with all vertices in one part where nothing was divided."""
        return np.zeros(self.graph.n_vertices, np.intp) if self.labels is None else self.labels

    @cached_property
    def kept(self) -> Ints:
        """The vertices that were not set aside."""
        return np.arange(len(self.codes)) if self.labels is None else np.flatnonzero(self.labels < self.k)

    @cached_property
    def colors(self) -> Array:
        """An RGB row for each vertex: its part's colour, or grey if it was set aside."""
        colors = np.tile(rgb(FAINT), (self.graph.n_vertices, 1))
        colors[self.kept] = part_colors(self.codes[self.kept])
        return colors

    @property
    def sizes(self) -> list[int]:
        """The number of vertices in each part."""
        return np.asarray(np.bincount(self.codes, minlength=self.k))[: self.k].tolist()


def data_of(result: VertexResult) -> ReportData:
    """The report data of a result with one entry a vertex."""
    graph = result.graph
    match result:
        case eigencut.Spectrum():
            return ReportData(graph, result.mode, eigenvalues=result.values)
        case eigencut.Embedding():
            values = np.append(0, result.values)
            return ReportData(graph, result.mode, eigenvalues=values, embedding=result.coordinates)
        case eigencut.Fiedler():
            values = np.append(0, result.value)
            return ReportData(graph, result.mode, eigenvalues=values, embedding=result.vector[:, None])
        case eigencut.Eigenpairs():
            modes = result.vectors[:, np.count_nonzero(result.values == 0) :]
            return ReportData(graph, eigenvalues=result.values, embedding=modes)
        case eigencut.DiffusionMap():
            return ReportData(
                graph, eigenvalues=np.append(0, 1 - result.values), embedding=result.coordinates
            )
        case eigencut.Clustering():
            return _of_clustering(result)
        case eigencut.Cut():
            return _of_cut(result)
    return data_of_labels(graph, result)


def data_of_labels(graph: eigencut.Graph, labels: Any) -> ReportData:
    """The report data of anyone's labels, in any form that `score` takes."""
    from eigencut._graph.vertex_data import vertex_labels

    codes, parts = vertex_labels(graph, labels)
    return ReportData(graph, labels=codes, parts=parts)


def _of_clustering(result: eigencut.Clustering) -> ReportData:
    from eigencut._cuts.scores import OBJECTIVE_OF

    k, mode, labels = result.k, result.mode, np.minimum(result.labels, result.k)
    gap = BoundGap(OBJECTIVE_OF[mode], result.objective, result.lower_bound, k, "cluster") if k else None
    return ReportData(result.graph, mode, labels, range(k), "cluster", bound_gap=gap, notes=result.notes)


def _of_cut(cut: eigencut.Cut) -> ReportData:
    from eigencut._cuts.scores import MODE_OF

    gap = None
    if isinstance(cut, eigencut.Bisection):
        gap = BoundGap(cut.objective, cut.value, cut.lower_bound, 2, "side")
    labels = cut.side.astype(np.intp)
    return ReportData(cut.graph, MODE_OF[cut.objective], labels, range(2), "side", bound_gap=gap, cut=cut)
