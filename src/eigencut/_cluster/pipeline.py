"""The labels behind ``method="auto"`` and ``method="refined"``, for a graph with no vertex to leave out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from eigencut._cluster import routines
from eigencut._cluster.contraction import Contracted, Contraction
from eigencut._cluster.copies import contraction_for_groups
from eigencut._cluster.rounding import roundings
from eigencut._cluster.tree import ENOUGH_CELLS, ClusterTree, grow_tree
from eigencut._cuts.scores import objective_value, overflow_scale, part_cuts
from eigencut._eigen.solve import is_dense
from eigencut._graph.graph import Graph
from eigencut._multilevel.graph import LIGHTEST, WEIGHT_ERROR, weighted_graph
from eigencut._multilevel.objective import MODULARITY, Objective
from eigencut._multilevel.packing import onto_lightest
from eigencut._runtime.context import report_progress
from eigencut._spectral.spectrum import Spectrum, spectrum
from eigencut._typing import Floats, Ints
from eigencut._validation import Mode

#: Gives pairs of vertices in different components, and weights for them that are far below any edge's.
Bridges = Callable[[], tuple[Ints, Floats]]

# All the constants here are fitted.
# Under "auto", refinement leaves each cluster this share of the mass of the tree's lightest one; in a
# mesh, the second share.
_KEPT_MASS, _KEPT_IN_MESH = 0.8, 0.1
# Eigenvectors are tried from this many clusters a group.
_DIVIDED = 1.3
# Clusters are refined by modularity at this multiple of the resolution at which their boundaries, taken
# together, are as heavy as chance would make them; but at no more than the usual resolution.
_OWN_RESOLUTION = 2.5
# Two clusterings are compared at this higher multiple, since least cuts are partly luck.
_JUDGING_RESOLUTION = 50
# The groups of a network come from V-cycles already. From this many edges, one more is not worth its time.
_CYCLED_EDGES = 100_000
# Beyond this many clusters, eigenvectors cost much and add nothing.
_MOST_ROUNDED = 50


class Request(NamedTuple):
    """What a clustering needs besides the graph and k."""

    mode: Mode
    resolution: float = 1.0
    sampled: bool = False  #: whether the vertices are a random sample of points
    bridges: Bridges | None = None  #: for points, whose distances say which components belong together

    @property
    def tol(self) -> float:
        """The accuracy that rounding needs. Sampling alone moves eigenvalues by more than a hundredth."""
        return 1e-2 if self.sampled else 1e-4


def lowest_pairs(graph: Graph, count: int, mode: Mode, tol: float) -> Spectrum:
    """`spectrum`, with the same vectors in any unit of weight.

    An iteration to a loose tolerance would magnify the rounding errors of a change of unit, and so change
    labels. It is run on the rounded weights of refinement, unless they lose the lightest or a shard
    would need the memory for a copy.
    """
    weights = graph.weights.data
    exact = tol == 0 or count <= graph.n_components or is_dense(graph.n_vertices, count)
    if exact or graph.rows.is_shard or (weights == 1).all() or weights.min() <= LIGHTEST * weights.max():
        return spectrum(graph, count, mode=mode, tol=tol)
    found = spectrum(Graph.unchecked(weighted_graph(graph.weights).matrix), count, mode=mode, tol=tol)
    unit = 1.0 if mode == "normalized" else float(weights.max())
    errors = found.errors + 2 * WEIGHT_ERROR * found.values
    return replace(found, values=found.values * unit, errors=errors * unit, graph=graph)


class ClusterPipeline:
    """Clusters a graph, or a shard of one. It solves for `pairs` only if it needs them.

    Attributes
    ----------
    communities, tree
        Each vertex's community, and their tree, which has `wanted` of them if it can.
    groups
        The merges of communities that leave only real boundaries.
    """

    def __init__(self, graph: Graph, request: Request, wanted: int, pairs: Spectrum | None) -> None:
        self.graph, self.request, self.pairs = graph, request, pairs
        self._contraction = contraction_for_groups(graph, wanted)
        halves, self.tree = self._contraction.run(partial(tree_of, request, wanted))
        self.communities = halves // 2
        self.groups = self.tree.groups(request.resolution)

    @property
    def n_groups(self) -> int:
        return self.tree.quotient.n - len(self.groups.pairs)

    def spectrum(self, k: int) -> Spectrum:
        """At least k eigenpairs: those at hand, if they will do."""
        if self.pairs is None or len(self.pairs.values) < k:
            self.pairs = lowest_pairs(self.graph, k, self.request.mode, self.request.tol)
        return self.pairs

    def refined_labels(self, k: int) -> Ints:
        """The k clusters of least objective, from the eigenvectors and from the strongest boundaries."""
        if (labels := self._without_cut(k)) is not None:
            return labels
        starts = self._by_cost(self._roundings(k))
        if (from_tree := self._tree_labels(k, LIGHTEST)) is not None:
            starts = self._by_cost([starts[0], from_tree])
        return self._least_objective(starts, k, 0.0, on_cells=False)

    def auto_labels(self, k: int) -> Ints:
        """The k clusters that are most like the real groups.

        The tree decides among the groups. Eigenvectors are smoother than least cuts, so they help where
        groups have to be divided. A tiny clump can win only through the tree, which weighs its size.
        """
        if not self.request.bridges and (labels := self._without_cut(k)) is not None:
            return labels
        same = k == self.n_groups
        start = self.groups.labels()[self.communities] if same else self._tree_labels(k, 1 / k)
        if start is None or k == 1:
            return self.refined_labels(k)
        rounded = k <= _MOST_ROUNDED or is_dense(self.graph.n_vertices, k)
        if (self.tree.geometry.flat or self.tree.geometry.complete) and not self.request.sampled:
            # A mesh and a full matrix have no whiskers, so there the least Ncut follows real boundaries.
            least = _KEPT_IN_MESH * self._shares(start, self.request.mode).min()
            others = self._by_cost(self._roundings(k, rough=True)) if rounded else []
            others = [each for each in others if self._shares(each, self.request.mode).min() >= least]
            return self._least_objective(self._by_cost([start, *others[:1]]), k, least)
        cycle = not same or self.tree.geometry.flat or self.graph.n_edges < _CYCLED_EDGES
        labels = self._most_modular(start, k, cycle)
        if self.tree.geometry.flat and k > self.n_groups:  # a group may have been divided in the wrong place
            least = _KEPT_MASS * self._shares(labels, self.request.mode).min()
            labels = self._more_modular(labels, self._least_objective([labels], k, least))
        if rounded and k > _DIVIDED * self.n_groups:
            other = self._roundings(k, rough=True)[0]
            labels = self._more_modular(labels, self._most_modular(other, k, cycle=False))
        return labels

    def _without_cut(self, k: int) -> Ints | None:
        """The labels where there is no choice of what to cut: single vertices, or whole components."""
        graph = self.graph
        if k == graph.n_vertices:
            return graph.rows.positions
        return whole_components(graph, k) if k <= graph.n_components else None

    def _tree_labels(self, k: int, sizeable: float) -> Ints | None:
        """None if there are too few communities."""
        tree = self.tree
        if tree.quotient.n < k:
            return None
        if self.request.bridges and self.graph.n_components > 1:
            pairs, weights = self.request.bridges()
            tree = tree.bridged(self.communities[pairs], weights)
        return tree.merges(sizeable, self.n_groups // k).labels(tree.quotient.n - k)[self.communities]

    def _roundings(self, k: int, rough: bool = False) -> list[Ints]:
        """Labels from eigenvectors. If `rough`, a large flat graph gets only those of its cells."""
        if rough and self.tree.geometry.flat and self.graph.n_vertices > ENOUGH_CELLS:
            return [self._contraction.run(partial(routines.rounded_cells, k, self.request.mode))[0]]
        vectors = self.spectrum(k).vectors
        report_progress("rounding")
        return roundings(vectors, k, self.graph.rows.comm)

    def _by_cost(self, starts: list[Ints]) -> list[Ints]:
        """One or two starts, the cheaper first. Ten digits decide: a change of unit moves later ones."""
        if len(starts) == 1:
            return starts
        costs = [objective_value(self.graph, labels, self.request.mode) for labels in starts]
        return starts[::-1] if costs[1] < (1 - 1e-10) * costs[0] else starts

    def _shares(self, labels: Ints, mode: Mode) -> Floats:
        masses = self.graph.rows.totals(labels, self.graph.masses(mode) * overflow_scale(self.graph))
        return masses / masses.sum()

    def _modularity_terms(self, labels: Ints) -> tuple[float, float]:
        """The share of the weight that is cut, and the share that random edges would give.

        Modularity is greatest where cut - resolution * chance is least. Both are rounded, so that a change
        of unit changes nothing.
        """
        graph, scale, shares = self.graph, overflow_scale(self.graph), self._shares(labels, "normalized")
        cut = part_cuts(graph, labels, scale).sum() / graph.rows.totals(labels, graph.degrees * scale).sum()
        return float(np.float32(cut)), float(np.float32(shares @ (1 - shares)))

    def _more_modular(self, first: Ints, second: Ints) -> Ints:
        (cut, chance), (other_cut, other_chance) = map(self._modularity_terms, (first, second))
        resolution = _JUDGING_RESOLUTION * cut / max(chance, _JUDGING_RESOLUTION * cut, LIGHTEST)
        return second if other_cut - cut < resolution * (other_chance - chance) else first

    def _least_objective(self, starts: list[Ints], k: int, least_share: float, on_cells: bool = True) -> Ints:
        """Unless `on_cells`, every vertex takes part, copies too."""
        bound = 0.0 if self.pairs is None else float(self.pairs.values[:k].sum())
        routine = partial(routines.least_objective, k, least_share, bound, self.request.mode, on_cells)
        has_all = self._contraction.graph is self.graph
        contraction = self._contraction if on_cells or has_all else Contraction(self.graph)
        return contraction.refine(routine, starts, self.tree.geometry.flat)

    def _most_modular(self, start: Ints, k: int, cycle: bool) -> Ints:
        cut, chance = self._modularity_terms(start)
        if cut == 0:
            return start
        resolution = _OWN_RESOLUTION * cut / max(chance, _OWN_RESOLUTION * cut)
        least = _KEPT_MASS * self._shares(start, "normalized").min()
        objective = Objective(MODULARITY, k, resolution=resolution, hasty=not self.tree.geometry.flat)
        routine = partial(routines.most_modular, objective, least, cycle)
        report_progress("refining")
        return self._contraction.refine(routine, [start], False)


def whole_components(graph: Graph, k: int) -> Ints:
    """The components, shared out among k clusters as evenly by size as may be."""
    return onto_lightest(graph.component_sizes.astype(float), np.zeros(k))[graph.components]


def tree_of(request: Request, wanted: int, small: Contracted) -> tuple[Ints, ClusterTree]:
    """`grow_tree`, as a routine for a `Contraction`."""
    return grow_tree(small.cells, small.squares, request.sampled, max(request.resolution, 1.0), wanted)
