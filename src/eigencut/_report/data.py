"""Any result, as its summary, pictures and tables need it. Each costly fact is worked out once, on demand.

The command line imports this before it knows its job, so modules that load SciPy are imported on use.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

import eigencut
from eigencut._report.bound_gap import BoundGap
from eigencut._report.colors import GREY, part_colors, rgb
from eigencut._report.wording import counted
from eigencut._runtime.lazy import cached_property
from eigencut._typing import Array, Bools, Floats, Ints

if TYPE_CHECKING:
    from eigencut._cluster.result import FoundGroups
    from eigencut._report.columns import Columns

# Eigenvalues need not be more accurate than this to be drawn.
_PICTURE_TOL = 1e-4
_FEWEST_VALUES, _MOST_VALUES = 10, 48


@dataclass(frozen=True, eq=False)
class ReportData:
    """A graph, and what is known about it."""

    graph: eigencut.Graph
    #: The result, whose kind decides what the page shows. None for a bare graph, or for anyone's labels.
    result: Any = None
    notes: Sequence[str] = ()
    #: Each vertex's index in `parts`, or `k` if it was set aside. None where nothing was divided.
    labels: Ints | None = None
    parts: Sequence[Hashable] = ()
    #: What a part, and what a vertex, is called.
    noun: str = "part"
    member: str = "vertex"
    #: Eigenvalues, from the zero on, and coordinates that are themselves the result.
    eigenvalues: Floats | None = None
    embedding: Floats | None = None
    #: What the graph was built from: an image with its channels last, or points, perhaps standardised.
    image: Any = None
    points: Any = None
    standardized: bool = False
    #: Where to draw the vertices, if that is known, and in a solid how far back each lies.
    coordinates: Floats | None = None
    depths: Floats | None = None

    def divided(self, labels: Array, k: int, noun: str) -> ReportData:
        """The same with k numbered parts. Vertices with a higher label were set aside."""
        return replace(self, labels=labels.astype(np.intp).clip(max=k), parts=range(k), noun=noun)

    @property
    def k(self) -> int:
        """The number of parts."""
        return len(self.parts)

    @property
    def is_network(self) -> bool:
        """Whether the edges are the user's own, and were not made from points or pixels."""
        return self.points is None and self.image is None

    @property
    def size(self) -> str:
        """The numbers of vertices and edges, in words."""
        edge = "positive edge" if isinstance(self.result, eigencut.SignedClustering) else "edge"
        return f"{counted(self.graph.n_vertices, self.member)}, {counted(self.graph.n_edges, edge)}"

    @cached_property
    def codes(self) -> Ints:
        """`labels`, with all vertices in one part where nothing was divided."""
        return np.zeros(self.graph.n_vertices, np.intp) if self.labels is None else self.labels

    @cached_property
    def kept(self) -> Ints:
        """The vertices that were not set aside."""
        return np.flatnonzero((self.codes < self.k) | (self.labels is None))

    @cached_property
    def core(self) -> eigencut.Graph:
        """The graph of those."""
        return self.graph if len(self.kept) == self.graph.n_vertices else self.graph.subgraph(self.kept)

    @cached_property
    def colors(self) -> Array:
        """An RGB row for each vertex: its part's colour, or grey if it was set aside."""
        colors = np.tile(rgb(GREY), (self.graph.n_vertices, 1))
        colors[self.kept] = part_colors(self.codes[self.kept])
        return colors

    @cached_property
    def sizes(self) -> list[int]:
        """The number of vertices in each part."""
        return np.asarray(np.bincount(self.codes, minlength=self.k))[: self.k].tolist()

    @cached_property
    def score(self) -> eigencut.Score:
        """The measures of each part, by its code."""
        return eigencut.score(self.graph, self.codes)

    @cached_property
    def found(self) -> FoundGroups:
        """The groups of `core`, which must have an edge: the result's own, if it has kept them."""
        from eigencut._cluster.pipeline import ClusterPipeline, Request
        from eigencut._cluster.result import FoundGroups

        if isinstance(self.result, eigencut.Clustering) and self.result._found:
            return self.result._found
        pipeline = ClusterPipeline(self.core, Request("normalized", sampled=self.graph.sampled), 1, None)
        return FoundGroups(pipeline.communities, pipeline.tree, pipeline.groups, 1.0)

    @cached_property
    def evidence(self) -> Any:
        """Whether the parts are real, as `cluster` judges it. None for results that make no such claim."""
        from eigencut._cluster.evidence import judge

        if not isinstance(self.result, eigencut.Cut | eigencut.Hierarchy | None):
            return getattr(self.result, "evidence", None)
        return judge(self.core.rows, self.codes[self.kept], *self.found[:3]) if self.core.n_edges else "none"

    @cached_property
    def pairs(self) -> eigencut.Spectrum:
        """The lowest eigenpairs of the graph, which must have an edge: k of them, within reason."""
        count = min(max(self.k, _FEWEST_VALUES), _MOST_VALUES, int(np.count_nonzero(self.graph.degrees)))
        return eigencut.spectrum(self.graph, count, tol=_PICTURE_TOL)

    @cached_property
    def bound_gap(self) -> BoundGap | None:
        """A result's own value and lower bound, if they need no further solve; or those of bare labels."""
        from eigencut._cuts.scores import OBJECTIVE_OF, objective_value

        k = self.k
        match result := self.result:
            case eigencut.Clustering() if k > 1 and result.has_spectrum:
                return BoundGap(OBJECTIVE_OF[result.mode], result.objective, result.lower_bound, k, self.noun)
            case eigencut.Bisection():
                return BoundGap(result.objective, result.value, result.lower_bound, k, self.noun)
            case eigencut.Hierarchy() | None if k > 1 and self.graph.n_edges:
                k = int(np.count_nonzero(self.score.volumes))
                value = objective_value(self.graph, self.codes, "normalized")
                return BoundGap("ncut", value, self.pairs.lower_bound(k), k, self.noun)
        return None

    def bound_verdict(self) -> str:
        """What the lower bound proves of these parts."""
        return self.bound_gap.verdict(lambda: self.evidence == "clear") if self.bound_gap else ""

    @cached_property
    def columns(self) -> Columns:
        """The columns of the points, which there must be."""
        from eigencut._report.columns import Columns

        return Columns(self.points, self.standardized)

    @cached_property
    def shades(self) -> Floats:
        """RGB shares from 0 to 1 for each pixel of the image, whatever its range and channels."""
        values = np.nan_to_num(self.image.reshape(len(self.codes), -1).astype(float), posinf=0, neginf=0)
        values = values[:, :3] if values.shape[1] >= 3 else values[:, :1].repeat(3, axis=1)
        low, high = min(values.min(), 0), max(values.max(), 1)
        return (values - low) / (high - low)

    @cached_property
    def pixels(self) -> Ints:
        """The vertex at each place of the image or volume."""
        return np.arange(len(self.codes)).reshape(self.image.shape[:-1])

    @cached_property
    def edges(self) -> tuple[Ints, Floats]:
        """The two ends of each edge, as an array of shape (edges, 2), and its weight."""
        entries = self.graph.weights.tocoo(copy=False)
        upper = entries.row < entries.col
        return np.column_stack([entries.row[upper], entries.col[upper]]), entries.data[upper]

    @cached_property
    def crossing(self) -> Bools:
        """Whether each of the `edges` runs between parts."""
        return np.not_equal(*self.codes[self.edges[0]].T)

    @cached_property
    def members(self) -> list[Ints]:
        """The vertices of each part, and then those set aside, by falling weight of their edges inside it."""
        ends, weights = self.edges
        inner_degrees = np.bincount(ends.ravel(), (weights * ~self.crossing).repeat(2), len(self.codes))
        return np.split(np.lexsort((-inner_degrees, self.codes)), np.cumsum(self.sizes, dtype=int))

    @cached_property
    def places(self) -> Floats:
        """Where the vertices lie in the plane."""
        return eigencut.layout(self.graph).coordinates if self.coordinates is None else self.coordinates


