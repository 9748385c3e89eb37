"""Balanced partitions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eigencut._cluster.rounding import by_lowest_vertex
from eigencut._cuts.scores import part_cuts
from eigencut._graph.graph import Graph, GraphLike, as_graph
from eigencut._graph.result import VertexResult
from eigencut._multilevel.deep import FLOOR
from eigencut._multilevel.objective import NEGLIGIBLE
from eigencut._multilevel.packing import part_loads
from eigencut._multilevel.pieces import find_pieces
from eigencut._partition.loads import Loads, checked_shares, checked_slack, checked_weights, refuse_overweight
from eigencut._partition.search import balanced_labels
from eigencut._runtime.context import Progress, session
from eigencut._runtime.lazy import cached_property
from eigencut._typing import Array, Floats, Ints
from eigencut._validation import check_count, check_switches
from eigencut.errors import InputError, Message, Option, advice

_MAX_EFFORT = 10


@dataclass(frozen=True, eq=False, repr=False)
class Partition(VertexResult):
    """Balanced parts.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        0 to k - 1, in the order of `targets`, or without them numbered by lowest vertex. No part is empty.
    k : int
    cut : float
        The weight of the edges between parts, each counted once.
    imbalance : float
        The most that a part lies above the ceiling of its target weight, as a fraction of that; or 0.
    part_weights, target_weights : ndarray of shape (k,), or (k, kinds) for several weights a vertex
        The total vertex weight of each part, and its share of the total.
    pieces : ndarray of shape (k,)
        The number of connected pieces of each part.
    notes : tuple of str
        Parts in several pieces, too light or too heavy, and node weights that were found.
    """

    labels: Ints
    k: int
    cut: float
    imbalance: float
    part_weights: Floats
    target_weights: Floats
    pieces: Ints
    notes: tuple[str, ...]

    @cached_property
    def communication_volume(self) -> int:
        """The sum, over the vertices, of the number of other parts that each has a neighbour in."""
        weights = self.graph.weights
        tails = np.repeat(np.arange(len(self.labels), dtype=np.int64), np.diff(weights.indptr))
        heads = self.labels[weights.indices]
        pairs = np.sort((tails * self.k + heads)[self.labels[tails] != heads])
        return int(np.count_nonzero(np.diff(pairs, prepend=-1)))

    def _entries(self) -> Array:
        return self.labels

    def __repr__(self) -> str:
        n = len(self.labels)
        return f"Partition({n:,} vertices, k={self.k}, cut={self.cut:.6g}, imbalance={self.imbalance:.3g})"


def partition(
    g: GraphLike,
    k: int,
    *,
    imbalance: float | Sequence[float] = 0.03,
    vertex_weights: Any = None,
    targets: Sequence[float] | None = None,
    connected: bool | None = None,
    effort: int = 1,
    threads: int | None = None,
    progress: Progress = None,
) -> Partition:
    """Divide a graph into k non-empty parts of nearly equal weight, cutting little edge weight.

    No part gets under half its share, where that can be avoided.

    Parameters
    ----------
    g
        A graph, connected or not.
    k
        The number of parts, from 1 to the number of vertices.
    imbalance
        No part weighs more than ``(1 + imbalance) * ceil(share)``, where its share is total / k unless
        there are `targets`. Where vertex weights are not whole numbers, ``(1 + imbalance) * share`` is
        tried first. One number, or one for each kind of vertex weight.
    vertex_weights
        One non-negative number a vertex, or a row of them, all to be balanced: in vertex order, by name
        in a dict, series or frame, or as the name or names of NetworkX or igraph node attributes.
        By default those of the file, or else the attribute ``"weight"`` if all nodes have it, or else 1.
    targets
        The relative size of each part, such as ``[2, 1, 1]``.
    connected
        True demands parts in one piece. None makes them so if that adds at most 3% to the cut.
        False does not try.
    effort
        From 1 to 10. More takes longer, about in proportion, and cuts less.
    threads, progress
        See `spectrum`.

    Returns
    -------
    Partition

    Raises
    ------
    InputError
        If the vertex weights cannot be shared out so evenly, or not among connected parts.

    Examples
    --------
    >>> path = Graph.from_edges(range(5), range(1, 6))
    >>> partition(path, 3)
    Partition(6 vertices, k=3, cut=2, imbalance=0)
    >>> partition(path, 2, vertex_weights=[4, 1, 1, 1, 1, 0]).labels
    array([0, 1, 1, 1, 1, 1])
    >>> partition(path, 2, targets=[1, 2]).part_weights
    array([2., 4.])
    """
    check_switches(connected=connected)
    effort = check_count("effort", effort, 1, _MAX_EFFORT)
    with session(threads, progress):
        graph = as_graph(g)
        if (n := graph.n_vertices) == 0:
            raise InputError("the graph has no vertices, so there is nothing to partition")
        k = check_count("k", k, 1, n, f"the graph has {n:,} vertices")
        shares = checked_shares(targets, k)
        given, notes = checked_weights(g, graph, vertex_weights)
        weights = given.reshape(n, -1)
        counted = weights if weights.any() else weights + 1
        due = np.outer(shares, counted.sum(axis=0)) / shares.sum()
        loads = Loads(counted, due, checked_slack(imbalance, weights.shape[1]))
        refuse_overweight(graph, loads)
        labels: Ints = (
            np.arange(n)
            if k == n and targets is None
            else balanced_labels(graph, loads, shares, connected, effort)
        )
        labels = by_lowest_vertex(labels, k) if targets is None else labels.astype(np.intp)
        carried, due = part_loads(labels, weights, k), due * weights.any()
        excess = np.clip(carried / loads.whole_due - 1, 0, imbalance).max()
        owners = find_pieces(graph.weights.indptr, graph.weights.indices, labels.astype(np.int32))[1]
        pieces, shape = np.bincount(owners), (k, *given.shape[1:])
        notes += _shortcomings(graph, loads, carried if weights.any() else loads.due, pieces, connected)
        cut = float(part_cuts(graph, labels, 0.5).sum())
        sizes: tuple[Array, Array] = carried.reshape(shape), due.reshape(shape)
        return Partition(labels, k, cut, float(excess), *sizes, pieces, tuple(notes), graph=graph)


def _shortcomings(
    graph: Graph, loads: Loads, carried: Floats, pieces: Ints, connected: bool | None
) -> Iterator[str]:
    k, heavy = len(pieces), carried / loads.slack > loads.due * (1 + NEGLIGIBLE)
    if heavy.any() and (count := np.count_nonzero((heavy & ~loads.whole).any(axis=1))):
        yield f"parts that are within the imbalance only of their share rounded up: {count:,} of {k:,}"
    if count := np.count_nonzero((carried < FLOOR * loads.due).any(axis=1)):
        yield f"parts with under half their share, as no way was found to give them more: {count:,} of {k:,}"
    if (count := np.count_nonzero(pieces > 1)) and connected is None:
        cause = (
            f"the graph has {graph.n_components:,} components"
            if graph.n_components > k
            else advice("{} insists on one, at the price of more cut", Option("connected", True))
        )
        yield Message(f"parts in more than one piece: {count:,} of {k:,}; ", cause)
