"""Seeded graphs with known groups, and small pieces to attach to them."""

import numpy as np
from scipy import sparse


def from_pairs(n, tails, heads):
    """The unweighted graph on these pairs; loops and repeats are dropped."""
    tails, heads = np.asarray(tails), np.asarray(heads)
    keep = tails != heads
    half = sparse.csr_array((np.ones(keep.sum()), (tails[keep], heads[keep])), shape=(n, n))
    return ((half + half.T) > 0).astype(float)


def planted(sizes, inside=12, outside=2, seed=0):
    """Random groups whose vertices have about `inside` and `outside` neighbours; and their labels."""
    rng, sizes = np.random.default_rng(seed), np.asarray(sizes)
    n, labels = sizes.sum(), np.repeat(np.arange(len(sizes)), sizes)
    near, far = np.repeat(np.arange(n), inside // 2), rng.integers(n, size=(2, n * outside // 2))
    partners = (np.cumsum(sizes) - sizes)[labels[near]] + rng.integers(sizes[labels[near]])
    return from_pairs(n, np.r_[near, far[0]], np.r_[partners, far[1]]), labels


def path(n):
    return from_pairs(n, np.arange(n - 1), np.arange(1, n))


def clique(n):
    return from_pairs(n, *np.triu_indices(n, 1))


def grid(rows, columns):
    return sparse.csr_array(sparse.kronsum(path(columns), path(rows)))


def union(*pieces):
    return sparse.csr_array(sparse.block_diag(pieces))


def dangling(core, pieces, seed=0):
    """The core with each piece hung on a random vertex of it by one edge."""
    whole, sizes = union(core, *pieces), [piece.shape[0] for piece in pieces]
    firsts = core.shape[0] + np.cumsum(sizes) - sizes
    anchors = np.random.default_rng(seed).integers(core.shape[0], size=len(pieces))
    return whole + from_pairs(whole.shape[0], firsts, anchors)


def random_graph(n, seed, density=0.4):
    """A small weighted graph, which may have components and isolates."""
    rng = np.random.default_rng(seed)
    half = np.triu(rng.uniform(0.1, 3, (n, n)) * (rng.random((n, n)) < density), 1)
    return half + half.T


def agreement(truth, labels):
    """The share of vertices that carry their group's commonest label; 0 if two groups share theirs."""
    table = sparse.coo_array((np.ones(len(truth)), (truth, labels[: len(truth)]))).toarray()
    return table.max(axis=1).sum() / len(truth) * (len(set(table.argmax(axis=1))) == len(table))
