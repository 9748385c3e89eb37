"""Graphs for the benchmarks: real ones from a folder, and generated ones with a fresh seed."""

import argparse
import re
import secrets
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.spatial import Delaunay, KDTree

from eigencut import Graph
from eigencut._typing import Floats, Ints

Rng = np.random.Generator


def _joined(n: int, tails: Ints, heads: Ints) -> sparse.csr_array:
    """The simple graph on these pairs."""
    proper = tails != heads
    half = sparse.csr_array((np.ones(proper.sum()), (tails[proper], heads[proper])), shape=(n, n))
    return Graph(half.astype(bool), symmetrize="max").weights


def _scattered(n: int, dim: int, rng: Rng) -> Floats:
    """Points in a box with unequal sides, numbered in strips, as a mesh generator would leave them."""
    points = rng.random((n, dim)) * np.linspace(1, 1.7, dim)
    return points[np.lexsort((points[:, 1], (points[:, 0] * n ** (1 / dim) / 8).astype(int)))]


def mesh(n: int, rng: Rng) -> sparse.csr_array:
    """A triangulation of random points in the plane, with about 3 n edges."""
    triangles = Delaunay(_scattered(n, 2, rng)).simplices
    return _joined(n, triangles.ravel(), np.roll(triangles, 1, axis=1).ravel())


def weighted_mesh(n: int, rng: Rng) -> sparse.csr_array:
    """A mesh with log-normal weights."""
    half = sparse.triu(mesh(n, rng), format="csr")
    half.data = rng.lognormal(0, 1.5, half.nnz)
    return half + half.T


def solid(n: int, rng: Rng) -> sparse.csr_array:
    """Ten nearest neighbours of random points in space."""
    points = _scattered(n, 3, rng)
    return largest_component(_joined(n, np.arange(n).repeat(11), KDTree(points).query(points, 11)[1].ravel()))


def grid(n: int, rng: Rng) -> sparse.csr_array:
    """A square lattice, many of whose eigenvalues are double."""
    path = sparse.eye_array(round(n**0.5), k=1)
    return Graph(sparse.kronsum(path + path.T, path + path.T)).weights


def network(n: int, rng: Rng) -> sparse.csr_array:
    """About 8 n edges among 100 unequal communities, with heavy-tailed degrees."""
    reach = np.append(0, np.cumsum(1 + rng.pareto(1.8, n)))
    borders = reach[np.linspace(0, n, min(100, n // 20) + 1).astype(int)]
    ends = rng.uniform(0, reach[-1], 8 * n)
    home = np.searchsorted(borders, ends) - 1
    stays = rng.random(8 * n) < rng.uniform(0.75, 0.98, len(borders))[home]
    others = np.where(stays, rng.uniform(borders[home], borders[home + 1]), rng.uniform(0, reach[-1], 8 * n))
    names = rng.permutation(n)
    return largest_component(_joined(n, *(names[np.searchsorted(reach, at) - 1] for at in (ends, others))))


def islands(n: int, rng: Rng) -> sparse.csr_array:
    """Three meshes of different sizes."""
    return sparse.block_diag([mesh(n * share // 6, rng) for share in (3, 2, 1)], format="csr")


def largest_component(weights: sparse.csr_array) -> sparse.csr_array:
    graph = Graph(weights)
    return graph.subgraph(np.flatnonzero(graph.components == np.bincount(graph.components).argmax())).weights


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The options that choose graphs; see `chosen`."""
    parser.add_argument("pattern", nargs="?", default="", help="run only the graphs that match this regex")
    parser.add_argument("--data", type=Path, help="a folder whose graphs/*.npz are run too")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="fresh by default")


def chosen(arguments: argparse.Namespace) -> Iterator[tuple[str, sparse.csr_array]]:
    """The graphs that the options ask for, made one at a time."""
    named = catalogue(arguments.data, arguments.seed)
    return ((name, make()) for name, make in named if re.search(arguments.pattern, name))


def catalogue(data: Path | None, seed: int) -> Iterator[tuple[str, Callable[[], sparse.csr_array]]]:
    """Each graph's name, and a call that makes it. Real graphs are cut down to their largest component."""
    for path in sorted(data.glob("graphs/*.npz")) if data else ():
        yield path.stem, lambda path=path: largest_component(sparse.load_npz(path))
    sizes = {mesh: (100, 1000, 100_000), network: (100, 1000, 100_000)}
    for family in (mesh, weighted_mesh, solid, grid, network, islands):
        for n in sizes.get(family, (100_000,)):
            yield f"{family.__name__}-{n}", partial(family, n, np.random.default_rng(seed))
