"""Small inputs on which spectral methods are known to go wrong.

Each function in ``CASES`` takes no arguments and returns a :class:`Case`.

Conventions
-----------
* A graph is a sparse matrix of non-negative similarities. Self-loops are
  refused, repeated entries add up, and a stored zero is not an edge.
* ``mode`` names the Laplacian: ``D - A`` or ``D^-1/2 (D - A) D^-1/2``. In both,
  an isolated vertex is a component of its own and adds one zero eigenvalue
  (``spectrum(..., include_isolates=True)``).
* ``k`` counts clusters (``cluster``; ``None`` means "choose it"), smallest
  eigenvalues including the zeros (``eigen``; always 2 for ``fiedler``), or
  coordinates after the trivial one (``embed``).
* Point sets come without a kernel width or a neighbour count: they test defaults.

Every key present in ``expect`` must hold; see :class:`Expect`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Task = Literal["cluster", "eigen", "fiedler", "embed"]
Mode = Literal["normalized", "ratio"]
Cause = Literal["negative_weight", "asymmetric", "self_loop", "k_too_large"]


class Expect(TypedDict, total=False):
    """The right answer."""

    labels: Ints  # equal up to a renaming of the clusters
    unsplit: Ints  # items that share a value here share a cluster
    n_clusters: int  # number of non-empty clusters
    eigenvalues: Floats  # ascending, within atol + rtol * |value|
    rtol: float
    atol: float
    coordinate: Floats  # first coordinate, equal up to sign and scale
    rank_correlation: float  # least |Spearman| of first coordinate and row index
    repeatable: Literal["same_seed", "any_seed"]  # finite and equal, signs too
    error: Cause  # must be refused, with this cause named
    or_error: Cause  # a refusal that names this cause is right as well


class Case(TypedDict):
    """One input, one request and its right answer."""

    name: str
    kind: Literal["graph", "points"]
    input: Any
    task: Task
    k: int | None
    mode: Mode
    expect: Expect
    why: str


def _case(
    name: str,
    data: Any,
    task: Task,
    k: int | None,
    expect: Expect,
    why: str,
    mode: Mode = "normalized",
) -> Case:
    return Case(
        name=name,
        kind="graph" if sparse.issparse(data) else "points",
        input=data,
        task=task,
        k=k,
        mode=mode,
        expect=expect,
        why=why,
    )


def _graph(n: int, u: ArrayLike, v: ArrayLike, w: ArrayLike = 1.0) -> sparse.csr_array:
    """Return the undirected graph with edges ``u[i]``-``v[i]``, without loops."""
    rows, cols = np.asarray(u, np.int32), np.asarray(v, np.int32)
    weights = np.broadcast_to(np.asarray(w, np.float64), rows.shape)
    keep = rows != cols
    half = sparse.coo_array((weights[keep], (rows[keep], cols[keep])), shape=(n, n))
    return sparse.csr_array(half + half.T)


def _chain(n: int, w: ArrayLike = 1.0) -> sparse.csr_array:
    return _graph(n, np.arange(n - 1), np.arange(1, n), w)


def _cycle(n: int) -> sparse.csr_array:
    return _graph(n, np.arange(n), (np.arange(n) + 1) % n)


def _union(parts: list[sparse.csr_array]) -> tuple[sparse.csr_array, Ints]:
    """Return the disjoint union and the part that each vertex came from."""
    labels = np.repeat(np.arange(len(parts)), [p.shape[0] for p in parts])
    return sparse.csr_array(sparse.block_diag(parts, format="csr")), labels


def _linked_cliques(count: int, size: int) -> tuple[sparse.csr_array, Ints]:
    """Return cliques in a row, each joined to the next by one edge."""
    graph, labels = _union([_graph(size, *np.triu_indices(size, 1))] * count)
    first = size * np.arange(1, count)
    return graph + _graph(count * size, first - 1, first), labels


def _blobs(centres: ArrayLike, size: int, spread: float) -> tuple[Floats, Ints]:
    means = np.asarray(centres, np.float64)
    labels = np.repeat(np.arange(len(means)), size)
    noise = np.random.default_rng(0).normal(size=(len(labels), means.shape[1]))
    return means[labels] + spread * noise, labels


def _values(values: ArrayLike, rtol: float = 1e-6, atol: float = 1e-10) -> Expect:
    return Expect(eigenvalues=np.asarray(values, np.float64), rtol=rtol, atol=atol)


def _dense_spectrum(graph: Any, k: int, mode: Mode) -> Floats:
    """Return the ``k`` smallest eigenvalues from a full dense decomposition."""
    adjacency = graph.toarray().astype(np.float64)
    np.fill_diagonal(adjacency, 0.0)
    degree = adjacency.sum(axis=1)
    laplacian = np.diag(degree) - adjacency
    if mode == "normalized":
        scale = 1.0 / np.sqrt(np.where(degree > 0, degree, 1.0))
        laplacian = scale[:, None] * laplacian * scale
    return np.asarray(np.linalg.eigvalsh(laplacian)[:k], np.float64)


# Hangs and blow-ups


def double_star() -> Case:
    graph = _graph(6, [0, 0, 0, 1, 1], [1, 2, 3, 4, 5])
    expect = _values([0.0, (5 - np.sqrt(17)) / 2])
    why = "On so small a tree the inner solve can break down and never return."
    return _case("double_star", graph, "fiedler", 2, expect, why, "ratio")


def wide_weight_chain() -> Case:
    graph = _chain(300, 10.0 ** -(np.arange(299) * 4 % 9))
    expect = _values([0.0, 8.877402503286113e-12], rtol=1e-3, atol=1e-14)
    why = "Weights span eight decades; the value is from 60-digit bisection."
    return _case("wide_weight_chain", graph, "fiedler", 2, expect, why, "ratio")


def sparse_planted_blocks() -> Case:
    size, count = 4000, 4
    rng = np.random.default_rng(0)
    n = size * count
    u = np.repeat(np.arange(n), 8)
    v = u // size * size + rng.integers(size, size=len(u))
    inside = _graph(n, u, v)
    across = _graph(n, np.arange(n), rng.permutation(n), 0.5)
    expect = Expect(labels=np.arange(n) // size)
    why = "Easy for matrix-vector products, but a factorisation fills in."
    return _case("sparse_planted_blocks", inside + across, "cluster", count, expect, why)


def many_points() -> Case:
    points, labels = _blobs([[0, 0], [12, 0], [0, 12]], 20_000, 0.7)
    why = "Under 1 MB of input; all pairwise similarities would take 29 GB."
    return _case("many_points", points, "cluster", 3, Expect(labels=labels), why)


def many_clusters() -> Case:
    graph, labels = _linked_cliques(130, 8)
    why = "More than a hundred eigenvectors are needed."
    return _case("many_clusters", graph, "cluster", 130, Expect(labels=labels), why)


# Components, isolated vertices and repeated eigenvalues


def more_components_than_clusters() -> Case:
    graph, labels = _union([_chain(10 + i) for i in range(9)])
    expect = Expect(unsplit=labels, n_clusters=3, repeatable="any_seed")
    why = "Any grouping of whole components is optimal, so a fixed rule must pick one."
    return _case("more_components_than_clusters", graph, "cluster", 3, expect, why)


def repeated_zero() -> Case:
    graph, _ = _union([_linked_cliques(2, 5 + i)[0] for i in range(12)])
    expect = _values(_dense_spectrum(graph, 14, "normalized"))
    why = "Twelve components give twelve zeros; one start vector sees only one."
    return _case("repeated_zero", graph, "eigen", 14, expect, why)


def cycle_pairs() -> Case:
    expect = _values(1 - np.cos(2 * np.pi * np.array([0, 1, 1, 2, 2]) / 120))
    why = "The graph is connected, yet its non-zero eigenvalues come in pairs."
    return _case("cycle_pairs", _cycle(120), "eigen", 5, expect, why)


def isolated_vertex() -> Case:
    rings, labels = _union([_cycle(12), _cycle(12), _chain(1)])
    graph = rings + _graph(25, [0], [12], 0.01)
    why = "A vertex of degree zero is reported apart; it must not use up a cluster."
    return _case("isolated_vertex", graph, "cluster", 2, Expect(labels=labels), why)


# Repeatability


def only_self_loops() -> Case:
    graph = sparse.csr_array(np.eye(7))
    expect = Expect(error="self_loop")
    why = "A matrix with a diagonal is refused, and the message names the loop."
    return _case("only_self_loops", graph, "embed", 2, expect, why)


# Weights and storage


def tiny_weights() -> Case:
    expect = _values([0.0, 1e-120 * (2 - 2 * np.cos(np.pi / 50))], atol=1e-130)
    why = "Scaling all weights scales the spectrum; fixed shifts and tolerances do not."
    graph = _chain(50, 1e-120)
    return _case("tiny_weights", graph, "fiedler", 2, expect, why, "ratio")


def wide_indices() -> Case:
    graph, labels = _linked_cliques(3, 10)
    graph.indices = graph.indices.astype(np.int64)
    graph.indptr = graph.indptr.astype(np.int64)
    why = "The width of the index type has no bearing on the answer."
    return _case("wide_indices", graph, "cluster", 3, Expect(labels=labels), why)


def stored_zeros() -> Case:
    graph = _chain(21)
    entries = graph.tocoo()
    graph.data[(entries.row == 20) | (entries.col == 20)] = 0.0
    expect = _values([0.0, 0.0, 1 - np.cos(np.pi / 19)])
    why = "The last vertex looks attached in the structure but has degree zero."
    return _case("stored_zeros", graph, "eigen", 3, expect, why)


def negative_weights() -> Case:
    graph = _graph(5, [0, 1, 2, 3, 0], [1, 2, 3, 4, 4], [2.0, 1.0, 1.0, -3.0, 0.5])
    why = "A negative degree has no square root; the refusal should name the weight."
    expect = Expect(error="negative_weight")
    return _case("negative_weights", graph, "cluster", 2, expect, why)


def one_way_edges() -> Case:
    graph = sparse.csr_array(sparse.triu(_chain(30)))
    expect = _values(1 - np.cos(np.pi * np.arange(3) / 29))
    expect["or_error"] = "asymmetric"
    why = "Taken as it stands, the Laplacian is triangular and says nothing of shape."
    return _case("one_way_edges", graph, "eigen", 3, expect, why)


# k close to n


def whole_spectrum() -> Case:
    expect = _values(1 - np.cos(np.pi * np.arange(6) / 5))
    why = "Six vertices have six eigenvalues, however the matrix is stored."
    return _case("whole_spectrum", _chain(6), "eigen", 6, expect, why)


def more_coordinates_than_vertices() -> Case:
    why = "Only four exist; unless padding is asked for, say so and do not truncate."
    expect = Expect(error="k_too_large")
    return _case("more_coordinates_than_vertices", _cycle(5), "embed", 8, expect, why)


# Point sets


def concentric_rings() -> Case:
    angle = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    ring = np.c_[np.cos(angle), np.sin(angle)]
    expect = Expect(labels=np.repeat([0, 1], 120))
    why = "The answer must not depend on the unit of length."
    points = np.vstack([0.4 * ring, ring])
    return _case("concentric_rings", points, "cluster", 2, expect, why)


def few_points_and_outlier() -> Case:
    points = np.array([0, 0.4, 0.9, 6, 6.3, 7, 12, 12.5, 13.1, 39.0])[:, None]
    expect = Expect(labels=np.repeat([0, 1, 2, 3], [3, 3, 3, 1]))
    why = "The outlier's tiny degree inflates its row until the rest look alike."
    return _case("few_points_and_outlier", points, "cluster", 4, expect, why)


def duplicated_points() -> Case:
    points, labels = _blobs([[0, 0], [20, 0]], 30, 1.0)
    expect = Expect(labels=np.repeat(labels, 25))
    why = "Copies fill every neighbour list, leaving sixty islands."
    copies = np.repeat(points, 25, axis=0)
    return _case("duplicated_points", copies, "cluster", 2, expect, why)


def single_cloud() -> Case:
    points, _ = _blobs(np.zeros((1, 8)), 200, 1.0)
    why = "A rule that starts counting at two can never report one cluster."
    return _case("single_cloud", points, "cluster", None, Expect(n_clusters=1), why)


CASES: tuple[Callable[[], Case], ...] = (
    double_star,
    wide_weight_chain,
    sparse_planted_blocks,
    many_points,
    many_clusters,
    more_components_than_clusters,
    repeated_zero,
    cycle_pairs,
    isolated_vertex,
    only_self_loops,
    tiny_weights,
    wide_indices,
    stored_zeros,
    negative_weights,
    one_way_edges,
    whole_spectrum,
    more_coordinates_than_vertices,
    concentric_rings,
    few_points_and_outlier,
    duplicated_points,
    single_cloud,
)
