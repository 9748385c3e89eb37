"""Clusters of a graph with weights of both signs, from the regularised signed Laplacian."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse

from eigencut._cluster.rounding import unit_rows
from eigencut._graph.graph import Graph
from eigencut._graph.operators import normalized_weights
from eigencut._graph.result import VertexResult
from eigencut._networks import directions
from eigencut._networks.choose_k import OPEN_COUNT, choose_k, signal_rank
from eigencut._networks.directions import Core
from eigencut._networks.matrices import square_matrix
from eigencut._runtime.context import Progress, session
from eigencut._typing import Array, Floats, Ints

# A direction this much weaker than the strongest holds only rounding errors.
_NEGLIGIBLE = 1e-9
# Fitted: above the first density, single moves would merge real groups; above the second, a matrix is full.
_SPARSE, _FULL = 0.1, 0.9


@dataclass(frozen=True, eq=False, repr=False)
class SignedClustering(VertexResult):
    """Clusters with positive weight inside and negative between. `graph` has the positive edges.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        0 to k - 1. Each isolate and each tiny component has a label of its own from k on.
    k : int
    disagreement : float
        The share of all absolute weight that is positive between clusters, or negative inside one.
    notes : tuple of str
    """

    labels: Ints
    k: int
    disagreement: float
    notes: tuple[str, ...]

    def _entries(self) -> Array:
        return self.labels

    def __repr__(self) -> str:
        n = len(self.labels)
        return f"SignedClustering({n:,} vertices, k={self.k}, disagreement={self.disagreement:.4g})"


def cluster_signed(
    A: Any, k: int | None = None, *, threads: int | None = None, progress: Progress = None
) -> SignedClustering:
    """Find groups with positive weight inside and negative weight between.

    Parameters
    ----------
    A
        A square matrix of weights of either sign, such as correlations, whose diagonal is ignored; or a
        graph of NetworkX or igraph, or edges listed as for `cluster_bipartite`. Where the weights of
        the two directions differ, their mean is taken.
    k
        The number of clusters, or None to choose it.

    Examples
    --------
    >>> result = cluster_signed([[0, 8, -5, 1], [8, 0, -3, -6], [-5, -3, 0, 7], [1, -6, 7, 0]], 2)
    >>> result.labels.tolist(), round(result.disagreement, 3)
    ([0, 0, 1, 1], 0.033)
    """
    with session(threads, progress):
        matrix, names, notes = square_matrix(A, signed=True)
        core = Core.of(Graph.unchecked(matrix), k)
        matrix.data /= (unit := abs(matrix.data).max())
        part = core.graph.on_components(core.chosen)
        degrees = abs(part.weights).sum(axis=1)
        raised = degrees + degrees.mean()
        labels = _chosen_labels(part, raised) if k is None else _labels(part, raised, k)
    count, graph = int(labels.max()) + 1, Graph.unchecked(matrix.maximum(0) * unit, names)
    labels, notes = core.all_labels(labels, count), notes + core.notes(None if k else count)
    return SignedClustering(labels, count, _disagreement(matrix, labels), notes, graph=graph)


def _chosen_labels(graph: Graph, raised: Floats) -> Ints:
    """The communities of the positive edges, or the rank if that is more, give the number of clusters.

    It then grows while that halves the disagreement, as a small hostile group does.
    """
    values, vectors = directions.leading_pairs(graph, raised, OPEN_COUNT)
    k, is_clear = choose_k(graph.weights.maximum(0), lambda _: vectors * directions.above_noise(values))
    rank = signal_rank(values)
    k = max(k, rank) if is_clear or rank > 1 else 1  # correlations of pure noise have faint communities
    labels = _labels(graph, raised, k)
    while (k := k + 1) <= graph.n_vertices and (wrong := _disagreement(graph.weights, labels)) > 0:
        if _disagreement(graph.weights, finer := _labels(graph, raised, k)) > wrong / 2:
            break
        labels = finer
    return labels


def _labels(graph: Graph, raised: Floats, k: int) -> Ints:
    """Round the leading vectors, and refine by subspace iteration from the clusters' indicators."""
    vectors = directions.leading_pairs(graph, raised, k)[1]
    scaled = normalized_weights(graph.weights, raised)

    def scores(members: Floats) -> Floats:
        """Best for the cluster whose mean direction is nearest to the vertex's."""
        basis, strengths, _ = linalg.svd(scaled @ (members / np.sqrt(members.sum(axis=0))), False)
        points = unit_rows(basis[:, strengths >= _NEGLIGIBLE * strengths[0]])
        centres = members.T @ points / members.sum(axis=0)[:, None]
        return points @ centres.T - np.square(centres).sum(axis=1) / 2

    def association(labels: Ints) -> float:
        """The sum over clusters of the signed weight inside, over the raised volume."""
        inside = (graph.weights @ np.eye(k)[labels])[np.arange(len(labels)), labels]
        return float(np.float32((np.bincount(labels, inside) / np.bincount(labels, raised)).sum()))

    def disagreement(labels: Ints) -> float:
        return float(np.float32(_disagreement(graph.weights, labels)))

    # Hostile groups have k - 1 vectors. Weights that are positive on the whole may add a common trend.
    ranks = [max(k - 1, 1), k] if graph.degrees.sum() > 0 else [max(k - 1, 1)]
    starts = (start for rank in ranks for start in directions.groupings(vectors[:, :rank], k))
    candidates = [directions.refined(start, k, scores) for start in starts]
    labels = min(candidates, key=disagreement)
    density = graph.weights.nnz / (graph.n_vertices * (graph.n_vertices - 1))
    # Among correlations, or where one cluster would disagree less, disagreement just rewards uneven sizes.
    if density > _FULL or disagreement(labels) >= disagreement(np.zeros_like(labels)):
        labels = max(candidates, key=association)
    if density > _SPARSE:
        return labels
    # Each vertex joins the cluster to which it has most weight, which lowers the disagreement.
    moved = directions.refined(labels, k, lambda members: graph.weights @ members + _NEGLIGIBLE * members)
    return min(labels, moved, key=disagreement)


def _disagreement(weights: sparse.csr_array, labels: Ints) -> float:
    is_inside = labels.repeat(np.diff(weights.indptr)) == labels[weights.indices]
    return float(abs(weights.data[is_inside != (weights.data > 0)]).sum() / abs(weights.data).sum())
