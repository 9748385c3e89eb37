"""Whole communities in batches, which share no edge and so can be worked on side by side."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eigencut._multilevel.graph import EXTERNAL_CUT, WeightedGraph
from eigencut._multilevel.packing import onto_lightest
from eigencut._runtime.jit import kernel
from eigencut._runtime.pool import parallel_map
from eigencut._typing import Ints

# Fitted: a batch is worth its overhead from this much work. Their number depends on the graph alone.
_BATCH_WORK, _MOST_BATCHES = 80_000, 32


class Batch(NamedTuple):
    """Some communities, each standing alone: the edges that leave one count as EXTERNAL_CUT."""

    vertices: Ints  #: in the whole graph
    graph: WeightedGraph
    labels: Ints  #: from 0

    @property
    def n_communities(self) -> int:
        return int(self.labels.max()) + 1


def split_into_batches(graph: WeightedGraph, labels: Ints) -> list[Batch]:
    """Batches of about equal work. Their number is a power of two, as that of the cores usually is."""
    works = np.bincount(labels, np.diff(graph.indptr) + 1).astype(np.float64)
    count = 1 << max(min(graph.work // _BATCH_WORK, _MOST_BATCHES, len(works)), 1).bit_length() - 1
    batch_of, places = onto_lightest(works, np.zeros(count)).astype(np.uint8), np.empty(graph.n, np.int32)
    owners = batch_of.take(labels)

    def batch(number: int) -> Batch:
        vertices, own = np.flatnonzero(owners == number), batch_of == number
        places[vertices], capacity = np.arange(len(vertices)), int(works[own].sum())
        indptr, table = np.zeros(len(vertices) + 1, graph.indptr.dtype), graph.vertex_weights[vertices]
        room = WeightedGraph(indptr, np.empty(capacity, np.int32), np.empty(capacity), table)
        _copy_inner_edges(graph, labels, vertices, places, room)
        alone = room._replace(indices=room.indices[: indptr[-1]], weights=room.weights[: indptr[-1]])
        return Batch(vertices, alone, (np.cumsum(own, dtype=np.int32) - 1).take(labels[vertices]))

    return parallel_map(batch, range(count))


def joined_halves(batches: list[Batch], labellings: list[Ints]) -> Ints:
    """Labels for the whole graph, from those of the batches, which have two for each community."""
    labels, first = np.empty(sum(batch.graph.n for batch in batches), np.int32), 0
    for batch, labelling in zip(batches, labellings, strict=True):
        labels[batch.vertices], first = first + labelling, first + 2 * batch.n_communities
    return labels


@kernel
def _copy_inner_edges(
    graph: WeightedGraph, labels: Ints, vertices: Ints, places: Ints, alone: WeightedGraph
) -> None:
    indptr, indices, weights, _ = graph
    end = 0
    for row, vertex in enumerate(vertices):
        own, leaving = labels[vertex], 0.0
        for edge in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
            other = np.uint32(indices[edge])
            inside = labels[other] == own  # no branch follows this, since it is not predictable
            alone.indices[np.uint64(end)], alone.weights[np.uint64(end)] = places[other], weights[edge]
            end, leaving = end + (1 if inside else 0), leaving + weights[edge] * (not inside)
        alone.indptr[row + 1] = end
        alone.vertex_weights[row, EXTERNAL_CUT] += leaving
