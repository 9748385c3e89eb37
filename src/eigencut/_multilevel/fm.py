"""Moves of single vertices between parts, under any `Objective`.

`fm_refine` is the local search of Fiduccia and Mattheyses (1982), in the localized k-way form of Sanders
and Schulz (2011). `grow_halves` is greedy graph growing (Karypis and Kumar 1998).
"""

from typing import NamedTuple

import numpy as np

from eigencut._multilevel.graph import EXTERNAL_CUT, MASS, SIZE, WeightedGraph
from eigencut._multilevel.heap import PLACE, Heap, pop, push
from eigencut._multilevel.objective import (
    BALANCED_CUT,
    COST,
    CUT,
    EVENNESS_PENALTY,
    MAX_MASS,
    MIN_MASS,
    MIN_SIZE,
    MODULARITY,
    NEGLIGIBLE,
    OVERLOAD_PENALTY,
    RATIO_MAX,
    Labelling,
    Objective,
)
from eigencut._multilevel.pieces import MAX_DETOUR, has_detour
from eigencut._runtime.jit import kernel, subroutine
from eigencut._typing import Bools, Floats, Ints

# These are all fitted, for cut against time.
#: Below this much `work`, the time goes to Python and not to the kernels.
SMALL_WORK = 30_000
# A search gives up after this many moves without a new best.
_PATIENCE = 30
# The searches together may make about this many moves for each boundary vertex, and for this many more.
_MOVES_PER_SEED, _EXTRA_SEEDS = 3, 30
# A search may go uphill by this share of a vertex's edges, but by no more than this many edges.
_UPHILL, _UPHILL_EDGES = 0.7, 4.5
# Where over this share of the vertices are on the boundary, going uphill costs much and finds little.
# Beyond this much work it is then cut by this factor, and beyond SMALL_WORK to nothing.
_WIDE_BOUNDARY, _WIDE_WORK, _WIDE_FACTOR = 2 / 3, 2000, 0.3
# A vertex goes back into the heap if its gain has fallen by this share of its edges since it went in.
_STALE_GAIN = 0.02

# The columns of `marks` after the heap's, which share a cache line for each vertex: its number of connections
# plus 1 (0 if not listed yet), the last search that moved it, and its state as a seed.
_LISTED, _MOVED, _SEED, _N_MARKS = range(PLACE + 1, 5)
_ABSENT, _WAITING, _TRIED = range(3)


class _Connections(NamedTuple):
    """The gain cache: from `indptr[v]` on, the parts next to v and its edge weight to each."""

    parts: Ints
    weights: Floats
    marks: Ints


class _Workspace(NamedTuple):
    heap: Heap
    connections: _Connections
    moves: Ints  #: the vertex and former part of each move, for undoing it
    detour_marks: Ints  #: for `has_detour`; empty unless parts are to stay connected
    detour: Ints


def _workspace(n: int, entries: int, connected: bool = False) -> _Workspace:
    marks = np.zeros((n, _N_MARKS), np.int32)
    connections = _Connections(np.empty(entries, np.int32), np.empty(entries), marks)
    heap = Heap(np.empty(n, np.int32), np.empty(n), marks)
    detour = np.zeros(n * connected, np.int8), np.empty(MAX_DETOUR, np.int32)
    return _Workspace(heap, connections, np.empty((n, 2), np.int32), *detour)


def evaluate(
    graph: WeightedGraph, labels: Ints, objective: Objective, boundary: Bools | None = None
) -> Labelling:
    """Score int32 labels afresh. A superset of the boundary saves time, and is narrowed in place."""
    boundary = np.ones(graph.n, np.bool_) if boundary is None else boundary
    state = Labelling(labels, boundary, objective.empty_parts(graph), objective.kind)
    _add_up_parts(graph, state)
    return state


def fm_refine(
    graph: WeightedGraph,
    labels: Ints,
    objective: Objective,
    boundary: Bools | None = None,
    senders: Bools | None = None,
) -> Labelling:
    """Improve labels in place. The totals returned are running ones, with their rounding errors.

    If `senders` marks some parts, searches start only from those.
    """
    state = evaluate(graph, labels, objective, boundary)
    n, work, seeds = graph.n, graph.work, state.boundary.nonzero()[0]
    seeds = seeds if senders is None else seeds[senders[labels[seeds]]]
    queue = np.empty(n, np.int32)
    queue[: len(seeds)] = seeds
    uphill = 0.0 if objective.hasty and work > SMALL_WORK else min(_UPHILL, _UPHILL_EDGES * n / work)
    if work > _WIDE_WORK and len(seeds) > _WIDE_BOUNDARY * n:
        uphill *= _WIDE_FACTOR if work <= SMALL_WORK else 0.0
    budget = _MOVES_PER_SEED * (len(seeds) + _EXTRA_SEEDS) * work // n
    space = _workspace(n, len(graph.indices), objective.connected)
    _search_from_seeds(graph, state, space, queue, len(seeds), state.overloaded, uphill, budget)
    return state


