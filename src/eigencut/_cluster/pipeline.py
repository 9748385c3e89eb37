"""The labels behind ``method="refined"`` and ``method="auto"``, for a graph that is all domain."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from eigencut._cluster import choose_k as choice
from eigencut._cluster.degenerate_cuts import Survey, regularizer, spreads_like_network, surveyed
from eigencut._cluster.rounding import roundings
from eigencut._eigen.solve import is_dense
from eigencut._graph.graph import Graph
from eigencut._graph.traversal import traverse
from eigencut._multilevel.fm import SMALL_WORK, evaluate, fm_refine
from eigencut._multilevel.graph import (
    LIGHTEST,
    WEIGHT_ERROR,
    WeightedGraph,
    contract,
    drop_cut_edges,
    weighted_graph,
)
from eigencut._multilevel.objective import COHESION, RATIO_SUM, Objective
from eigencut._multilevel.packing import onto_lightest
from eigencut._multilevel.split_merge import refine_multilevel
from eigencut._runtime.context import report_progress
from eigencut._spectral.regularized import regularized_pairs
from eigencut._spectral.spectrum import Spectrum, spectrum
from eigencut._typing import Array, Floats, Ints
from eigencut._validation import Mode
from eigencut.errors import Message, Option, advice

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


class Optimizer:
    """Clusters one graph, with or without the guard against whiskers, and notes what it did.

    The methods from `pairs` on are the only ones that touch vertices and edges, and a graph that is
    on shards overrides them.
    """

    def __init__(self, graph: Graph, mode: Mode, guarded: bool) -> None:
        self.graph, self.mode, self.guarded = graph, mode, guarded
        self.notes: list[str] = []
        self._regularized: tuple[Floats, Floats] | None = None

    @cached_property
    def _by_volume(self) -> WeightedGraph:
        return weighted_graph(self.graph.weights)

    @cached_property
    def _level(self) -> WeightedGraph:
        if self.mode == "normalized":
            return self._by_volume
        return weighted_graph(self.graph.weights, np.ones(self.graph.n_vertices))

    @cached_property
    def _unitless(self) -> Graph:
        """The graph with the level's weights."""
        level = self._level
        return self.graph if level.weights is self.graph.weights.data else Graph.unchecked(level.matrix)

    @cached_property
    def _unit(self) -> float:
        """The graph's eigenvalues over those of the level."""
        return 1.0 if self.mode == "normalized" else float(self.graph.weights.data.max())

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
        if self.guarded and k > components and self._misled(self._roundings(pairs.vectors, k)[0], k, pairs):
            values, vectors = self._regularized_pairs(len(pairs.values))
            ranked = self._ranked(values, vectors, "normalized")
            if choice.has_communities(values, self._frequencies()):
                ranked.sort(key=lambda candidate: candidate.k == 1)
        elif pairs is not given and self.mode == "normalized":
            ranked, pairs = self._with_many_groups(ranked, pairs)
        self.notes.append(choice.verdict(ranked, len(pairs.values), self._regularized is not None))
        return ranked, pairs

    def _with_many_groups(
        self, ranked: list[choice.Candidate], pairs: Spectrum
    ) -> tuple[list[choice.Candidate], Spectrum]:
        """Where the window shows no clear groups, a decisive choice from a wider one; else the same."""
        if ranked[0].k > 1 and ranked[0].strength >= choice.CLEAR:
            return ranked, pairs
        wide = pairs
        for count in choice.WIDER_WINDOWS:
            if not choice.may_hide_groups(wide.values, self._frequencies(), count):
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
            return self._singletons()
        if k <= graph.n_components:
            if 1 < k < graph.n_components:
                self.notes.append(f"shared {graph.n_components:,} whole components evenly among the clusters")
            return self._whole_components(k)
        report_progress("rounding")
        starts = self._roundings(pairs.vectors, k)
        if self._regularized is not None or self._misled(starts[0], k, pairs):
            start = self._roundings(self._regularized_pairs(k)[1], k, regularized=True)[0]
            remedy = "the degrees were regularised, and the clusters"
        else:
            labels = self._least_objective(starts, pairs.values[:k])
            if not self._misled(labels, k, pairs):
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
        return self._without_whiskers(start, starts[1], k)

    def _misled(self, labels: Ints, k: int, pairs: Spectrum) -> bool:
        """Whether whiskers have won: loose clusters, or in a network small ones that no gap sets apart."""
        if not self.guarded or _FEWEST_PER_CLUSTER * k > self.graph.n_vertices:
            return False
        if self.mode == "normalized" and pairs.values[1] > _NO_WHISKER:
            return False
        survey = self._survey(labels, k)
        if survey.loose.any():
            return True
        if not (survey.small.any() and spreads_like_network(self._frequencies())):
            return False
        if len(pairs.values) == k:
            pairs = self.pairs(k + 1, 0.1)
        return bool(pairs.values[k] < _CLEAR_RATIO * pairs.values[k - 1])

    def _regularized_pairs(self, count: int) -> tuple[Floats, Floats]:
        if self._regularized is None:
            report_progress("regularising")
            self._regularized = self._solve_regularized(count)
        return self._regularized

    def pairs(self, count: int, tol: float) -> Spectrum:
        """The lowest eigenpairs.

        An iteration to a loose tolerance would magnify the rounding errors of a change of unit, and
        so change labels. It is run on the level's weights, which are the same in any unit.
        """
        graph, weights = self.graph, self.graph.weights.data
        exact = tol == 0 or count <= graph.n_components or is_dense(graph.n_vertices, count)
        if exact or weights.min() <= LIGHTEST * weights.max():  # the level does not span such a range
            return spectrum(graph, count, mode=self.mode, tol=tol)
        found = spectrum(self._unitless, count, mode=self.mode, tol=tol)
        if self._unitless is graph:
            return found
        errors = found.errors + 2 * WEIGHT_ERROR * found.values
        return replace(found, values=found.values * self._unit, errors=errors * self._unit, graph=graph)

    def _solve_regularized(self, count: int) -> tuple[Floats, Floats]:
        tau = regularizer(float(self._unitless.degrees.mean()), self._frequencies())
        return regularized_pairs(self._unitless, count, tau)

    def _ranked(self, values: Floats, vectors: Floats, mode: Mode) -> list[choice.Candidate]:
        return choice.ranked_candidates(values, vectors, self.graph.masses(mode))

    def _roundings(self, vectors: Floats, k: int, regularized: bool = False) -> list[Ints]:
        return roundings(vectors, k, regularized)

    def _frequencies(self) -> Ints:
        return np.bincount(np.diff(self.graph.weights.indptr))

    def _survey(self, labels: Ints, k: int) -> Survey:
        return surveyed(self._by_volume, np.diff(self.graph.weights.indptr), labels, k)

    def _singletons(self) -> Ints:
        return np.arange(self.graph.n_vertices)

    def _whole_components(self, k: int) -> Ints:
        components = self.graph.components
        return onto_lightest(np.bincount(components).astype(float), np.zeros(k))[components]

    def _least_objective(self, starts: list[Ints], values: Floats) -> Ints:
        if not self._level.scattered:
            return least_objective(self._level, starts, values / self._unit)
        order, labels = self.graph.traversal.order, np.empty_like(starts[0])
        starts = [start[order] for start in starts]
        labels[order] = least_objective(self._level.renumbered(order), starts, values / self._unit)
        return labels

    def _without_whiskers(self, start: Ints, plain: Ints, k: int) -> Ints:
        return without_whiskers(self._by_volume, np.diff(self.graph.weights.indptr), start, plain, k)


