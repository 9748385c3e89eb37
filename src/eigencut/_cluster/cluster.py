"""Spectral clustering."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from eigencut._cluster.choose_k import Candidate
from eigencut._cluster.degenerate_cuts import crumbs
from eigencut._cluster.kmeans import lloyd_labels
from eigencut._cluster.pipeline import TOLERANCE, Optimizer
from eigencut._cluster.recursive import recursive_labels
from eigencut._cluster.rounding import by_lowest_vertex, unit_rows
from eigencut._cuts.scores import objective_value
from eigencut._graph.graph import Graph, GraphLike, as_graph
from eigencut._graph.result import VertexResult
from eigencut._graph.sharded import accepts_sharded
from eigencut._runtime.context import Device, Progress, session
from eigencut._spectral.spectrum import Spectrum
from eigencut._typing import Array, Ints
from eigencut._validation import Mode, check_choice, check_count, check_mode
from eigencut.errors import InputError, Option, advice

Method = Literal["auto", "refined", "lloyd", "recursive"]


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(VertexResult):
    """Clusters, with the evidence for them.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        0 to k - 1 for the clusters. Isolates and then fragments follow, with a label each.
    k : int
    objective, lower_bound : float
        Ncut or RatioCut of the k clusters, and a value that no k clusters of those vertices can beat.
    isolates : ndarray
        The indices of the vertices without an edge that normalized mode leaves out.
    fragments : tuple of ndarray
        The vertex indices of each tiny component that was set aside.
    status : str
        ``"ok"``, or ``"no-positive-degree-vertices"`` if there was nothing to cluster.
    spectrum : Spectrum or None
        The eigenpairs behind the bound, with zero rows at the vertices that were left out.
    notes : tuple of str
        What was done, in plain words.
    candidates : tuple of Candidate
        If k was chosen: pairs (k, strength), best first.
    """

    labels: Ints
    k: int
    objective: float
    lower_bound: float
    isolates: Ints
    fragments: tuple[Ints, ...]
    status: str
    spectrum: Spectrum | None
    notes: tuple[str, ...]
    candidates: tuple[Candidate, ...]
    mode: Mode
    method: Method

    def _entries(self) -> Array:
        return self.labels

    def __repr__(self) -> str:
        return (
            f"Clustering({len(self.labels):,} vertices, k={self.k}, "
            f"objective={self.objective:.4g}, lower_bound={self.lower_bound:.4g})"
        )


@accepts_sharded
def cluster(
    g: GraphLike | Spectrum,
    k: int | None = None,
    *,
    mode: Mode = "normalized",
    method: Method = "auto",
    normalize_rows: bool = False,
    device: Device | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Clustering:
    """Divide a graph into k clusters with little weight between them.

    Parameters
    ----------
    g
        A graph; or a `Spectrum`, whose mode is then used, and whose eigenpairs save the solve if
        there are at least k of them.
    k
        The number of clusters. None chooses it, 1 included, and ranks the `candidates`.
    mode
        ``"normalized"`` minimises Ncut, and leaves isolates out; ``"ratio"`` minimises RatioCut.
    method
        ``"refined"`` rounds the eigenvectors and refines the clusters on many scales. ``"auto"``
        does so too, but sets tiny components aside, and looks for sizeable clusters where the least
        cut would only snip off whiskers. Both give exactly k non-empty clusters. ``"lloyd"`` is
        textbook k-means on the eigenvectors, and ``"recursive"`` textbook repeated bisection.
    normalize_rows
        Scale each vertex's row to length 1 first; for ``"lloyd"`` in normalized mode only.
    device, threads, progress
        See `spectrum`.

    Returns
    -------
    Clustering

    Examples
    --------
    >>> triangles = Graph.from_edges(list("abcdefc"), list("bcaefdd"))
    >>> result = cluster(triangles, 2)
    >>> result
    Clustering(6 vertices, k=2, objective=0.2857, lower_bound=0.2047)
    >>> result.to_dict()
    {'a': 0, 'b': 0, 'c': 0, 'd': 1, 'e': 1, 'f': 1}
    >>> cluster(triangles).k
    2
    """
    given = g if isinstance(g, Spectrum) else None
    mode = checked_mode(mode, method, normalize_rows, given)
    k = None if k is None else check_count("k", k, 1)
    with session(threads, progress, device):
        graph = as_graph(g) if given is None else given.graph
        if graph.n_vertices == 0:
            raise InputError("the graph has no vertices, so there is nothing to cluster")
        isolates = graph.isolates.copy() if mode == "normalized" else np.zeros(0, np.intp)
        size = graph.n_vertices - len(isolates)
        if size == 0:
            status, note = "no-positive-degree-vertices", "no vertex has an edge, so each stands alone"
            nothing = np.arange(len(isolates)), 0, 0.0, 0.0, isolates, (), status, None, (note,), ()
            return Clustering(*nothing, mode, method, graph=graph)
        if k is not None:
            check_count(
                "k", k, 1, size, f"the graph has {size:,} vertices{' with edges' * bool(len(isolates))}"
            )
        if size == graph.n_vertices and (method != "auto" or graph.n_components == 1):
            return _cluster_all(graph, k, mode, method, normalize_rows, _restricted(given, graph, None))
        return _cluster_some(graph, isolates, k, mode, method, normalize_rows, given)


def checked_mode(mode: Mode, method: Method, normalize_rows: Any, given: Spectrum | None) -> Mode:
    """Check the options of `cluster`, and return the mode to use."""
    check_mode(mode)
    check_choice("method", method, get_args(Method))
    if given is not None:
        if mode == "ratio" and given.mode != mode:
            raise InputError('this spectrum is of normalized mode; for mode="ratio", pass its .graph')
        mode = given.mode
    if not isinstance(normalize_rows, bool | np.bool_):
        raise InputError(f"normalize_rows must be True or False, not {normalize_rows!r}")
    if normalize_rows and (method, mode) != ("lloyd", "normalized"):
        raise InputError(
            advice(
                "normalize_rows goes only with {} and {}, ",
                Option("method", "lloyd"),
                Option("mode", "normalized"),
            ),
            advice(
                "not with {} and {}; leave it out, or change those",
                Option("method", method),
                Option("mode", mode),
            ),
        )
    return mode


def _cluster_some(
    graph: Graph,
    isolates: Ints,
    k: int | None,
    mode: Mode,
    method: Method,
    normalize_rows: bool,
    given: Spectrum | None,
) -> Clustering:
    """Leave out the isolates and, under "auto", the tiny components; cluster the rest."""
    counted = np.ones(graph.n_components, np.bool_)
    counted[graph.components[isolates]] = False
    sizes, ends = np.bincount(graph.components), np.bincount(graph.components, np.diff(graph.weights.indptr))
    tiny = crumbs(sizes, ends, counted, k) if method == "auto" else np.zeros_like(counted)
    kept, aside = (np.flatnonzero(chosen[graph.components]) for chosen in (counted & ~tiny, tiny))
    core = graph.subgraph(kept)
    result = _cluster_all(core, k, mode, method, normalize_rows, _restricted(given, core, kept))
    if core is graph:
        return result

    labels, numbers = np.empty(graph.n_vertices, np.intp), (np.cumsum(tiny) - 1)[graph.components[aside]]
    labels[kept], labels[isolates] = result.labels, result.k + np.arange(len(isolates))
    labels[aside] = result.k + len(isolates) + numbers
    fragments = np.split(aside[np.argsort(numbers, kind="stable")], np.cumsum(np.bincount(numbers)))[:-1]
    assert result.spectrum is not None
    vectors = np.zeros((graph.n_vertices, len(result.spectrum.values)))
    vectors[kept] = result.spectrum.vectors
    return replace(
        result,
        labels=labels,
        isolates=isolates,
        fragments=tuple(fragments),
        spectrum=replace(result.spectrum, vectors=vectors, graph=graph),
        notes=(*left_out_notes(len(isolates), fragments, graph.n_vertices), *result.notes),
        graph=graph,
    )


def left_out_notes(n_isolates: int, fragments: Sequence[Ints], n_vertices: int) -> list[str]:
    """Notes on the vertices that are in no cluster."""
    notes = [f"isolated vertices left out, each with a label of its own: {n_isolates:,}"] * bool(n_isolates)
    if fragments:
        notes.append(
            f"tiny components set aside as fragments, so that they use up no cluster: {len(fragments):,}, "
            f"with {sum(map(len, fragments)):,} of the {n_vertices:,} vertices"
        )
    return notes


def _restricted(given: Spectrum | None, core: Graph, kept: Ints | None) -> Spectrum | None:
    """The caller's eigenpairs as those of the vertices to be clustered, if that is what they are."""
    if given is None or not len(given.values):
        return None
    domain = np.flatnonzero(given.vectors[:, 0])
    if len(domain) != core.n_vertices or not (kept is None or np.array_equal(domain, kept)):
        return None
    return given if core is given.graph else replace(given, vectors=given.vectors[domain], graph=core)


