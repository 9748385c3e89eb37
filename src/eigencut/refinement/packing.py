"""Sharing out weights among k parts, whatever the edges."""

from __future__ import annotations

import heapq

import numpy as np

from eigencut.arrays import Floats, Ints

# The search for a packing gives up after this many steps, beyond one for each weight.
_MOST_STEPS = 100_000


def onto_lightest(weights: Floats, loads: Floats) -> Ints:
    """Put each weight, heaviest first, into the part that is then lightest, starting from `loads`."""
    heap = sorted(zip(loads.tolist(), range(len(loads)), strict=True))
    order, chosen = np.argsort(-weights, kind="stable"), []
    for weight in weights[order].tolist():
        load, part = heap[0]
        heapq.heapreplace(heap, (load + weight, part))
        chosen.append(part)
    labels = np.empty(len(weights), np.int32)
    labels[order] = chosen
    return labels


def repacked(labels: Ints, weights: Floats, k: int, cap: float, loyalty: Floats) -> Ints | None:
    """Labels under which no part outweighs `cap`, changed as little as is easy; None if none are found.

    A weight no greater than the spare room of an average part always fits into the lightest one, so
    only heavier ones need care, and they go first. Vertices of low `loyalty` are the first to move.
    """
    heavy = weights > cap - weights.sum() / k
    placed, large = labels.copy(), weights[heavy]

    def fits(parts: Ints | None) -> bool:
        return parts is not None and np.bincount(parts, large, k).max() <= cap

    attempts = (
        lambda: _evicted(labels[heavy], large, np.zeros(k), cap, large),
        lambda: onto_lightest(large, np.zeros(k)),
        lambda: _swapped(onto_lightest(large, np.zeros(k)), large, k, cap),
        lambda: _searched(large, k, cap),
    )
    parts = next(filter(fits, (attempt() for attempt in attempts)), None)
    if parts is None:
        return None
    placed[heavy], loads = parts, np.bincount(parts, large, k).astype(np.float64)
    placed[~heavy] = _evicted(labels[~heavy], weights[~heavy], loads, cap, loyalty[~heavy])
    return placed


def _evicted(labels: Ints, weights: Floats, loads: Floats, cap: float, loyalty: Floats) -> Ints:
    """Keep the most loyal vertices that fit on top of each part's load, and move the rest."""
    order = np.lexsort((-loyalty, labels))
    starts = np.searchsorted(labels[order], np.arange(len(loads) + 1))
    stays = np.ones(len(labels), np.bool_)
    for part in np.flatnonzero(loads + np.bincount(labels, weights, len(loads)) > cap):
        members = order[starts[part] : starts[part + 1]]
        stays[members] = loads[part] + np.cumsum(weights[members]) <= cap
    moved = labels.copy()
    moved[~stays] = onto_lightest(weights[~stays], loads + np.bincount(labels, weights * stays, len(loads)))
    return moved


def _swapped(labels: Ints, weights: Floats, k: int, cap: float) -> Ints:
    """Swap weights of the heaviest part for lighter ones, for as long as that evens the parts out."""
    for _ in range(min(20 * k, 100 * _MOST_STEPS // len(weights))):
        loads = np.bincount(labels, weights, k)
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


def _searched(weights: Floats, k: int, cap: float) -> Ints | None:
    """Backtrack over the ways to place the weights, heaviest first, each in the fullest part it fits."""
    order = np.argsort(-weights, kind="stable")
    loads = np.zeros(k)
    trail: list[tuple[int, float]] = []  # each weight's part, and that part's load before
    ceiling = np.inf  # after a dead end, only parts emptier than the one just tried are worth trying
    for _ in range(len(order) + _MOST_STEPS):
        if len(trail) == len(order):
            labels = np.empty(len(order), np.int32)
            labels[order] = [part for part, _ in trail]
            return labels
        weight = weights[order[len(trail)]]
        open_loads = np.where((loads + weight <= cap) & (loads < ceiling), loads, -1.0)
        part = int(open_loads.argmax())
        if open_loads[part] >= 0:
            trail.append((part, loads[part]))
            loads[part], ceiling = loads[part] + weight, np.inf
        elif trail:
            part, ceiling = trail.pop()
            loads[part] = ceiling
        else:
            break
    return None
