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
from eigencut._report.chart import GREY, part_colors, rgb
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
    #: The result, whose kind decides what the page leads with.
    result: Any = None
    notes: Sequence[str] = ()
    #: Eigenvalues, from the zero on, and coordinates that are themselves the result.
    eigenvalues: Floats | None = None
    embedding: Floats | None = None
    #: The image or the points that the graph was built from, and whether their columns were standardised.
    image: Any = None
    points: Any = None
    standardized: bool = False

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
        colors = np.tile(rgb(GREY), (self.graph.n_vertices, 1))
        colors[self.kept] = part_colors(self.codes[self.kept])
        return colors

    @property
    def sizes(self) -> list[int]:
        """The number of vertices in each part."""
        return np.asarray(np.bincount(self.codes, minlength=self.k))[: self.k].tolist()

    @cached_property
    def bound_gap(self) -> BoundGap | None:
        """The result's own value and lower bound, if it has them."""
        from eigencut._cuts.scores import OBJECTIVE_OF

        match result := self.result:
            case eigencut.Clustering() if self.k > 1:
                objective, value = OBJECTIVE_OF[self.mode], result.objective
            case eigencut.Bisection():
                objective, value = result.objective, result.value
            case _:
                return None
        return BoundGap(objective, value, result.lower_bound, self.k, self.noun)


def data_of(result: VertexResult) -> ReportData:
    """The report data of a result with one entry a vertex."""
    from eigencut._cuts.scores import MODE_OF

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
            values = np.append(0, 1 - result.values)
            return ReportData(graph, eigenvalues=values, embedding=result.coordinates)
        case eigencut.Layout():
            return ReportData(graph, embedding=result.coordinates)
        case eigencut.Ordering():
            return ReportData(graph)
        case eigencut.LocalCluster():
            sides = "The rest", "The cluster"
            return ReportData(graph, labels=result._entries().astype(np.intp), parts=sides, noun="side")
        case eigencut.Hierarchy():
            return data_of_labels(graph, result.cut(min(result.n_groups, result.n_leaves)))
        case eigencut.Cut(side=side):
            mode = MODE_OF[result.objective]
            return ReportData(graph, mode, side.astype(np.intp), range(2), "side", result=result)
        case VertexResult(k=int(k)):  # type: ignore[misc]
            noun = "part" if isinstance(result, eigencut.Partition) else "cluster"
            mode, notes = getattr(result, "mode", "normalized"), getattr(result, "notes", ())
            return ReportData(
                graph, mode, result._entries().clip(max=k), range(k), noun, result=result, notes=notes
            )
    return data_of_labels(graph, result)


def data_of_labels(graph: eigencut.Graph, labels: Any) -> ReportData:
    """The report data of anyone's labels, in any form that `score` takes."""
    from eigencut._graph.vertex_data import vertex_labels

    codes, parts = vertex_labels(graph, labels)
    return ReportData(graph, labels=codes, parts=parts)
