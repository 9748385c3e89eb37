"""What the clusterings of bipartite, directed and signed graphs share.

Each takes the leading eigenvectors of a regularised matrix, groups the vertices by the directions of their
rows in them, and refines the groups on the matrix itself.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from eigencut._cluster.cluster import cluster
from eigencut._cluster.fragments import find_fragments
from eigencut._cluster.kmeans import lloyd_rounds
from eigencut._cluster.rounding import by_lowest_vertex, unit_rows
from eigencut._eigen.backends.backend import backend_for
from eigencut._eigen.convergence import Tolerance
from eigencut._eigen.problem import Eigenproblem
from eigencut._eigen.solve import Solver
from eigencut._graph.graph import Graph
from eigencut._points.cluster.clustering import cluster_points
from eigencut._runtime.context import report_progress
from eigencut._spectral.components import lowest_pairs
from eigencut._typing import Array, Bools, Floats, Ints
from eigencut._validation import check_count
from eigencut.errors import InputError

# All of these are fitted. Eigenvalues are found to this accuracy, and this many where k is open.
TOL, OPEN_COUNT = 3e-3, 20
# The kth must be known to this share of itself, or to within the second number.
_LEAST_ACCURACY, _FINEST = 0.1, 1e-5
# Where they are not, and the matrix has this share of its entries, LAPACK is quicker than a longer filter.
_FULL = 0.05
# Refinement ends once no more than this share of the vertices moves.
_SETTLED = 0.005
# k-means starts this often, unless that makes more centres than this; and each centre is the best of so many.
_STARTS, _CENTRES, _DRAWS = 16, 400, 3
# Its trials take this many rounds, on this many rows and some more for each cluster.
_TRIAL_ROUNDS, _SAMPLE, _SAMPLE_A_CLUSTER = 6, 500, 30
# The rounds of k-means on all rows, and of refinement; and the most rows from which k is chosen.
_ROUNDS, _CHOOSING_SAMPLE = 6, 5000
# Each cluster costs an eigenvector, so no more than this many are chosen.
_MOST_CHOSEN = 100
# The last eigenvalue counts as noise, but for this margin, which keeps equal values from vanishing together.
_NOISE_SHARE = 0.99


class Core(NamedTuple):
    """The vertices to be clustered. Isolates and tiny components are left out, as by `cluster`."""

    graph: Graph
    chosen: Bools  #: for each component
    kept: Bools  #: for each vertex

    @classmethod
    def of(cls, graph: Graph, k: int | None) -> Core:
        if not graph.n_edges:
            raise InputError(
                "the matrix has no entries that join two vertices, so there is nothing to cluster"
            )
        sizes, ends = graph.component_sizes, np.bincount(graph.components, np.diff(graph.weights.indptr))
        size = int(sizes[sizes > 1].sum())
        k = k if k is None else check_count("k", k, 1, size, f"there are {size:,} vertices with edges")
        chosen = (sizes > 1) & ~find_fragments(sizes, ends, sizes > 1, k, 1)
        return cls(graph, chosen, chosen[graph.components])

    def all_labels(self, labels: Ints, k: int) -> Ints:
        """Each component that was left out gets a label of its own, from k on."""
        every = (k - 1 + np.cumsum(~self.chosen))[self.graph.components]
        every[self.kept] = by_lowest_vertex(labels, k)
        return every

    def notes(self, chosen_k: int | None) -> tuple[str, ...]:
        said = [] if chosen_k is None else [f"k={chosen_k} was chosen; give k if you know it"]
        if not self.chosen.all():
            said.append(
                f"isolated vertices and tiny components left out, each with a label of its own from k on: "
                f"{np.count_nonzero(~self.chosen):,}"
            )
        return tuple(said)


def leading_pairs(
    graph: Graph, raised: Floats, k: int, spare: int = 0, tol: float = TOL
) -> tuple[Floats, Floats]:
    """The k + spare greatest pairs of R^(-1/2) W R^(-1/2), where R = diag(raised) exceeds |W| 1."""
    definite, signed = np.zeros(graph.n_components, np.bool_), bool(graph.weights.data.min() < 0)
    problem = Eigenproblem(graph, definite, potential=raised - graph.degrees, signed=signed)
    solver: Solver = "auto"
    backend = backend_for(graph)
    while True:
        found = lowest_pairs(
            problem, Tolerance(min(k + spare, len(raised)), tol, ties=False), solver, backend
        )
        found.check_convergence(tol)
        # The accuracy is that of 1 - value, which says little of the tiny values of a nearly full matrix.
        needed = max(_LEAST_ACCURACY * abs(1 - found.values[:k][-1]), _FINEST)
        if tol <= needed or found.solver == "dense":
            return 1 - found.values, found.vectors
        tol, solver = needed / 3, "dense" if graph.weights.nnz > _FULL * len(raised) ** 2 else "auto"


def above_noise(strengths: Floats) -> Floats:
    """A weight for each vector: the root of what its strength has above the last one's."""
    return np.sqrt((strengths - _NOISE_SHARE * max(strengths[-1], 0)).clip(0))