def least_objective(level: WeightedGraph, starts: list[Ints], values: Floats) -> Ints:
    """Refine two roundings into as many clusters as there are eigenvalues, given in the level's scale."""
    goal = Objective(RATIO_SUM, len(values))
    best, other = sorted((evaluate(level, labels, goal) for labels in starts), key=lambda start: start.cost)
    if (
        level.work > SMALL_WORK
        and other.cost <= _NEAR_BOUND * values.sum()
        and np.count_nonzero(best.labels != other.labels) < 0.01 * level.n
    ):
        found = fm_refine(level, best.labels, goal, best.boundary)
    else:
        found = refine_multilevel(level, (best.labels, other.labels), goal)
    return _with_light_vertices_placed(level, found.labels)


def without_whiskers(level: WeightedGraph, neighbours: Array, start: Ints, plain: Ints, k: int) -> Ints:
    """From a rounding free of whiskers, keep the small clusters that are real, and refine the others."""
    labels = fm_refine(level, _with_strays_attached(level, start), Objective(RATIO_SUM, k)).labels
    free = ~surveyed(level, neighbours, labels, k).real
    count, vertices = int(free.sum()), np.flatnonzero(free[labels])
    if count > 1:
        rest = level if count == k else level.induced(vertices)
        start = (np.cumsum(free, dtype=np.int32) - 1)[labels[vertices]]
        other = plain[vertices] % count
        labels[vertices] = np.flatnonzero(free)[
            refine_multilevel(rest, (start, other), Objective(COHESION, count)).labels
        ]
    return _with_light_vertices_placed(level, _with_strays_attached(level, labels))


def _with_strays_attached(level: WeightedGraph, labels: Ints) -> Ints:
    """Give each minor connected piece of a cluster the label of the nearest major piece of any.

    Regularised eigenvectors fade to noise along a whisker, and every cost that rewards mass tempts a
    small cluster to collect whiskers from all over the graph.
    """
    from scipy.sparse.csgraph import dijkstra

    pieces = traverse(drop_cut_edges(level, labels).matrix)
    owners = labels[pieces.order[pieces.starts[:-1]]]
    quotient = contract(level, pieces.labels, len(owners))
    heaviest = np.zeros(labels.max() + 1)
    np.maximum.at(heaviest, owners, quotient.masses)
    major = np.flatnonzero(2 * quotient.masses >= heaviest[owners])
    lengths = quotient._replace(weights=1 / quotient.weights).matrix
    nearest = dijkstra(lengths, indices=major, min_only=True, return_predecessors=True)[2]
    return np.where(nearest >= 0, owners[nearest.clip(0)], owners)[pieces.labels]


def _with_light_vertices_placed(level: WeightedGraph, labels: Ints) -> Ints:
    """Give each vertex of next to no mass the label of its strongest neighbour, if that costs nothing."""
    masses, k = level.masses, int(labels.max()) + 1
    totals = np.bincount(labels, masses)
    if masses.min() >= _WEIGHTLESS * totals.max():
        return labels
    light = np.flatnonzero(masses < _WEIGHTLESS * totals[labels])
    strongest = np.arange(level.n)
    strongest[light] = level.matrix[light].argmax(axis=1) if len(light) else light
    for _ in range(8):  # light vertices may hang on one another
        strongest[light] = strongest[strongest[light]]
    before, after = (
        evaluate(level, option, Objective(RATIO_SUM, k)) for option in (labels, labels[strongest])
    )
    return after.labels if after.cost <= before.cost * (1 + 1e-6) else labels
