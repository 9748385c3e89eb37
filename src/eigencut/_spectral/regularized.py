"""Eigenvectors of a graph with inflated degrees, in which dangling whiskers no longer come first."""

import numpy as np

from eigencut._eigen.dense import dense_matrix, lowest_of
from eigencut._eigen.solve import is_dense
from eigencut._eigen.work import Tally
from eigencut._graph.graph import Graph
from eigencut._runtime.context import session
from eigencut._typing import Floats
from eigencut.errors import ConvergenceError, Option, advice


def regularized_pairs(graph: Graph, k: int, tau: float, tol: float = 1e-3) -> tuple[Floats, Floats]:
    """The k lowest eigenpairs of I - S W S, with S = (D + tau I)^(-1/2) and tau > 0.

    Returns ascending values, and orthonormal vectors as columns, in no canonical basis. The graph
    may be disconnected.
    """
    masses = graph.degrees + tau
    with session():
        if is_dense(graph.n_vertices, k):
            values, vectors = lowest_of(dense_matrix(graph.weights, masses, masses), k)
            return values[:k], np.ascontiguousarray(vectors[:, :k])

        from eigencut._eigen.backends.cpu.ordering import filter_order
        from eigencut._eigen.convergence import Goal, Verdict
        from eigencut._eigen.iterative import Layout, ladder_for

        order = filter_order(graph.weights, graph.traversal.order)
        layout = Layout(graph.weights, graph.degrees, masses, order, tau)
        attempt = ladder_for(layout.operator, Goal(k, tol, ties=False), Tally()).climb(["filtered"])
        if attempt is None or attempt.outcome.verdict is not Verdict.MET:
            raise ConvergenceError(
                advice("the regularised eigenvectors did not converge; use {}", Option("method", "refined"))
            )
        pairs = layout.pairs(attempt, k)
        return pairs.values, np.ascontiguousarray(pairs.vectors[:, 1:])
