"""Refining clusters in one process: the routines that the pipeline runs on a `Contraction`.

Where the tree was grown on cells, the search for good clusters runs on them too, and the finer levels
get only FM.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from eigencut._cluster.contraction import Contracted
from eigencut._cluster.rounding import roundings
from eigencut._eigen.backends.backend import CPU
from eigencut._eigen.convergence import Tolerance
from eigencut._eigen.problem import Eigenproblem
from eigencut._graph.graph import Graph
from eigencut._multilevel.coarsen import GraphHierarchy
from eigencut._multilevel.fm import SMALL_WORK, evaluate, fm_refine
from eigencut._multilevel.graph import EXTERNAL_CUT, SIZE, WeightedGraph
from eigencut._multilevel.modularity import refined_greedily
from eigencut._multilevel.objective import RATIO_SUM, Objective, cheapest, fill_empty_parts
from eigencut._multilevel.split_merge import refine_multilevel
from eigencut._multilevel.v_cycle import uncoarsen, v_cycle
from eigencut._spectral.components import lowest_pairs
from eigencut._typing import Ints
from eigencut._validation import Mode

# All of these are fitted.
# Starts that both come within this factor of the lower bound leave little to search for.
_NEAR_BOUND = 1.25
# A vertex below this share of its cluster's mass is too light for the objective to place.
_WEIGHTLESS = 1e-9
# From this much work, greedy moves refine a network as well as FM does, in half the time.
_GREEDY_WORK = 500_000
# The accuracy of the cells' eigenvalues, which are themselves only rough bounds on the graph's.
_CELL_TOL = 1e-2


def rounded_cells(k: int, mode: Mode, small: Contracted) -> tuple[Ints, None]:
    """The cheaper rounding of the k lowest eigenvectors among those that are constant on each cell."""
    cells = _in_mode(small.cells, mode)
    graph, plain = cells.coarsest, Graph.unchecked(cells.coarsest.matrix.sorted_indices())
    problem = Eigenproblem(plain, np.ones(plain.n_components, np.bool_), graph.masses.copy())
    vectors = lowest_pairs(problem, Tolerance(k, _CELL_TOL), "auto", CPU).vectors
    best = cheapest(*(evaluate(graph, labels, Objective(RATIO_SUM, k)) for labels in roundings(vectors, k)))
    return cells.finest_labels(best.labels), None


def least_objective(
    k: int, least_share: float, bound: float, mode: Mode, on_cells: bool, small: Contracted
) -> Ints:
    """Refine one start or two, the cheaper first. `bound` is the sum of the eigenvalues."""
    cells = _in_mode(small.cells if on_cells else GraphHierarchy([small.graph], []), mode)
    graph, (first, second) = cells.coarsest, (_on_coarsest(cells, small.labels[at], k) for at in (0, -1))
    objective = Objective(RATIO_SUM, k, min_mass=least_share * graph.masses.sum())
    bound = bound / small.unit if mode == "ratio" else bound
    if graph.work > SMALL_WORK and evaluate(graph, second, objective).cost <= _NEAR_BOUND * bound:
        state = fm_refine(graph, first, objective)
    else:
        state = refine_multilevel(graph, (first, second), objective)
    return _with_light_vertices_placed(cells.levels[0], uncoarsen(cells, state, objective).labels)


def most_modular(objective: Objective, least_share: float, cycle: bool, small: Contracted) -> Ints:
    """Move single vertices or cells; with `cycle`, groups of them too."""
    cells = small.cells
    graph, labels = cells.coarsest, _on_coarsest(cells, small.labels[0], objective.k)
    least_mass, rng = least_share * graph.masses.sum(), np.random.default_rng(0)
    objective = replace(objective, min_mass=least_mass)
    if objective.hasty and graph.work > _GREEDY_WORK:
        labels = refined_greedily(graph, labels, objective.resolution, least_mass, cycle, rng)
        return _with_light_vertices_placed(graph, labels)
    if cycle:
        state = v_cycle(graph, evaluate(graph, labels, objective), objective, rng)
    else:
        state = fm_refine(graph, labels, objective)
    return _with_light_vertices_placed(cells.levels[0], uncoarsen(cells, state, objective).labels)


def _in_mode(cells: GraphHierarchy, mode: Mode) -> GraphHierarchy:
    """In ratio mode a vertex's mass is its size."""
    if mode == "normalized":
        return cells
    columns = [EXTERNAL_CUT, SIZE, SIZE]
    return cells._replace(
        levels=[each._replace(vertex_weights=each.vertex_weights.take(columns, 1)) for each in cells.levels]
    )


def _on_coarsest(cells: GraphHierarchy, labels: Ints, k: int) -> Ints:
    labels = cells.coarsest_labels(labels.astype(np.int32, copy=False))
    fill_empty_parts(cells.coarsest, labels, k)
    return labels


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
