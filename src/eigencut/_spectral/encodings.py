"""Laplacian positional encodings for batches of graphs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from eigencut._eigen.batched import solve_small_graphs
from eigencut._graph.batch import GraphBatch, as_batch
from eigencut._graph.edge_list import Merge
from eigencut._graph.frames import FrameLibrary, frame_of, headed
from eigencut._graph.operators import normalized_weights
from eigencut._runtime.context import Progress, report_progress, session
from eigencut._runtime.pool import free_threads, parallel_map
from eigencut._spectral.null_space import fill_null_vectors
from eigencut._spectral.spectrum import spectrum
from eigencut._typing import Floats, Ints
from eigencut._validation import check_choice, check_count, check_real

# Larger graphs go to `spectrum`, one at a time.
_SMALL = 640
# A graph of n vertices costs about n * n * (n + _SQUARE_COST). A task of _TASK_COST takes milliseconds.
_SQUARE_COST = 600
_TASK_COST = 10**8


@dataclass(frozen=True, eq=False, repr=False)
class PositionalEncodings:
    """The encodings of a batch of graphs. ``encodings[i]`` gives the rows of graph i.

    Attributes
    ----------
    vectors : ndarray of shape (total vertices, dim)
        The rows of all graphs, stacked in order.
    values : ndarray of shape (graphs, dim)
        The eigenvalue of each graph's columns; 0 where a column is padding. Where components are
        separate, they are those of its largest component, or the first of several such.
    ptr : ndarray of shape (graphs + 1,)
        Graph i has the rows from ``ptr[i]`` up to ``ptr[i + 1]``.
    components : ndarray of shape (total vertices,)
        Each vertex's row of `component_values`. With ``components="joint"``, that is its graph.
    component_values : ndarray of shape (components, dim)
        The eigenvalues of each part that was encoded alone.
    """

    vectors: Floats
    values: Floats
    ptr: Ints
    components: Ints
    component_values: Floats

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: int) -> Floats:
        return self.vectors[self.ptr[:-1][index] : self.ptr[1:][index]]

    def __iter__(self) -> Iterator[Floats]:
        return map(self.__getitem__, range(len(self)))

    def to_frame(self, library: FrameLibrary = "pandas") -> Any:
        """A data frame with a row for each vertex: its number in the batch, its graph, and v1, v2, ..."""
        graphs = np.repeat(np.arange(len(self)), np.diff(self.ptr))
        return frame_of(range(len(graphs)), {"graph": graphs, **headed("v", self.vectors)}, library)

    def __repr__(self) -> str:
        n, dim = self.vectors.shape
        return f"PositionalEncodings({len(self):,} graphs, {n:,} vertices, dim={dim})"


def positional_encodings(
    graphs: Any,
    dim: int,
    *,
    components: Literal["separate", "joint"] = "separate",
    tol: float = 0.0,
    edge_weight: Any = None,
    merge: Merge | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> PositionalEncodings:
    """Eigenvectors 2 to dim + 1 of each graph's normalized Laplacian, for many graphs at once.

    Each connected component c gets the columns after the first of ``spectrum(c, dim + 1)``, so signs,
    and the bases of repeated eigenvalues, depend on the component alone. One of n <= dim vertices has
    only n - 1 such columns, and the rest are zero.

    Parameters
    ----------
    graphs
        A sequence of graphs; a `Data`, `Batch` or data set of PyTorch Geometric; or a pair
        ``(edge_index, ptr)``: a 2 x m array of edges between vertices numbered across the batch, and the
        first vertex of each graph followed by the total. An edge may be listed in one direction or in
        both, and loops are dropped.
    dim
        The number of columns.
    components
        ``"joint"`` encodes each graph as a whole, as PyTorch Geometric does. A graph of c components,
        isolates included, then spends its first c - 1 columns on null vectors, which only tell them apart.
    tol
        As in `spectrum`, for components of over 640 vertices, which 1e-6 makes several times quicker.
        Smaller ones always get all that float64 gives.
    edge_weight, merge
        A weight for each column of `edge_index`, and what to do with records of one pair that disagree,
        as in `Graph.from_edges`.

    Examples
    --------
    >>> edge_index, ptr = [[0, 1, 3], [1, 2, 4]], [0, 3, 5]
    >>> encodings = positional_encodings((edge_index, ptr), 2)
    >>> encodings.values.round(6)
    array([[1., 2.],
           [2., 0.]])
    >>> encodings[1].round(3)
    array([[ 0.707,  0.   ],
           [-0.707,  0.   ]])
    """
    dim, tol = check_count("dim", dim, 0), check_real("tol", tol, 0, 1)
    check_choice("components", components, ("separate", "joint"))
    with session(threads, progress):
        union, ptr = batch = as_batch(graphs, edge_weight, merge)
        owners = np.repeat(np.arange(len(ptr) - 1), np.diff(ptr))
        if components == "joint":
            vectors, values = _encode(batch, dim, tol)
            return PositionalEncodings(vectors, values, ptr, owners, values)
        pieces, order = GraphBatch.of_components(union)
        vectors, component_values = _encode(pieces, dim, tol)
    if pieces.union is not union:
        vectors[order] = vectors.copy()
    owners = owners[order[pieces.ptr[:-1]]]
    by_size = np.lexsort((-union.component_sizes, owners))
    filled, largest = np.unique(owners[by_size], return_index=True)
    values = np.zeros((len(ptr) - 1, dim))
    values[filled] = component_values[by_size[largest]]
    return PositionalEncodings(vectors, values, ptr, union.components, component_values)


def _encode(batch: GraphBatch, dim: int, tol: float) -> tuple[Floats, Floats]:
    """The stacked vectors and the values of a batch's members, each taken as a whole."""
    ptr, sizes = batch.ptr, np.diff(batch.ptr)
    vectors, values = np.zeros((ptr[-1], dim)), np.zeros((len(sizes), dim))
    if dim:
        unsolved = _encode_small(batch, np.flatnonzero((sizes > 1) & (sizes <= _SMALL)), vectors, values)
        for index in (*unsolved, *np.flatnonzero(sizes > _SMALL)):
            count, accuracy = min(dim, sizes[index] - 1), tol if sizes[index] > _SMALL else 0
            pairs = spectrum(batch.member(index), count + 1, tol=accuracy, include_isolates=True)
            vectors[ptr[index] : ptr[index + 1], :count] = pairs.vectors[:, 1:]
            values[index, :count] = pairs.values[1:]
    return vectors, values


