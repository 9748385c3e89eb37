"""Merging adjacent clusters, a pair at a time.

Each cluster's partner is its neighbour of greatest linkage, cut / (v_A v_B)^(5/4). With the power 1 this
would be average linkage (Bonald et al. 2018); the higher one lets small clusters find their place first.
"""

from __future__ import annotations

import heapq
from typing import NamedTuple

import numpy as np

from eigencut._cluster.boundaries import (
    BISECTION,
    INNER,
    N_TOTALS,
    SIZE,
    VOLUME,
    Thresholds,
    evenness,
    strength,
)
from eigencut._multilevel.graph import WeightedGraph
from eigencut._runtime.jit import kernel, subroutine
from eigencut._typing import Floats, Ints

# A cluster looks for a partner again when its volume has grown by this factor, so that a hub which takes in
# many small clusters does not scan its edges for each.
_REGROWTH = 1.1
# Fitted: a neighbour counts as having this share of a cluster's volume at least. Else a tiny clump behind a
# real boundary would be the partner of each cluster beside it, and keep those from merging with one another.
_LEAST_PARTNER = 0.1
# Fitted: a cluster's host is the neighbour with its heaviest link among those of this many times its volume.
# A group must stand apart from its host too. Else two clumps in a tail would shield each other.
_HOST = 10.0
# A merge changes its neighbours' worth too. Among this few clusters, all are rated afresh after each.
_EXACT_MERGES = 100
# Among more, a key may be out of date by this share. Else all of a hub's satellites would be rated again
# after each one joined it.
_STALE_KEY = 0.01
# Fitted: beyond this many stored edges, scanning them is so dear that these looser two hold.
_MANY_EDGES, _LOOSE_REGROWTH, _LOOSE_STALE_KEY = 300_000, 3.0, 0.7


class Merges(NamedTuple):
    """Step t merges cluster pairs[t, 0] into pairs[t, 1]. A cluster is named by one of its members."""

    pairs: Ints
    keys: Floats  #: what each step was ranked by
    strengths: Floats  #: for each member, that of its last boundary with a partner; infinite if it had none

    def labels(self, steps: int | None = None) -> Ints:
        """The cluster of each member after so many steps, numbered from 0."""
        return merged_labels(self.pairs[:steps], len(self.strengths))


def merged_labels(pairs: Ints, n: int) -> Ints:
    """Labels from 0 for n members, after the first of each pair has been merged into the second."""
    members = np.arange(n, dtype=np.int32)
    parents = members.copy()
    parents[pairs[:, 0]] = pairs[:, 1]
    while not np.array_equal(above := parents[parents], parents):
        parents = above
    return (np.cumsum(parents == members, dtype=np.int32) - 1)[parents]


def merge_unreal(graph: WeightedGraph, totals: Floats, limits: Thresholds) -> Merges:
    """Merge by falling linkage, but never across a real boundary."""
    return _merges(graph, totals, limits, np.zeros(0))


def merge_all(graph: WeightedGraph, totals: Floats, limits: Thresholds, sizeable: Floats) -> Merges:
    """Merge until only the components are left, each time across the boundary that is worth least.

    Its worth is min(share, 1)^(3/4) / (1 + strength^-8). The share is the smaller side's volume or size over
    that in `sizeable`, whichever is more; the second factor stands for the chance that the boundary is real.
    So a tiny clump is worth less than a large real group, but more than an arbitrary cut.
    """
    return _merges(graph, totals, limits, sizeable)


def _merges(graph: WeightedGraph, totals: Floats, limits: Thresholds, sizeable: Floats) -> Merges:
    merges = Merges(np.empty((graph.n, 2), np.int32), np.empty(graph.n), np.full(graph.n, np.inf))
    count = _agglomerate(graph, totals.copy(), limits, sizeable, merges)
    return merges._replace(pairs=merges.pairs[:count], keys=merges.keys[:count])


@subroutine
def _root(parents: Ints, member: int) -> int:
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


@subroutine
def _per_volume(weight: float, volume: float) -> float:
    return weight / volume / np.sqrt(np.sqrt(volume))


@subroutine
def _fill_union(union: Floats, first: Floats, second: Floats, cut: float) -> None:
    """Add up two clusters. A bisection of the union crosses both, or follows their boundary if that is even.

    A low cut is partly luck, so it counts for three quarters of the geometric mean (fitted).
    """
    for column in range(N_TOTALS):
        union[column] = first[column] + second[column]
    union[INNER] += cut
    even = evenness(first, second)
    if cut < even * union[BISECTION]:
        root, followed = np.sqrt(cut / even / union[BISECTION]), min(4 * even, 1.0)
        union[BISECTION] *= (1 - followed) + followed * root * np.sqrt(root)


