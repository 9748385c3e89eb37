"""Two-way cuts from one score a vertex: the best prefix in score order, or the split by sign."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from eigencut._cuts.scores import (
    DOMAIN_OF,
    MODE_OF,
    ObjectiveName,
    first_least,
    masses_around,
    overflow_scale,
    split_value,
)
from eigencut._eigen.operator import Csr, unsigned
from eigencut._graph.graph import Graph, GraphLike, as_graph
from eigencut._graph.result import VertexResult
from eigencut._graph.vertex_data import vertex_numbers
from eigencut._runtime.context import Progress, report_progress, session
from eigencut._runtime.jit import kernel
from eigencut._runtime.pool import parallel_map
from eigencut._typing import Array, Bools, Floats, Ints
from eigencut._validation import check_choice, check_count, check_real
from eigencut.errors import InputError, Option, advice

#: Computed scores that differ by at most this fraction of the largest one are equal (fitted).
SCORE_TIE = 1e-9
#: The relative slack of the balance constraint (derived: the rounding of a sum of masses).
BALANCE_SLACK = 1e-12
# Fitted: from this many stored edges on, the two passes of a sweep repay a second thread.
_PARALLEL_NNZ = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class Cut(VertexResult):
    """A split of the vertices in two.

    Attributes
    ----------
    side : ndarray of bool, shape (n,)
        True for the vertices of one side. For conductance and Ncut, isolates are False.
    value : float
        The objective of this split.
    objective : str
        Which objective that is.
    profile : ndarray
        ``profile[t]`` is the objective of the first ``t + 1`` vertices of `order` against the rest,
        whether or not the constraints admit that split.
    order : ndarray of int
        The vertices by increasing score; without the isolates, for conductance and Ncut.
    """

    side: Bools
    value: float
    objective: ObjectiveName
    profile: Floats
    order: Ints

    def _entries(self) -> Array:
        return self.side

    def __repr__(self) -> str:
        inside = int(self.side.sum())
        sizes = f"{inside:,} | {len(self.side) - inside:,} vertices"
        return f"{type(self).__name__}({sizes}, {self.objective}={self.value:.6g})"


def check_constraints(objective: Any, min_size: Any, balance: Any) -> tuple[int, float]:
    """Refuse an unknown objective or a meaningless constraint; return `min_size` and `balance`."""
    check_choice("objective", objective, tuple(MODE_OF))
    return check_count("min_size", min_size, 1), check_real("balance", balance, 0, 0.5)


def sweep(
    g: GraphLike,
    scores: Any,
    *,
    objective: ObjectiveName = "conductance",
    min_size: int = 1,
    balance: float = 0,
    threads: int | None = None,
    progress: Progress = None,
) -> Cut:
    """Sort the vertices by score, and cut where the objective is least.

    Equal scores keep vertex order, and the shortest of equally good prefixes wins. The time taken
    is O(n log n + edges).

    Parameters
    ----------
    g
        A graph.
    scores
        One finite number a vertex, in vertex order or as a dict by name. They are compared exactly.
    objective
        ``"conductance"`` and ``"ncut"`` weigh a side by its volume, and leave isolates out;
        ``"ratio_cut"`` weighs it by its size.
    min_size
        The fewest vertices that either side may have.
    balance
        The least share, from 0 to 0.5, of the total volume or size that either side may have.

    Returns
    -------
    Cut
        Its `side` marks the low scores.

    Raises
    ------
    InputError
        If no prefix meets the constraints.

    Examples
    --------
    >>> path = Graph.from_edges([0, 1, 2], [1, 2, 3])
    >>> cut = sweep(path, [0.1, 0.2, 0.8, 0.9])
    >>> cut
    Cut(2 | 2 vertices, conductance=0.333333)
    >>> cut.side, cut.profile.round(3)
    (array([ True,  True, False, False]), array([1.   , 0.333, 1.   ]))
    """
    min_size, balance = check_constraints(objective, min_size, balance)
    with session(threads, progress):
        graph = as_graph(g)
        domain = _domain(graph, objective)
        numbers = vertex_numbers(graph, scores, "scores")[domain]
        report_progress("sweeping")
        order = np.argsort(numbers)
        ascending = numbers[order]
        rises = ascending[1:] != ascending[:-1]
        return best_prefix(graph, domain[_ties_by_index(order, rises)], objective, min_size, balance)


def fiedler_order(graph: Graph, vector: Floats, objective: ObjectiveName) -> Ints:
    """The objective's domain by increasing computed score, with near ties in vertex order."""
    domain = _domain(graph, objective)
    numbers = vector[domain]
    width = _tie_width(numbers)
    numbers[np.abs(numbers) <= width] = 0
    order = np.argsort(numbers)
    rises = np.zeros(len(order) - 1, np.bool_)
    _mark_rises(numbers[order], width, rises)
    return domain[_ties_by_index(order, rises)]


def fiedler_sweep(
    graph: Graph, vector: Floats, objective: ObjectiveName, min_size: int = 1, balance: float = 0.0
) -> Cut:
    """`sweep` for a computed vector, whose entries may differ by rounding where they should tie."""
    return best_prefix(graph, fiedler_order(graph, vector, objective), objective, min_size, balance)


