"""The two ways in which the least cut misleads: tiny components (fragments), and dangling whiskers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eigencut._graph.graph import Graph
from eigencut._typing import Array, Bools, Floats, Ints

# A component is tiny below this share of the largest. It, or a cluster, is small below this share
# of an average cluster.
_TINY, _SMALL = 0.1, 0.25
# Nothing of fewer vertices is taken for a real cluster against the odds.
_FEWEST_REAL = 8
# A cluster is loose if its vertices have less than this share of the average number of neighbours.
_LOOSE = 0.6
# Neighbour counts vary by more than this share of their mean in networks, and by less in meshes,
# roads and neighbour graphs.
_NETWORK_SPREAD = 0.9
# A small cluster of lower conductance than this stands apart.
_APART = 0.1
# Vertices with this many neighbours on average are better knit than a tree with a few cycles.
_KNIT = 4.0
# Regularising adds the weight of at most this many average edges to each degree. That is enough to
# drown a whisker, and not a small clique.
_MOST_ADDED = 6


def find_fragments(all_sizes: Ints, all_ends: Array, counted: Bools, k: int | None) -> Bools:
    """Which of the `counted` components are too small to be given one of k clusters.

    Each has its number of vertices in `all_sizes`, and the sum of their numbers of neighbours in `all_ends`.
    Tiny components are spared if there is a cluster for each, and if they stand out: at least twice
    the size of any that is not spared, and either denser than a tree with a few cycles or not very tiny.
    """
    order = np.flatnonzero(counted)[np.argsort(-all_sizes[counted], kind="stable")]
    sizes, ends = all_sizes[order], all_ends[order]
    kept = np.count_nonzero(sizes > min(_TINY * sizes[0], _SMALL * sizes.sum() / (k or 1)))
    dense = ends / sizes >= min(_KNIT, 0.95 * ends[0] / sizes[0])
    plausible = (sizes >= _FEWEST_REAL) & (dense | (sizes >= _TINY / 5 * sizes[0]))
    plausible[:kept] = True
    stands_out = np.logical_and.accumulate(plausible) & (sizes >= 2 * np.append(sizes[1:], 0))
    kept = max(kept, 1 + np.flatnonzero(stands_out[:k]).max(initial=0))
    kept = max(kept, 1 + np.searchsorted(np.cumsum(sizes), k or 1))
    tiny = np.zeros(len(counted), np.bool_)
    tiny[order[kept:]] = True
    return tiny


def is_network(graph: Graph) -> bool:
    """Whether the numbers of neighbours vary as they do in social, citation and web graphs."""
    return spreads_like_network(graph.rows.totals(graph.rows.neighbor_counts))


def spreads_like_network(degree_histogram: Ints) -> bool:
    """`is_network`, from how many vertices have each number of neighbours."""
    neighbours = np.arange(len(degree_histogram))
    mean = np.average(neighbours, weights=degree_histogram)
    return bool(
        np.average((neighbours - mean) ** 2, weights=degree_histogram) > (_NETWORK_SPREAD * mean) ** 2
    )


def regularizer(mean_degree: float, degree_histogram: Ints) -> float:
    """What to add to every degree: their mean, unless the graph is dense. See `spreads_like_network`."""
    mean_neighbours = float(np.average(np.arange(len(degree_histogram)), weights=degree_histogram))
    return mean_degree * min(1.0, _MOST_ADDED / mean_neighbours)


class ClusterStats(NamedTuple):
    """What each cluster of a labelling is like."""

    small: Bools  #: far below the average in size and in edges
    loose: Bools  #: small, and with few neighbours to a vertex, like a dangling path or tree
    real: Bools  #: small, but well knit and all but cut off from the rest


def cluster_stats(sizes: Array, ends: Array, conductances: Floats) -> ClusterStats:
    """Judge clusters by their vertices, the sum of their numbers of neighbours, and cut over volume."""
    small = (sizes < _SMALL * sizes.mean()) & (ends < _SMALL * ends.mean())
    knit = (sizes >= _FEWEST_REAL) & (ends >= _KNIT * sizes)
    loose = small & ~knit & (ends < _LOOSE * sizes * ends.sum() / sizes.sum()) & (conductances > 0)
    return ClusterStats(small, loose, small & ~loose & (sizes >= _FEWEST_REAL) & (conductances < _APART))
