"""Laplacian matrices, their quadratic form, and indicator matrices."""

from __future__ import annotations

from typing import Any, Literal, get_args

import numpy as np
from scipy import sparse

from eigencut._graph.graph import Graph, GraphLike, as_graph
from eigencut._graph.vertex_data import vertex_labels, vertex_numbers
from eigencut._runtime.jit import kernel
from eigencut._typing import Floats, Ints
from eigencut._validation import Mode, check_choice, check_mode
from eigencut.errors import InputError, Option

Kind = Literal["combinatorial", "normalized", "random-walk"]


def laplacian(g: GraphLike, kind: Kind = "combinatorial") -> sparse.csr_array:
    """The n x n Laplacian matrix, whose rows and columns at isolates are zero.

    Parameters
    ----------
    g
        A graph with weights W and degrees D.
    kind
        ``"combinatorial"`` is L = D - W, ``"normalized"`` is D^(-1/2) L D^(-1/2), and
        ``"random-walk"`` is D^(-1) L.

    Examples
    --------
    >>> laplacian([[0, 2, 0], [2, 0, 0], [0, 0, 0]], "normalized").toarray().round(9)
    array([[ 1., -1.,  0.],
           [-1.,  1.,  0.],
           [ 0.,  0.,  0.]])
    """
    check_choice("kind", kind, get_args(Kind))
    graph = as_graph(g)
    if kind == "combinatorial":
        return diagonal_matrix(graph.degrees) - graph.weights
    scaled = transitions(graph) if kind == "random-walk" else normalized_weights(graph.weights, graph.degrees)
    return diagonal_matrix(np.sign(graph.degrees)) - scaled


def diagonal_matrix(entries: Floats) -> sparse.csr_array:
    """A diagonal matrix, made without the conversions that `scipy.sparse.diags_array` costs."""
    places = np.arange(len(entries) + 1, dtype=np.int32)
    return sparse.csr_array((entries, places[:-1], places), shape=(len(entries),) * 2)


def normalized_weights(weights: sparse.csr_array, degrees: Floats) -> sparse.csr_array:
    """Each weight over the roots of the degrees at its ends. The index arrays are shared."""
    root = np.sqrt(degrees)
    return _divided(weights, np.repeat(root, np.diff(weights.indptr)) * root[weights.indices])


def transitions(graph: Graph) -> sparse.csr_array:
    """Each weight over the degree of its row. The index arrays are shared."""
    return _divided(graph.weights, np.repeat(graph.degrees, np.diff(graph.weights.indptr)))


def _divided(weights: sparse.csr_array, divisors: Floats) -> sparse.csr_array:
    return sparse.csr_array((weights.data / divisors, weights.indices, weights.indptr), shape=weights.shape)


def energy(g: GraphLike, x: Any) -> float:
    """The sum over edges of weight times the squared difference of `x`, which equals x'Lx.

    `x` holds a number or a row of numbers for each vertex, in vertex order or as a dict by name.
    Rows give the total energy of the columns. The sum is taken edge by edge, so it is never
    negative, and stays accurate when `x` is nearly constant.

    Examples
    --------
    >>> energy([[0, 2, 0], [2, 0, 1], [0, 1, 0]], [0, 1, 4])
    11.0
    """
    graph = as_graph(g)
    numbers = vertex_numbers(graph, x, "x", columns=True)
    rows = np.ascontiguousarray(numbers[:, None] if numbers.ndim == 1 else numbers, np.float64)
    weights, by_vertex = graph.weights, np.empty(graph.n_vertices)
    _energies(weights.indptr, weights.indices, weights.data, rows, by_vertex)
    return float(by_vertex.sum())


@kernel
def _energies(indptr: Ints, indices: Ints, weights: Floats, rows: Floats, out: Floats) -> None:
    """Set out[i] to the energy of the edges from i to lower vertices."""
    for vertex in range(len(out)):
        total = 0.0
        for edge in range(indptr[vertex], indptr[vertex + 1]):
            neighbour = indices[edge]
            if neighbour > vertex:
                break
            for a in range(rows.shape[1]):
                step = rows[vertex, a] - rows[neighbour, a]
                total += weights[edge] * step * step
        out[vertex] = total


def unit_by_group(groups: Ints, masses: Floats) -> tuple[Floats, Floats]:
    """The roots of the masses scaled to length 1 in each group, and each group's length before.

    Sums of masses may overflow or underflow where these do not. A group without mass stays zero.
    """
    root, peaks = np.sqrt(masses), np.zeros(int(groups.max(initial=-1)) + 1)
    np.maximum.at(peaks, groups, root)
    peaks[peaks == 0] = 1.0
    lengths = peaks * np.sqrt(np.bincount(groups, (root / peaks[groups]) ** 2))
    return root / np.where(lengths > 0, lengths, 1.0)[groups], lengths


def indicator_matrix(g: GraphLike, labels: Any, *, mode: Mode = "normalized") -> sparse.csr_array:
    """The sparse matrix H of scaled part indicators, for which the trace of H'LH is the objective.

    A part's column is its indicator over the root of its size in ratio mode (H'H = I), or of its
    volume in normalized mode (H'DH = I). Labels are read as by `score`, and columns follow their
    sorted order. In normalized mode isolates have zero rows, one that is a part by itself has no
    column, and any other part without edges is an error.

    Examples
    --------
    >>> path = Graph.from_edges([0, 1, 2], [1, 2, 3])
    >>> H = indicator_matrix(path, [0, 0, 1, 1])
    >>> H.shape, round(float((H.T @ laplacian(path) @ H).trace()), 6)
    ((4, 2), 0.666667)
    """
    check_mode(mode)
    graph = as_graph(g)
    codes, parts = vertex_labels(graph, labels)
    masses = graph.masses(mode)
    _, lengths = unit_by_group(codes, masses)
    if (undefined := (lengths == 0) & (np.bincount(codes) > 1)).any():
        raise InputError(
            f"the part {parts[int(undefined.argmax())]!r} has no edges, so it cannot be scaled by its "
            "volume; give each isolate a label of its own, or use ",
            Option("mode", "ratio"),
        )
    column_of, kept = np.cumsum(lengths > 0) - 1, codes[masses > 0]
    return sparse.csr_array(
        (1 / lengths[kept], column_of[kept], np.append(0, np.cumsum(masses > 0))),
        shape=(graph.n_vertices, np.count_nonzero(lengths)),
    )