def data_of(result: Any) -> ReportData:
    """The report data of a result with one entry a vertex."""
    data = ReportData(result.graph, result, getattr(result, "notes", ()))
    match result:
        case eigencut.Spectrum():
            return replace(data, eigenvalues=result.values)
        case eigencut.Embedding():
            return replace(data, eigenvalues=np.append(0, result.values), embedding=result.coordinates)
        case eigencut.Fiedler():
            return replace(data, eigenvalues=np.append(0, result.value), embedding=result.vector[:, None])
        case eigencut.Cut():
            return data.divided(result.side, 2, "side")
        case eigencut.Partition():
            return data.divided(result.labels, result.k, "part")
        case _ if hasattr(result, "k"):
            return data.divided(result._entries(), result.k, "cluster")
        case eigencut.Eigenpairs():
            modes = result.vectors[:, np.count_nonzero(result.values == 0) :]
            return replace(data, eigenvalues=result.values, embedding=modes)
        case eigencut.DiffusionMap():
            return replace(data, embedding=result.coordinates)
        case eigencut.Layout() if result.coordinates.shape[1] > 1:
            return replace(data, coordinates=result.coordinates[:, :2])
        case eigencut.Layout() | eigencut.Ordering():
            return data
        case eigencut.LocalCluster():
            return replace(data.divided(~result._entries(), 2, "side"), parts=("The cluster", "The rest"))
        case eigencut.Hierarchy():
            return data.divided(result.cut(k := min(result.n_groups, result.n_leaves)), k, "cluster")
    return data_of_labels(result.graph, result)


def data_of_labels(graph: eigencut.Graph, labels: Any) -> ReportData:
    """The report data of anyone's labels, in any form that `score` takes."""
    from eigencut._graph.vertex_data import vertex_labels

    codes, parts = vertex_labels(graph, labels)
    return ReportData(graph, labels=codes, parts=parts)
