"""Kernels that move single vertices between parts, judged by one cost function.

They share a table with a row for each part, whose columns are named below.
"""

import numpy as np

from eigencut._multilevel.levels import EXTERNAL_CUT, MASS, SIZE
from eigencut._runtime.jit import kernel, subroutine
from eigencut._typing import Bools, Floats, Ints

#: Kinds of cost. See `Goal`.
RATIO_SUM, RATIO_MAX, COHESION, BALANCED_CUT = range(4)
#: After CUT, MASS and SIZE, which follow a level's loads: a part's limits, two prices and its cost.
CUT, LEAST_SIZE, LEAST_MASS, MOST_MASS, FINE, PRESSURE, COST, N_COLUMNS = EXTERNAL_CUT, *range(3, 10)
# For each vertex: its number of links plus 1 (0 if not listed yet), its place in the heap plus 1,
# the last search that moved it, and its state in the queue of seeds.
_LINKS, _PLACE, _MOVED, _QUEUED, N_MARKS = range(5)
_ABSENT, _WAITING, _TRIED = range(3)
# A search gives up after this many moves without a new best.
_PATIENCE = 30

_Heap = tuple[Ints, Floats, Ints]  # vertices, keys, marks
_Links = tuple[Ints, Floats, Ints]  # at each vertex's own edges, its adjacent parts and weights; marks
_State = tuple[Ints, Ints, Floats, Floats, Ints, int, Floats]  # a level, labels, the kind, the table


@subroutine
def _rate(kind: int, mass: float) -> float:
    """What one unit of cut costs a part."""
    if kind == BALANCED_CUT:
        return 0.5
    return np.sqrt(np.sqrt(mass)) / mass if kind == COHESION else 1 / mass


@subroutine
def _cost(kind: int, parts: Floats, part: int, cut: float, mass: float, size: float) -> float:
    """What a part would cost with these totals."""
    if size < parts[part, LEAST_SIZE] or mass < parts[part, LEAST_MASS]:
        return np.inf
    cost = (cut - mass if kind == COHESION else cut) * _rate(kind, mass)
    if kind == BALANCED_CUT:
        excess = mass - parts[part, MOST_MASS]
        cost += parts[part, PRESSURE] * mass * mass + (parts[part, FINE] * excess if excess > 0 else 0.0)
    return cost


@subroutine
def _pair(kind: int, first: float, second: float) -> float:
    """What two parts cost together."""
    if kind != RATIO_MAX:
        return first + second
    return first if first > second else second


@subroutine
def _sift(heap: _Heap, size: int, at: int, vertex: int, key: float) -> None:
    """Put a vertex in place `at` of a max-heap, and restore the order. The newest of equal keys wins."""
    vertices, keys, marks = heap
    while at > 0 and keys[(at - 1) >> 1] <= key:
        parent = (at - 1) >> 1
        vertices[at], keys[at] = vertices[parent], keys[parent]
        marks[vertices[at], _PLACE] = at + 1
        at = parent
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and keys[child + 1] > keys[child]:
            child += 1
        if keys[child] <= key:
            break
        vertices[at], keys[at] = vertices[child], keys[child]
        marks[vertices[at], _PLACE] = at + 1
        at = child
    vertices[at], keys[at], marks[vertex, _PLACE] = vertex, key, at + 1


@subroutine
def _push(heap: _Heap, size: int, vertex: int, key: float) -> int:
    """Add a vertex or change its key, and return the heap's new size."""
    at = heap[2][vertex, _PLACE] - 1
    if at < 0:
        at, size = size, size + 1
    _sift(heap, size, at, vertex, key)
    return size


@subroutine
def _pop(heap: _Heap, size: int) -> int:
    """Remove the top vertex, and return the heap's new size."""
    vertices, keys, marks = heap
    top, size = vertices[0], size - 1
    _sift(heap, size, 0, vertices[size], keys[size])
    marks[top, _PLACE] = 0
    return size


