"""Spectral clustering."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple, get_args

import numpy as np

from eigencut._cluster import notes
from eigencut._cluster.evidence import candidates, confidence, judge
from eigencut._cluster.fragments import find_fragments
from eigencut._cluster.hierarchy import check_resolution
from eigencut._cluster.kmeans import lloyd_labels
from eigencut._cluster.pipeline import Bridges, ClusterPipeline, Request, lowest_pairs
from eigencut._cluster.recursive import recursive_labels
from eigencut._cluster.result import Clustering, DeferredSolve, FoundGroups, Method, on_whole_graph
from eigencut._cluster.rounding import by_lowest_vertex, unit_rows
from eigencut._cuts.scores import objective_value
from eigencut._graph.graph import Graph, GraphLike, as_graph
from eigencut._graph.sharded import accepts_sharded
from eigencut._runtime.context import Device, Progress, current_device, session, thread_count
from eigencut._spectral.spectrum import Spectrum, check_k, domain_size
from eigencut._typing import Bools
from eigencut._validation import Mode, check_choice, check_count, check_flag, check_mode
from eigencut.errors import InputError, Option, advice


class Options(NamedTuple):
    """The options of `cluster`."""

    k: int | None
    mode: Mode
    method: Method
    normalize_rows: bool
    resolution: float
    min_k: int
    max_k: int | None


@accepts_sharded
def cluster(
    g: GraphLike | Spectrum,
    k: int | None = None,
    *,
    mode: Mode = "normalized",
    method: Method = "auto",
    normalize_rows: bool = False,
    resolution: float = 1,
    min_k: int = 1,
    max_k: int | None = None,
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
        ``"auto"`` looks for the real groups: it sets tiny components aside, and lets no tiny clump take
        a cluster that a sizeable group needs. ``"refined"`` minimises the objective, whatever that cuts off.
        Both give exactly k non-empty clusters. ``"lloyd"`` is textbook k-means on the eigenvectors,
        and ``"recursive"`` textbook repeated bisection.
    normalize_rows
        Scale each vertex's row to length 1 first; for ``"lloyd"`` in normalized mode only.
    resolution, min_k, max_k
        For a k that is to be chosen: a larger `resolution` chooses more clusters, within these limits.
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
    >>> cluster(triangles).k, result.evidence
    (2, 'clear')
    """
    given = g if isinstance(g, Spectrum) else None
    if given is not None and mode != given.mode:
        check_mode(mode)
        if mode == "ratio":
            raise InputError('this spectrum is of normalized mode; for mode="ratio", pass its .graph')
        mode = given.mode
    options = checked_options(Options(k, mode, method, normalize_rows, resolution, min_k, max_k))
    with session(threads, progress, device):
        return cluster_graph(as_graph(g) if given is None else given.graph, options, given)


def cluster_graph(
    graph: Graph, options: Options, given: Spectrum | None = None, bridges: Bridges | None = None
) -> Clustering:
    """`cluster` with checked options. With `bridges`, no component is set aside."""
    k, mode = options.k, options.mode
    if graph.n_vertices == 0:
        raise InputError("the graph has no vertices, so there is nothing to cluster")
    if (size := domain_size(graph, mode)) == 0:
        return _without_edges(graph, mode, options.method)
    if k is not None:
        check_k(k, graph, mode)
    check_count("min_k", options.min_k, 1, size, f"there are {size:,} vertices to cluster")
    sizes = graph.component_sizes
    isolated, tiny = (sizes == 1) & (mode == "normalized"), np.zeros(len(sizes), np.bool_)
    if options.method == "auto" and graph.n_components > 1 and bridges is None:
        ends = graph.rows.totals(graph.components, graph.rows.neighbor_counts)
        tiny = find_fragments(sizes, ends, ~isolated, k, options.min_k)
    core = graph.on_components(chosen := ~isolated & ~tiny)
    request = Request(mode, options.resolution, graph.sampled, bridges)
    result = _cluster_all(core, options, request, _restricted(given, core, chosen))
    return result if core is graph else _with_left_out(result, graph, isolated, tiny)


