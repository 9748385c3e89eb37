"""The cluster around some vertices, found without reading the rest of the graph."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from eigencut._graph.graph import Graph, GraphLike, as_graph
from eigencut._graph.result import VertexResult
from eigencut._graph.vertex_data import vertex_index
from eigencut._networks.pagerank import pagerank_order
from eigencut._typing import Array, Bools, Ints
from eigencut._validation import check_count
from eigencut.errors import InputError, Option

# All of these are fitted. The search reaches this far at first, then twice as far, up to so often.
_FIRST_REACH, _MOST_SEARCHES = 64.0, 45
# A least conductance stands once the sweep has risen by the factor _RISE + 1 / (cycles inside), in a search
# of _SURPLUS times its vertices, and if the search before gave as many to within the share _DRIFT.
_RISE, _SURPLUS, _DRIFT = 1.05, 2, 0.1
# A conductance below this needs no rise to confirm it.
_SEALED = 1e-6
# The steps of the lazy walk that smooths the ranking, and the most rounds of single moves.
_SMOOTHING_STEPS, _MOST_ROUNDS = 8, 10


@dataclass(frozen=True, eq=False, repr=False)
class LocalCluster(VertexResult):
    """One cluster. `to_dict` and `to_frame` mark its members among all vertices.

    Attributes
    ----------
    vertices : ndarray
        Their indices, ascending. The seeds are among them.
    conductance : float
        The weight that leaves the cluster, over its volume or that of the rest if that is less.
    notes : tuple of str
    """

    vertices: Ints
    conductance: float
    notes: tuple[str, ...]
    _heading = "member"

    @property
    def names(self) -> list[Hashable]:
        """The names of the `vertices`."""
        return [self.graph.names[vertex] for vertex in self.vertices.tolist()]

    def _entries(self) -> Array:
        return np.bincount(self.vertices, minlength=self.graph.n_vertices) > 0

    def __repr__(self) -> str:
        return f"LocalCluster({len(self.vertices):,} vertices, conductance={self.conductance:.4g})"


def local_cluster(g: GraphLike, seeds: Any, *, max_size: int | None = None) -> LocalCluster:
    """The smallest well-marked cluster around some vertices, by approximate PageRank and a sweep.

    Given a `Graph`, the time depends on the cluster and not on the graph's size.

    Parameters
    ----------
    seeds
        A vertex or several, by name. Where names are not whole numbers, indices will do too.
    max_size
        The most vertices that the cluster may have. It also bounds the search, which in a graph without
        groups, such as a mesh, may go on to the best cut of the whole component.

    Examples
    --------
    >>> triangles = Graph.from_edges(list("abcdefc"), list("bcaefdd"))
    >>> result = local_cluster(triangles, "a")
    >>> result, result.names
    (LocalCluster(3 vertices, conductance=0.1429), ['a', 'b', 'c'])
    """
    graph = as_graph(g)
    weights, given = graph.weights, _seed_indices(graph, seeds)
    limit = graph.n_vertices if max_size is None else check_count("max_size", max_size, len(given))
    linked = weights.indptr[given + 1] > weights.indptr[given]
    if not linked.any():
        raise InputError(f"the seed {graph.names[given[0]]!r} has no edge, so no cluster lies around it")
    sources, limit, last_size = given[linked], limit - int((~linked).sum()), 0
    for search in range(_MOST_SEARCHES):
        region = _Region(weights, pagerank_order(weights, sources, _FIRST_REACH * 2**search), len(sources))
        prefix, stands = region.first_minimum(limit)
        members, conductance = region.polished(prefix, limit)
        seen, size = len(members), int(members.sum())
        is_settled = stands and seen >= _SURPLUS * size and abs(size - last_size) <= _DRIFT * size
        if is_settled or seen >= _SURPLUS * limit or region.is_closed:
            break
        last_size = size
    if not np.isfinite(conductance):
        raise InputError("the seeds hold all the edges of the graph, so nothing is cut; give fewer")
    notes = () if stands else (f"no clear boundary was met; this is the best cut among {seen:,} vertices",)
    return LocalCluster(np.union1d(region.vertices[members], given), conductance, notes, graph=graph)


def _seed_indices(graph: Graph, seeds: Any) -> Ints:
    is_name = isinstance(seeds, str | bytes) or not isinstance(seeds, Iterable)
    if isinstance(seeds, tuple) and not isinstance(graph.names, range):  # as a grid's vertices are named
        is_name = all(isinstance(each, Hashable) for each in seeds) and seeds in graph.indices
    seeds = [seeds] if is_name else seeds
    seeds = seeds.tolist() if hasattr(seeds, "tolist") else seeds
    indices = [vertex_index(graph, seed, "seed") for seed in seeds]
    if not indices:
        raise InputError(Option("seeds"), " is empty; give at least one vertex")
    return np.unique(indices)


class _Region:
    """Some vertices in the order of a sweep, with the weights among them and the weight that leaves them.

    PageRank puts all of a seed's neighbours early, even those in other groups. So its ranking, as scores
    that fall with the root of the volume before, is smoothed by a lazy walk. The seeds stay first.
    """

    def __init__(self, weights: sparse.csr_array, vertices: Ints, n_seeds: int) -> None:
        rows, by_index, n = weights[vertices].tocoo(), np.argsort(vertices), len(vertices)
        heads = by_index[np.searchsorted(vertices[by_index], rows.col).clip(max=n - 1)]
        inner, unit = vertices[heads] == rows.col, rows.data.max()
        tails, values = rows.row, rows.data / unit
        inside = sparse.coo_array((values[inner], (tails[inner], heads[inner])), (n, n))
        degrees, leaving = np.bincount(tails, values, n), np.bincount(tails[~inner], values[~inner], n)
        scores = np.cumsum(degrees) ** -0.5
        for _ in range(_SMOOTHING_STEPS):
            scores = (scores + inside @ scores / degrees) / 2
        scores[:n_seeds] = np.inf
        order = np.argsort(-scores, kind="stable")
        self.vertices, self.degrees, self.leaving = vertices[order], degrees[order], leaving[order]
        self.inside = sparse.coo_array(
            (inside.data, tuple(np.argsort(order)[np.array(inside.coords)])), (n, n)
        )
        self.n_seeds = n_seeds
        self.is_closed = self.leaving.sum() <= _SEALED**2 * self.degrees.sum()
        # The graph's volume matters only up to twice the region's, so it is summed no further.
        self.rest, count = 0.0, rows.nnz
        while self.rest < self.degrees.sum() and count < 2 * weights.nnz and rows.nnz < weights.nnz:
            count *= 2
            self.rest = max((weights.data[:count] / unit).sum() - self.degrees.sum(), 0.0)

    def first_minimum(self, most: int) -> tuple[int, bool]:
        """The prefix at the first least conductance that a rise confirms, or else at the least; and which."""
        (tails, heads), degrees, fewest = self.inside.coords, self.degrees, self.n_seeds
        closing = np.bincount(tails, self.inside.data * (heads < tails), len(degrees))
        cuts, volumes = np.cumsum(degrees - 2 * closing).clip(0), np.cumsum(degrees)
        lighter = np.minimum(volumes, self.rest + np.append(np.cumsum(degrees[:0:-1])[::-1], 0))
        profile = np.divide(cuts, lighter, out=np.full(len(cuts), np.inf), where=lighter > 0)
        profile[: fewest - 1] = np.inf
        rises = _RISE + 1 / np.cumsum(np.bincount(tails[heads < tails], minlength=len(cuts)) - 1).clip(1)
        confirms = np.isfinite(profile) & (profile > np.minimum.accumulate(rises * profile))
        ends = np.flatnonzero(confirms | (profile < _SEALED))
        size = 1 + int(profile[: ends[0] + 1 if len(ends) else None].argmin())
        if size > most:
            return max(1 + int(profile[:most].argmin()), fewest), False
        return max(size, fewest), len(ends) > 0

    def conductance(self, members: Bools) -> float:
        cut = (self.leaving + self.inside @ (~members).astype(float))[members].sum()
        lighter = min(self.degrees[members].sum(), self.rest + self.degrees[~members].sum())
        return float(cut / lighter) if lighter else np.inf

    def polished(self, size: int, limit: int) -> tuple[Bools, float]:
        """From a prefix, move every vertex whose move alone would lower the conductance, while that helps."""
        best = self.conductance(members := np.arange(len(self.vertices)) < size)
        for _ in range(_MOST_ROUNDS):
            moved = 2 * (self.inside @ members.astype(float)) > (1 - best) * self.degrees
            moved[: self.n_seeds] = True
            moved &= np.cumsum(moved) <= limit
            if not (value := self.conductance(moved)) < best:
                break
            members, best = moved, value
        return members, best