def choose_k(weights: sparse.csr_array, rows: Callable[[], Floats], has_roles: bool = False) -> int:
    """The groups that the tree of communities finds in a graph, or if more clearly, among rows' directions.

    With `has_roles`, the rows may also divide clear groups, as into senders and receivers.
    """
    found = cluster(Graph.unchecked(weights), max_k=_MOST_CHOSEN)
    if found.evidence == "clear" and not has_roles:
        return found.k
    points = unit_rows(rows())
    other = cluster_points(points[_sample(len(points), _CHOOSING_SAMPLE)], max_k=_MOST_CHOSEN)
    if found.evidence == "clear":
        return other.k if other.evidence == "clear" and other.k >= 2 * found.k else found.k
    return other.k if other.evidence == "clear" else max(other.k, found.k)


def _sample(n: int, size: int) -> Ints:
    return np.arange(n) if n <= size else np.sort(np.random.default_rng(0).choice(n, size, replace=False))


def group_directions(rows: Floats, k: int) -> Ints:
    """k non-empty groups, by the best of several runs of k-means on rows scaled to length 1."""
    report_progress("rounding")
    points, drawn = unit_rows(rows), _sample(len(rows), _SAMPLE + _SAMPLE_A_CLUSTER * k)
    sample = points[drawn].astype(np.float32)  # so that rounding breaks no ties
    seeds = _spread_seeds(sample, k, min(max(_CENTRES // k, 1), _STARTS))
    centres = sample[seeds]
    for _ in range(_TRIAL_ROUNDS):  # all runs at once
        gains = 2 * centres @ sample.T - np.square(centres).sum(axis=2, keepdims=True)
        members = (gains == (nearest := gains.max(axis=1, keepdims=True))).astype(np.float32)
        centres = members @ sample / members.sum(axis=2, keepdims=True).clip(1)
    best = int(nearest.sum(axis=(1, 2)).argmax())
    labels = lloyd_rounds(points, centres[best], _ROUNDS).labels
    if not np.bincount(labels, minlength=k).all():
        labels[drawn[seeds[best]]] = np.arange(k)
    return labels


def _spread_seeds(points: Array, k: int, starts: int) -> Ints:
    """For each start, k distinct rows by greedy k-means++: the best of a few draws by squared distance."""
    rng, runs = np.random.default_rng(0), np.arange(starts)
    seeds, squares = np.empty((starts, k), np.intp), np.full((starts, len(points)), 4, np.float32)
    for at in range(k):
        ends = np.cumsum(squares, axis=1, dtype=np.float64)[:, None]
        draws = (ends > ends[..., -1:] * rng.random((starts, _DRAWS, 1))).argmax(axis=2)
        after = np.minimum(squares[:, None], (2 - 2 * points[draws] @ points.T).clip(1e-6))
        best = after.sum(axis=2).argmin(axis=1)
        seeds[:, at], squares = draws[runs, best], after[runs, best]
        squares[runs, seeds[:, at]] = 0
    return seeds


def refined(labels: Ints, k: int, scores: Callable[[Floats], Floats]) -> Ints:
    """Give every vertex its cluster of best score, for some rounds, but leave no cluster empty.

    `scores` maps the n x k matrix of the clusters' indicators to one of the same shape.
    """
    report_progress("refining")
    for _ in range(_ROUNDS):
        better = (
            scores(np.eye(k)[labels]).astype(np.float32).argmax(axis=1)
        )  # so that rounding breaks no ties
        if not np.bincount(better, minlength=k).all():
            break
        labels, before = better, labels
        if np.mean(labels != before) <= _SETTLED:
            break
    return labels
