"""Applying a power of the transition matrix, however high."""

from __future__ import annotations

import math

import numpy as np
from scipy import sparse

from eigencut._graph.graph import Graph
from eigencut._graph.operators import transitions, unit_by_group
from eigencut._runtime.context import report_progress
from eigencut._spectral.spectrum import spectrum
from eigencut._typing import EPS, Array, Bools, Floats
from eigencut.errors import ConvergenceError

# Single steps are taken in bursts, between which the distance to the limit is checked.
_BURST = 64
# The single steps after which components that are still on the move are treated one by one.
_FIRST_STEPS = 1024
# The relative distance at which a vector counts as having reached its limit.
_SETTLED = 1e-13
# Components of up to this many vertices are raised to their power as dense matrices.
_DENSE = 1000
# Larger ones are expanded in this many slow modes, if they have more than so many steps to go.
_MODE_COUNTS = (4, 16, 64, 256)
_FEW_STEPS = 50_000
_MODE_ERROR = 1e-8
# Past so many visits to edges, t steps are replaced by a polynomial, whose terms count as so many steps.
_FEW_VISITS, _STEPS_A_TERM = 10**9, 4
# Derived: fair steps end beyond sqrt(_TAIL t) with a chance under 2 exp(-_TAIL / 2) (Hoeffding).
_TAIL = 60
# The most visits to edges that single steps may take as the last resort.
_MOST_WORK = 10**12


