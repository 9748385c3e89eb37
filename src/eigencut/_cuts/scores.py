"""Cuts, volumes and the objectives made of them."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from eigencut._graph.graph import Graph, GraphLike, as_graph
from eigencut._graph.sharded import accepts_sharded
from eigencut._graph.vertex_data import vertex_labels
from eigencut._runtime.chunks import ChunkRange, Chunks
from eigencut._runtime.jit import kernel
from eigencut._typing import Array, Bools, Floats, Ints
from eigencut._validation import Mode
from eigencut.errors import InputError

ObjectiveName = Literal["conductance", "ncut", "ratio_cut"]

#: The mode whose domain and masses an objective uses.
MODE_OF: dict[ObjectiveName, Mode] = {"conductance": "normalized", "ncut": "normalized", "ratio_cut": "ratio"}
#: The objective that a mode minimises.
OBJECTIVE_OF: dict[Mode, ObjectiveName] = {"normalized": "ncut", "ratio": "ratio_cut"}
#: What messages call the vertices that have mass in a mode.
DOMAIN_OF: dict[Mode, str] = {"normalized": "vertices with edges", "ratio": "vertices"}
#: Objective values within this relative distance of the best are as good as it (derived: sums' rounding).
VALUE_TIE = 1e-10


@dataclass(frozen=True, eq=False, repr=False)
class Score:
    """How good a partition is.

    Attributes
    ----------
    cut : float
        The weight of the edges between parts, each counted once.
    ncut : float
        The sum over parts of cut / volume. An isolate that is a part by itself is left out; any
        other part without edges makes it undefined (NaN).
    ratio_cut : float
        The sum over parts of cut / size.
    modularity : float
        The share of the weight that lies inside parts, less the share that random edges with the same
        degrees would put there (Newman and Girvan 2004). NaN for a graph without edges.
    parts : list
        The label of each part, sorted where labels can be. The arrays below follow this order.
    sizes, volumes, cuts : ndarray
        Each part's number of vertices, sum of degrees, and weight of edges that leave it.
    conductances : ndarray
        Each part's cut over the lesser of its volume and that of the rest; NaN for a part without edges.
    """

    cut: float
    ncut: float
    ratio_cut: float
    modularity: float
    parts: list[Hashable]
    sizes: Ints
    volumes: Floats
    cuts: Floats
    conductances: Floats

    def __repr__(self) -> str:
        return (
            f"Score(parts={len(self.parts):,}, cut={self.cut:.6g}, ncut={self.ncut:.6g}, "
            f"ratio_cut={self.ratio_cut:.6g})"
        )


class NumberedLabels(NamedTuple):
    """Labels that have been read already: the part of each vertex, counted from 0, and each part's label."""

    codes: Ints
    parts: list[Hashable]


def overflow_scale(graph: Graph) -> float:
    """A power of two to multiply weights by, so that no sum of them overflows. Nearly always 1."""
    greatest_degree = graph.rows.comm.allreduce(graph.degrees.max(initial=0), max)
    return 2.0**-34 if greatest_degree > 2.0**990 else 1.0  # derived: 2^32 degrees of 2^990 can be added


def first_least(values: Floats) -> int:
    """The first position whose objective value ties with the least."""
    return int(np.argmax(values <= values.min() * (1 + VALUE_TIE)))


@kernel
def _leaving_weights(
    indptr: Ints, indices: Ints, weights: Floats, labels: Ints, out: Floats, part: ChunkRange
) -> None:
    bounds, first, last = part
    for vertex in range(bounds[first], bounds[last]):
        own, leaving = labels[vertex], 0.0
        for edge in range(indptr[vertex], indptr[vertex + 1]):
            leaving += weights[edge] * (labels[indices[edge]] != own)
        out[vertex] = leaving


def leaving_weights(weights: sparse.csr_array, labels: Ints | Bools) -> Floats:
    """For each row, the weight at columns of another label. Rows are the first of the columns."""
    leaving = np.empty(weights.shape[0])
    arrays = weights.indptr, weights.indices, weights.data
    Chunks(weights.indptr).run(_leaving_weights, *arrays, labels.astype(np.int32, copy=False), leaving)
    return leaving


def part_cuts(graph: Graph, labels: Ints | Bools, scale: float = 1.0) -> Array:
    """The weight leaving each part, times `scale`, for labels that are integers from 0."""
    rows = graph.rows
    return rows.totals(labels, leaving_weights(graph.weights, rows.with_ghosts(labels)) * scale)


def _cuts_by_mass(graph: Graph, labels: Ints | Bools, mode: Mode) -> Floats:
    """Cut over mass, for each part that has any mass."""
    scale = overflow_scale(graph)
    cuts, masses = part_cuts(graph, labels, scale), graph.rows.totals(labels, graph.masses(mode) * scale)
    return cuts[masses > 0] / masses[masses > 0]


def objective_value(graph: Graph, labels: Ints | Bools, mode: Mode) -> float:
    """Ncut or RatioCut for labels that are integers from 0. Parts without mass are left out."""
    return float(_cuts_by_mass(graph, labels, mode).sum())


def split_value(graph: Graph, side: Bools, objective: ObjectiveName) -> float:
    """The objective of one side against the rest, both of which have mass."""
    terms = _cuts_by_mass(graph, side, MODE_OF[objective])
    return float(terms.max() if objective == "conductance" else terms.sum())


def masses_around(masses: Array) -> tuple[Floats, Floats]:
    """The sums before and after each of the len + 1 boundaries, each without subtraction."""
    return np.append(0.0, np.cumsum(masses)), np.append(np.cumsum(masses[::-1])[::-1], 0.0)


@accepts_sharded
def score(g: GraphLike, labels: Any) -> Score:
    """Measure a partition, whoever made it.

    Parameters
    ----------
    g
        A graph.
    labels
        One label of any hashable type for each vertex: a sequence in vertex order, a dict by vertex
        name, or the result of a clustering. Or a list with one set of vertex names for each part.

    Returns
    -------
    Score

    Examples
    --------
    >>> path = Graph.from_edges(["a", "b", "c"], ["b", "c", "d"])
    >>> result = score(path, {"a": "left", "b": "left", "c": "right", "d": "right"})
    >>> result
    Score(parts=2, cut=1, ncut=0.666667, ratio_cut=1)
    >>> result.parts, result.volumes
    (['left', 'right'], array([3., 3.]))
    """
    graph = as_graph(g)
    if graph.n_vertices == 0:
        raise InputError("the graph has no vertices, so there is no partition to score")
    codes, parts = labels if isinstance(labels, NumberedLabels) else vertex_labels(graph, labels)
    scale, sizes = overflow_scale(graph), graph.rows.totals(codes)
    cuts, volumes = part_cuts(graph, codes, scale), graph.rows.totals(codes, graph.degrees * scale)
    before, after = masses_around(volumes)
    rest, active = before[:-1] + after[1:], volumes > 0
    defined = active.any() and (sizes[~active] == 1).all()
    with np.errstate(invalid="ignore", over="ignore"):
        return Score(
            cut=float(cuts.sum() / 2 / scale),
            ncut=float((cuts[active] / volumes[active]).sum()) if defined else np.nan,
            ratio_cut=float((cuts / sizes).sum() / scale),
            modularity=float(1 - cuts.sum() / volumes.sum() - np.square(volumes / volumes.sum()).sum()),
            parts=parts,
            sizes=sizes,
            volumes=volumes / scale,
            cuts=cuts / scale,
            conductances=cuts / np.where(rest > 0, np.minimum(volumes, rest), volumes),
        )
