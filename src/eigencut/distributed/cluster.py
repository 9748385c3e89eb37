"""Clustering on shards: set aside what belongs in no cluster, and label the rest."""

from __future__ import annotations

from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np

from eigencut._cluster.choose_k import Candidate
from eigencut._cluster.cluster import Method, left_out_notes, prepared
from eigencut._cluster.degenerate_cuts import crumbs
from eigencut._cluster.kmeans import lloyd_labels
from eigencut._cluster.rounding import by_lowest_vertex, unit_rows
from eigencut._typing import Array, Bools, Floats, Ints
from eigencut._validation import Mode
from eigencut.distributed.components import Components
from eigencut.distributed.crew import Handle
from eigencut.distributed.link import LINK
from eigencut.distributed.optimizer import ShardedOptimizer
from eigencut.distributed.results import ShardedClustering, ShardedSpectrum
from eigencut.distributed.rows import Rows
from eigencut.distributed.scores import totals
from eigencut.distributed.shards import Shards
from eigencut.distributed.spectrum import Solution


class Request(NamedTuple):
    """The checked arguments of `cluster`."""

    k: int | None
    mode: Mode
    method: Method
    normalize_rows: bool
    given: ShardedSpectrum | None


class _Core(NamedTuple):
    """The clusters of the vertices that were kept."""

    labels: Handle
    pairs: Solution
    k: int
    objective: float
    notes: list[str]
    candidates: list[Candidate]


def sharded_clustering(graph: Any, shards: Shards, request: Request) -> ShardedClustering:
    """Cluster a graph whose domain is not empty."""
    crew, (k, mode, method, _, given) = shards.crew, request
    sizes, ends = np.hstack(crew.each(_sizes_and_ends, shards.rows, shards.components))
    isolated = (sizes == 1) & (mode == "normalized")
    tiny = crumbs(sizes.astype(np.intp), ends, ~isolated, k) if method == "auto" else np.zeros_like(isolated)
    kept = crew.keep(Components.looked_up, shards.components, ~isolated & ~tiny)
    core = shards
    if isolated.any() or tiny.any():
        core = shards.subset(kept)
        core.find_components()
    found = _cluster_core(core, request, _restricted(given, shards, kept))

    count, n_isolates = found.k, int(isolated.sum())
    own_labels = count - 1 + np.where(isolated, np.cumsum(isolated), n_isolates + np.cumsum(tiny))
    labels = crew.keep(
        _spread_out, found.labels, kept, crew.keep(Components.looked_up, shards.components, own_labels)
    )
    vertices, numbers = np.hstack(crew.each(_members, shards.rows, labels, count + n_isolates))
    fragments = np.split(vertices[np.argsort(numbers, kind="stable")], np.cumsum(np.bincount(numbers)))[:-1]
    pairs = found.pairs._replace(vectors=crew.keep(_spread_out, found.pairs.vectors, kept, 0.0))
    spectrum = ShardedSpectrum.of(graph, shards, pairs, mode)
    return ShardedClustering(
        labels=shards.published(labels),
        k=count,
        objective=found.objective,
        lower_bound=min(spectrum.lower_bound(count), found.objective),
        isolates=graph.isolates if n_isolates else graph.names[:0],
        fragments=tuple(fragments),
        status="ok",
        spectrum=spectrum,
        notes=(*left_out_notes(n_isolates, fragments, shards.n_vertices), *found.notes),
        candidates=tuple(found.candidates),
        mode=mode,
        method=method,
        graph=graph,
    )


def _cluster_core(core: Shards, request: Request, pairs: Any) -> _Core:
    crew, (k, mode, method, normalize_rows, _) = core.crew, request
    optimizer = ShardedOptimizer(core, mode, guarded=method == "auto")
    k, pairs, candidates = prepared(optimizer, k, pairs, method)
    if method == "lloyd":
        rows = crew.keep(unit_rows, pairs.vectors) if normalize_rows else pairs.vectors
        labels = crew.keep(lloyd_labels, rows, k, LINK)
    else:
        labels = crew.keep(by_lowest_vertex, optimizer.labels(pairs, k), k, LINK)
    sums = totals(core, labels, k)
    if (found := int(np.count_nonzero(sums.sizes))) < k:
        optimizer.notes.append(f"k-means ended with {found:,} non-empty clusters of {k:,}")
    return _Core(labels, pairs, found, sums.objective(mode), optimizer.notes, candidates)


def _restricted(given: ShardedSpectrum | None, shards: Shards, kept: Handle) -> Solution | None:
    """The caller's eigenpairs as those of the vertices to be clustered, if that is what they are."""
    if given is None or not len(given.values):
        return None
    checked = shards.crew.keep(_on_domain, shards.dealt(given.vectors), kept)
    if not all(shards.crew.each(itemgetter(1), checked)):
        return None
    vectors = shards.crew.keep(itemgetter(0), checked)
    return Solution(
        given.values, vectors, given.errors, given.splits_eigenspace, given.solver, work=given.work
    )


def _on_domain(vectors: Floats, kept: Bools) -> tuple[Floats, bool]:
    return vectors[kept], np.array_equal(vectors[:, 0] != 0, kept)


def _sizes_and_ends(rows: Rows, components: Components) -> Array:
    return np.array([components.sizes, components.totals(np.diff(rows.weights.indptr))])


def _spread_out(values: Array, kept: Bools, others: Any) -> Array:
    """Rows for the kept vertices, with `others` in between."""
    whole = np.empty((len(kept), *values.shape[1:]), np.result_type(values, others))
    whole[:] = others
    whole[kept] = values
    return whole


def _members(rows: Rows, labels: Ints, first: int) -> Ints:
    """The vertices whose labels are `first` or more, and those labels counted from there."""
    chosen = labels >= first
    return np.array([rows.directory.positions[chosen], labels[chosen] - first])


def unclustered(graph: Any, shards: Shards, request: Request) -> ShardedClustering:
    """The result for a graph without an edge."""
    labels = shards.published(shards.crew.keep(attrgetter("directory.positions"), shards.rows))
    fields = "no-positive-degree-vertices", None, ("no vertex has an edge, so each stands alone",), ()
    return ShardedClustering(
        labels, 0, 0.0, 0.0, labels, (), *fields, request.mode, request.method, graph=graph
    )
