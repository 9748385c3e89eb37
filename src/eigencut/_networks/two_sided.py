"""Clusters of bipartite and directed graphs, from the singular vectors of a regularised matrix."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from eigencut._graph.graph import Graph
from eigencut._graph.result import VertexResult
from eigencut._networks import directions
from eigencut._networks.choose_k import choose_k
from eigencut._networks.directions import Core
from eigencut._networks.matrices import both_sides, rectangular_matrix, square_matrix
from eigencut._runtime.context import Progress, session
from eigencut._typing import Array, Floats, Ints
from eigencut._validation import check_count

# Fitted: k + 1 vectors beyond the first k are taken, but no more than this. They show where noise begins.
_MOST_SPARE = 4
# Fitted: the accuracy of 1 - singular value for counts, where refinement mends the rest.
_REFINED_TOL = 1e-2
# Fitted: each cluster is credited with this share of an average entry in every column.
_PRIOR = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class BipartiteClustering(VertexResult):
    """Clusters of rows, and the columns that go with each. `graph` has the rows and then the columns.

    Attributes
    ----------
    row_labels, column_labels : ndarray
        0 to k - 1. Each empty row or column, and each tiny component, has a label of its own from k on.
    row_names, column_names : sequence
    k : int
    notes : tuple of str
    """

    row_labels: Ints
    column_labels: Ints
    row_names: Sequence[Hashable]
    column_names: Sequence[Hashable]
    k: int
    notes: tuple[str, ...]

    def _entries(self) -> Array:
        return np.append(self.row_labels, self.column_labels)

    def _columns(self) -> dict[str, Array]:
        sides = np.repeat(["row", "column"], [len(self.row_labels), len(self.column_labels)])
        return {"cluster": self._entries(), "side": sides}

    def __repr__(self) -> str:
        return f"BipartiteClustering({len(self.row_labels):,} x {len(self.column_labels):,}, k={self.k})"


@dataclass(frozen=True, eq=False, repr=False)
class DirectedClustering(VertexResult):
    """Groups that send and receive alike. `graph` has the arcs without their directions.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        0 to k - 1. Each isolate and each tiny component has a label of its own from k on.
    k : int
    flows : ndarray of shape (k, k)
        The weight of the arcs from each cluster to each.
    notes : tuple of str
    """

    labels: Ints
    k: int
    flows: Floats
    notes: tuple[str, ...]

    def _entries(self) -> Array:
        return self.labels

    def __repr__(self) -> str:
        return f"DirectedClustering({len(self.labels):,} vertices, k={self.k})"


def cluster_bipartite(
    B: Any, k: int | None = None, *, threads: int | None = None, progress: Progress = None
) -> BipartiteClustering:
    """Cluster the rows of a table of counts, such as documents by terms, together with its columns.

    Each column goes to the cluster of rows in which it has the greatest share.

    Parameters
    ----------
    B
        Non-negative entries, as they were counted: an array, a sparse matrix or a data frame. Or edges
        from rows to columns: a data frame, a list of pairs or of triples with a weight, or a tuple of
        such columns; repeats add up. Or a bipartite `Graph`, or one of NetworkX or igraph: its rows are the
        vertices whose attribute ``bipartite`` or ``type`` is 0, or else the side of each component's first.
    k
        The number of clusters, or None to choose it.

    Examples
    --------
    >>> result = cluster_bipartite([[3, 1, 0, 0], [2, 2, 0, 1], [0, 0, 4, 1], [0, 0, 1, 2], [1, 0, 2, 2]], 2)
    >>> result.row_labels.tolist(), result.column_labels.tolist()
    ([0, 0, 1, 1, 1], [0, 0, 1, 1])
    """
    with session(threads, progress):
        matrix, row_names, column_names, notes = rectangular_matrix(B)
        graph, n_rows = Graph.unchecked(both_sides(matrix), _joined(row_names, column_names)), len(row_names)
        if k is not None and (filled := int(np.count_nonzero(np.diff(matrix.indptr)))):
            check_count("k", k, 1, filled, f"there are {filled:,} rows with entries")
        core = Core.of(graph, k)
        if np.count_nonzero(core.kept[:n_rows]) < (k or 1):  # then no component can be spared
            core = Core.of(graph, graph.n_vertices - len(graph.isolates))
        part, n_kept = copy(graph.on_components(core.chosen)), int(core.kept[:n_rows].sum())
        part.weights = _damped(part.weights)

        def rows_for(count: int) -> Floats:
            return _singular_rows(part, n_kept, count, _REFINED_TOL)[:n_kept]

        count = k or min(choose_k(part.weights, rows_for)[0], n_kept)
        counts = part.weights[:n_kept, n_kept:]
        prior = _PRIOR * counts.data.mean()

        def log_shares(members: Floats) -> Floats:
            """Each column's share in each cluster, so that a row's score is its multinomial likelihood."""
            totals = counts.T @ members + prior
            return np.log(totals / totals.sum(axis=0))

        (labels,) = directions.groupings(rows_for(count), count, starts=1)
        labels = directions.refined(labels, count, lambda members: counts @ log_shares(members))
    totals = counts.T @ np.eye(count)[labels]
    labels = core.all_labels(np.append(labels, (totals / totals.sum(axis=0)).argmax(axis=1)), count)
    notes += core.notes(None if k else count)
    return BipartiteClustering(
        labels[:n_rows], labels[n_rows:], row_names, column_names, count, notes, graph=graph
    )


def cluster_directed(
    A: Any, k: int | None = None, *, threads: int | None = None, progress: Progress = None
) -> DirectedClustering:
    """Find groups that send arcs to the same vertices, and receive them from the same.

    A group need not be linked within: it may be a layer, a stage of a cycle, or a set of followers.

    Parameters
    ----------
    A
        A square matrix whose entry (i, j) is the non-negative weight of the arc from i to j; or a graph of
        NetworkX or igraph, or arcs listed as for `cluster_bipartite`. Loops are dropped.
    k
        The number of clusters, or None to choose it.

    Examples
    --------
    >>> cycle_of_pairs = np.kron(np.roll(np.eye(3), 1, axis=1), np.ones((2, 2)))
    >>> result = cluster_directed(cycle_of_pairs, 3)
    >>> result.labels.tolist(), result.flows[0].tolist()
    ([0, 0, 1, 1, 2, 2], [0.0, 4.0, 0.0])
    """
    with session(threads, progress):
        matrix, names, notes = square_matrix(A, signed=False)
        core = Core.of(graph := Graph.unchecked(matrix.maximum(matrix.T).tocsr(), names), k)
        given = matrix if core.kept.all() else matrix[core.kept][:, core.kept]
        # Traffic has heavier tails than counts, and roles show in who is linked more than in how much.
        arcs, n = _damped(_damped(given)), given.shape[0]
        # A loop at each vertex ties its part as a sender to its part as a receiver, where arcs are few.
        cover = Graph.unchecked(both_sides(arcs + np.median(arcs.data) * sparse.eye_array(n, format="csr")))

        def rows_for(count: int) -> Floats:
            return np.hstack(np.split(_singular_rows(cover, n, count, directions.TOL), 2))

        count = k or choose_k((arcs + arcs.T).tocsr(), rows_for, has_roles=True)[0]
        labels = core.all_labels(next(directions.groupings(rows_for(count), count)), count)
    ends, inner = given.tocoo(), labels[core.kept]
    flows = sparse.coo_array((ends.data, (inner[ends.row], inner[ends.col])), (count, count)).toarray()
    return DirectedClustering(labels, count, flows, notes + core.notes(None if k else count), graph=graph)


def _joined(rows: Sequence[Hashable], columns: Sequence[Hashable]) -> Sequence[Hashable] | None:
    """Distinct names for the vertices of both sides, spelled as the readers spell them."""
    if isinstance(rows, range) and isinstance(columns, range):
        return None
    if set(rows).isdisjoint(columns):
        return [*rows, *columns]
    return [*(f"left {name}" for name in rows), *(f"right {name}" for name in columns)]


def _damped(weights: sparse.csr_array) -> sparse.csr_array:
    """The roots of the weights, which give counts of every size the same variance, scaled to at most 1."""
    roots = np.sqrt(weights.data)
    roots /= roots.max()
    return sparse.csr_array((roots, weights.indices, weights.indptr), weights.shape)


def _singular_rows(graph: Graph, n_rows: int, k: int, tol: float) -> Floats:
    """Singular vectors of both sides, with each side's mean added to its degrees (Rohe, Qin and Yu 2016)."""
    sides = np.split(graph.degrees, [n_rows])
    raised = np.concatenate([degrees + degrees.mean() for degrees in sides])
    values, vectors = directions.leading_pairs(graph, raised, k, min(k + 1, _MOST_SPARE), tol)
    return vectors * directions.above_noise(values.clip(0) ** 2)
