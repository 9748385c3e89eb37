"""Seeded small graphs with real or tied weights, several components and isolates."""

import numpy as np
from scipy import sparse

from support import oracle


def random_weights(seed, most=9, connected=False):
    """A dense weight matrix with at least one edge. Odd seeds have whole weights, and so many ties."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(3, most + 1))
    weights = rng.integers(1, 3, (n, n)).astype(float) if seed % 2 else rng.lognormal(0, 1.5, (n, n))
    present = rng.random((n, n)) < rng.uniform(0.2, 0.8)
    if connected:
        present[np.arange(n - 1), np.arange(1, n)] = True
    else:
        group = rng.integers(rng.integers(1, 4), size=n)
        present &= group[:, None] == group
        present[0, 1] = True
    upper, order = np.triu(weights * present, 1), rng.permutation(n)
    return (upper + upper.T)[np.ix_(order, order)]


def exact(weights):
    """The oracle's form of a dense weight matrix."""
    pairs = zip(*np.nonzero(np.triu(weights)), strict=True)
    return oracle.graph(len(weights), [(i, j, float(weights[i, j])) for i, j in pairs])


def path_weights(weights):
    """The sparse matrix of the path whose edges have these weights."""
    return sparse.diags_array([weights, weights], offsets=[1, -1], format="csr", dtype=float)
