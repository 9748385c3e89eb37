"""Nested clusterings."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from eigencut._cluster.agglomeration import merged_labels
from eigencut._cluster.boundaries import BISECTION, VOLUME
from eigencut._cluster.copies import contraction_for_groups
from eigencut._cluster.pipeline import Request, tree_of
from eigencut._cluster.rounding import by_lowest_vertex
from eigencut._cluster.tree import ClusterTree
from eigencut._graph.graph import Graph, GraphLike, as_graph
from eigencut._graph.result import VertexResult
from eigencut._multilevel.graph import LIGHTEST
from eigencut._runtime.context import Progress, session
from eigencut._typing import Array, Floats, Ints
from eigencut._validation import check_count, check_real
from eigencut.errors import InputError

# Each merge lies this much above the last at least, so that a height tells them apart.
_LEAST_RISE = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy(VertexResult):
    """A tree of clusters, each of which is the union of two smaller ones.

    Attributes
    ----------
    leaves : ndarray of shape (n,)
        The finest labelling, from 0 to ``n_leaves - 1``.
    linkage : ndarray of shape (n_leaves - 1, 4)
        The merges of the leaves, as `scipy.cluster.hierarchy` takes them. A height runs from 0 to about
        1, and is high where a real boundary parts two sizeable clusters.
    n_groups : int
        The number of clusters whose boundaries are real, tiny components included.
    notes : tuple of str
    """

    leaves: Ints
    linkage: Floats
    n_groups: int
    notes: tuple[str, ...] = ()

    @property
    def n_leaves(self) -> int:
        """The most clusters that `cut` can give."""
        return len(self.linkage) + 1

    def cut(self, k: int) -> Ints:
        """The labels of exactly k clusters, numbered by lowest vertex. They are not refined."""
        n = self.n_leaves
        k = check_count("k", k, 1, n, f"the tree has {n:,} leaves, and a higher resolution gives more")
        children = self.linkage[: n - k, :2].astype(np.int32).ravel()
        pairs = np.column_stack([children, np.arange(n, 2 * n - k).repeat(2)])
        return by_lowest_vertex(merged_labels(pairs, 2 * n - k)[self.leaves], k)

    def _entries(self) -> Array:
        return self.leaves

    def __repr__(self) -> str:
        n = len(self.leaves)
        return f"Hierarchy({n:,} vertices, n_leaves={self.n_leaves:,}, n_groups={self.n_groups:,})"


def hierarchy(
    g: GraphLike, *, resolution: float = 1, threads: int | None = None, progress: Progress = None
) -> Hierarchy:
    """Nested clusterings of a graph, for every k up to the number of leaves.

    The leaves are the halves of the communities of high modularity. They are merged across the least real
    boundaries first, and tiny pieces before large ones. `cluster` starts from the same tree.

    Parameters
    ----------
    g
        A graph. For points, pass their `knn_graph`.
    resolution
        A higher one gives more leaves, and counts more groups.
    threads, progress
        See `spectrum`.

    Examples
    --------
    >>> triangles = Graph.from_edges(list("abcdefc"), list("bcaefdd"))
    >>> tree = hierarchy(triangles)
    >>> tree, tree.cut(2)
    (Hierarchy(6 vertices, n_leaves=4, n_groups=2), array([0, 0, 0, 1, 1, 1]))
    """
    resolution = check_resolution(resolution)
    with session(threads, progress):
        graph: Graph = as_graph(g)
        if graph.n_vertices == 0:
            raise InputError("the graph has no vertices, so there is nothing to cluster")
        request = Request("normalized", resolution, graph.sampled)
        halves, tree = contraction_for_groups(graph, 1).run(lambda small: tree_of(request, 1, small))
        n_groups = tree.quotient.n - len(tree.groups(resolution).pairs)
        present, firsts, places = np.unique(halves, return_index=True, return_inverse=True)
        numbers = np.argsort(np.argsort(firsts))
        return Hierarchy(numbers[places], _linkage(tree, present, numbers), n_groups, graph=graph)


def check_resolution(resolution: float) -> float:
    """Return a resolution that is positive, and in the range where it can make a difference."""
    return check_real("resolution", resolution, 1e-9, 1e9)


def _linkage(tree: ClusterTree, halves: Ints, numbers: Ints) -> Floats:
    """Join each community's `halves`, which are the leaves with these `numbers`, and then the communities."""
    totals, heaviest = tree.totals, int(tree.totals[:, VOLUME].argmax())
    # The slightest of edges to the heaviest community lets tiny components go before large groups part.
    lowest = np.unique(Graph.unchecked(tree.quotient.matrix).components, return_index=True)[1]
    bridges = np.column_stack([lowest, np.full(len(lowest), heaviest)])[lowest != heaviest]
    n_groups = tree.quotient.n - len(tree.groups().pairs)
    merges = tree.bridged(bridges, np.full(len(bridges), LIGHTEST)).merges(max(1 / n_groups, 0.02))

    first = np.unique(halves // 2, return_index=True)[1]
    nodes, sizes, n = numbers[first].tolist(), [1] * len(halves), len(halves)
    second = np.delete(np.arange(n), first)
    conductances = (totals[:, BISECTION] / totals[:, VOLUME] / totals[:, VOLUME] ** 0.25)[halves[second] // 2]
    second = second[np.argsort(-conductances, kind="stable")]
    nodes += numbers[second].tolist()
    steps = np.vstack(
        [np.column_stack([len(first) + np.arange(len(second)), halves[second] // 2]), merges.pairs]
    )
    linkage = np.empty((n - 1, 4))
    for step, (merged, into) in enumerate(steps.tolist()):
        sizes.append(sizes[nodes[merged]] + sizes[nodes[into]])
        linkage[step] = *sorted((nodes[merged], nodes[into])), 0, sizes[-1]
        nodes[into] = n + step
    linkage[len(second) :, 2] = np.maximum.accumulate(merges.keys)
    linkage[:, 2] += _LEAST_RISE * np.arange(1, n)
    return linkage