@subroutine
def _link(indptr: Ints, links: _Links, vertex: int, part: int, change: float) -> None:
    """Change the weight between a vertex and a part."""
    linked, weights, marks = links
    start = indptr[vertex]
    end = start + marks[vertex, _LINKS] - 1
    for at in range(start, end):
        if linked[at] == part:
            weights[at] += change
            if weights[at] <= -1e-9 * change:
                linked[at], weights[at] = linked[end - 1], weights[end - 1]
                marks[vertex, _LINKS] -= 1
            return
    if change > 0 and end < indptr[vertex + 1]:
        linked[end], weights[end] = part, change
        marks[vertex, _LINKS] += 1


@subroutine
def _best_move(state: _State, links: _Links, vertex: int) -> tuple[float, int, float]:
    """The greatest gain from moving a vertex, the part that gives it (or -1), and the vertex's degree."""
    indptr, indices, weights, loads, labels, kind, parts = state
    linked, link_weights, marks = links
    if marks[vertex, _LINKS] == 0:
        marks[vertex, _LINKS] = 1
        for edge in range(indptr[vertex], indptr[vertex + 1]):
            _link(indptr, links, vertex, labels[indices[edge]], weights[edge])
    start, own = indptr[vertex], labels[vertex]
    end = start + marks[vertex, _LINKS] - 1
    degree = inside = 0.0
    for at in range(start, end):
        degree += link_weights[at]
        inside += link_weights[at] if linked[at] == own else 0.0
    added, mass, size = degree + loads[vertex, EXTERNAL_CUT], loads[vertex, MASS], loads[vertex, SIZE]
    cut = parts[own, CUT] + (2 * inside - added)
    shrunk = _cost(kind, parts, own, cut, parts[own, MASS] - mass, parts[own, SIZE] - size)
    best, target = -np.inf, -1
    for at in range(start, end):
        part = linked[at]
        if part != own:
            cut = parts[part, CUT] + (added - 2 * link_weights[at])
            grown = _cost(kind, parts, part, cut, parts[part, MASS] + mass, parts[part, SIZE] + size)
            gain = _pair(kind, parts[own, COST], parts[part, COST]) - _pair(kind, shrunk, grown)
            if gain > best:
                best, target = gain, part
    return best, target, degree


@subroutine
def _offer(state: _State, links: _Links, heap: _Heap, size: int, vertex: int) -> int:
    """Put a vertex in the heap if it can move, and return the heap's new size."""
    gain, target, _ = _best_move(state, links, vertex)
    return _push(heap, size, vertex, gain) if target >= 0 else size


@subroutine
def _book(kind: int, parts: Floats, part: int, cut: float, mass: float, size: float) -> None:
    """Add to a part's totals."""
    cut, mass, size = parts[part, CUT] + cut, parts[part, MASS] + mass, parts[part, SIZE] + size
    parts[part, CUT], parts[part, MASS], parts[part, SIZE] = cut, mass, size
    parts[part, COST] = _cost(kind, parts, part, cut, mass, size)


@subroutine
def _move(state: _State, links: _Links, vertex: int, target: int) -> None:
    """Move a vertex, keeping the table and its neighbours' links up to date."""
    indptr, indices, weights, loads, labels, kind, parts = state
    source, labels[vertex] = labels[vertex], target
    leaves = enters = loads[vertex, EXTERNAL_CUT]
    for edge in range(indptr[vertex], indptr[vertex + 1]):
        other, weight = indices[edge], weights[edge]
        leaves += -weight if labels[other] == source else weight
        enters += -weight if labels[other] == target else weight
        if links[2][other, _LINKS] > 0:
            _link(indptr, links, other, source, -weight)
            _link(indptr, links, other, target, weight)
    _book(kind, parts, source, -leaves, -loads[vertex, MASS], -loads[vertex, SIZE])
    _book(kind, parts, target, enters, loads[vertex, MASS], loads[vertex, SIZE])


