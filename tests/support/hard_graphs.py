"""Seeded graphs that break Laplacian eigensolvers, with exact spectra where known.

``HARD[name](n, seed)`` returns a :class:`HardGraph` with *about* ``n`` vertices
(``n >= 64``); read the true size from ``W.shape``. The seed draws the random
structure, if any, and always shuffles the vertex order, so that no solver
profits from a banded layout.

With ``D = diag(W 1)``, the combinatorial Laplacian is ``D - W`` and the normalised
one is ``D^-1/2 (D - W) D^-1/2``. An isolated vertex has a zero row in both, so the
multiplicity of 0 is always the number of connected components.

Spectra given by a formula avoid cancellation: tiny eigenvalues are accurate
*relative to their own size*, which a dense solver cannot offer. Those marked
"reduced" come from an exact symmetry reduction to small matrices, and are accurate
to rounding error relative to the largest eigenvalue.

>>> HARD["star"](100, 0).eig_combinatorial(3)
array([0., 1., 1.])
>>> HARD["barbell"](100, 0).eig_normalized(3) is None
True
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.linalg import eigvalsh_tridiagonal
from scipy.spatial import KDTree

__all__ = ["HARD", "MIN_SIZE", "HardGraph"]

MIN_SIZE = 64

Floats = NDArray[np.float64]
Rng = np.random.Generator


@dataclass(frozen=True, eq=False)
class HardGraph:
    """A symmetric, non-negative, loop-free weight matrix and its known spectra."""

    W: sparse.csr_array
    _combinatorial: Floats | None = field(default=None, repr=False)
    _normalized: Floats | None = field(default=None, repr=False)

    def eig_combinatorial(self, k: int) -> Floats | None:
        """The ``k`` smallest eigenvalues of ``D - W``, ascending; None if unknown."""
        return self._smallest(self._combinatorial, k)

    def eig_normalized(self, k: int) -> Floats | None:
        """The ``k`` smallest normalised eigenvalues, ascending; None if unknown."""
        return self._smallest(self._normalized, k)

    def _smallest(self, spectrum: Floats | None, k: int) -> Floats | None:
        if not 1 <= k <= self.W.shape[0]:
            raise ValueError(f"k must be between 1 and {self.W.shape[0]}, got {k}")
        return None if spectrum is None else np.sort(spectrum)[:k]


# ------------------------------------------------------------------ building blocks


def _edges(n: int, i: ArrayLike, j: ArrayLike, w: ArrayLike = 1.0) -> sparse.csr_array:
    """Undirected graph from edges listed once; repeated edges add up."""
    weights = np.broadcast_to(np.asarray(w, dtype=float), np.shape(i))
    half = sparse.csr_array((weights, (i, j)), shape=(n, n))
    return half + half.T


def _regular(W: sparse.csr_array, spectrum: Floats) -> HardGraph:
    return HardGraph(W, spectrum, spectrum / W.sum(axis=1)[0])


def _path(n: int) -> HardGraph:
    j = np.arange(n)
    return HardGraph(
        _edges(n, j[:-1], j[1:]),
        4 * np.sin(np.pi * j / (2 * n)) ** 2,
        2 * np.sin(np.pi * j / (2 * (n - 1))) ** 2,
    )


def _cycle_spectrum(n: int) -> Floats:
    j = np.arange(n)
    return 4 * np.sin(np.pi * np.minimum(j, n - j) / n) ** 2


def _cycle(n: int) -> HardGraph:
    j = np.arange(n)
    return _regular(_edges(n, j, (j + 1) % n), _cycle_spectrum(n))


def _clique(n: int) -> HardGraph:
    return _regular(_edges(n, *np.triu_indices(n, 1)), np.r_[0.0, np.full(n - 1, n)])


def _scale(g: HardGraph, factor: float) -> HardGraph:
    assert g._combinatorial is not None
    return HardGraph(g.W * factor, g._combinatorial * factor, g._normalized)


def _product(*factors: HardGraph) -> HardGraph:
    """Cartesian product: combinatorial eigenvalues add."""
    W = sparse.csr_array(reduce(sparse.kronsum, [g.W for g in factors]))
    spectrum = np.ravel(reduce(np.add.outer, [g._combinatorial for g in factors]))
    if all(np.ptp(g.W.sum(axis=1)) == 0 for g in factors):
        return _regular(W, spectrum)
    return HardGraph(W, spectrum)


def _union(parts: Sequence[HardGraph]) -> HardGraph:
    """Disjoint union of graphs whose two spectra are both known."""
    return HardGraph(
        sparse.csr_array(sparse.block_diag([g.W for g in parts])),
        np.concatenate([g._combinatorial for g in parts]),
        np.concatenate([g._normalized for g in parts]),
    )


def _join(blocks: Sequence[sparse.csr_array], i: ArrayLike, j: ArrayLike, w: float = 1.0) -> HardGraph:
    """Disjoint union plus the edges (i, j), numbered across all blocks."""
    W = sparse.csr_array(sparse.block_diag(blocks))
    return HardGraph(W + _edges(W.shape[0], i, j, w))


def _expander(n: int, rng: Rng) -> sparse.csr_array:
    """Three random Hamiltonian cycles: connected, with weighted degree exactly 6."""
    tours = np.array([rng.permutation(n) for _ in range(3)])
    return _edges(n, tours.ravel(), np.roll(tours, 1, axis=1).ravel())


def _radial_tree(branching: Sequence[int]) -> HardGraph:
    """Tree whose vertices at depth t have ``branching[t]`` children (reduced).

    An eigenvector is either constant on each level, or constant on each level of
    some sibling subtrees and zero elsewhere; both are tridiagonal problems.
    """
    b = np.array(branching)
    width = np.r_[1, np.cumprod(b)]
    n = int(width.sum())
    parent = np.repeat(np.arange(n - width[-1]), np.repeat(b, width[:-1]))
    degree = np.r_[b[0], b[1:] + 1, 1].astype(float)
    copies = np.r_[1, np.diff(width)]

    def spectrum(diagonal: Floats, off: Floats) -> Floats:
        values = np.concatenate(
            [
                np.repeat(eigvalsh_tridiagonal(diagonal[t:], off[t:]), copies[t])
                for t in np.flatnonzero(copies)
            ]
        )
        values[0] = 0.0
        return values

    return HardGraph(
        _edges(n, parent, np.arange(1, n)),
        spectrum(degree, np.sqrt(b)),
        spectrum(np.ones_like(degree), np.sqrt(b / (degree[:-1] * degree[1:]))),
    )


def _side(n: int, dim: int) -> int:
    return max(3, round(n ** (1 / dim)))


def _grid_edges(side: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    v = np.arange(side * side).reshape(side, side)
    return np.r_[v[:-1].ravel(), v[:, :-1].ravel()], np.r_[v[1:].ravel(), v[:, 1:].ravel()]


# ------------------------------------------------------ small gaps and multiplicity


def path(n: int, rng: Rng) -> HardGraph:
    """Gaps of order 1/n^2."""
    return _path(n)


def cycle(n: int, rng: Rng) -> HardGraph:
    """Gaps of order 1/n^2 between double eigenvalues."""
    return _cycle(n)


def grid(n: int, rng: Rng, dim: int) -> HardGraph:
    """Square lattice; the Fiedler value has multiplicity ``dim``."""
    return _product(*[_path(_side(n, dim))] * dim)


def torus(n: int, rng: Rng, dim: int, scale: float = 1.0) -> HardGraph:
    """Fiedler multiplicity ``2 dim``; an extreme scale exposes absolute tolerances."""
    return _scale(_product(*[_cycle(_side(n, dim))] * dim), scale)


def hypercube(n: int, rng: Rng) -> HardGraph:
    """Only log2(n) + 1 distinct eigenvalues, so Krylov spaces close early."""
    return _product(*[_clique(2)] * int(math.log2(n)))


def complete_bipartite(n: int, rng: Rng, a: int) -> HardGraph:
    """K(a, n - a), a star for a = 1: one eigenvalue fills nearly the whole spectrum."""
    b = n - a
    return HardGraph(
        _edges(n, np.repeat(np.arange(a), b), np.tile(np.arange(a, n), a)),
        np.r_[0.0, np.full(b - 1, a), np.full(a - 1, b), n],
        np.r_[0.0, np.ones(n - 2), 2.0],
    )


def cycle_times_clique(n: int, rng: Rng) -> HardGraph:
    """A thick ring: tiny double eigenvalues under a wide spectrum."""
    return _product(_cycle(n // 10), _clique(10))


def balanced_tree(n: int, rng: Rng) -> HardGraph:
    """Ternary tree: multiplicities 2, 6, 18, ... (reduced)."""
    return _radial_tree([3] * (round(math.log(2 * n + 1, 3)) - 1))


def spider(n: int, rng: Rng) -> HardGraph:
    """About sqrt(n) equal legs on a hub; Fiedler multiplicity legs - 1 (reduced)."""
    legs = math.isqrt(n)
    return _radial_tree([legs] + [1] * ((n - 1) // legs - 1))


def ring_of_cliques(n: int, rng: Rng) -> HardGraph:
    """10-cliques, each tied to the next by one edge (normalised spectrum: reduced)."""
    c, m = 10, n // 10
    first = c * np.arange(m)
    W = _join([_clique(c).W] * m, first, np.roll(first, -1) + 1).W
    # Each Fourier mode has c - 2 eigenvalues c, and the roots of x^2 - (c + 2) x + s.
    s = _cycle_spectrum(m)
    high = (c + 2 + np.sqrt((c + 2) ** 2 - 4 * s)) / 2
    modes = np.tile((1 - np.eye(c)).astype(complex), (m, 1, 1))
    modes[:, 0, 1] += np.exp(2j * np.pi * np.arange(m) / m)
    modes[:, 1, 0] = modes[:, 0, 1].conj()
    degree = np.r_[c, c, np.full(c - 2, c - 1)]
    normalized = np.linalg.eigvalsh(np.eye(c) - modes / np.sqrt(np.outer(degree, degree)))
    normalized[0, 0] = 0.0
    return HardGraph(W, np.r_[s / high, high, np.full(m * (c - 2), c)], normalized.ravel())


def pendant_gadgets(n: int, rng: Rng) -> HardGraph:
    """Ten equal paths on one vertex of an expander: a low 9-fold eigenvalue."""
    length = min(10, n // 20)
    core = n - 10 * length
    blocks = [_expander(core, rng)] + [_path(length).W] * 10
    return _join(blocks, np.zeros(10, dtype=int), core + length * np.arange(10))


def anisotropic_grid(n: int, rng: Rng) -> HardGraph:
    """One direction is 1e6 times weaker than the other."""
    line = _path(_side(n, 2))
    return _product(line, _scale(line, 1e-6))


# ------------------------------------------------- disconnected, or very nearly so


def many_components(n: int, rng: Rng) -> HardGraph:
    """About sqrt(n) identical paths: the null space is wider than a typical k."""
    return _union([_path(math.isqrt(n))] * (n // math.isqrt(n)))


def five_components(n: int, rng: Rng) -> HardGraph:
    """Five identical tori: five zeros, then a 20-fold eigenvalue."""
    return _union([torus(n // 5, rng, dim=2)] * 5)


def half_isolates(n: int, rng: Rng) -> HardGraph:
    """A torus and as many vertices of degree zero."""
    core = torus(n // 2, rng, dim=2)
    m = core.W.shape[0]
    return _union([core, HardGraph(sparse.csr_array((m, m)), np.zeros(m), np.zeros(m))])


def bridges(n: int, rng: Rng, weight: float) -> HardGraph:
    """Five expanders in a chain, held together by single feeble edges."""
    m = n // 5
    ends = m * np.arange(1, 5)
    return _join([_expander(m, rng) for _ in range(5)], ends - 1, ends, weight)


def weak_product(n: int, rng: Rng) -> HardGraph:
    """Six tori in a ring of weight 1e-12: feeble links with an exact spectrum."""
    ring = _cycle(_side(n // 6, 2))
    return _product(ring, ring, _scale(_cycle(6), 1e-12))


# ------------------------------------------------------------------ uneven structure


def barbell(n: int, rng: Rng) -> HardGraph:
    """Two cliques of 2 sqrt(n) vertices at the ends of a long path."""
    c = 2 * math.isqrt(n)
    blocks = [_clique(c).W, _path(n - 2 * c).W, _clique(c).W]
    return _join(blocks, [c - 1, n - c - 1], [c, n - c])


def lollipop(n: int, rng: Rng) -> HardGraph:
    """A clique of 3 sqrt(n) vertices at the end of a long path."""
    c = 3 * math.isqrt(n)
    return _join([_clique(c).W, _path(n - c).W], [c - 1], [c])


def expander(n: int, rng: Rng) -> HardGraph:
    """Random 6-regular multigraph: a crowded spectral edge and heavy LU fill."""
    return HardGraph(_expander(n, rng))


def expander_with_tail(n: int, rng: Rng) -> HardGraph:
    """The core defeats factorisation and the tail defeats plain iteration."""
    core = n - n // 3
    return _join([_expander(core, rng), _path(n // 3).W], [core - 1], [core])


def power_law_whiskers(n: int, rng: Rng) -> HardGraph:
    """Preferential attachment plus short pendant paths: localised eigenvectors."""
    core = n - n // 4
    ends = [0, 1, 1, 2, 2, 0]  # consecutive pairs are edges
    for v in range(3, core):
        for u in sorted({ends[t] for t in rng.integers(len(ends), size=3)}):
            ends += [u, v]
    v = core
    while v < n:
        chain = list(range(v, min(n, v + int(rng.integers(1, 9)))))
        for pair in zip([int(rng.integers(core)), *chain[:-1]], chain, strict=True):
            ends += pair
        v += len(chain)
    return HardGraph(_edges(n, ends[::2], ends[1::2]))


# -------------------------------------------------------------------- uneven weights


def wide_weights(n: int, rng: Rng) -> HardGraph:
    """A grid whose weights are log-uniform between 1e-6 and 1e6."""
    side = _side(n, 2)
    i, j = _grid_edges(side)
    return HardGraph(_edges(side * side, i, j, 10 ** rng.uniform(-6, 6, i.size)))


def knn_outliers(n: int, rng: Rng) -> HardGraph:
    """Gaussian-kernel 10-NN graph of three blobs, with five points of degree 1e-200."""
    m = n - 5
    points = rng.normal(size=(m, 2))
    points[:, 0] += 4 * (np.arange(m) % 3)
    distance, neighbour = (a[:, 1:] for a in KDTree(points).query(points, 11))
    sigma = np.quantile(distance[:, -1], 0.9)
    weight = np.exp(-((distance / sigma) ** 2) / 2)
    # An outlier is nobody's neighbour, and lies some 30 sigma from its own ten.
    neighbour = np.r_[neighbour, neighbour[rng.choice(m, 5, replace=False)]]
    weight = np.r_[weight, np.full((5, 10), 1e-201)]
    rows = np.repeat(np.arange(n), 10)
    half = sparse.csr_array((weight.ravel(), (rows, neighbour.ravel())), shape=(n, n))
    return HardGraph(half.maximum(half.T))


def image_pixels(n: int, rng: Rng) -> HardGraph:
    """Four noisy discs; neighbouring pixels weigh exp(-5 |gradient| / std)."""
    side = _side(n, 2)
    y, x = np.mgrid[:side, :side] / side
    image = 0.05 * rng.normal(size=(side, side))
    for cx, cy, r in [(0.25, 0.25, 0.17), (0.7, 0.3, 0.2), (0.3, 0.72, 0.14), (0.75, 0.75, 0.12)]:
        image += np.hypot(x - cx, y - cy) < r
    i, j = _grid_edges(side)
    gradient = np.abs(image.flat[i] - image.flat[j])
    return HardGraph(_edges(side * side, i, j, np.exp(-5 * gradient / gradient.std())))


# -------------------------------------------------------------------------- registry


def _seeded(build: Callable[..., HardGraph], **options: float) -> Callable[[int, int], HardGraph]:
    configured = partial(build, **options)

    def generate(n: int, seed: int = 0) -> HardGraph:
        if n < MIN_SIZE:
            raise ValueError(f"n must be at least {MIN_SIZE}, got {n}")
        rng = np.random.default_rng(seed)
        g = configured(n, rng)
        order = rng.permutation(g.W.shape[0])
        W = sparse.csr_array(g.W)[order][:, order]
        W.eliminate_zeros()
        W.sort_indices()
        if W.nnz < 2**31:  # many compiled solvers accept only 32-bit indices
            W.indices, W.indptr = W.indices.astype(np.int32), W.indptr.astype(np.int32)
        return HardGraph(W, g._combinatorial, g._normalized)

    generate.__doc__ = build.__doc__
    return generate


HARD: dict[str, Callable[[int, int], HardGraph]] = {
    "path": _seeded(path),
    "cycle": _seeded(cycle),
    "grid_2d": _seeded(grid, dim=2),
    "grid_3d": _seeded(grid, dim=3),
    "torus_2d": _seeded(torus, dim=2),
    "torus_3d": _seeded(torus, dim=3),
    "hypercube": _seeded(hypercube),
    "star": _seeded(complete_bipartite, a=1),
    "complete_bipartite": _seeded(complete_bipartite, a=12),
    "cycle_times_clique": _seeded(cycle_times_clique),
    "balanced_tree": _seeded(balanced_tree),
    "spider": _seeded(spider),
    "ring_of_cliques": _seeded(ring_of_cliques),
    "pendant_gadgets": _seeded(pendant_gadgets),
    "anisotropic_grid": _seeded(anisotropic_grid),
    "many_components": _seeded(many_components),
    "five_components": _seeded(five_components),
    "half_isolates": _seeded(half_isolates),
    "bridges_1e-12": _seeded(bridges, weight=1e-12),
    "bridges_1e-300": _seeded(bridges, weight=1e-300),
    "weak_product": _seeded(weak_product),
    "barbell": _seeded(barbell),
    "lollipop": _seeded(lollipop),
    "expander": _seeded(expander),
    "expander_with_tail": _seeded(expander_with_tail),
    "power_law_whiskers": _seeded(power_law_whiskers),
    "wide_weights": _seeded(wide_weights),
    "knn_outliers": _seeded(knn_outliers),
    "image_pixels": _seeded(image_pixels),
    "scaled_1e-150": _seeded(torus, dim=2, scale=1e-150),
    "scaled_1e150": _seeded(torus, dim=2, scale=1e150),
}