def grow_halves(
    graph: WeightedGraph, degrees: Floats, whole: Labelling, order: Ints, starts: Ints, greedy: bool
) -> Ints:
    """Grow part 2r + 1 inside each part 2r, which no edge may leave, and keep the cheapest stage.

    It takes the vertices order[starts[r]:starts[r + 1]] in turn; but if `greedy`, while there is one,
    the neighbour that has the greatest share of its edges inside.
    """
    state = whole._replace(labels=whole.labels.copy())
    _grow(graph, state, _workspace(graph.n, graph.n), order, starts, greedy, degrees)
    return state.labels


@subroutine
def _cost_per_cut(kind: int, mass: float) -> float:
    """What one unit of cut costs a part."""
    return 0.5 if kind == BALANCED_CUT or kind == MODULARITY else 1 / mass  # noqa: SIM109


@subroutine
def _part_cost(kind: int, parts: Floats, part: int, cut: float, mass: float, size: float) -> float:
    """What a part would cost with these totals."""
    if size < parts[part, MIN_SIZE] or mass < parts[part, MIN_MASS]:
        return np.inf
    cost = cut * _cost_per_cut(kind, mass)
    if kind == MODULARITY:
        cost += parts[part, EVENNESS_PENALTY] * mass * mass
    if kind == BALANCED_CUT:
        excess = mass - parts[part, MAX_MASS]
        overload = parts[part, OVERLOAD_PENALTY] * excess if excess > 0 else 0.0
        cost += parts[part, EVENNESS_PENALTY] * mass * mass + overload
    return cost


@subroutine
def _pair_cost(kind: int, first: float, second: float) -> float:
    """What two parts cost together."""
    if kind != RATIO_MAX:
        return first + second
    return first if first > second else second


@subroutine
def _add_to_part(kind: int, parts: Floats, part: int, cut: float, mass: float, size: float) -> None:
    cut, mass, size = parts[part, CUT] + cut, parts[part, MASS] + mass, parts[part, SIZE] + size
    parts[part, CUT], parts[part, MASS], parts[part, SIZE] = cut, mass, size
    parts[part, COST] = _part_cost(kind, parts, part, cut, mass, size)


@kernel
def _add_up_parts(graph: WeightedGraph, state: Labelling) -> None:
    indptr, indices, weights, vertex_weights = graph
    labels, boundary, parts, kind = state
    for vertex in range(len(labels)):
        part, leaving = labels[vertex], 0.0
        if boundary[vertex]:
            for edge in range(indptr[vertex], indptr[vertex + 1]):
                leaving += weights[edge] * (labels[indices[edge]] != part)
            boundary[vertex] = leaving > 0
        parts[part, CUT] += leaving + vertex_weights[vertex, EXTERNAL_CUT]
        parts[part, MASS] += vertex_weights[vertex, MASS]
        parts[part, SIZE] += vertex_weights[vertex, SIZE]
    for row in range(len(parts)):
        _add_to_part(kind, parts, row, 0.0, 0.0, 0.0)
        # No move may leave a mass that is mostly cancellation error, to be divided by.
        if kind != BALANCED_CUT and parts[row, MIN_MASS] < NEGLIGIBLE * parts[row, MASS]:
            parts[row, MIN_MASS] = NEGLIGIBLE * parts[row, MASS]


@subroutine
def _add_connection(indptr: Ints, connections: _Connections, vertex: int, part: int, change: float) -> None:
    """Change the weight between a vertex and a part."""
    parts, weights, marks = connections
    start = indptr[vertex]
    end = start + marks[vertex, _LISTED] - 1
    for at in range(start, end):
        if parts[at] == part:
            weights[at] += change
            if weights[at] <= -NEGLIGIBLE * change:
                parts[at], weights[at] = parts[end - 1], weights[end - 1]
                marks[vertex, _LISTED] -= 1
            return
    if change > 0 and end < indptr[vertex + 1]:
        parts[end], weights[end] = part, change
        marks[vertex, _LISTED] += 1