@subroutine
def _climb(
    state: _State, links: _Links, heap: _Heap, size: int, trail: Ints, stamp: int, depth: float
) -> tuple[int, int]:
    """Make the heap's best moves, good or bad, and then undo those after the cheapest state.

    No loss may exceed `depth` times the cost of cutting all the edges of the vertex at hand, and at
    depth 0 the search does not spread. Returns the number of moves kept, which head `trail`, and the
    number of edges visited.
    """
    indptr, indices, _, _, labels, kind, parts = state
    vertices, keys, marks = heap
    made = kept = work = 0
    loss = 0.0
    while size > 0 and made - kept < _PATIENCE:
        vertex, promised = vertices[0], keys[0]
        size = _pop(heap, size)
        gain, target, degree = _best_move(state, links, vertex)
        if target < 0:
            continue
        source = labels[vertex]
        unit = degree * _pair(kind, _rate(kind, parts[source, MASS]), _rate(kind, parts[target, MASS]))
        if gain < promised - 0.02 * unit:  # other moves have changed the totals since it was offered
            size = _push(heap, size, vertex, gain)
            continue
        if loss - gain >= depth * unit:
            break
        _move(state, links, vertex, target)
        trail[made, 0], trail[made, 1], marks[vertex, _MOVED] = vertex, source, stamp
        if marks[vertex, _QUEUED] == _WAITING:
            marks[vertex, _QUEUED] = _TRIED
        made, loss, work = made + 1, loss - gain, work + int(indptr[vertex + 1] - indptr[vertex])
        if loss < -1e-9 * unit:
            kept, loss = made, 0.0
        if depth == 0:
            continue
        for edge in range(indptr[vertex], indptr[vertex + 1]):
            if marks[indices[edge], _MOVED] != stamp and labels[indices[edge]] != target:
                size = _offer(state, links, heap, size, indices[edge])
    for at in range(size):
        marks[vertices[at], _PLACE] = 0
    for at in range(made - 1, kept - 1, -1):
        _move(state, links, trail[at, 0], trail[at, 1])
    return kept, work


@kernel
def search(
    indptr: Ints,
    indices: Ints,
    weights: Floats,
    loads: Floats,
    labels: Ints,
    kind: int,
    parts: Floats,
    border: Bools,
    queue: Ints,
    queued: int,
    together: bool,
    depth: float,
    budget: int,
    linked: Ints,
    link_weights: Floats,
    vertices: Ints,
    keys: Floats,
    marks: Ints,
    trail: Ints,
) -> None:
    """Lower the cost by Fiduccia-Mattheyses searches, each spreading from one seed in a circular queue.

    With `together`, a first search starts from all seeds at once. The neighbours of what was moved
    become seeds and `border`. Work ends with the seeds, or when `budget` edges have been visited.
    """
    state = indptr, indices, weights, loads, labels, kind, parts
    links, heap = (linked, link_weights, marks), (vertices, keys, marks)
    n, head, stamp, size = len(labels), 0, 0, 0
    for at in range(queued):
        marks[queue[at], _QUEUED] = _WAITING
        if together:
            size = _offer(state, links, heap, size, queue[at])
    while queued > 0 and budget > 0:
        seed = queue[head]
        head, queued, stamp = (head + 1) % n, queued - 1, stamp + 1
        if marks[seed, _QUEUED] == _WAITING:
            size = _offer(state, links, heap, size, seed)
        marks[seed, _QUEUED] = _ABSENT
        kept, work = _climb(state, links, heap, size, trail, stamp, depth)
        size, budget = 0, budget - work
        for at in range(kept):
            vertex = trail[at, 0]
            border[vertex] = True
            for edge in range(indptr[vertex], indptr[vertex + 1]):
                other = indices[edge]
                if marks[other, _QUEUED] == _ABSENT:
                    queue[(head + queued) % n] = other
                    queued += 1
                marks[other, _QUEUED], border[other] = _WAITING, True


