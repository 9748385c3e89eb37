"""Exact factors where weights are negative, so that neither a random tree nor a sweep by rows will do."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from eigencut._eigen.backends.cpu.panels import as_rows, row_type
from eigencut._eigen.operator import Csr, Operator
from eigencut._eigen.precond.approximate_cholesky import Factor
from eigencut._eigen.precond.cycle import MultigridLevel, Preconditioner
from eigencut._runtime.context import report_progress
from eigencut._typing import Array, Ints
from eigencut.errors import InputError

# Fitted: the share by which the diagonal is raised, so that rounding makes no semidefinite pivot negative.
_SHIFT = 1e-12
# A level of a breadth-first search is a separator, which fills in. Fitted: its greatest size.
_WIDEST_SEPARATOR = 8000
# Fitted, as shares of sqrt(a_ii a_jj): the positive a_ij that marks a sliver, and the size of its sides.
_SLIVER, _SLIVER_SIDE = 0.3, 0.25
# Fitted: slivers on more than this share of the rows are no longer local.
_MOST_SLIVERS = 0.25


def signed_factor(operator: Operator, width: int) -> Factor:
    """The factor of A, or of its diagonal if a search met more vertices at once than can be afforded."""
    report_progress("factorising")
    n = operator.size
    kept = operator.matrix.to_scipy(n) if width <= _WIDEST_SEPARATOR else sparse.csr_array((n, n))
    return _factor(sparse.diags_array(operator.diagonal) - kept)


def _factor(matrix: sparse.sparray) -> Factor:
    """SuperLU's L D L', without pivoting. By Sylvester's law of inertia, D shows an indefinite matrix."""
    from scipy.sparse.linalg import splu

    matrix = sparse.csc_array(matrix + sparse.diags_array(_SHIFT * matrix.diagonal()))
    factor = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    pivots, order = factor.U.diagonal(), np.argsort(factor.perm_c).astype(np.uint32)
    if pivots.min() <= 0 or (factor.perm_r != factor.perm_c).any():
        raise InputError("the matrix is not positive semidefinite: its factorisation has a negative pivot")
    lower = sparse.tril(factor.L, -1, format="csc")
    shares = Csr(lower.indptr.astype(np.int64), order[lower.indices], -lower.data)
    return Factor(order, shares, 1 / pivots, True)


class SliverCycle:
    """A multigrid cycle between two exact solves on some `rows`; see `Preconditioner`.

    A nearly flat element ties its corners by huge weights of both signs. The motions that it allows are
    neither constant, as coarse levels assume, nor within reach of a sweep that moves one corner at a time.
    """

    def __init__(self, operator: Operator, cycle: MultigridLevel[Array], rows: Ints) -> None:
        self.cycle, self.rows, weights = cycle, rows, operator.matrix.to_scipy(operator.size)[rows]
        diagonal = operator.diagonal[rows], rows, np.arange(len(rows) + 1)
        part = sparse.csr_array(diagonal, weights.shape) - weights
        self.columns = np.unique(part.indices)
        self.part, self.factor = part[:, self.columns], _factor(part[:, rows])

    @classmethod
    def around(cls, operator: Operator, cycle: MultigridLevel[Array]) -> Preconditioner[Array]:
        """The cycle itself, unless a float64 operator has some slivers."""
        weights, roots = operator.matrix.to_scipy(operator.size), np.sqrt(operator.diagonal)

        def ends(entries: sparse.csr_array, starts: Ints, chosen: Ints, share: float) -> Ints:
            rows, columns = starts[entries.indptr.searchsorted(chosen, "right") - 1], entries.indices[chosen]
            return np.unique(columns[np.abs(entries.data[chosen]) > share * roots[rows] * roots[columns]])

        tips = ends(weights, np.arange(operator.size), np.flatnonzero(weights.data < 0), _SLIVER)
        rows = ends(sides := weights[tips], tips, np.arange(sides.nnz), _SLIVER_SIDE)
        return cls(operator, cycle, rows) if 0 < len(rows) <= _MOST_SLIVERS * operator.size else cycle

    def solve(self, rhs: Array, x: Array) -> None:
        x["row"] = 0
        self._relax(rhs["row"], x["row"])
        self.cycle.solve(rhs, x, from_zero=False)
        self._relax(rhs["row"], x["row"])

    def _relax(self, rhs: Array, x: Array) -> None:
        residual = as_rows(
            rhs[self.rows] - self.part @ x[self.columns], row_type(self.part.dtype, x.shape[1])
        )
        self.factor.solve(residual, residual)
        x[self.rows] += residual["row"]
