"""The public calls on a sharded graph. `accepts_sharded` sends them here, with all defaults filled in."""

from __future__ import annotations

from functools import partial
from typing import Any

from eigencut._cluster.cluster import Method, checked_mode
from eigencut._cuts.scores import Score, score_of_totals
from eigencut._graph.sharded import unavailable
from eigencut._runtime.context import Progress
from eigencut._spectral.embedding import check_dim, check_fiedler
from eigencut._spectral.spectrum import check_k, not_converged
from eigencut._validation import Mode, check_count, check_mode, check_real
from eigencut.distributed.cluster import Request, sharded_clustering, unclustered
from eigencut.distributed.graph import ShardedGraph
from eigencut.distributed.results import ShardedClustering, ShardedEmbedding, ShardedFiedler, ShardedSpectrum
from eigencut.distributed.scores import numbered_labels, totals
from eigencut.distributed.shards import Shards
from eigencut.distributed.spectrum import lowest_pairs
from eigencut.errors import InputError


def _graph(g: Any) -> ShardedGraph:
    if not isinstance(g, ShardedGraph):
        raise InputError(f"expected a graph, not this {type(g).__name__}; pass its .graph")
    return g


def _domain_size(graph: ShardedGraph, mode: Mode) -> int:
    check_mode(mode)
    return graph.n_vertices - (graph.n_isolates if mode == "normalized" else 0)


def spectrum(
    g: ShardedGraph,
    k: int,
    mode: Mode,
    tol: float,
    include_isolates: bool,
    threads: int | None,
    progress: Progress,
) -> ShardedSpectrum:
    graph, tol = _graph(g), check_real("tol", tol, 0, 1)
    size = max(_domain_size(graph, mode), graph.n_vertices * bool(include_isolates))
    k = check_k(k, size, graph.n_vertices - size)

    def solve(shards: Shards) -> tuple[ShardedSpectrum, bool]:
        found = lowest_pairs(shards, k, mode, tol, include_isolates)
        return ShardedSpectrum.of(graph, shards, found, mode), found.converged

    result, converged = graph.work(solve, threads, progress)
    if not converged:
        raise not_converged(result.values, result.errors, tol, result)
    return result


def embed(
    g: ShardedGraph, dim: int, mode: Mode, tol: float, threads: int | None, progress: Progress
) -> ShardedEmbedding:
    size = _domain_size(_graph(g), mode)
    dim = check_dim(dim, size, mode)
    pairs = spectrum(g, min(dim + 1, size), mode, tol, False, threads, progress)
    values, unique = pairs.values[1:], dim == 0 or not pairs.splits_eigenspace
    return ShardedEmbedding(
        pairs.coordinates[:, 1:],
        values,
        pairs.errors[1:],
        float(values.sum()),
        unique,
        mode,
        graph=pairs.graph,
    )


def fiedler(
    g: ShardedGraph, mode: Mode, tol: float, threads: int | None, progress: Progress
) -> ShardedFiedler:
    check_fiedler(_domain_size(_graph(g), mode), mode)
    line = embed(g, 1, mode, tol, threads, progress)
    value, error = float(line.values[0]), float(line.errors[0])
    return ShardedFiedler(line.coordinates[:, 0], value, error, line.unique, mode, graph=line.graph)


def cluster(
    g: ShardedGraph | ShardedSpectrum,
    k: int | None,
    mode: Mode,
    method: Method,
    normalize_rows: bool,
    threads: int | None,
    progress: Progress,
) -> ShardedClustering:
    given = g if isinstance(g, ShardedSpectrum) else None
    graph, mode = (
        _graph(g if given is None else given.graph),
        checked_mode(mode, method, normalize_rows, given),
    )
    if method == "recursive":
        raise unavailable('method="recursive"')
    size = _domain_size(graph, mode)
    if k is not None:
        k = check_k(k, size, graph.n_vertices - size) if size else check_count("k", k, 1)
    job = partial(
        sharded_clustering if size else unclustered,
        graph,
        request=Request(k, mode, method, normalize_rows, given),
    )
    return graph.work(job, threads, progress)


def score(g: ShardedGraph, labels: Any) -> Score:
    def measure(shards: Shards) -> Score:
        codes, parts = numbered_labels(g, shards, labels)
        sums = totals(shards, codes, len(parts))
        return score_of_totals(parts, sums.sizes, sums.volumes, sums.cuts, sums.scale)

    return _graph(g).work(measure)
