"""The symmetric eigenproblems that the solvers take."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from eigencut._graph.graph import Graph
from eigencut._typing import Array, Bools, Floats
from eigencut._validation import Mode

# Fitted: the greatest ratio of two degrees, or two masses, at which float32 is tried.
_FLOAT32_RANGE = 1e10


class ConsistentMass(NamedTuple):
    """A positive definite M that is not diagonal, and a `floor` such that x'Mx >= floor x' diag(masses) x."""

    matrix: sparse.csr_array
    floor: float


class Eigenproblem:
    """A x = value M x, where A = L + diag(potential) is positive semidefinite and M = diag(masses).

    L is the Laplacian of `graph`, so (A x)_i = sum_j w_ij (x_i - x_j) + potential_i x_i. Any symmetric
    matrix has this form, with w_ij = -a_ij and its row sums as the potential.

    Parameters
    ----------
    singular
        The known null vectors: the components whose indicator is one. A must be definite on the others,
        apart from isolates without mass or potential, which lie outside the problem.
    masses
        By default the diagonal of A, which makes the problem *normalized*.
    signed
        Whether weights or the potential may be negative.
    consistent
        M itself, if `masses` is only its lumped form, with the same total in each component. That still
        serves for scaling and on coarse levels, so vectors are M-orthonormal once divided by its root.

    Attributes
    ----------
    bound
        No eigenvalue is larger, by Gershgorin's theorem.
    """

    def __init__(
        self,
        graph: Graph,
        singular: Bools,
        masses: Floats | None = None,
        potential: Floats | None = None,
        signed: bool = False,
        consistent: ConsistentMass | None = None,
    ) -> None:
        potential = None if singular.all() else potential  # it is A times the constant vector
        self.graph, self.singular, self.potential, self.signed = graph, singular, potential, signed
        self.rows, self.size, self.n_null = graph.rows, graph.n_vertices, int(np.count_nonzero(singular))
        self.diagonal = graph.degrees if potential is None else graph.degrees + potential
        self.normalized, self.masses = masses is None, self.diagonal if masses is None else masses
        self.consistent, self.bound = consistent, 2.0 / consistent.floor if consistent else 2.0
        if signed or not self.normalized:
            radii = np.maximum(self.diagonal, abs(graph.weights).sum(axis=1)) if signed else self.diagonal
            self.bound *= float(self.rows.comm.allreduce((radii / self.masses).max(initial=0), max))

    @classmethod
    def laplacian(cls, graph: Graph, mode: Mode, include_isolates: bool = False) -> Eigenproblem:
        """L x = value D x in normalized mode, and L x = value x in ratio mode."""
        singular = (graph.component_sizes > 1) | bool(include_isolates or mode == "ratio")
        return cls(graph, singular, None if mode == "normalized" else graph.masses(mode))

    @classmethod
    def regularized(cls, graph: Graph, tau: float) -> Eigenproblem:
        """(L + tau I) x = value (D + tau I) x, in which whiskers do not come first (Qin and Rohe)."""
        return cls(graph, np.zeros(graph.n_components, np.bool_), potential=np.full(graph.rows.size, tau))

    def on_components(self, chosen: Bools) -> Eigenproblem:
        """The problem on the chosen components."""
        kept = chosen[self.graph.components]
        masses, potential = self._vertex_data(lambda values: values[kept])
        consistent = self.consistent and self.consistent._replace(
            matrix=self.consistent.matrix[kept][:, kept]
        )
        graph = self.graph.on_components(chosen)
        return Eigenproblem(graph, self.singular[chosen], masses, potential, self.signed, consistent)

    def gathered(self) -> Eigenproblem | None:
        """The whole problem on rank 0; None on the others."""
        weights, (masses, potential) = self.rows.gathered(), self._vertex_data(self.rows.gather)
        if weights is None:
            return None
        return Eigenproblem(Graph.unchecked(weights), self.singular, masses, potential, self.signed)

    def _vertex_data(self, convert: Callable[[Array], Array]) -> list[Array | None]:
        given = None if self.normalized else self.masses, self.potential
        return [None if values is None else convert(values) for values in given]

    def fits_float32(self) -> bool:
        """Whether the diagonals of A and M span few enough decades to be iterated on in float32."""
        ranges = map(self.range_of, [self.diagonal] if self.normalized else [self.diagonal, self.masses])
        return all(high <= _FLOAT32_RANGE * low for low, high in ranges)

    def range_of(self, values: Floats) -> tuple[float, float]:
        """The least and the greatest of the vertices' values."""
        low, high = self.rows.comm.allreduce((-values.min(initial=np.inf), values.max(initial=0)), np.maximum)
        return -float(low), float(high)
