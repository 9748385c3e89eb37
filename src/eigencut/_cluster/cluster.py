"""Spectral clustering."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from eigencut._cluster.choose_k import Candidate
from eigencut._cluster.degenerate_cuts import find_fragments
from eigencut._cluster.kmeans import lloyd_labels
from eigencut._cluster.pipeline import TOLERANCE, ClusterPipeline
from eigencut._cluster.recursive import recursive_labels
from eigencut._cluster.rounding import by_lowest_vertex, unit_rows
from eigencut._cuts.scores import objective_value
from eigencut._eigen.backends.backend import backend_for
from eigencut._graph.graph import Graph, GraphLike
from eigencut._graph.result import VertexResult
from eigencut._graph.sharded import accepts_sharded
from eigencut._runtime.context import Device, Progress, session
from eigencut._spectral.spectrum import Spectrum, check_k, domain_size
from eigencut._typing import Array, Bools, Ints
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
    mode = _checked_mode(mode, method, normalize_rows, given)
    k = None if k is None else check_count("k", k, 1)
    with session(threads, progress, device):
        graph = backend_for(g).as_graph(g) if given is None else given.graph
        if graph.n_vertices == 0:
            raise InputError("the graph has no vertices, so there is nothing to cluster")
        if domain_size(graph, mode) == 0:
            return _without_edges(graph, mode, method)
        k = None if k is None else check_k(k, graph, mode)
        # Isolates and, under "auto", the tiny components are left out.
        sizes = graph.component_sizes
        isolated, tiny = (sizes == 1) & (mode == "normalized"), np.zeros(len(sizes), np.bool_)
        if method == "auto" and graph.n_components > 1:
            tiny = find_fragments(
                sizes, graph.rows.totals(graph.components, graph.rows.neighbor_counts), ~isolated, k
            )
        core = graph.on_components(chosen := ~isolated & ~tiny)
        result = _cluster_all(core, k, mode, method, normalize_rows, _restricted(given, core, chosen))
        return result if core is graph else _with_left_out(result, graph, isolated, tiny)


def _checked_mode(mode: Mode, method: Method, normalize_rows: Any, given: Spectrum | None) -> Mode:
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


def _without_edges(graph: Graph, mode: Mode, method: Method) -> Clustering:
    return Clustering(
        labels=graph.rows.positions,
        k=0,
        objective=0.0,
        lower_bound=0.0,
        isolates=graph.rows.positions,
        fragments=(),
        status="no-positive-degree-vertices",
        spectrum=None,
        notes=("no vertex has an edge, so each stands alone",),
        candidates=(),
        mode=mode,
        method=method,
        graph=graph,
    )


def _restricted(given: Spectrum | None, core: Graph, chosen: Bools) -> Spectrum | None:
    """The caller's eigenpairs as those of the `core` on the chosen components, if that is what they are."""
    if given is None or not len(given.values):
        return None
    kept = chosen[given.graph.components]
    if not core.rows.comm.allreduce(np.array_equal(given.vectors[:, 0] != 0, kept), min):
        return None
    return given if core is given.graph else replace(given, vectors=given.vectors[kept], graph=core)


def _cluster_all(
    graph: Graph, k: int | None, mode: Mode, method: Method, normalize_rows: bool, pairs: Spectrum | None
) -> Clustering:
    """Cluster every vertex of a graph."""
    pipeline, comm = ClusterPipeline(graph, mode, guarded=method == "auto"), graph.rows.comm
    candidates: list[Candidate] = []
    if k is None:
        candidates, pairs = pipeline.candidates(pairs)
        k = candidates[0].k
    if pairs is None or len(pairs.values) < k or method == "lloyd":
        pairs = pipeline.pairs(k, 0 if method == "lloyd" else TOLERANCE)
    if method == "lloyd":
        labels = lloyd_labels(unit_rows(pairs.vectors) if normalize_rows else pairs.vectors, k, comm)
    elif method == "recursive":
        labels = recursive_labels(graph, k, mode)
    else:
        labels = by_lowest_vertex(pipeline.labels(pairs, k), k, comm)
    found = comm.allreduce(int(labels.max(initial=0)), max) + 1
    objective = objective_value(graph, labels, mode)
    if found < k:
        pipeline.notes.append(f"k-means ended with {found:,} non-empty clusters of {k:,}")
    return Clustering(
        labels=labels.astype(np.intp),
        k=found,
        objective=objective,
        lower_bound=min(pairs.lower_bound(found), objective),
        isolates=np.zeros(0, np.intp),
        fragments=(),
        status="ok",
        spectrum=pairs,
        notes=tuple(pipeline.notes),
        candidates=tuple(candidates),
        mode=mode,
        method=method,
        graph=graph,
    )


def _with_left_out(result: Clustering, graph: Graph, isolated: Bools, tiny: Bools) -> Clustering:
    """A clustering of the other components, for the whole graph: each of these gets a label of its own."""
    rows, components, n_isolates = graph.rows, graph.components, int(isolated.sum())
    labels = (result.k - 1 + np.where(isolated, np.cumsum(isolated), n_isolates + np.cumsum(tiny)))[
        components
    ]
    kept, aside = (~isolated & ~tiny)[components], np.flatnonzero(tiny[components])
    labels[kept] = result.labels
    vertices, numbers = np.hstack(rows.comm.allgather([rows.first + aside, labels[aside]]))
    fragments = np.split(
        vertices[np.argsort(numbers, kind="stable")], np.cumsum(graph.component_sizes[tiny])
    )[:-1]
    assert result.spectrum is not None
    vectors = np.zeros((rows.size, len(result.spectrum.values)))
    vectors[kept] = result.spectrum.vectors

    notes = (
        [f"isolated vertices left out, each with a label of its own: {n_isolates:,}"] if n_isolates else []
    )
    if fragments:
        notes.append(
            f"tiny components set aside as fragments, so that they use up no cluster: {len(fragments):,}, "
            f"with {len(vertices):,} of the {graph.n_vertices:,} vertices"
        )
    return replace(
        result,
        labels=labels,
        isolates=rows.first + np.flatnonzero(isolated[components]),
        fragments=tuple(fragments),
        spectrum=replace(result.spectrum, vectors=vectors, graph=graph),
        notes=(*notes, *result.notes),
        graph=graph,
    )