@subroutine
def _best_move(
    graph: WeightedGraph, state: Labelling, connections: _Connections, vertex: int
) -> tuple[float, int, float]:
    """The greatest gain from moving a vertex, the part that gives it (or -1), and the vertex's degree."""
    indptr, indices, weights, vertex_weights = graph
    labels, _, parts, kind = state
    if connections.marks[vertex, _LISTED] == 0:
        connections.marks[vertex, _LISTED] = 1
        for edge in range(indptr[vertex], indptr[vertex + 1]):
            _add_connection(indptr, connections, vertex, labels[indices[edge]], weights[edge])
    start, own = indptr[vertex], labels[vertex]
    end = start + connections.marks[vertex, _LISTED] - 1
    degree = inside = 0.0
    for at in range(start, end):
        degree += connections.weights[at]
        inside += connections.weights[at] if connections.parts[at] == own else 0.0
    # cut(S + v) = cut(S) + degree(v) - 2 w(v, S), where the degree counts external edges too.
    full_degree = degree + vertex_weights[vertex, EXTERNAL_CUT]
    mass, size = vertex_weights[vertex, MASS], vertex_weights[vertex, SIZE]
    cut = parts[own, CUT] + (2 * inside - full_degree)
    shrunk = _part_cost(kind, parts, own, cut, parts[own, MASS] - mass, parts[own, SIZE] - size)
    best, target = -np.inf, -1
    for at in range(start, end):
        part = connections.parts[at]
        if part != own:
            cut = parts[part, CUT] + (full_degree - 2 * connections.weights[at])
            grown = _part_cost(kind, parts, part, cut, parts[part, MASS] + mass, parts[part, SIZE] + size)
            gain = _pair_cost(kind, parts[own, COST], parts[part, COST]) - _pair_cost(kind, shrunk, grown)
            if gain > best:
                best, target = gain, part
    return best, target, degree


@subroutine
def _push_move(graph: WeightedGraph, state: Labelling, space: _Workspace, size: int, vertex: int) -> int:
    """Put a vertex in the heap, by its gain, if it can move. Returns the heap's new size."""
    gain, target, _ = _best_move(graph, state, space.connections, vertex)
    return push(space.heap, size, vertex, gain) if target >= 0 else size


@subroutine
def _move(graph: WeightedGraph, state: Labelling, cache: _Connections, vertex: int, target: int) -> None:
    """Move a vertex, keeping the parts' totals and its neighbours' connections up to date."""
    indptr, indices, weights, vertex_weights = graph
    labels, _, parts, kind = state
    source, labels[vertex] = labels[vertex], target
    leaves = enters = vertex_weights[vertex, EXTERNAL_CUT]
    for edge in range(indptr[vertex], indptr[vertex + 1]):
        other, weight = indices[edge], weights[edge]
        leaves += -weight if labels[other] == source else weight
        enters += -weight if labels[other] == target else weight
        if cache.marks[other, _LISTED] > 0:
            _add_connection(indptr, cache, other, source, -weight)
            _add_connection(indptr, cache, other, target, weight)
    _add_to_part(kind, parts, source, -leaves, -vertex_weights[vertex, MASS], -vertex_weights[vertex, SIZE])
    _add_to_part(kind, parts, target, enters, vertex_weights[vertex, MASS], vertex_weights[vertex, SIZE])


@subroutine
def _search(
    graph: WeightedGraph, state: Labelling, space: _Workspace, size: int, stamp: int, uphill: float
) -> tuple[int, int]:
    """One FM search: make the heap's best moves, good or bad, then undo those after the cheapest state.

    No loss may exceed `uphill` times the cost of cutting all the edges of the vertex at hand, and at 0
    the search does not spread. Returns the number of `space.moves` kept, and of edges visited.
    """
    indptr, indices, _, _ = graph
    labels, _, parts, kind = state
    heap, connections, moves, detour_marks, detour = space
    marks = heap.marks
    made = kept = visited = 0
    loss = 0.0
    while size > 0 and made - kept < _PATIENCE:
        vertex, queued_gain = heap.vertices[0], heap.keys[0]
        size = pop(heap, size)
        gain, target, degree = _best_move(graph, state, connections, vertex)
        if target < 0:
            continue
        source = labels[vertex]
        rates = _cost_per_cut(kind, parts[source, MASS]), _cost_per_cut(kind, parts[target, MASS])
        unit = degree * _pair_cost(kind, rates[0], rates[1])
        if gain < queued_gain - _STALE_GAIN * unit:
            size = push(heap, size, vertex, gain)
            continue
        if loss - gain >= uphill * unit:
            break
        if len(detour_marks) > 0 and not has_detour(graph, labels, detour_marks, detour, vertex):
            continue
        _move(graph, state, connections, vertex, target)
        moves[made, 0], moves[made, 1], marks[vertex, _MOVED] = vertex, source, stamp
        if marks[vertex, _SEED] == _WAITING:
            marks[vertex, _SEED] = _TRIED
        made, loss, visited = made + 1, loss - gain, visited + int(indptr[vertex + 1] - indptr[vertex])
        if loss < -NEGLIGIBLE * unit:
            kept, loss = made, 0.0
        if uphill == 0:
            continue
        for edge in range(indptr[vertex], indptr[vertex + 1]):
            if marks[indices[edge], _MOVED] != stamp and labels[indices[edge]] != target:
                size = _push_move(graph, state, space, size, indices[edge])
    for at in range(size):
        marks[heap.vertices[at], PLACE] = 0
    for at in range(made - 1, kept - 1, -1):
        _move(graph, state, connections, moves[at, 0], moves[at, 1])
    return kept, visited


