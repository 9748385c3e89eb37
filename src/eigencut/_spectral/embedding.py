"""Laplacian embeddings, the Fiedler vector and algebraic connectivity."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from eigencut._graph.graph import GraphLike, as_graph
from eigencut._graph.result import VertexResult
from eigencut._graph.sharded import accepts_sharded
from eigencut._runtime.context import Device, Progress, session
from eigencut._spectral.spectrum import domain_size, spectrum
from eigencut._typing import Array, Floats
from eigencut._validation import Mode, check_count
from eigencut.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Embedding(VertexResult):
    """Coordinates of least energy.

    Attributes
    ----------
    coordinates : ndarray of shape (n, dim)
        One row a vertex; zero for isolates in normalized mode.
    values, errors : ndarray of shape (dim,)
        The eigenvalue of each column, and its error estimate.
    energy : float
        The sum over edges of weight times squared length, which is the sum of `values`.
    unique : bool
        False if the last eigenvalue ties with the next, so that other spans are as good.
    """

    coordinates: Floats
    values: Floats
    errors: Floats
    energy: float
    unique: bool
    mode: Mode

    def _entries(self) -> Array:
        return self.coordinates

    def __repr__(self) -> str:
        n, dim = self.coordinates.shape
        return f"Embedding({n:,} vertices, dim={dim}, energy={self.energy:.6g}, unique={self.unique})"


@dataclass(frozen=True, eq=False, repr=False)
class Fiedler(VertexResult):
    """The one-dimensional embedding.

    Attributes
    ----------
    vector : ndarray of shape (n,)
    value, error : float
        The second eigenvalue, and its error estimate.
    unique : bool
        False if that eigenvalue is repeated.
    """

    vector: Floats
    value: float
    error: float
    unique: bool
    mode: Mode

    def _entries(self) -> Array:
        return self.vector

    def __repr__(self) -> str:
        return f"Fiedler({len(self.vector):,} vertices, value={self.value:.6g}, unique={self.unique})"


@accepts_sharded
def embed(
    g: GraphLike,
    dim: int,
    *,
    mode: Mode = "normalized",
    tol: float = 1e-6,
    device: Device | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Embedding:
    """Place the vertices in `dim` dimensions so that heavy edges are short.

    The coordinates X minimise the sum over edges of weight times squared length, with X'MX = I and
    X'M1 = 0, where M is the degree matrix in normalized mode and the identity in ratio mode. Only
    the constant vector is left out: on a disconnected graph the first columns separate components.
    `dim` runs from 0 to one less than the number of vertices (isolates do not count in normalized
    mode). For `tol` and `device`, see `spectrum`.

    Examples
    --------
    >>> triangle = np.ones((3, 3)) - np.eye(3)
    >>> embed(triangle, 1, mode="ratio")
    Embedding(3 vertices, dim=1, energy=3, unique=False)
    """
    with session(threads, progress, device):
        graph = as_graph(g)
        size = domain_size(graph, mode)
        most, counted = max(size - 1, 0), "vertices with edges" if mode == "normalized" else "vertices"
        dim = check_count("dim", dim, 0, most, f"{size} {counted} have only {most} coordinates")
        pairs = spectrum(graph, min(dim + 1, size), mode=mode, tol=tol)
    coordinates = np.ascontiguousarray(pairs.coordinates[:, 1:])
    values, unique = pairs.values[1:], dim == 0 or not pairs.splits_eigenspace
    return Embedding(coordinates, values, pairs.errors[1:], float(values.sum()), unique, mode, graph=graph)


@accepts_sharded
def fiedler(
    g: GraphLike,
    *,
    mode: Mode = "normalized",
    tol: float = 1e-6,
    device: Device | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Fiedler:
    """The Fiedler vector: `embed` in one dimension.

    On a disconnected graph its value is 0, and it sets the first component against the rest.

    Examples
    --------
    >>> path = np.eye(4, k=1) + np.eye(4, k=-1)
    >>> result = fiedler(path)
    >>> round(result.value, 6), (result.vector / result.vector[0]).round(6)
    (0.5, array([ 1. ,  0.5, -0.5, -1. ]))
    """
    with session(threads, progress, device):
        graph = as_graph(g)
        if (size := domain_size(graph, mode)) < 2:
            counted = "vertices with edges" if mode == "normalized" else "vertices"
            raise InputError(f"a second eigenvalue needs at least 2 {counted}, and this graph has {size}")
        line = embed(graph, 1, mode=mode, tol=tol)
    value, error = float(line.values[0]), float(line.errors[0])
    return Fiedler(line.coordinates[:, 0], value, error, line.unique, mode, graph=graph)


def algebraic_connectivity(
    g: GraphLike,
    *,
    mode: Mode = "ratio",
    tol: float = 1e-6,
    device: Device | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> float:
    """The second eigenvalue, by default of the combinatorial Laplacian; 0 if the graph is disconnected.

    Examples
    --------
    >>> round(algebraic_connectivity(np.ones((4, 4)) - np.eye(4)), 9)
    4.0
    """
    return fiedler(g, mode=mode, tol=tol, device=device, threads=threads, progress=progress).value
