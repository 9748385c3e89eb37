"""How many clusters a bipartite, directed or signed graph has."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import sparse

from eigencut._cluster.cluster import cluster
from eigencut._cluster.rounding import unit_rows
from eigencut._graph.graph import Graph
from eigencut._networks.directions import sampled
from eigencut._points.cluster.clustering import cluster_points
from eigencut._typing import Floats

# Each cluster costs an eigenvector, so no more than this many are chosen.
_MOST_CHOSEN = 100
# Fitted: k is chosen from this many vectors, on no more than this many rows.
OPEN_COUNT, _SAMPLE = 20, 5000
# Onatski's number of eigenvalues that give the slope of the noise. A gap below the second is rounding.
_EDGE, _LEAST_GAP = 5, 1e-9


def choose_k(
    weights: sparse.csr_array, rows: Callable[[int], Floats], has_roles: bool = False
) -> tuple[int, bool]:
    """The groups that the tree of communities finds in a graph, or if more clearly, among rows' directions.

    Also says whether they are clear. `rows` gives so many vectors. With `has_roles`, the rows may also
    divide clear groups, as into senders and receivers.
    """
    found = cluster(Graph.unchecked(weights), max_k=_MOST_CHOSEN)
    if (is_clear := found.evidence == "clear") and not has_roles:
        return found.k, True
    other = cluster_points(sampled(unit_rows(rows(OPEN_COUNT)), _SAMPLE), max_k=_MOST_CHOSEN)
    if other.evidence == "clear" and (not is_clear or other.k >= 2 * found.k):
        return other.k, True
    return found.k if is_clear else max(other.k, found.k), is_clear


def signal_rank(values: Floats) -> int:
    """How many of some descending eigenvalues stand out from noise, by Onatski's estimator.

    At the edge of a random matrix's spectrum, value j falls in proportion to j^(2/3). The rank ends at the
    last gap of twice that slope, which is fitted again to the values just beyond.
    """
    if (rank := len(values) - _EDGE) < 1:
        return 0
    gaps = -np.diff(values[: rank + 1])
    for _ in range(_EDGE):
        edge = np.arange(rank, rank + _EDGE)
        slope = np.polyfit(edge ** (2 / 3), values[edge], 1)[0]
        rank = int(np.flatnonzero(gaps > _LEAST_GAP - 2 * slope).max(initial=-1)) + 1
    return rank
