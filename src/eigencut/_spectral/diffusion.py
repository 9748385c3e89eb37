"""Diffusion maps (Coifman and Lafon, 2006) and diffusion pseudotime (Haghverdi and others, 2016)."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from eigencut._eigen.backends.backend import backend_for
from eigencut._eigen.convergence import Tolerance
from eigencut._eigen.problem import Eigenproblem
from eigencut._graph.batch import GraphBatch
from eigencut._graph.foreign import frame_matrix, is_frame
from eigencut._graph.graph import Graph, GraphLike, as_graph
from eigencut._graph.result import VertexResult
from eigencut._graph.vertex_data import vertex_index
from eigencut._runtime.context import Device, Progress, session
from eigencut._spectral.components import LowestPairs, lowest_pairs
from eigencut._typing import Array, Floats
from eigencut._validation import check_count, check_real


@dataclass(frozen=True, eq=False, repr=False)
class DiffusionMap(VertexResult):
    """Coordinates in which Euclidean distance is diffusion distance, within each component.

    Attributes
    ----------
    coordinates : ndarray of shape (n, dim)
        One row a vertex. A component of m <= dim vertices fills only m - 1 columns; the rest are zero.
    values, errors : ndarray of shape (dim,)
        The walk's eigenvalues after the trivial 1, descending, in the largest component; and their errors.
    notes : tuple of str
        A warning, if there are several components.
    """

    coordinates: Floats
    values: Floats
    errors: Floats
    notes: tuple[str, ...]

    def _entries(self) -> Array:
        return self.coordinates

    def distances_from(self, vertex: Hashable) -> Floats:
        """Each vertex's diffusion distance from the one of this name; infinite in other components.

        With ``time=None`` this is pseudotime. Where names are not whole numbers, an index will do too.
        """
        root = vertex_index(self.graph, vertex, "root")
        distances = np.linalg.norm(self.coordinates - self.coordinates[root], axis=1)
        return np.where(self.graph.components == self.graph.components[root], distances, np.inf)

    def __repr__(self) -> str:
        return "DiffusionMap({:,} vertices, dim={})".format(*self.coordinates.shape)


def diffusion_map(
    g: GraphLike,
    dim: int,
    *,
    alpha: float = 1.0,
    time: float | None = None,
    tol: float = 1e-6,
    device: Device | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> DiffusionMap:
    """Place the vertices so that those from which a random walk spreads alike are close.

    The walk has the weights w_ij / (d_i d_j)^alpha. Column j is its right eigenvector j + 1, of mean
    square 1 under the stationary law, times value^time. Each component is mapped alone.

    Parameters
    ----------
    g
        A graph. A matrix may have a diagonal, as a kernel does: the walk may then stay put.
    alpha
        From 0 to 1: how far to discount the density of the vertices. 1 leaves only the geometry.
    time
        The number of steps. None sums over 1, 2, 3 and so on, which gives the factor value / (1 - value).
    tol, device, threads, progress
        As in `spectrum`; `tol` bounds the relative error of 1 - value.

    Examples
    --------
    >>> path = Graph.from_edges(list("abcd"), list("bcde"))
    >>> diffusion_map(path, 1, alpha=0, time=2).distances_from("a").round(3)
    array([0.   , 0.207, 0.707, 1.207, 1.414])
    """
    alpha, tol = check_real("alpha", alpha, 0, 1), check_real("tol", tol, 0, 1)
    time = None if time is None else check_real("time", time, 0)
    with session(threads, progress, device):
        graph, loops = _with_loops(g)
        sizes, backend = graph.component_sizes, backend_for(graph)
        most = int(sizes.max(initial=1)) - 1
        dim = check_count(
            "dim", dim, 0, most, f"{most + 1:,} connected vertices have only {most:,} coordinates"
        )
        batch, order = GraphBatch.of_components(graph)
        coordinates, values, errors = np.zeros((graph.n_vertices, dim)), np.zeros(0), np.zeros(0)
        for index in np.flatnonzero(sizes > 1).tolist() if dim else ():
            rows, count = order[batch.ptr[index] : batch.ptr[index + 1]], min(dim, sizes[index] - 1)
            problem = _walk(batch.member(index), loops[rows], alpha)
            found = lowest_pairs(problem, Tolerance(count + 1, tol), "auto", backend)
            found.check_convergence(tol)
            # The first vector is the root of the stationary law.
            coordinates[rows, :count] = found.vectors[:, 1:] / found.vectors[:, :1] * _factors(found, time)
            if sizes[index] > most and not len(values):
                values, errors = 1 - found.values[1:], found.errors[1:]
    note = f"{len(sizes):,} components are each mapped alone, so compare coordinates only within one"
    return DiffusionMap(coordinates, values, errors, (note,) * (len(sizes) > 1), graph=graph)


def _with_loops(g: GraphLike) -> tuple[Graph, Floats]:
    """A graph, and the diagonal of its matrix."""
    is_labelled = is_frame(g) and hasattr(g, "index") and set(g.index) == set(g.columns)
    matrix = np.asarray(frame_matrix(g)[0]) if is_labelled else g
    is_matrix = (sparse.issparse(matrix) or isinstance(matrix, np.ndarray)) and matrix.ndim == 2
    loops = np.ravel(matrix.diagonal()) if is_matrix and matrix.dtype.kind in "biuf" else np.zeros(0)
    if loops.any() and np.isfinite(loops).all() and loops.min() >= 0:
        return Graph(g, drop_self_loops=True), loops.astype(np.float64)
    return (graph := as_graph(g)), np.zeros(graph.n_vertices)


def _walk(graph: Graph, loops: Floats, alpha: float) -> Eigenproblem:
    """The problem whose eigenvalues are 1 less the walk's. A loop adds to the mass, and to nothing else."""
    if alpha:
        weights, density = graph.weights, graph.degrees + loops
        # One scale for all, and two divisions in a fixed order, avoid overflow and keep the symmetry exact.
        peak, discount = density.max(), (density / density.max()) ** alpha
        ends = np.repeat(discount, np.diff(weights.indptr)), discount[weights.indices]
        data = weights.data / peak / np.minimum(*ends) / np.maximum(*ends)
        loops, traversal = loops / peak / discount / discount, graph.traversal
        graph = Graph.unchecked(sparse.csr_array((data, weights.indices, weights.indptr), weights.shape))
        graph.traversal = traversal
    return Eigenproblem(graph, np.ones(1, np.bool_), graph.degrees + loops if loops.any() else None)


def _factors(found: LowestPairs, time: float | None) -> Floats:
    """value^time, or its sum over all times. A negative value keeps its sign only for an odd time."""
    values = 1 - found.values[1:]
    if time is None:
        return values / np.maximum(found.values[1:], found.errors[1:])
    return np.abs(values) ** time * (np.sign(values) if time % 2 == 1 else 1)