@kernel
def _search_from_seeds(
    graph: WeightedGraph,
    state: Labelling,
    space: _Workspace,
    queue: Ints,
    queued: int,
    all_at_once: bool,
    uphill: float,
    budget: int,
) -> None:
    """Start a search from each seed of a circular queue; with `all_at_once`, the first from all of them.

    The neighbours of what was moved become seeds. It ends with the seeds, or after `budget` edge visits.
    """
    marks, n, head, stamp, size = space.heap.marks, len(queue), 0, 0, 0
    for at in range(queued):
        marks[queue[at], _SEED] = _WAITING
        if all_at_once:
            size = _push_move(graph, state, space, size, queue[at])
    while queued > 0 and budget > 0:
        seed = queue[head]
        head, queued, stamp = (head + 1) % n, queued - 1, stamp + 1
        if marks[seed, _SEED] == _WAITING:
            size = _push_move(graph, state, space, size, seed)
        marks[seed, _SEED] = _ABSENT
        kept, visited = _search(graph, state, space, size, stamp, uphill)
        size, budget = 0, budget - visited
        for at in range(kept):
            vertex = space.moves[at, 0]
            state.boundary[vertex] = True
            for edge in range(graph.indptr[vertex], graph.indptr[vertex + 1]):
                other = graph.indices[edge]
                if marks[other, _SEED] == _ABSENT:
                    queue[(head + queued) % n] = other
                    queued += 1
                marks[other, _SEED], state.boundary[other] = _WAITING, True


@kernel
def _grow(
    graph: WeightedGraph,
    state: Labelling,
    space: _Workspace,
    order: Ints,
    starts: Ints,
    greedy: bool,
    degrees: Floats,
) -> None:
    indptr, indices, weights, vertex_weights = graph
    labels, _, parts, kind = state
    heap, inside = space.heap, space.connections.weights  # each vertex's edge weight to the growing half
    for vertex in range(len(inside)):
        inside[vertex] = 0.0
    for pair in range(len(starts) - 1):
        old, new, fresh, steps = 2 * pair, 2 * pair + 1, starts[pair], starts[pair + 1] - starts[pair] - 1
        between = external = mass = count = 0.0
        size, kept, least = 0, 0, np.inf
        for step in range(steps):
            while labels[order[fresh]] == new:
                fresh += 1
            vertex = order[fresh]
            if size > 0:
                vertex = heap.vertices[0]
                size = pop(heap, size)
            labels[vertex], space.moves[step, 0] = new, vertex
            for edge in range(indptr[vertex], indptr[vertex + 1]):
                other = indices[edge]
                inside[other] += weights[edge]
                if greedy and labels[other] == old:
                    size = push(heap, size, other, inside[other] / degrees[other])
            between = between + degrees[vertex] - 2 * inside[vertex]
            external += vertex_weights[vertex, EXTERNAL_CUT]
            mass, count = mass + vertex_weights[vertex, MASS], count + vertex_weights[vertex, SIZE]
            rest = between + parts[old, CUT] - external
            shrunk = _part_cost(kind, parts, old, rest, parts[old, MASS] - mass, parts[old, SIZE] - count)
            cost = _pair_cost(kind, shrunk, _part_cost(kind, parts, new, between + external, mass, count))
            if cost < least:
                least, kept = cost, step + 1
        for step in range(kept, steps):
            labels[space.moves[step, 0]] = old
