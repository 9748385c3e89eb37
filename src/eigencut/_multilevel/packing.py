"""Bin packing: sharing out weights among k parts, whatever the edges. A load is a part's total."""

from __future__ import annotations

import heapq
from collections.abc import Iterator

import numpy as np

from eigencut._typing import Floats, Ints

# Fitted, to give up within about a second: backtracking takes this many steps beyond one for each weight.
_MAX_STEPS = 100_000
# Fitted likewise: the swaps for each part, and the weights that all swaps together may look at.
_SWAPS_PER_PART, _MAX_SWAP_VISITS = 20, 10_000_000


def onto_lightest(weights: Floats, loads: Floats) -> Ints:
    """Graham's LPT rule: each weight, heaviest first, goes to the part then lightest, on top of `loads`."""
    heap = sorted(zip(loads.tolist(), range(len(loads)), strict=True))
    order, chosen = np.argsort(-weights, kind="stable"), []
    for weight in weights[order].tolist():
        load, part = heap[0]
        heapq.heapreplace(heap, (load + weight, part))
        chosen.append(part)
    labels = np.empty(len(weights), np.int32)
    labels[order] = chosen
    return labels


def repack(labels: Ints, weights: Floats, caps: Floats, ranks: Floats) -> Ints | None:
    """Labels under which no part outweighs its cap, changed as little as is easy; None if none are found.

    Vertices of low rank are the first to move. A weight no greater than the spare room of an
    average part always fits into the lightest one; so if that fails, the heavier ones are placed first.
    """
    cap = float(caps.max())
    ballast = cap - caps  # a smaller part is like one of the largest that is partly filled
    placed = _evicted(labels, weights, ballast, cap, ranks)
    if (np.bincount(placed, weights, len(caps)) <= caps).all():
        return placed
    heavy = weights > caps.mean() - weights.sum() / len(caps)
    for parts in _packings(labels[heavy], weights[heavy], ballast, cap) if heavy.any() else ():
        loads = ballast + np.bincount(parts, weights[heavy], len(caps))
        if loads.max() <= cap:
            placed[heavy] = parts
            placed[~heavy] = _evicted(labels[~heavy], weights[~heavy], loads, cap, ranks[~heavy])
            return placed
    return None


def _packings(labels: Ints, weights: Floats, ballast: Floats, cap: float) -> Iterator[Ints]:
    """Attempts at a packing, ever further from the labels given."""
    yield (nearest := _evicted(labels, weights, ballast, cap, weights))
    yield _swap_weights(nearest, weights, ballast, cap)
    yield _swap_weights(onto_lightest(weights, ballast), weights, ballast, cap)
    if (found := _backtracked(weights, ballast.copy(), cap)) is not None:
        yield found


def _evicted(labels: Ints, weights: Floats, loads: Floats, cap: float, ranks: Floats) -> Ints:
    """New labels: the vertices of highest rank that fit on top of their part's load stay, the rest move."""
    order = np.lexsort((-ranks, labels))
    starts = np.searchsorted(labels[order], np.arange(len(loads) + 1))
    stays = np.ones(len(labels), np.bool_)
    for part in np.flatnonzero(loads + np.bincount(labels, weights, len(loads)) > cap):
        members = order[starts[part] : starts[part + 1]]
        stays[members] = loads[part] + np.cumsum(weights[members]) <= cap
    leaving = order[~stays[order]]
    loads, moved = loads + np.bincount(labels, weights * stays, len(loads)), labels.copy()
    # Runs of vertices move together, since neighbours in rank tend to be neighbours in the graph.
    for part in np.argsort(loads, kind="stable"):
        fitting = np.count_nonzero(loads[part] + np.cumsum(weights[leaving]) <= cap)
        run, leaving = leaving[:fitting], leaving[fitting:]
        moved[run] = part
        loads[part] += weights[run].sum()
    moved[leaving] = onto_lightest(weights[leaving], loads)
    return moved


def _swap_weights(labels: Ints, weights: Floats, ballast: Floats, cap: float) -> Ints:
    """Swap weights of the heaviest part for lighter ones, in place, while that evens the parts out."""
    for _ in range(min(_SWAPS_PER_PART * len(ballast), _MAX_SWAP_VISITS // len(weights))):
        loads = ballast + np.bincount(labels, weights, len(ballast))
        if loads.max() <= cap:
            break
        own = np.flatnonzero(labels == loads.argmax())
        own, gaps = own[np.argsort(weights[own], kind="stable")], loads.max() - loads[labels]
        # For each vertex, the two in the heaviest part that come nearest to closing half the gap.
        above = np.searchsorted(weights[own], weights + gaps / 2)
        partners = own[np.clip([above - 1, above], 0, len(own) - 1)]
        shifts = weights[partners] - weights
        reliefs = np.minimum(shifts, gaps - shifts)
        row, vertex = np.unravel_index(reliefs.argmax(), reliefs.shape)
        if reliefs[row, vertex] <= 0:
            break
        partner = partners[row, vertex]
        labels[[vertex, partner]] = labels[[partner, vertex]]
    return labels


def _backtracked(weights: Floats, loads: Floats, cap: float) -> Ints | None:
    """Backtrack over the ways to place the weights, heaviest first, each in the fullest part it fits."""
    order = np.argsort(-weights, kind="stable")
    placed: list[tuple[int, float]] = []  # each weight's part, and that part's load before
    ceiling = np.inf  # after a dead end, only parts emptier than the one just tried are worth trying
    for _ in range(len(order) + _MAX_STEPS):
        if len(placed) == len(order):
            labels = np.empty(len(order), np.int32)
            labels[order] = [part for part, _ in placed]
            return labels
        weight = weights[order[len(placed)]]
        open_loads = np.where((loads + weight <= cap) & (loads < ceiling), loads, -1.0)
        part = int(open_loads.argmax())
        if open_loads[part] >= 0:
            placed.append((part, loads[part]))
            loads[part], ceiling = loads[part] + weight, np.inf
        elif placed:
            part, ceiling = placed.pop()
            loads[part] = ceiling
        else:
            break
    return None
