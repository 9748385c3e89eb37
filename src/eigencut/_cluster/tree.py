"""The tree of clusters: split a graph finely by modularity, and merge the pieces."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from eigencut._cluster import boundaries
from eigencut._cluster.agglomeration import Merges, merge_all, merge_unreal
from eigencut._cluster.batches import Batch, joined_halves, split_into_batches
from eigencut._cluster.boundaries import BISECTION, INNER, ROOTS, SIZE, SQUARES, VOLUME, Geometry, Thresholds
from eigencut._cluster.bulk import planted_groups
from eigencut._multilevel.coarsen import GraphHierarchy
from eigencut._multilevel.graph import LIGHTEST, MASS, WeightedGraph, contract
from eigencut._multilevel.modularity import communities, open_cells, subcommunities
from eigencut._multilevel.objective import BALANCED_CUT, CUT, Labelling, Objective
from eigencut._multilevel.split_merge import bisect_parts
from eigencut._runtime.context import report_progress
from eigencut._runtime.pool import parallel_map
from eigencut._typing import Floats, Ints

# Fitted: a community is taken apart where a boundary inside it is below this multiple of b*, times
# growth - 1 if that is more than 1; but never above the second multiple. The boundary is judged again later.
_APART, _MOST_APART = 0.35, 1.0
# Fitted: that boundary must also be below this share of the chance limit, which in a nearly complete graph
# any cut comes close to.
_MARGIN = 0.5
# Fitted: a half may have this share of its community's volume, and pays this much for more.
_HALF, _STRICTNESS = 0.55, 4.0
# Fitted: a sample's limits are lowered by this power of the number of groups over that of communities.
_DISCOVERY_POWER = 0.25
# Fitted: real boundaries are far stronger in a flat graph than in many dimensions. So there the merges are
# ordered under this share of the limits, which doubts a boundary that barely stands.
_FLAT_DOUBT = 0.7
# Fitted: elsewhere, a union of m groups has cheap cuts inside, beside which its real boundaries look weak. So
# the limits are raised by sqrt(m), up to this factor.
_MOST_TRUST = 2.0
# Fitted: a flat graph is first contracted by cells, down to this many or to this many for each community
# that is wanted, for as long as a step keeps no more than this share of them.
ENOUGH_CELLS, _CELLS_A_COMMUNITY, _LEAST_SHRINKING = 12_000, 100, 0.7
# Fitted: communities are noisy if this share of the weight lies between them. Eigenvalues are then computed
# if there are up to this many groups, and for this many more.
_NOISY, _MOST_PLANTED, _MORE_PLANTED = 0.3, 50, 8
# An isolate is given this volume, which can be divided by, and whose square does not underflow.
_NO_VOLUME = 1e-100
# Where more communities are needed, the resolution is raised at most this often. Their number goes as its
# power 2/3 in the plane, and this many times as many are aimed at.
_MOST_RAISES, _SURPLUS = 4, 1.3
# A nearly complete graph shatters instead: into this many times too many communities, of fewer vertices.
_SHATTERED = 6


class ClusterTree(NamedTuple):
    """The graph of the communities, with all that merging them needs."""

    quotient: WeightedGraph
    totals: Floats  #: see `boundaries`
    limits: Thresholds
    geometry: Geometry

    def groups(self, resolution: float = 1.0) -> Merges:
        """The merges that leave only real boundaries."""
        return merge_unreal(self.quotient, self.totals, self._limits_at(resolution))

    def merges(self, sizeable: float, groups_a_cluster: int = 1) -> Merges:
        """The merges down to the components. Clusters below the share `sizeable` count for less."""
        trust = float(np.clip(groups_a_cluster, 1, _MOST_TRUST**2)) ** 0.5
        limits = self._limits_at(1.0)._replace(resolution=_FLAT_DOUBT if self.geometry.flat else trust)
        totals = sizeable * self.totals.sum(axis=0)
        if self.geometry.sampled:  # there, volume tells of density and not of importance
            totals[VOLUME] = np.inf
        return merge_all(self.quotient, self.totals, limits, totals)

    def _limits_at(self, resolution: float) -> Thresholds:
        """The limits, which for a sample are stricter the fewer boundaries stand among those tested.

        Some of a sample's boundaries are cheap by chance, so this controls false discoveries.
        """
        limits, sizes = self.limits._replace(resolution=resolution), self.totals[:, SIZE]
        if not self.geometry.sampled:
            return limits
        labels = merge_unreal(self.quotient, self.totals, limits).labels()
        factor = (
            float(np.square(sizes).sum() / np.square(np.bincount(labels, sizes)).sum()) ** _DISCOVERY_POWER
        )
        return limits._replace(insides=factor * limits.insides, plain=factor * limits.plain)

    def bridged(self, pairs: Ints, weights: Floats) -> ClusterTree:
        """The tree with more edges, between these pairs of communities."""
        half = sparse.csr_array((weights, pairs.T), (self.quotient.n,) * 2)
        matrix, kind = self.quotient.matrix + half + half.T, self.quotient.indptr.dtype
        edges = matrix.indptr.astype(kind), matrix.indices.astype(np.int32), matrix.data
        return self._replace(quotient=WeightedGraph(*edges, self.quotient.vertex_weights))


def grow_tree(
    cells: GraphHierarchy, squares: Floats, sampled: bool, resolution: float, wanted: int
) -> tuple[Ints, ClusterTree]:
    """The tree of a graph whose masses are volumes, with at least `wanted` communities if that can be done.

    `cells` holds the graph, and gains coarser levels if that is large and flat. `squares` adds up the
    squared edge weights at each vertex. Community c has the halves 2c and 2c + 1, and the first result is
    each vertex's half.
    """
    graph = cells.coarsest
    if not graph.masses.all():
        graph = graph._replace(vertex_weights=np.maximum(graph.vertex_weights, [0, _NO_VOLUME, 0]))
    rng, geometry = np.random.default_rng(0), boundaries.geometry_of(graph, sampled)
    # Along a line of points, a cell would be a whole community, and could not be bisected.
    while geometry.flat and not geometry.thin and graph.n > max(ENOUGH_CELLS, _CELLS_A_COMMUNITY * wanted):
        coarser = open_cells(graph, resolution, rng)
        if (count := int(coarser.max()) + 1) > _LEAST_SHRINKING * graph.n:
            break
        graph, squares = contract(graph, coarser, count), np.bincount(coarser, squares).astype(np.float64)
        cells.levels.append(graph)
        cells.groups.append(coarser)
    apart = _APART if geometry.sampled else min(_APART * max(geometry.growth - 1, 1), _MOST_APART)

    def split(resolution: float) -> tuple[list[Batch], int]:
        report_progress("finding communities")
        batches = split_into_batches(graph, communities(graph, resolution, rng))
        batches = parallel_map(partial(_taken_apart, squares, apart), batches)
        return batches, sum(batch.n_communities for batch in batches)

    batches, count = split(resolution)
    for _ in range(_MOST_RAISES):
        if count >= wanted:
            break
        resolution *= (_SURPLUS * wanted / count) ** 1.5
        if (finer := split(resolution))[1] > max(_SHATTERED * wanted, graph.n / _SHATTERED):
            break
        batches, count = finer
    report_progress("judging boundaries")
    halves, tree = _measured(graph, squares, batches, geometry)
    if not (geometry.sampled or geometry.flat or geometry.complete) and graph.sizes.max() == 1:
        halves, tree = _checked_by_spectrum(graph, squares, wanted, halves, tree)
    return cells.finest_labels(halves), tree


def _measured(
    graph: WeightedGraph, squares: Floats, batches: list[Batch], geometry: Geometry
) -> tuple[Ints, ClusterTree]:
    """Bisect the communities, and set the limits."""
    bisections = parallel_map(partial(_bisected, not geometry.flat), batches)
    halves = joined_halves(batches, [each.labels for each in bisections])
    parts = np.vstack([each.parts for each in bisections])
    quotient, totals = _quotient(graph, squares, halves // 2)
    between = (parts[:, CUT].reshape(-1, 2).sum(axis=1) - quotient.degrees).clip(0) / 2
    evenness = 4 * np.prod(parts[:, MASS].reshape(-1, 2) / totals[:, VOLUME, None], axis=1)
    np.divide(between, evenness, out=totals[:, BISECTION], where=evenness > 0)
    return halves, ClusterTree(quotient, totals, boundaries.thresholds(totals, geometry), geometry)


def _checked_by_spectrum(
    graph: WeightedGraph, squares: Floats, wanted: int, halves: Ints, tree: ClusterTree
) -> tuple[Ints, ClusterTree]:
    """Where the communities are noisy, let the eigenvalues overrule them, if those show groups in noise."""
    if tree.quotient.weights.sum() < _NOISY * graph.masses.sum():
        return halves, tree
    groups = tree.groups()
    count, roots = tree.quotient.n - len(groups.pairs), np.delete(groups.strengths, groups.pairs[:, 0])
    if count > _MOST_PLANTED or not (found := planted_groups(graph, int(_SURPLUS * count) + _MORE_PLANTED)):
        return halves, tree
    k = int(found.labels.max()) + 1
    # A small group can hide in the bulk, so strong boundaries give way only to more of them.
    if k == count or (k < count and roots.min() >= boundaries.CLEAR_STRENGTH) or 1 < k < wanted:
        return halves, tree
    if k == 1:
        return halves, tree._replace(limits=tree.limits._replace(most=found.strength))
    halves, tree = _measured(graph, squares, split_into_batches(graph, found.labels), tree.geometry)
    return halves, tree._replace(limits=tree.limits._replace(least=found.strength))


def _quotient(graph: WeightedGraph, squares: Floats, labels: Ints) -> tuple[WeightedGraph, Floats]:
    """The graph of some clusters, and their totals, with the bisections that random edges would give."""
    quotient = contract(graph, labels, int(labels.max()) + 1)
    totals = np.empty((quotient.n, boundaries.N_TOTALS))
    totals[:, VOLUME], totals[:, SIZE] = quotient.masses, quotient.sizes
    totals[:, INNER] = (quotient.masses - quotient.degrees - quotient.vertex_weights[:, CUT]).clip(0) / 2
    totals[:, SQUARES] = np.maximum(np.bincount(labels, squares), LIGHTEST)
    totals[:, ROOTS] = np.bincount(labels, np.sqrt(squares * graph.sizes))
    totals[:, BISECTION] = boundaries.expected_bisections(totals)
    return quotient, totals


def _taken_apart(squares: Floats, limit: float, batch: Batch) -> Batch:
    """Undo modularity's resolution limit: split each community into cells, and merge them again."""
    cells = subcommunities(batch.graph, batch.labels, np.random.default_rng(1))
    quotient, totals = _quotient(batch.graph, squares[batch.vertices], cells)
    merges = merge_unreal(
        quotient, totals, Thresholds(limit / _MARGIN, 0.0, limit / _MARGIN, resolution=_MARGIN)
    )
    return batch._replace(labels=merges.labels().take(cells))


def _bisected(hasty: bool, batch: Batch) -> Labelling:
    """Each community in two even halves."""
    limit = np.repeat(_HALF * np.bincount(batch.labels, batch.graph.masses), 2)
    objective = Objective(BALANCED_CUT, len(limit), max_mass=limit, strictness=_STRICTNESS, hasty=hasty)
    return bisect_parts(batch.graph, batch.labels, objective, np.random.default_rng(2))
