"""Any result, reduced to what its summary, pictures and tables need."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

import eigencut
from eigencut.arguments import Mode
from eigencut.arrays import Array, Floats, Ints
from eigencut.report.chart import FAINT, part_colors, rgb
from eigencut.report.standing import Standing

if TYPE_CHECKING:
    from eigencut.graph.core import Graph
    from eigencut.results import VertexResult


@dataclass(frozen=True, eq=False)
class Study:
    """A graph, and what is known about it."""

    graph: Graph
    mode: Mode = "normalized"
    #: Each vertex's index in `parts`, or `k` if it was set aside. None where nothing was divided.
    labels: Ints | None = None
    parts: Sequence[Hashable] = ()
    #: What a part, and what a vertex, is called.
    noun: str = "part"
    member: str = "vertex"
    standing: Standing | None = None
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
        return (
            np.arange(self.graph.n_vertices) if self.labels is None else np.flatnonzero(self.labels < self.k)
        )

    @cached_property
    def colors(self) -> Array:
        """An RGB row for each vertex: its part's colour, or grey if it was set aside."""
        colors = np.tile(rgb(FAINT), (self.graph.n_vertices, 1))
        colors[self.kept] = part_colors(self.codes[self.kept])
        return colors

    @property
    def sizes(self) -> list[int]:
        """The number of vertices in each part."""
        return np.bincount(self.codes, minlength=self.k)[: self.k].tolist()


def study_of(result: VertexResult) -> Study:
    """The study of a result with one entry a vertex."""
    if hasattr(result, "lower_bound") and hasattr(result, "labels"):
        return _of_clustering(result)
    if hasattr(result, "side"):
        return _of_cut(result)
    if hasattr(result, "labels"):
        return study_of_labels(result.graph, result.labels)
    return _of_vectors(result)


def study_of_labels(graph: Graph, labels: Any) -> Study:
    """The study of anyone's labels."""
    from eigencut.graph.vertex_data import vertex_labels

    codes, parts = vertex_labels(graph, labels)
    return Study(graph, labels=codes, parts=parts)


def _of_clustering(result: Any) -> Study:
    from eigencut.cuts.scores import OBJECTIVE_OF

    k = result.k
    standing = Standing(OBJECTIVE_OF[result.mode], result.objective, result.lower_bound, k, "cluster")
    labels = np.minimum(result.labels, k)
    return Study(result.graph, result.mode, labels, range(k), "cluster", standing=standing if k else None)


def _of_cut(result: Any) -> Study:
    from eigencut.cuts.scores import MODE_OF

    bound = getattr(result, "lower_bound", None)
    standing = None if bound is None else Standing(result.objective, result.value, bound, 2, "side")
    labels = result.side.astype(np.intp)
    return Study(
        result.graph, MODE_OF[result.objective], labels, range(2), "side", standing=standing, cut=result
    )


def _of_vectors(result: Any) -> Study:
    if isinstance(result, eigencut.Spectrum):
        return Study(result.graph, result.mode, eigenvalues=result.values)
    if isinstance(result, eigencut.Fiedler):
        values, coordinates = np.array([result.value]), result.vector[:, None]
    else:
        values, coordinates = result.values, result.coordinates
    return Study(result.graph, result.mode, eigenvalues=np.append(0.0, values), embedding=coordinates)