def checked_options(options: Options) -> Options:
    """Refuse options that are not valid, or that do not go together."""
    k, mode, method, normalize_rows, resolution, min_k, max_k = options
    check_mode(mode)
    check_choice("method", method, get_args(Method))
    k = None if k is None else check_count("k", k, 1)
    resolution, min_k = check_resolution(resolution), check_count("min_k", min_k, 1)
    max_k = None if max_k is None else check_count("max_k", max_k, min_k)
    if k is not None and (resolution != 1 or not min_k <= k <= (max_k or k)):
        steering = Option("resolution"), Option("min_k"), Option("max_k"), Option("k")
        raise InputError(
            advice("{}, {} and {} steer the choice of k; leave them out, or leave out {}", *steering)
        )
    check_flag("normalize_rows", normalize_rows)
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
    return Options(k, mode, method, normalize_rows, resolution, min_k, max_k)


def _without_edges(graph: Graph, mode: Mode, method: Method) -> Clustering:
    return Clustering(
        labels=graph.rows.positions,
        k=0,
        evidence="none",
        confidence=np.zeros(graph.rows.size),
        objective=0.0,
        isolates=graph.rows.positions,
        fragments=(),
        status="no-positive-degree-vertices",
        _pairs=None,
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


def _cluster_all(graph: Graph, options: Options, request: Request, given: Spectrum | None) -> Clustering:
    """Cluster every vertex of a graph."""
    k, mode, method, comm = options.k, options.mode, options.method, graph.rows.comm
    wanted = (k or options.min_k) if method in ("auto", "refined") else 1
    pipeline, said, ranked = ClusterPipeline(graph, request, wanted, given), [], []
    if k is None:
        ranked = candidates(
            pipeline.tree, options.resolution, options.min_k, options.max_k or graph.n_vertices
        )
        k, said = ranked[0].k, [notes.choice_note(ranked, pipeline.n_groups)]
    if method == "lloyd":
        pipeline.pairs = lowest_pairs(graph, k, mode, 0)
        vectors = pipeline.pairs.vectors
        labels = lloyd_labels(unit_rows(vectors) if options.normalize_rows else vectors, k, comm)
    elif method == "recursive":
        labels = recursive_labels(graph, k, mode)
    else:
        labels = pipeline.auto_labels(k) if method == "auto" else pipeline.refined_labels(k)
        labels = by_lowest_vertex(labels, k, comm)
        if 1 < k < graph.n_components and not request.bridges:
            said.append(f"shared {graph.n_components:,} whole components evenly among the clusters")
    if (found := comm.allreduce(int(labels.max(initial=0)), max) + 1) < k:
        said.append(f"k-means ended with {found:,} non-empty clusters of {k:,}")
    if not request.sampled and notes.looks_like_distances(graph):
        said.append(notes.DISTANCES_NOTE)
    evidence = judge(graph.rows, labels, pipeline.communities, pipeline.tree, pipeline.groups)
    kept = FoundGroups(pipeline.communities, pipeline.tree, pipeline.groups, options.resolution)
    # A shard's rows do not outlive the call, so there the solve cannot wait.
    solved = graph.rows.is_shard or (pipeline.pairs is not None and len(pipeline.pairs.values) >= k)
    return Clustering(
        labels=labels.astype(np.intp),
        k=found,
        evidence=evidence,
        confidence=confidence(graph, labels),
        objective=objective_value(graph, labels, mode),
        isolates=np.zeros(0, np.intp),
        fragments=(),
        status="ok",
        notes=(*said, notes.evidence_note(evidence, found, pipeline.n_groups)),
        candidates=tuple(ranked),
        mode=mode,
        method=method,
        graph=graph,
        _found=None if graph.rows.is_shard else kept,
        _pairs=pipeline.spectrum(k)
        if solved
        else DeferredSolve(request.tol, thread_count(), current_device()),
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
    sure, pairs = tiny[components].astype(float), result._pairs
    sure[kept] = result.confidence
    said = [f"isolated vertices left out, each with a label of its own: {n_isolates:,}"] if n_isolates else []
    if fragments:
        said.append(
            f"tiny components set aside as fragments, so that they use up no cluster: {len(fragments):,}, "
            f"with {len(vertices):,} of the {graph.n_vertices:,} vertices"
        )
    return replace(
        result,
        labels=labels,
        isolates=rows.first + np.flatnonzero(isolated[components]),
        fragments=tuple(fragments),
        confidence=sure,
        _pairs=on_whole_graph(pairs, graph, ~isolated & ~tiny) if isinstance(pairs, Spectrum) else pairs,
        notes=(*said, *result.notes),
        graph=graph,
    )
