"""What the tree says of a clustering: how many groups there are, and whether the clusters are real."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from eigencut._cluster.agglomeration import Merges
from eigencut._cluster.boundaries import CLEAR_STRENGTH, SIZE
from eigencut._cluster.tree import ClusterTree
from eigencut._graph.graph import Graph
from eigencut._graph.local_rows import LocalRows
from eigencut._runtime.chunks import ChunkRange, Chunks
from eigencut._runtime.jit import kernel
from eigencut._runtime.pool import parallel_map
from eigencut._typing import Floats, Ints

Evidence = Literal["clear", "weak", "none"]

# The number of groups is followed over resolutions this factor apart, for this many steps either way.
# Fitted: it is clear if it holds for this many of them.
_STEP, _STEPS, _CLEAR_STEPS = 1.25, 2, 3
# Fitted: clusters are clear if this share of them is the main cluster of some group, this share of the
# vertices lies in the main cluster of its group, and most lie in groups whose boundaries are beyond doubt.
_WHOLE_GROUPS = 0.8
# Fitted: merging a graph of communities is worth a thread from this much work.
_PARALLEL_WORK = 2000
# Confidence is taken from a random walk of this many steps.
_WALK = 3


class Candidate(NamedTuple):
    """A possible number of clusters, and the evidence for it: 1 or more counts as clear."""

    k: int
    strength: float


def candidates(tree: ClusterTree, resolution: float, least: int, most: int) -> list[Candidate]:
    """The number of groups, and then the numbers at nearby resolutions, by how widely each holds."""
    resolutions = [resolution * _STEP**step for step in range(-_STEPS, _STEPS + 1)]
    groupings = (parallel_map if tree.quotient.work > _PARALLEL_WORK else map)(tree.groups, resolutions)
    counts = np.clip([tree.quotient.n - len(merges.pairs) for merges in groupings], least, most)
    found = [
        Candidate(int(k), int(steps) / _CLEAR_STEPS)
        for k, steps in zip(*np.unique(counts, return_counts=True), strict=True)
    ]
    return sorted(found, key=lambda each: (each.k != counts[_STEPS], -each.strength))


def judge(rows: LocalRows, labels: Ints, communities: Ints, tree: ClusterTree, groups: Merges) -> Evidence:
    """Clusters are real as far as they are unions of groups, and those groups' boundaries are strong."""
    group_of = groups.labels()
    k = rows.comm.allreduce(int(labels.max(initial=0)), max) + 1
    cells, counts = np.hstack(
        rows.comm.allgather(np.unique_counts(group_of[communities] * np.int64(k) + labels))
    )
    cells, places = np.unique_inverse(cells)
    counts = np.bincount(places, counts)
    order = np.lexsort((-counts, cells // k))
    main = order[np.unique(cells[order] // k, return_index=True)[1]]  # each group's fullest cell
    if (n_main := len(np.unique(cells[main] % k))) == 1:
        return "none"
    roots = np.delete(np.arange(len(group_of)), groups.pairs[:, 0])
    strong = np.bincount(group_of, tree.totals[:, SIZE])[groups.strengths[roots] >= CLEAR_STRENGTH].sum()
    whole = min(n_main / k, counts[main].sum() / rows.total_rows) >= _WHOLE_GROUPS
    return "clear" if whole and 2 * strong >= rows.total_rows else "weak"


def confidence(graph: Graph, labels: Ints) -> Floats:
    """The chance that a short random walk from each vertex stays in its cluster, as a rate a step."""
    rows, weights, chunks = graph.rows, graph.weights, Chunks(graph.weights.indptr)
    labels, staying = rows.with_ghosts(labels.astype(np.int32)), np.ones(rows.size)
    for _ in range(_WALK):
        before, staying = rows.with_ghosts(staying), np.empty(rows.size)
        chunks.run(_step_inside, weights.indptr, weights.indices, weights.data, labels, before, staying)
    return staying ** (1 / _WALK)


@kernel
def _step_inside(
    indptr: Ints, indices: Ints, weights: Floats, labels: Ints, before: Floats, out: Floats, part: ChunkRange
) -> None:
    """out = P before, where P is the walk's matrix without the steps between clusters."""
    bounds, first, last = part
    for vertex in range(bounds[first], bounds[last]):
        inside = degree = 0.0
        for edge in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
            other = np.uint32(indices[edge])
            inside += weights[edge] * before[other] * (labels[other] == labels[vertex])
            degree += weights[edge]
        out[vertex] = inside / degree if degree > 0 else 0.0
