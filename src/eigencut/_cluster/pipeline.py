"""The labels behind ``method="refined"`` and ``method="auto"``, once no vertex is to be left out."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from eigencut._cluster import choose_k as choice
from eigencut._cluster.contraction import Contracted, Contraction
from eigencut._cluster.degenerate_cuts import cluster_stats, regularizer, spreads_like_network
from eigencut._cluster.rounding import roundings
from eigencut._cuts.scores import objective_value, overflow_scale, part_cuts
from eigencut._eigen.solve import is_dense
from eigencut._graph.graph import Graph
from eigencut._graph.traversal import traverse
from eigencut._multilevel.fm import SMALL_WORK, evaluate, fm_refine
from eigencut._multilevel.graph import LIGHTEST, SIZE, WEIGHT_ERROR, WeightedGraph, contract, drop_cut_edges
from eigencut._multilevel.objective import COHESION, RATIO_SUM, Objective
from eigencut._multilevel.packing import onto_lightest
from eigencut._multilevel.split_merge import refine_multilevel
from eigencut._runtime.context import report_progress
from eigencut._spectral.spectrum import Spectrum, regularized_pairs, spectrum
from eigencut._typing import Floats, Ints
from eigencut._validation import Mode
from eigencut.errors import Message, Option, advice

# All the constants here are fitted.
#: Rounding needs no more accuracy than this; the errors are taken off the lower bound.
TOLERANCE = 1e-4
# Roundings that agree, and come within this factor of the lower bound, leave little to search for.
_NEAR_BOUND = 1.25
# Small clusters are real if the next eigenvalue is this many times the last.
_CLEAR_RATIO = 3.0
# Any whisker of two vertices or more brings a normalized eigenvalue below this.
_NO_WHISKER = 0.9
# Where clusters are to be smaller than this on average, none is a whisker.
_FEWEST_PER_CLUSTER = 10
# A vertex below this share of its cluster's mass is too light for the objective to place.
_WEIGHTLESS = 1e-9


class ClusterPipeline:
    """Clusters one graph or shard, with or without the guard against whiskers, and notes what it did."""

    def __init__(self, graph: Graph, mode: Mode, guarded: bool) -> None:
        self.graph, self.rows, self.mode, self.guarded = graph, graph.rows, mode, guarded
        self.notes: list[str] = []
        self._regularized: tuple[Floats, Floats] | None = None
        self._by_volume = Contraction(graph, "normalized")
        self._by_mass = self._by_volume if mode == "normalized" else Contraction(graph, mode)

    @cached_property
    def _unitless(self) -> Graph:
        """The graph with weights that are the same in any unit. A shard has no memory for the copy."""
        weighted = None if self.rows.is_shard else self._by_mass.whole.graph
        if weighted is None or weighted.weights is self.graph.weights.data:
            return self.graph
        return Graph.unchecked(weighted.matrix)

    def candidates(self, pairs: Spectrum | None) -> tuple[list[choice.Candidate], Spectrum | None]:
        """Rank the possible numbers of clusters; also return the eigenpairs, given or computed, if any."""
        graph, components = self.graph, self.graph.n_components
        if components > choice.MOST_COMPONENTS or components == graph.n_vertices:
            self.notes.append(f"chose k = {components:,}, the number of components")
            return [choice.Candidate(components, choice.CLEAR)], pairs
        given = pairs
        if pairs is None or len(pairs.values) < min(graph.n_vertices, components + choice.FEWEST_PAIRS):
            pairs = self.pairs(choice.window(graph.n_vertices, components), TOLERANCE)
        report_progress("choosing k")
        ranked = self._ranked(pairs.values, pairs.vectors, self.mode)
        k = next((candidate.k for candidate in ranked if candidate.k > 1), 1)
        if (
            self.guarded
            and k > components
            and self._cut_only_whiskers(self._roundings(pairs.vectors, k)[0], k, pairs)
        ):
            values, vectors = self._regularized_pairs(len(pairs.values))
            ranked = self._ranked(values, vectors, "normalized")
            if choice.has_communities(values, self._degree_histogram()):
                ranked.sort(key=lambda candidate: candidate.k == 1)
        elif pairs is not given and self.mode == "normalized":
            ranked, pairs = self._with_many_groups(ranked, pairs)
        self.notes.append(choice.describe_choice(ranked, len(pairs.values), self._regularized is not None))
        return ranked, pairs

    def _with_many_groups(
        self, ranked: list[choice.Candidate], pairs: Spectrum
    ) -> tuple[list[choice.Candidate], Spectrum]:
        """Where the window shows no clear groups, a decisive choice from a wider one; else the same."""
        if ranked[0].k > 1 and ranked[0].strength >= choice.CLEAR:
            return ranked, pairs
        wide = pairs
        for count in choice.WIDER_WINDOWS:
            if not choice.may_hide_groups(wide.values, self._degree_histogram(), count):
                break
            wide = self.pairs(count, TOLERANCE)
            found = self._ranked(wide.values, wide.vectors, self.mode)
            if found[0].k > 1 and found[0].strength >= choice.DECISIVE:
                return found, wide
        return ranked, pairs

    def labels(self, pairs: Spectrum, k: int) -> Ints:
        """Exactly k non-empty clusters, from at least k eigenpairs."""
        graph = self.graph
        if k == graph.n_vertices:
            return self.rows.positions
        if k <= graph.n_components:
            if 1 < k < graph.n_components:
                self.notes.append(f"shared {graph.n_components:,} whole components evenly among the clusters")
            return onto_lightest(graph.component_sizes.astype(float), np.zeros(k))[graph.components]
        report_progress("rounding")
        starts, is_mesh = self._roundings(pairs.vectors, k), pairs.solver == "multilevel"
        if self._regularized is not None or self._cut_only_whiskers(starts[0], k, pairs):
            start = self._roundings(self._regularized_pairs(k)[1], k, regularized=True)[0]
            remedy = "the degrees were regularised, and the clusters"
        else:
            ranked = starts
            if not self.rows.fits_one_process:  # only the first start is kept whole
                ranked = sorted(starts, key=lambda labels: objective_value(graph, labels, self.mode))
            labels = self._by_mass.refine(
                partial(least_objective, pairs.values[:k], self.mode), ranked, is_mesh
            )
            if not self._cut_only_whiskers(labels, k, pairs):
                self.notes.append("rounded the eigenvectors in two ways, and refined the clusters")
                return labels
            start, remedy = starts[0], "the clusters were"
        self.notes.append(
            Message(
                f"the least cut would only snip off small dangling pieces (whiskers), so {remedy} refined ",
                advice(
                    "with a preference for sizeable ones; {} gives the least cut", Option("method", "refined")
                ),
            )
        )
        return self._by_volume.refine(partial(without_whiskers, k), [start, starts[1]], is_mesh)

    def _cut_only_whiskers(self, labels: Ints, k: int, pairs: Spectrum) -> bool:
        """Whether whiskers have won: loose clusters, or in a network small ones that no gap sets apart."""
        if not self.guarded or _FEWEST_PER_CLUSTER * k > self.graph.n_vertices:
            return False
        if self.mode == "normalized" and pairs.values[1] > _NO_WHISKER:
            return False
        graph, rows, scale = self.graph, self.rows, overflow_scale(self.graph)
        conductances = part_cuts(graph, labels, scale) / rows.totals(labels, graph.degrees * scale).clip(
            np.finfo(float).tiny
        )
        stats = cluster_stats(rows.totals(labels), rows.totals(labels, rows.neighbor_counts), conductances)
        if stats.loose.any():
            return True
        if not (stats.small.any() and spreads_like_network(self._degree_histogram())):
            return False
        if len(pairs.values) == k:
            pairs = self.pairs(k + 1, 0.1)
        return bool(pairs.values[k] < _CLEAR_RATIO * pairs.values[k - 1])

    def _regularized_pairs(self, count: int) -> tuple[Floats, Floats]:
        if self._regularized is None:
            report_progress("regularising")
            tau = regularizer(self.rows.mean(self._unitless.degrees), self._degree_histogram())
            self._regularized = regularized_pairs(self._unitless, count, tau)
        return self._regularized

    def pairs(self, count: int, tol: float) -> Spectrum:
        """The lowest eigenpairs.

        An iteration to a loose tolerance would magnify the rounding errors of a change of unit, and
        so change labels. It is run on weights that are the same in any unit, unless they lose the lightest.
        """
        graph, weights = self.graph, self.graph.weights.data
        exact = tol == 0 or count <= graph.n_components or is_dense(graph.n_vertices, count)
        if exact or self._unitless is graph or weights.min() <= LIGHTEST * weights.max():
            return spectrum(graph, count, mode=self.mode, tol=tol)
        found = spectrum(self._unitless, count, mode=self.mode, tol=tol)
        unit = 1.0 if self.mode == "normalized" else self._by_mass.whole.unit
        errors = found.errors + 2 * WEIGHT_ERROR * found.values
        return replace(found, values=found.values * unit, errors=errors * unit, graph=graph)

    def _ranked(self, values: Floats, vectors: Floats, mode: Mode) -> list[choice.Candidate]:
        return choice.ranked_candidates(values, vectors, self.graph.masses(mode), self.rows)

    def _roundings(self, vectors: Floats, k: int, regularized: bool = False) -> list[Ints]:
        return roundings(vectors, k, regularized, self.rows.comm)

    def _degree_histogram(self) -> Ints:
        return self.rows.totals(self.rows.neighbor_counts)


def least_objective(values: Floats, mode: Mode, small: Contracted) -> Ints:
    """Refine two roundings into as many clusters as there are eigenvalues."""
    graph, objective = small.graph, Objective(RATIO_SUM, len(values))
    best, other = sorted(
        (evaluate(graph, labels, objective) for labels in small.labels), key=lambda start: start.cost
    )
    values = values / small.unit if mode == "ratio" else values
    if (
        graph.work > SMALL_WORK
        and other.cost <= _NEAR_BOUND * values.sum()
        and np.count_nonzero(best.labels != other.labels) < 0.01 * graph.n
    ):
        found = fm_refine(graph, best.labels, objective, best.boundary)
    else:
        found = refine_multilevel(graph, (best.labels, other.labels), objective)
    return _with_light_vertices_placed(graph, found.labels)


def without_whiskers(k: int, small: Contracted) -> Ints:
    """From a rounding free of whiskers and a plain one: keep real small clusters, and refine the others."""
    graph, (start, plain) = small.graph, small.labels
    labels = fm_refine(graph, _with_minor_pieces_attached(graph, start), Objective(RATIO_SUM, k)).labels
    found = evaluate(graph, labels, Objective(RATIO_SUM, k))
    free = ~cluster_stats(
        found.parts[:, SIZE], np.bincount(labels, small.neighbor_counts, k), found.costs
    ).real
    count, vertices = int(free.sum()), np.flatnonzero(free[labels])
    if count > 1:
        rest = graph if count == k else graph.induced(vertices)
        start = (np.cumsum(free, dtype=np.int32) - 1)[labels[vertices]]
        other = plain[vertices] % count
        labels[vertices] = np.flatnonzero(free)[
            refine_multilevel(rest, (start, other), Objective(COHESION, count)).labels
        ]
    return _with_light_vertices_placed(graph, _with_minor_pieces_attached(graph, labels))


def _with_minor_pieces_attached(graph: WeightedGraph, labels: Ints) -> Ints:
    """Give each minor connected piece of a cluster the label of the nearest major piece of any.

    Regularised eigenvectors fade to noise along a whisker, and every cost that rewards mass tempts a
    small cluster to collect whiskers from all over the graph.
    """
    from scipy.sparse.csgraph import dijkstra

    pieces = traverse(drop_cut_edges(graph, labels).matrix)
    owners = labels[pieces.order[pieces.starts[:-1]]]
    quotient = contract(graph, pieces.labels, len(owners))
    heaviest = np.zeros(labels.max() + 1)
    np.maximum.at(heaviest, owners, quotient.masses)
    major = np.flatnonzero(2 * quotient.masses >= heaviest[owners])
    lengths = quotient._replace(weights=1 / quotient.weights).matrix
    nearest = dijkstra(lengths, indices=major, min_only=True, return_predecessors=True)[2]
    return np.where(nearest >= 0, owners[nearest.clip(0)], owners)[pieces.labels]


def _with_light_vertices_placed(graph: WeightedGraph, labels: Ints) -> Ints:
    """Give each vertex of next to no mass the label of its strongest neighbour, if that costs nothing."""
    masses, k = graph.masses, int(labels.max()) + 1
    totals = np.bincount(labels, masses)
    if masses.min() >= _WEIGHTLESS * totals.max():
        return labels
    light = np.flatnonzero(masses < _WEIGHTLESS * totals[labels])
    strongest = np.arange(graph.n)
    strongest[light] = graph.matrix[light].argmax(axis=1) if len(light) else light
    for _ in range(8):  # light vertices may hang on one another
        strongest[light] = strongest[strongest[light]]
    before, after = (
        evaluate(graph, option, Objective(RATIO_SUM, k)) for option in (labels, labels[strongest])
    )
    return after.labels if after.cost <= before.cost * (1 + 1e-6) else labels