@subroutine
def _judged(
    totals: Floats, first: int, second: int, cut: float, union: Floats, limits: Thresholds
) -> tuple[int, int, float]:
    """The lighter and the heavier of two clusters, and their boundary's strength. Fills their `union`."""
    light, heavy = (first, second) if totals[first, VOLUME] <= totals[second, VOLUME] else (second, first)
    _fill_union(union, totals[light], totals[heavy], cut)
    return light, heavy, strength(cut, totals[light], totals[heavy], union, limits)


@subroutine
def _worth(first: Floats, second: Floats, sizeable: Floats, cut: float, ratio: float) -> float:
    """See `merge_all`. A last, slight term puts the heavier of two certain boundaries first."""
    share = min(
        max(first[VOLUME] / sizeable[VOLUME], first[SIZE] / sizeable[SIZE]),
        max(second[VOLUME] / sizeable[VOLUME], second[SIZE] / sizeable[SIZE]),
    )
    root, weakness = np.sqrt(min(share, 1.0)), 1 / max(ratio, 1e-3)
    square, slight = weakness * weakness, np.sqrt(np.sqrt(np.sqrt(np.sqrt(cut / first[VOLUME]))))
    return root * np.sqrt(root) / (1 + (square * square) * (square * square) + 1e-3 * slight)


@kernel
def _agglomerate(
    graph: WeightedGraph, totals: Floats, limits: Thresholds, sizeable: Floats, merges: Merges
) -> int:
    """A cluster's key in the heap is brought up to date when it is popped. Returns the number of merges."""
    indptr, indices, weights, _ = graph
    n, count, before = len(totals), 0, -1
    parents, following, last = np.arange(n), np.full(n, -1), np.arange(n)  # members form linked lists
    links, adjacent, scanned, union = np.zeros(n), np.empty(n + 1, np.int64), np.zeros(n), np.empty(N_TOTALS)
    alone, merges_all = np.zeros(n, np.bool_), len(sizeable) > 0
    regrowth, stale = _REGROWTH, _STALE_KEY
    if len(indices) > _MANY_EDGES:
        regrowth, stale = _LOOSE_REGROWTH, _LOOSE_STALE_KEY
    while count > before:
        before, heap = count, [(-np.inf, c) for c in range(n) if parents[c] == c and not alone[c]]
        while heap:
            own = heapq.heappop(heap)[1]
            if parents[own] != own:
                continue
            member, found, scanned[own] = own, 0, totals[own, VOLUME]
            while member >= 0:
                for edge in range(indptr[member], indptr[member + 1]):
                    other = adjacent[found] = _root(parents, indices[edge])
                    found += 1 if links[other] == 0 else 0
                    links[other] += weights[edge]
                member = following[member]
            partner, cut, linkage, merges.strengths[own] = -1, 0.0, -1.0, np.inf
            host, host_cut = -1, 0.0
            for other in adjacent[:found]:
                rate = _per_volume(links[other], max(totals[other, VOLUME], _LEAST_PARTNER * scanned[own]))
                if other != own and rate > linkage:
                    partner, cut, linkage = other, links[other], rate
                if totals[other, VOLUME] > _HOST * scanned[own] and links[other] > host_cut:
                    host, host_cut = other, links[other]
                links[other] = 0.0
            if partner < 0:
                alone[own] = True
                continue
            stands = host_cut > cut and _judged(totals, own, partner, cut, union, limits)[2] >= 1
            if stands and _judged(totals, own, host, host_cut, union, limits)[2] < 1:
                partner, cut, linkage = host, host_cut, _per_volume(host_cut, totals[host, VOLUME])
            light, heavy, ratio = _judged(totals, own, partner, cut, union, limits)
            merges.strengths[own] = ratio
            key = -_per_volume(linkage, scanned[own])
            if merges_all:
                key = _worth(totals[light], totals[heavy], sizeable, cut, ratio)
            if heap and key - stale * abs(key) * (len(heap) > _EXACT_MERGES) > heap[0][0]:
                # A far lighter partner is left to make the match itself, since its edges are fewer to scan.
                if totals[partner, VOLUME] >= _LEAST_PARTNER * scanned[own]:
                    heapq.heappush(heap, (key, own))
            elif merges_all or ratio < 1:
                merges.pairs[count, 0], merges.pairs[count, 1], merges.keys[count] = light, heavy, key
                count += 1
                for column in range(N_TOTALS):
                    totals[heavy, column] = union[column]
                parents[light], following[last[heavy]], last[heavy] = heavy, light, last[light]
                if merges_all and len(heap) < _EXACT_MERGES:
                    break
                if union[VOLUME] > regrowth * scanned[heavy]:
                    heapq.heappush(heap, (key, heavy))
                    scanned[heavy] = union[VOLUME]
    return count
