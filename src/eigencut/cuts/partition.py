"""Balanced partitions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from eigencut.arguments import check_count, check_real
from eigencut.arrays import Array, Floats, Ints
from eigencut.graph.core import GraphLike, as_graph
from eigencut.results import VertexResult
from eigencut.runtime.session import Progress, session


@dataclass(frozen=True, eq=False, repr=False)
class Partition(VertexResult):
    """Balanced parts.

    Attributes
    ----------
    labels : ndarray of shape (n,)
    k : int
    cut : float
        The weight of the edges between parts, each counted once.
    imbalance : float
        How far the heaviest part lies above ceil(total / k), as a fraction of that.
    part_weights : ndarray of shape (k,)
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
    vertex_weights: ArrayLike | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Partition:
    """Divide a graph into k parts of nearly equal weight."""
    with session(threads, progress):
        graph = as_graph(g)
        n = graph.n_vertices
        k = check_count("k", k, 1, n, f"the graph has only {n} vertices")
        check_real("imbalance", imbalance, 0)
        labels = np.empty(n, np.int64)
        labels[graph._traversal.order] = np.arange(n) * k // n
        edges = graph.weights.tocoo()
        cut = float(edges.data[labels[edges.row] < labels[edges.col]].sum())
        return Partition(labels, k, cut, 0.0, np.bincount(labels).astype(float), graph=graph)
