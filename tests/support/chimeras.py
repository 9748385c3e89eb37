"""Odd graphs glued from simple families, each named by a size and a seed."""

import numpy as np
from scipy import sparse

from support.hard_graphs import HARD

_PARTS = [
    "path", "cycle", "grid_2d", "grid_3d", "torus_2d", "hypercube", "star", "balanced_tree", "spider",
    "ring_of_cliques", "lollipop", "expander", "power_law_whiskers",
]  # fmt: skip


def _clique(size):
    return sparse.csr_array(1 - np.eye(size))


def _links(n, tails, heads, weights):
    half = sparse.csr_array((np.broadcast_to(weights, np.shape(tails)), (tails, heads)), shape=(n, n))
    return half + half.T


def _with_gadgets(weights, rng):
    """Hang copies of one clique on one vertex, which hides equal eigenvalues from a coarse graph."""
    size, copies, n = int(rng.integers(2, 40)), int(rng.integers(2, 6)), weights.shape[0]
    whole = sparse.block_diag([weights] + [_clique(size) * 10 ** rng.uniform(-1, 3)] * copies, format="csr")
    members = np.arange(n, whole.shape[0], rng.choice([1, size]))
    return whole + _links(whole.shape[0], np.full(len(members), rng.integers(n)), members, 1.0)


def chimera(n, seed):
    """A graph of about n vertices, usually connected, with weights of a random spread."""
    rng = np.random.default_rng(seed)
    sizes = np.maximum(64, n * rng.dirichlet(np.ones(rng.integers(1, 4)))).astype(int)
    parts = [
        HARD[rng.choice(_PARTS)](size, seed).W * 10 ** rng.choice([0, 0, rng.uniform(-4, 4)])
        for size in sizes
    ]
    weights = sparse.block_diag(parts, format="csr")
    starts = np.cumsum([0] + [part.shape[0] for part in parts])
    for first, middle, last in zip(starts, starts[1:], starts[2:], strict=False):
        count, strength = int(rng.integers(0, 8)), 10 ** rng.choice([0, rng.uniform(-12, 0)])
        ends = rng.integers(first, middle, count), rng.integers(middle, last, count)
        weights = weights + _links(starts[-1], *ends, strength)
    half = sparse.triu(weights, format="csr")
    half.data *= rng.lognormal(0, rng.choice([0, 0, 1e-5, 1, 3]), half.nnz)
    weights = half + half.T
    return sparse.csr_array(_with_gadgets(weights, rng) if rng.random() < 0.4 else weights)