def _encode_small(batch: GraphBatch, chosen: Ints, vectors: Floats, values: Floats) -> list[int]:
    """Fill in the chosen graphs, and return those that need more care."""
    if not len(chosen):
        return []
    union, ptr, dim = batch.union, batch.ptr, vectors.shape[1]
    scaled, sizes = normalized_weights(union.weights, union.degrees), np.diff(ptr)
    first_components = np.append(union.components, union.n_components)[ptr]
    nullities, masses = np.diff(first_components), np.where(union.degrees > 0, union.degrees, 1.0)

    def encode(members: Ints) -> list[int]:
        for index in members[nullities[members] > 1]:
            span = slice(ptr[index], ptr[index + 1])
            null = np.empty((sizes[index], min(nullities[index], dim + 1)))
            fill_null_vectors(union.components[span] - first_components[index], masses[span], null)
            vectors[span, : null.shape[1] - 1] = null[:, 1:]
        members = members[nullities[members] < np.minimum(sizes[members], dim + 1)]
        if not len(members):
            return []
        solved = solve_small_graphs(scaled, ptr, nullities, members, values, vectors)
        return members[~solved].tolist()

    tasks, unsolved, step = _tasks(chosen, sizes), [], 16 * free_threads()
    for start in range(0, len(tasks), step):
        report_progress("encoding", start / len(tasks))
        for failed in parallel_map(encode, tasks[start : start + step]):
            unsolved += failed
    return unsolved


def _tasks(chosen: Ints, sizes: Ints) -> list[Ints]:
    """Groups of about equal cost, largest graphs first."""
    chosen = chosen[np.argsort(-sizes[chosen], kind="stable")]
    spent = np.cumsum(sizes[chosen] ** 2 * (sizes[chosen] + _SQUARE_COST)) // _TASK_COST
    return np.split(chosen, np.flatnonzero(np.diff(spent)) + 1)
