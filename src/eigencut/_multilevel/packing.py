"""Bin packing: sharing out weights among k parts, whatever the edges. A load is a part's total."""

from __future__ import annotations

import heapq
from collections.abc import Iterator

import numpy as np

from eigencut._multilevel.objective import NEGLIGIBLE
from eigencut._runtime.jit import kernel
from eigencut._typing import Floats, Ints

# Fitted, to give up within about a second: backtracking takes this many steps beyond one for each weight.
_MAX_STEPS = 100_000
# Fitted likewise: exchanges are offered this many at a time, in up to this many rounds, and end after
# this many rounds in a row without success.
_OFFERS, _MAX_ROUNDS, _PATIENCE = 20_000, 500, 20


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


def part_loads(labels: Ints, weights: Floats, k: int) -> Floats:
    """A row for each part, and a column for each of those of `weights`."""
    return np.column_stack([np.bincount(labels, kind, k) for kind in weights.T])


def repack(labels: Ints, weights: Floats, caps: Floats) -> Ints | None:
    """Labels under which no part exceeds a cap in any column of weights; None if none are found."""
    tries = _packings(labels, weights, caps)
    return next((tried for tried in tries if (part_loads(tried, weights, len(caps)) <= caps).all()), None)


def _packings(labels: Ints, weights: Floats, caps: Floats) -> Iterator[Ints]:
    """Attempts at a packing, ever further from the labels given.

    With one kind of weight, one no greater than the spare room of an average part always fits into the
    lightest part. So only the heavier ones need a search.
    """
    yield exchanged(labels, weights, caps)
    if weights.shape[1] == 1:
        masses, cap = weights[:, 0], float(caps.max())
        ballast = cap - caps[:, 0]  # a smaller part is like one of the largest that is partly filled
        yield exchanged(placed := onto_lightest(masses, ballast), weights, caps)
        heavy = masses > caps.mean() - masses.sum() / len(caps)
        if (found := _backtracked(masses[heavy], ballast.copy(), cap)) is not None:
            loads = ballast + np.bincount(found, masses[heavy], len(caps))
            placed[heavy], placed[~heavy] = found, onto_lightest(masses[~heavy], loads)
            yield placed


def exchanged(labels: Ints, weights: Floats, caps: Floats) -> Ints:
    """New labels, by random moves and swaps that lower the sum of the squared excesses over the caps."""
    labels, rng, scales = labels.copy(), np.random.default_rng(0), abs(weights).max(axis=0) ** -2
    offers, failures = min(len(labels) ** 2, _OFFERS), 0
    for _ in range(_MAX_ROUNDS):
        excess = part_loads(labels, weights, len(caps)) - caps
        crowded = np.flatnonzero(excess.max(axis=1)[labels] > 0)
        if not len(crowded) or failures == _PATIENCE:
            break
        pairs = np.array([rng.choice(crowded, offers), rng.integers(len(labels), size=offers)])
        pairs[:, ::2] = pairs[::-1, ::2]  # where weights are negative, taking one relieves a part
        failures = 0 if _exchange(labels, weights, scales, excess, *pairs) else failures + 1
    return labels


@kernel
def _exchange(
    labels: Ints, weights: Floats, scales: Floats, excess: Floats, movers: Ints, partners: Ints
) -> int:
    """Offer each mover its partner's part: alone, and else in return for the partner. Counts those taken."""
    taken = 0
    for at in range(len(movers)):
        mover, partner = movers[at], partners[at]
        source, target = labels[mover], labels[partner]
        for swaps in range(2 if source != target else 0):
            before = after = 0.0
            for kind in range(len(scales)):
                moved = weights[mover, kind] - swaps * weights[partner, kind]
                for old, change in ((excess[source, kind], -moved), (excess[target, kind], moved)):
                    kept, left = max(old, 0.0), max(old + change, 0.0)
                    before, after = before + scales[kind] * kept * kept, after + scales[kind] * left * left
            if after < (1 - NEGLIGIBLE) * before:
                for kind in range(len(scales)):
                    moved = weights[mover, kind] - swaps * weights[partner, kind]
                    excess[source, kind] -= moved
                    excess[target, kind] += moved
                labels[mover], labels[partner], taken = target, source if swaps else target, taken + 1
                break
    return taken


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
