"""What the clusterings of bipartite, directed and signed graphs share.

Each takes the leading eigenvectors of a regularised matrix, groups the vertices by the directions of their
rows in them, and refines the groups on the matrix itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from eigencut._cluster.fragments import find_fragments
from eigencut._cluster.kmeans import lloyd_rounds
from eigencut._cluster.rounding import by_lowest_vertex, pivot_rows, unit_rows
from eigencut._eigen.backends.backend import backend_for
from eigencut._eigen.convergence import Tolerance
from eigencut._eigen.problem import Eigenproblem
from eigencut._eigen.solve import Solver
from eigencut._graph.graph import Graph
from eigencut._runtime.context import report_progress
from eigencut._spectral.components import lowest_pairs
from eigencut._typing import Bools, Floats, Ints
from eigencut._validation import check_count
from eigencut.errors import InputError

# All of these are fitted. Eigenvalues are found to this accuracy.
TOL = 3e-3
# The kth must be known to this share of itself, or to within the second number.
_LEAST_ACCURACY, _FINEST = 0.1, 1e-5
# Where they are not, and the matrix has this share of its entries, LAPACK is quicker than a longer filter.
_FULL = 0.05
# Refinement ends once no more than this share of the vertices moves.
_SETTLED = 0.005
# k-means starts this often, but for the first time from so many random rows for each cluster.
_STARTS, _DRAWN_A_CLUSTER = 8, 6
# The starts are tried on this many rows and some more for each cluster.
_SAMPLE, _SAMPLE_A_CLUSTER = 500, 30
# The rounds of k-means and of refinement.
_ROUNDS = 6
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
            raise InputError("the matrix has no entries that join two vertices; there is nothing to cluster")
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


def sampled(rows: Floats, size: int, seed: int = 0) -> Floats:
    """At most `size` random rows."""
    return np.random.default_rng(seed).choice(rows, size, replace=False) if size < len(rows) else rows


def groupings(rows: Floats, k: int, starts: int = _STARTS) -> Iterator[Ints]:
    """Labellings with k non-empty groups, by k-means on rows scaled to length 1; the tightest comes first.

    Each starts from the rows that pivoted QR picks: the first among all, in which long rows stand out and
    so small groups are found, and the others among a random few.
    """
    report_progress("rounding")
    points, pivots = unit_rows(rows), pivot_rows(rows, k)
    sample = sampled(points, _SAMPLE + _SAMPLE_A_CLUSTER * k)
    size = max(k, min(_DRAWN_A_CLUSTER * k, len(sample) // 2))
    draws = [sampled(sample, size, seed) for seed in range(1, starts)]
    seeds = [points[pivots], *(drawn[pivot_rows(drawn, k)] for drawn in draws)]
    trials = [lloyd_rounds(sample, centres, _ROUNDS) for centres in seeds]
    errors = [np.square(sample - trial.centres[trial.labels]).sum() for trial in trials]
    for at in np.unique(np.array(errors, np.float32), return_index=True)[1]:
        labels = lloyd_rounds(points, trials[at].centres, _ROUNDS).labels
        if not np.bincount(labels, minlength=k).all():
            labels[pivots] = np.arange(k)
        yield labels


def refined(labels: Ints, k: int, scores: Callable[[Floats], Floats]) -> Ints:
    """Give every vertex its cluster of best score, for some rounds, but leave no cluster empty.

    `scores` maps the n x k matrix of the clusters' indicators to one of the same shape. They are compared
    in float32, so that rounding errors break no ties.
    """
    report_progress("refining")
    for _ in range(_ROUNDS):
        better = scores(np.eye(k)[labels]).astype(np.float32).argmax(axis=1)
        if not np.bincount(better, minlength=k).all():
            break
        labels, before = better, labels
        if np.mean(labels != before) <= _SETTLED:
            break
    return labels