@kernel
def tally(
    indptr: Ints,
    indices: Ints,
    weights: Floats,
    loads: Floats,
    labels: Ints,
    kind: int,
    parts: Floats,
    border: Bools,
) -> None:
    """Add up each part's totals and cost. `border` marks at least the boundary, and then exactly that."""
    for vertex in range(len(labels)):
        part, leaving = labels[vertex], 0.0
        if border[vertex]:
            for edge in range(indptr[vertex], indptr[vertex + 1]):
                leaving += weights[edge] * (labels[indices[edge]] != part)
            border[vertex] = leaving > 0
        parts[part, CUT] += leaving + loads[vertex, EXTERNAL_CUT]
        parts[part, MASS] += loads[vertex, MASS]
        parts[part, SIZE] += loads[vertex, SIZE]
    for row in range(len(parts)):
        _book(kind, parts, row, 0.0, 0.0, 0.0)
        # Subtraction that leaves less of a mass than this leaves mostly rounding error.
        if kind != BALANCED_CUT and parts[row, LEAST_MASS] < 1e-9 * parts[row, MASS]:
            parts[row, LEAST_MASS] = 1e-9 * parts[row, MASS]


@kernel
def grow(
    indptr: Ints,
    indices: Ints,
    weights: Floats,
    loads: Floats,
    labels: Ints,
    kind: int,
    parts: Floats,
    members: Ints,
    starts: Ints,
    spread: bool,
    degrees: Floats,
    pulls: Floats,
    vertices: Ints,
    keys: Floats,
    marks: Ints,
    trail: Ints,
) -> None:
    """Grow part 2r + 1 inside each part 2r of a severed level, and keep the cheapest stage.

    It takes the vertices in the order of members[starts[r]:starts[r + 1]]; but with `spread`, while
    there is one, the neighbour that has the greatest share of its edges inside.
    """
    heap = vertices, keys, marks
    for vertex in range(len(pulls)):
        pulls[vertex] = 0.0
    for pair in range(len(starts) - 1):
        old, new, fresh, steps = 2 * pair, 2 * pair + 1, starts[pair], starts[pair + 1] - starts[pair] - 1
        between = leak = mass = count = 0.0
        size, kept, least = 0, 0, np.inf
        for step in range(steps):
            while labels[members[fresh]] == new:
                fresh += 1
            vertex = members[fresh]
            if size > 0:
                vertex = vertices[0]
                size = _pop(heap, size)
            labels[vertex], trail[step, 0] = new, vertex
            for edge in range(indptr[vertex], indptr[vertex + 1]):
                other = indices[edge]
                pulls[other] += weights[edge]
                if spread and labels[other] == old:
                    size = _push(heap, size, other, pulls[other] / degrees[other])
            between, leak = between + degrees[vertex] - 2 * pulls[vertex], leak + loads[vertex, EXTERNAL_CUT]
            mass, count = mass + loads[vertex, MASS], count + loads[vertex, SIZE]
            rest = between + parts[old, CUT] - leak
            shrunk = _cost(kind, parts, old, rest, parts[old, MASS] - mass, parts[old, SIZE] - count)
            cost = _pair(kind, shrunk, _cost(kind, parts, new, between + leak, mass, count))
            if cost < least:
                least, kept = cost, step + 1
        for step in range(kept, steps):
            labels[trail[step, 0]] = old


def scratch(n: int, sums: int) -> tuple[Floats, Ints, Floats, Ints, Ints]:
    """The last five arguments of `search` and `grow`: room for sums of weights, a heap, marks and a trail."""
    marks, trail = np.zeros((n, N_MARKS), np.int32), np.empty((n, 2), np.int32)
    return np.empty(sums), np.empty(n, np.int32), np.empty(n), marks, trail
