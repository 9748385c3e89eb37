"""Balanced partitions."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from eigencut._cluster.rounding import by_lowest_vertex
from eigencut._cuts.scores import part_cuts
from eigencut._graph.graph import Graph, GraphLike, as_graph
from eigencut._graph.result import VertexResult
from eigencut._graph.vertex_data import vertex_numbers
from eigencut._multilevel.balance import balanced_labels, rebalance
from eigencut._multilevel.graph import weighted_graph
from eigencut._multilevel.objective import NEGLIGIBLE
from eigencut._runtime.context import Progress, session
from eigencut._typing import Array, Floats, Ints
from eigencut._validation import check_count, check_real
from eigencut.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Partition(VertexResult):
    """Balanced parts.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        0 to k - 1, numbered by lowest vertex. No part is empty.
    k : int
    cut : float
        The weight of the edges between parts, each counted once.
    imbalance : float
        How far the heaviest part lies above ceil(total / k), as a fraction of that; 0 if it does not.
    part_weights : ndarray of shape (k,)
        The total vertex weight of each part.
    """

    labels: Ints
    k: int
    cut: float
    imbalance: float
    part_weights: Floats

    def _entries(self) -> Array:
        return self.labels

    def __repr__(self) -> str:
        n = len(self.labels)
        return f"Partition({n:,} vertices, k={self.k}, cut={self.cut:.6g}, imbalance={self.imbalance:.3g})"


def partition(
    g: GraphLike,
    k: int,
    *,
    imbalance: float = 0.03,
    vertex_weights: Any = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Partition:
    """Divide a graph into k non-empty parts of nearly equal weight, cutting little edge weight.

    Parameters
    ----------
    g
        A graph, connected or not.
    k
        The number of parts, from 1 to the number of vertices.
    imbalance
        No part weighs more than ``(1 + imbalance) * ceil(total / k)``. Where vertex weights are not
        whole numbers, ``(1 + imbalance) * total / k`` is tried first.
    vertex_weights
        One non-negative number a vertex, in vertex order or as a dict by name. The default is
        ``g.vertex_weights`` if the graph came with any, and otherwise 1 for each.
    threads, progress
        See `spectrum`.

    Returns
    -------
    Partition

    Raises
    ------
    InputError
        If the vertex weights cannot be shared out so evenly.

    Examples
    --------
    >>> path = Graph.from_edges(range(5), range(1, 6))
    >>> partition(path, 3)
    Partition(6 vertices, k=3, cut=2, imbalance=0)
    >>> partition(path, 2, vertex_weights=[4, 1, 1, 1, 1, 0]).labels
    array([0, 1, 1, 1, 1, 1])
    """
    imbalance = check_real("imbalance", imbalance, 0)
    with session(threads, progress):
        graph = as_graph(g)
        if graph.n_vertices == 0:
            raise InputError("the graph has no vertices, so there is nothing to partition")
        k = check_count("k", k, 1, graph.n_vertices, f"the graph has {graph.n_vertices:,} vertices")
        weights = _checked_weights(graph, vertex_weights)
        masses = weights if weights.any() else weights + 1
        labels = by_lowest_vertex(_labels_within_limit(graph, masses, k, imbalance), k)
        part_weights: Array = np.bincount(labels, weights)
        share = max(math.ceil(weights.sum() / k), 1)
        excess = min(max(float(part_weights.max()) - share, 0.0) / share, imbalance)
        cut = float(part_cuts(graph, labels, 0.5).sum())
        return Partition(labels, k, cut, excess, part_weights, graph=graph)


def _checked_weights(graph: Graph, given: Any) -> Floats:
    given = graph.vertex_weights if given is None else given
    if given is None:
        return np.ones(graph.n_vertices)
    weights = vertex_numbers(graph, given, "vertex_weights").astype(np.float64)
    if weights.min() < 0:
        name = graph.names[int(weights.argmin())]
        raise InputError(f"vertex_weights is negative ({weights.min():g}) at vertex {name!r}; use 0 or more")
    with np.errstate(over="ignore"):
        if np.isinf(weights.sum()):
            raise InputError("vertex_weights overflow when added; scale them all down")
    return weights


def _labels_within_limit(graph: Graph, weights: Floats, k: int, imbalance: float) -> Ints:
    total = float(weights.sum())
    limit = min((1 + imbalance) * math.ceil(total / k), total)
    if k == 1:
        return np.zeros(graph.n_vertices, np.int32)
    _refuse_overweight(graph, weights, k, limit)
    if k == graph.n_vertices:
        return np.arange(k)
    if (weights == np.floor(weights)).all():
        caps = [float(math.floor(limit))]
    else:  # rounding up to a whole number would mean nothing to weights that are all far below 1
        tight = min(max((1 + imbalance) * total / k, weights.max()), limit)
        caps = [tight, min(total / k + weights.max(), limit), limit]
    unit = 2.0 ** math.frexp(weights.max())[1] / 2  # a power of two, so that dividing by it is exact
    weighted = weighted_graph(graph.weights, weights / unit)
    state = balanced_labels(weighted, k, caps[0] / unit)
    for cap in sorted(set(caps)):
        if (labels := rebalance(weighted, state, cap / unit)) is not None:
            return labels
    raise InputError(
        f"found no way to share the vertex weights, up to {weights.max():g} each, among {k:,} parts "
        f"of at most {limit:g}; raise imbalance, or lower k"
    )


def _refuse_overweight(graph: Graph, weights: Floats, k: int, limit: float) -> None:
    """Refuse a vertex that fits in no part, or more heavy vertices than the parts can hold."""
    if weights.max() > limit:
        raise InputError(
            f"vertex {graph.names[int(weights.argmax())]!r} alone weighs {weights.max():g}, and no part may "
            f"weigh more than {limit:g}; raise imbalance, or lower k"
        )
    if (weights != 1).any():
        # By pigeonhole, some part gets j + 1 of the j k + 1 heaviest vertices.
        descending = np.sort(weights)[::-1]
        counts, totals = np.arange(1, (len(weights) - 1) // k + 1), np.append(0, np.cumsum(descending))
        least = totals[counts * k + 1] - totals[counts * (k - 1)]
        if (over := least > limit * (1 + NEGLIGIBLE)).any():
            j = int(over.argmax())
            raise InputError(
                f"one of the {k:,} parts must take {j + 2:,} of the {(j + 1) * k + 1:,} heaviest vertices, "
                f"which weigh at least {least[j]:g}, and no part may weigh more than {limit:g}; "
                "raise imbalance, or change k"
            )
