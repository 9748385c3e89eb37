"""Checking a user's matrices A and M, and writing A x = value M x as an `Eigenproblem`."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from eigencut._eigen.problem import ConsistentMass, Eigenproblem
from eigencut._graph.arrays import as_array
from eigencut._graph.checks import ROUNDING, compact, copy_as_csr
from eigencut._graph.graph import Graph
from eigencut._typing import EPS, Bools, Floats, Ints
from eigencut.errors import InputError

# Fitted: the rounding units of a row's diagonal entry that assembly may leave in its sum.
_ASSEMBLY_UNITS = 32
# Fitted: row sums are noise only if those of either sign add up to within this factor of the others.
_NOISE_BALANCE = 4
# Fitted: a penalty lifts a row's diagonal over its mass to at least this multiple of any other row's.
_PENALTY = 100
# Fitted: the Lanczos vectors and restarts spent on M's least eigenvalue, and the least that is positive.
_LANCZOS_VECTORS, _LANCZOS_RESTARTS, _LEAST_FLOOR = 8, 300, 1e-10


class SplitMatrix(NamedTuple):
    """The matrix diag(diagonal) - weights, whose entries were given with the rounding unit `eps`."""

    diagonal: Floats
    weights: sparse.csr_array
    eps: float = EPS

    @classmethod
    def of(cls, data: Any, name: str) -> SplitMatrix:
        """Check that a matrix is square and finite."""
        data = data if sparse.issparse(data) else as_array(data, f"an array or a SciPy matrix for {name}")
        if data.ndim != 2 or data.shape[0] != data.shape[1] or data.dtype.kind not in "biuf":
            raise InputError(f"{name} must be a square, real matrix, not {data.dtype} of shape {data.shape}")
        matrix, dtype = copy_as_csr(data)
        matrix.sum_duplicates()
        if not (finite := np.isfinite(matrix.data)).all():
            i, j = _rows_of(matrix)[finite.argmin()], matrix.indices[finite.argmin()]
            raise InputError(f"{name} is not finite at ({i}, {j}); a degenerate element may be the cause")
        diagonal, eps = matrix.diagonal(), float(np.finfo(dtype).eps) if dtype.kind == "f" else EPS
        return cls(diagonal, compact(sparse.diags_array(diagonal, format="csr") - matrix), max(eps, EPS))

    def symmetric(self, name: str, clamped: Bools) -> SplitMatrix:
        """Clear the `clamped` columns, average out rounding, and refuse any other asymmetry."""
        weights, size = self.weights, np.abs(self.diagonal)
        if clamped.any():
            weights.data[clamped[weights.indices]] = 0
            weights.eliminate_zeros()
        excess = weights - (mirror := weights.T.tocsr())
        rows, columns = _rows_of(excess), excess.indices
        if (wrong := np.abs(excess.data) > ROUNDING * np.minimum(size[rows], size[columns])).any():
            i, j = int(rows[wrong.argmax()]), int(columns[wrong.argmax()])
            is_dirichlet = not np.diff(weights.indptr)[[i, j]].all()
            raise InputError(
                f"{name} is not symmetric: the entry at {(i, j)} is {0 - weights[i, j]:.12g} but the one at "
                f"{(j, i)} is {0 - weights[j, i]:.12g}"
                + "; clear a Dirichlet row's column too, or clear its row of the mass"
                * is_dirichlet
            )
        if not np.array_equal(weights.indices, mirror.indices):
            return self._replace(weights=compact((weights + mirror) / 2))
        weights.data += mirror.data
        weights.data /= 2
        weights.eliminate_zeros()
        return self

    def on(self, kept: Bools) -> SplitMatrix:
        """The `kept` rows and columns."""
        return self if kept.all() else SplitMatrix(self.diagonal[kept], self.weights[kept][:, kept], self.eps)


class Pencil:
    """A checked `stiffness` A and `mass` M, with their rows sorted by kind.

    Attributes
    ----------
    lone
        Rows with a mass and nothing off either diagonal. Each is an eigenpair by itself.
    penalized, penalty_error
        Rows that a huge diagonal entry holds near 0, and the relative error of taking them for 0.
    free
        The others, but for the *clamped* ones that have no mass and nothing off the diagonal, and so are 0.
    """

    def __init__(self, matrix: Any, masses: Any, tol: float) -> None:
        stiffness = SplitMatrix.of(matrix, "the matrix")
        mass = _checked_mass(masses, len(stiffness.diagonal))
        alone = (np.diff(stiffness.weights.indptr) == 0) & (np.diff(mass.weights.indptr) == 0)
        clamped = alone & (mass.diagonal == 0)
        self.stiffness = stiffness = stiffness.symmetric("the matrix", clamped)
        self.mass = mass = mass.symmetric("the mass", clamped)
        self.pattern = abs(stiffness.weights)
        diagonal, coupling = stiffness.diagonal, self.pattern @ np.ones(len(alone))
        if (wrong := (diagonal < 0) | ((diagonal == 0) & (coupling > 0))).any():
            remedy = "; pass its negative" if diagonal.max() <= 0 else ""
            remedy = remedy if diagonal.any() else "; for a graph's weights use spectrum"
            raise not_semidefinite(f"row {wrong.argmax()} has {diagonal[wrong][0]:g} on the diagonal{remedy}")
        with np.errstate(all="ignore"):
            ratios, weak = diagonal / mass.diagonal, coupling < max(tol / 2, EPS) * diagonal
            largest = ratios[~weak & ~alone].max(initial=0) or np.inf
        self.lone, self.penalized = alone & ~clamped, weak & ~alone & (ratios / _PENALTY >= largest)
        self.penalty_error = float((coupling[self.penalized] / diagonal[self.penalized]).max(initial=0))
        self.free = ~alone & ~self.penalized
        if (wrong := (mass.diagonal < 0) | (self.free & (mass.diagonal == 0))).any():
            raise InputError(
                f"the mass is not positive definite: row {wrong.argmax()} has {mass.diagonal[wrong][0]:g} "
                "on the diagonal. Only a Dirichlet row may have 0"
            )

    def problem(self) -> tuple[Eigenproblem, list[str]]:
        """The problem on the free rows, and notes."""
        (diagonal, weights, eps), mass = self.stiffness.on(self.free), self.mass.on(self.free)
        graph, masses, consistent = Graph.unchecked(weights), mass.diagonal, None
        if mass.weights.nnz:
            labels = graph.components
            if (
                graph.n_components > 1
                and (labels[_rows_of(mass.weights)] != labels[mass.weights.indices]).any()
            ):
                # What M joins must be solved together. These edges are far below rounding level.
                graph = Graph.unchecked(weights + (mass.weights != 0) * (EPS**2 * np.median(diagonal)))
            masses, consistent = _lumped(mass, graph.components)
        sums, labels = diagonal - graph.degrees, graph.components
        potential = np.where(np.abs(sums) <= _ASSEMBLY_UNITS * EPS * diagonal, 0.0, sums)
        above, below = (np.bincount(labels, part.clip(0)) for part in (potential, -potential))

        def all_within(share: float) -> Bools:
            return np.bincount(labels, np.abs(potential) > share * diagonal) == 0

        balanced = np.maximum(above, below) <= _NOISE_BALANCE * np.minimum(above, below)
        singular = all_within(min(_ASSEMBLY_UNITS * eps, ROUNDING)) | (balanced & all_within(ROUNDING))
        if (~singular & (below - above > ROUNDING * above)).any():
            raise not_semidefinite("the entries of a connected block add up to less than 0")
        rounded = bool((above + below)[singular].any())
        potential[singular[labels]] = 0
        signed = bool(weights.data.min(initial=0) < 0 or potential.min(initial=0) < 0)
        notes = ["row sums at the level of the entries' rounding were taken for 0"] * rounded
        return Eigenproblem(graph, singular, masses, potential, signed, consistent), notes


def not_semidefinite(cause: str) -> InputError:
    """The refusal of such a matrix."""
    return InputError(f"the matrix is not positive semidefinite: {cause}")


def _rows_of(matrix: sparse.csr_array) -> Ints:
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def _checked_mass(data: Any, n: int) -> SplitMatrix:
    if data is None:
        return SplitMatrix(np.ones(n), sparse.csr_array((n, n)))
    data = data if sparse.issparse(data) else as_array(data, "a vector or a matrix for the mass")
    if data.shape not in ((n,), (n, 1), (n, n)) or data.dtype.kind not in "biuf":
        raise InputError(
            f"the mass must be real, of shape ({n},) or ({n}, {n}), not {data.dtype} {data.shape}"
        )
    if data.shape != (n, n):
        entries = (data.toarray() if sparse.issparse(data) else data).ravel()
        data = sparse.csr_array((entries, np.arange(n), np.arange(n + 1)), (n, n))
    return SplitMatrix.of(data, "the mass")


def _lumped(mass: SplitMatrix, components: Ints) -> tuple[Floats, ConsistentMass]:
    """M's diagonal, scaled to its total in each component (Hinton, Rock and Zienkiewicz); and M, checked.

    For linear elements these are M's row sums. Unlike those, they stay positive for higher orders.
    """
    from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

    matrix, n = compact(sparse.diags_array(mass.diagonal, format="csr") - mass.weights), len(components)
    shares = np.bincount(components, matrix @ np.ones(n)) / np.bincount(components, mass.diagonal)
    scale = mass.diagonal**-0.5
    scaled = LinearOperator((n, n), lambda x: scale * (matrix @ (scale * x)), dtype=np.float64)
    try:
        options = {"ncv": min(n, _LANCZOS_VECTORS), "maxiter": _LANCZOS_RESTARTS, "tol": 0.25}
        start = np.random.default_rng(0).random(n) - 0.5
        least = eigsh(scaled, 1, which="SA", v0=start, return_eigenvectors=False, **options)[0]
    except ArpackNoConvergence:
        least = 0.0
    if min(least, shares.min()) < _LEAST_FLOOR:
        raise InputError("the mass is not positive definite: it has an eigenvalue that is 0 or negative")
    # A Ritz value lies above the eigenvalue, so half of it is taken.
    return mass.diagonal * shares[components], ConsistentMass(matrix, float(least / 2 / shares.max()))