def prepared(
    optimizer: Optimizer, k: int | None, pairs: Spectrum | None, method: Method
) -> tuple[int, Spectrum, list[Candidate]]:
    """k, eigenpairs that serve the method, and the candidates for k if it had to be chosen."""
    candidates: list[Candidate] = []
    if k is None:
        candidates, pairs = optimizer.candidates(pairs)
        k = candidates[0].k
    if pairs is None or len(pairs.values) < k or method == "lloyd":
        pairs = optimizer.pairs(k, 0 if method == "lloyd" else TOLERANCE)
    return k, pairs, candidates


def _cluster_all(
    graph: Graph, k: int | None, mode: Mode, method: Method, normalize_rows: bool, pairs: Spectrum | None
) -> Clustering:
    """Cluster every vertex of a graph that is all domain."""
    optimizer = Optimizer(graph, mode, guarded=method == "auto")
    k, pairs, candidates = prepared(optimizer, k, pairs, method)
    if method == "lloyd":
        labels = lloyd_labels(unit_rows(pairs.vectors) if normalize_rows else pairs.vectors, k)
    elif method == "recursive":
        labels = recursive_labels(graph, k, mode)
    else:
        labels = by_lowest_vertex(optimizer.labels(pairs, k), k)
    found, objective = int(labels.max()) + 1, objective_value(graph, labels, mode)
    if found < k:
        optimizer.notes.append(f"k-means ended with {found:,} non-empty clusters of {k:,}")
    bound = min(pairs.lower_bound(found), objective)
    fields = np.zeros(0, np.intp), (), "ok", pairs, tuple(optimizer.notes), tuple(candidates), mode, method
    return Clustering(labels.astype(np.intp), found, objective, bound, *fields, graph=graph)