class Powers:
    """The powers of the transition matrix P of a graph without isolates.

    The double cover has two copies of each vertex, and each edge joins opposite copies. A walk on it
    records the parity of the time, which turns the graph's oscillations into slow modes like any other.

    Attributes
    ----------
    classes, opposites
        For each vertex, the class that the walk is in after an even and after an odd number of steps.
        A class is a whole component, or one colour of a bipartite one.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph, self.matrix = graph, transitions(graph)
        cover = sparse.block_array([[None, graph.weights], [graph.weights, None]], format="csr")
        self.cover = Graph.unchecked(cover)
        self.classes, self.opposites = np.split(self.cover.components, 2)
        self.shares = unit_by_group(self.classes, graph.degrees)[0] ** 2
        # What an error can grow by on its way from the heaviest vertices to the lightest.
        self.leverage = 1 / math.sqrt(max(self.shares.min(), 1e-300))

    def apply(self, x: Floats, steps: int, *, transposed: bool) -> Floats:
        """P**steps @ x, or the same for the transpose of P."""
        x, moving = self._walk(x, min(steps, _FIRST_STEPS), transposed)
        if (steps := steps - _FIRST_STEPS) <= 0:
            return x
        result, search = self._limit(x, steps, transposed), self.graph.traversal
        for component in np.unique(self.graph.components[moving]):
            vertices = np.sort(search.order[search.starts[component] : search.starts[component + 1]])
            if len(vertices) <= _DENSE:
                block = self.matrix[vertices][:, vertices].toarray()
                result[vertices] = _by_squaring(block, x[vertices], steps, transposed)
            else:
                result[vertices] = Powers(self.graph.subgraph(vertices))._leap(x[vertices], steps, transposed)
        return result

    def _limit(self, x: Floats, steps: int, transposed: bool) -> Array:
        """What `x` tends to after ever more steps of this parity."""
        reached = self.opposites if steps % 2 else self.classes
        if transposed:
            return self.shares * np.bincount(self.classes, x)[reached]
        return np.bincount(self.classes, self.shares * x)[reached]

    def _walk(self, x: Floats, steps: int, transposed: bool) -> tuple[Floats, Bools]:
        """Take single steps until done or settled. Also returns the entries that may still be moving."""
        matrix, start, moving = self.matrix.T if transposed else self.matrix, x, np.ones(len(x), np.bool_)
        for done in range(0, steps, _BURST):
            report_progress("walking", done / steps)
            if done:
                slack = _SETTLED * self._limit(np.abs(start), done, transposed)
                moving = np.abs(x - self._limit(x, 0, transposed)) > slack
                if not moving.any():
                    return self._limit(start, steps, transposed), moving
            for _ in range(min(_BURST, steps - done)):
                x = matrix @ x
        return x, moving

    def _leap(self, x: Floats, steps: int, transposed: bool) -> Floats:
        """`apply` for a large connected graph that mixes slowly."""
        degree = math.isqrt(_TAIL * min(steps, 10**300))
        is_expandable = (
            steps * self.matrix.nnz > _FEW_VISITS and steps < _MODE_ERROR / EPS - degree * self.leverage
        )
        products = degree * _STEPS_A_TERM if is_expandable else steps
        if products > _FEW_STEPS and (result := self._by_modes(x, steps, transposed)) is not None:
            return result
        if is_expandable:
            return self._by_polynomial(x, steps, degree, transposed)
        if steps * self.matrix.nnz > _MOST_WORK:
            raise ConvergenceError(
                f"the walk on a component of {len(x):,} vertices mixes too slowly for its state to be found "
                f"to {_MODE_ERROR:g} after so many steps; ask for at most {_MOST_WORK // self.matrix.nnz:,}"
            )
        return self._walk(x, steps, transposed)[0]

    def _by_polynomial(self, x: Floats, steps: int, degree: int, transposed: bool) -> Floats:
        """P^t is the mean of the Chebyshev polynomials T_|s|(P), over the end s of t fair steps of +-1."""
        ends, weights = np.arange(steps % 2, degree, 2), np.zeros(degree + 2)
        weights[steps % 2] = 1
        weights[ends + 2] = np.cumprod((steps - ends) / (steps + ends + 2))
        weights[0] /= 2
        weights /= weights.sum()
        matrix = 2 * (self.matrix.T.tocsr() if transposed else self.matrix)
        result, term = self._limit(x, steps, transposed), x - self._limit(x, 0, transposed)
        previous = matrix @ term / 2
        for done, weight in enumerate(weights):
            if done % _BURST == 0:
                report_progress("walking", done / degree)
            if weight:
                result += weight * term
            previous, term = term, np.subtract(matrix @ term, previous, out=previous)
        return result

    def _by_modes(self, x: Floats, steps: int, transposed: bool) -> Floats | None:
        """Expand in the cover's slowest modes; None unless that is accurate."""
        time, degrees, n = float(min(steps, 10**300)), self.graph.degrees, len(x)
        needed = np.log(self.leverage / _MODE_ERROR)
        for count in _MODE_COUNTS:
            pairs = spectrum(self.cover, count, tol=0)
            slow = slice(self.cover.n_components, None)
            rates, errors = pairs.values[slow], pairs.errors[slow].clip(EPS)
            slowest = np.exp(-time * (rates - errors).clip(0))
            decays = np.exp(time * np.log1p(-rates.clip(max=1 - EPS)))
            doubt = slowest - np.exp(-time * (rates + errors))
            if max(doubt.max(), EPS * self.leverage * slowest.max()) > _MODE_ERROR:
                return None
            if time * (rates - errors)[-1] >= needed:
                modes = pairs.coordinates[:, slow]
                here, there = modes[:n], modes[n:] if steps % 2 else modes[:n]
                # Each mode has a mirror image near -1, which doubles it on the copy that the walk is on.
                change = there @ (2 * decays * ((x if transposed else degrees * x) @ here))
                return self._limit(x, steps, transposed) + (degrees * change if transposed else change)
            if time * rates[-1] * (2 * _MODE_COUNTS[-1] / count) ** 2 < needed and count > _MODE_COUNTS[0]:
                break  # rates that grow as on a path would still leave too many modes alive
        return None


def _by_squaring(matrix: Floats, x: Floats, steps: int, transposed: bool) -> Floats:
    """Nothing is subtracted here, so even the chance of crossing a very light edge stays accurate."""
    while steps:
        if steps % 2:
            x = x @ matrix if transposed else matrix @ x
        steps //= 2
        square = matrix @ matrix
        square /= square.sum(axis=1, keepdims=True)
        if np.allclose(square, matrix, rtol=_SETTLED, atol=0):
            steps = min(steps, 1)
        matrix = square
    return x