def sign_cut(graph: Graph, vector: Floats, objective: ObjectiveName) -> Cut:
    """The vertices at which a computed Fiedler vector is positive, against the rest."""
    side = vector > _tie_width(vector)
    if not side.any():  # every positive entry is dwarfed by a negative one of next to no mass
        side = vector > 0
    order = fiedler_order(graph, vector, objective)
    profile, _ = _profile(graph, order, objective)
    return Cut(side, split_value(graph, side, objective), objective, profile, order, graph=graph)


def best_prefix(graph: Graph, order: Ints, objective: ObjectiveName, min_size: int, balance: float) -> Cut:
    """The best admissible prefix of an ordering of the objective's domain."""
    profile, shares = _profile(graph, order, objective)
    lengths = np.arange(1, len(order))
    large_enough = np.minimum(lengths, lengths[::-1]) >= min_size
    admissible = np.flatnonzero(large_enough & (shares >= balance * (1 - BALANCE_SLACK)))
    if not large_enough.any():
        raise InputError(
            f"no cut of {len(order):,} vertices leaves ",
            Option("min_size", min_size),
            f" on both sides; lower it to {len(order) // 2} or less",
        )
    if not len(admissible):
        raise InputError(
            advice(
                "no cut in this order meets {}: the most even one leaves a share of ",
                Option("balance", balance),
            ),
            f"{shares[large_enough].max():.6g} on its lighter side; lower balance",
        )
    side = np.zeros(graph.n_vertices, np.bool_)
    side[order[: admissible[first_least(profile[admissible])] + 1]] = True
    return Cut(side, split_value(graph, side, objective), objective, profile, order, graph=graph)


def _domain(graph: Graph, objective: ObjectiveName) -> Ints:
    domain = np.flatnonzero(graph.masses(MODE_OF[objective]))
    if len(domain) < 2:
        counted = DOMAIN_OF[MODE_OF[objective]]
        raise InputError(f"a cut by {objective} needs at least 2 {counted}, and this graph has {len(domain)}")
    return domain


def _tie_width(vector: Floats) -> float:
    return SCORE_TIE * float(np.abs(vector).max())


@kernel
def _mark_rises(ascending: Floats, width: float, rises: Bools) -> None:
    first = ascending[0]
    for i in range(len(rises)):
        if ascending[i + 1] - first > width:
            first = ascending[i + 1]
            rises[i] = True


def _ties_by_index(order: Ints, rises: Bools) -> Ints:
    """Sort each run of `order` between rises. This is quicker than a stable sort of the scores."""
    if rises.all():
        return order
    offsets = np.append(0, np.cumsum(rises)) * len(order)
    return np.sort(offsets + order) - offsets


def _profile(graph: Graph, order: Ints, objective: ObjectiveName) -> tuple[Floats, Floats]:
    """For each proper prefix, the objective and the lighter side's share of the mass."""
    scale = overflow_scale(graph)
    cuts = _prefix_cuts(graph, order, scale)
    before, after = masses_around(graph.masses(MODE_OF[objective])[order] * scale)
    inside, outside = before[1:-1], after[1:-1]
    lighter = np.minimum(inside, outside)
    with np.errstate(over="ignore"):
        values = cuts / lighter if objective == "conductance" else cuts / inside + cuts / outside
    return values, lighter / (inside + outside)


def _prefix_cuts(graph: Graph, order: Ints, scale: float) -> Floats:
    """The weight leaving each proper prefix, by additions alone.

    A running total that subtracts the edges it closes would lose a light cut among heavy edges.
    Instead each edge is filed under the highest bit in which the positions of its ends differ. It
    then spans the middle of an aligned block of positions, and is open from either end up to that
    middle: a pass in each direction adds it to its bit's total, and clears that total at the middle.
    """
    order, position = order.astype(np.int32), np.zeros(graph.n_vertices, np.int32)
    position[order] = np.arange(len(order))
    bits = len(order).bit_length()
    top_bit = np.repeat(np.arange(bits, dtype=np.uint8), np.maximum(2, 1 << np.arange(bits)))
    weights = graph.weights if scale == 1 else graph.weights * scale
    csr = Csr(unsigned(weights.indptr), unsigned(weights.indices), weights.data)

    def one_pass(forward: bool) -> Floats:
        cuts = np.zeros(len(order) - 1)
        _add_open_edges(csr, order, position, top_bit, forward, np.zeros(bits), cuts)
        return cuts

    from_left, from_right = (parallel_map if weights.nnz > _PARALLEL_NNZ else map)(one_pass, (True, False))
    return from_left + from_right


@kernel
def _add_open_edges(
    csr: Csr, order: Ints, position: Ints, top_bit: Ints, forward: bool, totals: Floats, cuts: Floats
) -> None:
    indptr, indices, weights = csr
    for step in range(len(cuts)):
        here = step if forward else len(cuts) - step
        vertex = order[here]
        for edge in range(indptr[vertex], indptr[vertex + 1]):
            totals[top_bit[here ^ position[indices[edge]]]] += weights[edge]
        # The bits whose middles lie ahead. One at this very boundary counts for the forward pass only.
        ahead = ~here if forward else here & (here - 1)
        total = 0.0
        for bit in range(len(totals)):
            total += totals[bit] * ((ahead >> bit) & 1)
        boundary = here + 1 if forward else here
        cuts[boundary - 1] = total
        for bit in range(top_bit[boundary ^ (boundary - 1)] + 1):
            totals[bit] = 0.0
