"""Cutting a graph in two."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
from numpy.random import Generator

from eigencut._cuts.scores import DOMAIN_OF, MODE_OF, VALUE_TIE, ObjectiveName, overflow_scale, split_value
from eigencut._cuts.sweep import BALANCE_SLACK, Cut, check_constraints, fiedler_sweep, sign_cut
from eigencut._graph.graph import Graph, GraphLike, as_graph
from eigencut._multilevel.balance import Partitioner
from eigencut._multilevel.fm import evaluate
from eigencut._multilevel.graph import WeightedGraph, weighted_graph
from eigencut._multilevel.objective import RATIO_MAX, RATIO_SUM, Labelling, Objective, cheapest
from eigencut._multilevel.split_merge import bisect_parts
from eigencut._multilevel.v_cycle import combine, multistart, v_cycle
from eigencut._runtime.context import Progress, report_progress, session
from eigencut._spectral.embedding import fiedler
from eigencut._typing import Bools, Floats, Ints
from eigencut._validation import check_choice
from eigencut.errors import InputError, Option, advice

BisectMethod = Literal["refined", "sweep", "sign"]

# Fitted: from this balance on, few single moves are admissible, and a balanced partition starts better.
_TIGHT_BALANCE = 0.4
# Fitted: the graph is coarsened by this factor, but keeps this many vertices.
_COARSENING, _MIN_COARSEST_N = 16, 80
# Derived: a few times the WEIGHT_ERROR by which refinement's masses are off, unless they are whole numbers.
_MASS_MARGIN = 1e-7


@dataclass(frozen=True, eq=False, repr=False)
class Bisection(Cut):
    """A `Cut` from the Fiedler vector, with bounds. `profile` and `order` are those of its sweep.

    Attributes
    ----------
    lower_bound : float
        No cut has a lower value: the second eigenvalue less its error, halved for conductance.
    guarantee : float or None
        Cheeger's upper bound on `value`, the root of twice that eigenvalue. None where it does not
        hold: for other objectives than conductance, for the sign cut, and under constraints.
    """

    lower_bound: float
    guarantee: float | None


def bisect(
    g: GraphLike,
    *,
    objective: ObjectiveName = "conductance",
    method: BisectMethod = "refined",
    min_size: int = 1,
    balance: float = 0,
    threads: int | None = None,
    progress: Progress = None,
) -> Bisection:
    """Cut a graph in two along its Fiedler vector.

    Parameters
    ----------
    g
        A graph.
    objective, min_size, balance
        As for `sweep`. ``"ratio_cut"`` takes the Fiedler vector of ratio mode, and the others that
        of normalized mode.
    method
        ``"sign"`` takes the vertices of positive score, and ``"sweep"`` the best prefix in score
        order. ``"refined"`` improves on the sweep by multilevel refinement, and is never worse.
    threads, progress
        See `spectrum`.

    Returns
    -------
    Bisection

    Raises
    ------
    InputError
        If the method finds no cut that meets the constraints.

    Examples
    --------
    >>> triangles = Graph.from_edges(list("abcdefc"), list("bcaefdd"))
    >>> cut = bisect(triangles)
    >>> cut
    Bisection(3 | 3 vertices, conductance=0.142857)
    >>> round(cut.lower_bound, 4), round(cut.guarantee, 4)
    (0.1023, 0.6398)
    """
    min_size, balance = check_constraints(objective, min_size, balance)
    check_choice("method", method, get_args(BisectMethod))
    with session(threads, progress):
        graph, mode = as_graph(g), MODE_OF[objective]
        masses = graph.masses(mode)
        if (size := np.count_nonzero(masses)) < 2:
            raise InputError(f"two sides need at least 2 {DOMAIN_OF[mode]}, and this graph has {size}")
        pair = fiedler(graph, mode=mode)
        limits = _Limits(masses * overflow_scale(graph), min_size, balance)
        report_progress("sweeping")
        if method == "sign":
            cut = sign_cut(graph, pair.vector, objective)
            if not limits.admit(cut.side):
                raise InputError(
                    advice(
                        "the sign cut does not meet {} and {}; ",
                        Option("min_size", min_size),
                        Option("balance", balance),
                    ),
                    advice('use {} or "refined", which keep to them', Option("method", "sweep")),
                )
        elif method == "sweep":
            cut = fiedler_sweep(graph, pair.vector, objective, min_size, balance)
        else:
            cut = _refined_cut(graph, pair.vector, objective, limits)
        lower = max(pair.value - pair.error, 0.0) / (2 if objective == "conductance" else 1)
        cheeger = objective == "conductance" and method != "sign" and limits.admit_every_prefix(cut.order)
        upper = math.sqrt(2 * (pair.value + pair.error))
        # Across hundreds of decades of weight, float64 may not resolve the order that the proof needs.
        guarantee = upper if cheeger and cut.value <= upper else None
        return Bisection(**vars(cut), lower_bound=min(lower, cut.value), guarantee=guarantee)


@dataclass(frozen=True)
class _Limits:
    masses: Floats
    min_size: int
    balance: float

    def admit(self, side: Bools) -> bool:
        sides = [self.masses[(self.masses > 0) & (side == which)] for which in (True, False)]
        least = self.balance * (1 - BALANCE_SLACK) * self.masses.sum()
        return all(len(masses) >= self.min_size and masses.sum() >= least for masses in sides)

    def admit_every_prefix(self, order: Ints) -> bool:
        return self.min_size == 1 and self.masses[order[[0, -1]]].min() >= self.balance * self.masses.sum()


def _refined_cut(graph: Graph, vector: Floats, objective: ObjectiveName, limits: _Limits) -> Cut:
    """The best of the sweep and its refinements; under a tight balance, even where no prefix meets it."""
    refusal = None
    try:
        cut = fiedler_sweep(graph, vector, objective, limits.min_size, limits.balance)
    except InputError as error:
        refusal, cut = error, replace(fiedler_sweep(graph, vector, objective, limits.min_size), value=np.inf)
    if cut.value == 0:
        return cut
    domain = np.flatnonzero(limits.masses)
    masses = np.ones(len(domain)) if objective == "ratio_cut" else None
    weighted, swept = weighted_graph(graph.subgraph(domain).weights, masses), cut.side[domain]
    kind = RATIO_MAX if objective == "conductance" else RATIO_SUM
    for labels in _refinements(weighted, swept.astype(np.int32), kind, limits):
        side = np.zeros(graph.n_vertices, np.bool_)
        side[domain] = labels == int(2 * np.count_nonzero(labels == swept) >= len(domain))
        value = split_value(graph, side, objective) if limits.admit(side) else np.inf
        if value < cut.value * (1 - VALUE_TIE):
            cut = replace(cut, side=side, value=value)
    if refusal is not None and cut.value == np.inf:
        raise refusal
    return cut


def _refinements(graph: WeightedGraph, swept: Ints, kind: int, limits: _Limits) -> list[Ints]:
    """Improved labels, which the caller checks against the limits on the exact weights."""
    total, margin = graph.masses.sum(), 0.0 if (graph.masses % 1 == 0).all() else _MASS_MARGIN
    least = min(limits.balance * (1 + margin), 0.5) * (1 - BALANCE_SLACK) * total
    objective, even = Objective(kind, 2, limits.min_size, least), None
    if limits.balance >= _TIGHT_BALANCE:
        even = Partitioner(graph, np.full(2, 0.5), np.full((2, 1), total - least), connected=False).labels()
    starts = [swept] if even is None else [swept, even]
    start = cheapest(*(evaluate(graph, labels, objective) for labels in starts)).labels
    coarsest_n = max(graph.n // _COARSENING, _MIN_COARSEST_N)
    return [multistart(graph, (start, swept), objective, _rebisected, coarsest_n).labels, *starts[1:]]


def _rebisected(graph: WeightedGraph, state: Labelling, objective: Objective, rng: Generator) -> Labelling:
    fresh = bisect_parts(graph, np.zeros_like(state.labels), objective, rng)
    return combine(graph, v_cycle(graph, state, objective, rng), fresh, objective, rng)
