"""What a partition must hold to, after the search: caps, then floors, then parts in one piece."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.sparse import csgraph

from eigencut._multilevel.deep import FLOOR, DeepSearch
from eigencut._multilevel.graph import contract
from eigencut._multilevel.objective import fill_empty_parts
from eigencut._multilevel.packing import exchanged, part_loads, repack
from eigencut._multilevel.pieces import absorb_strays, find_pieces
from eigencut._runtime.context import report_progress
from eigencut._typing import Floats, Ints

#: Unless connected parts are demanded, they may cost this much more cut.
CONNECTION_PRICE = 0.03
# The rest are fitted. Joining pieces takes up to this many attempts, of which this many may go to what is
# not demanded. One in this many is a V-cycle of the whole graph, and the others mend regions.
_ATTEMPTS, _SPARE_ATTEMPTS, _ATTEMPTS_PER_CYCLE = 24, 2, 4
# Unless it is demanded, it is not tried beyond this many stray pieces a part.
_STRAYS_PER_PART = 4
# A V-cycle with no excess to carry off shrinks the graph this many times, down to this many vertices a part.
_SHRINKAGE, _MIN_PER_PART = 16, 16
# One attempt mends up to this many regions. Each has up to this many more parts than it needs for room.
_MAX_REGIONS, _EXTRA_PARTS = 32, 10


class _Faults(NamedTuple):
    """What is wrong with some labels, gravest first."""

    excess: float  #: the load above the caps, in average vertices
    light: int  #: the number of loads under their floors


@dataclass(frozen=True)
class Partitioner(DeepSearch):
    """A search whose result keeps to the caps."""

    connected: bool | None = None  #: True needs a connected graph

    def labels(self, *looser_caps: Floats) -> Ints | None:
        """The best labels found under the caps, or else under the first looser ones that can be met."""
        found = self.searched()
        for caps in (self.caps, *looser_caps):
            search = self if caps is self.caps else replace(self, caps=caps)
            if (fitted := search._fitted(found)) is not None:
                labels = fitted if self.connected is False else search._joined(fitted)
                if labels is not None:
                    return labels
        return None

    def _loads(self, labels: Ints) -> Floats:
        return part_loads(labels, self.graph.loads, len(self.caps))

    def _excesses(self, loads: Floats) -> Floats:
        return np.maximum(loads - self.caps, 0) / self.due.sum(axis=0) * self.graph.n

    def _faults(self, labels: Ints) -> _Faults:
        loads = self._loads(labels)
        return _Faults(float(self._excesses(loads).sum()), int(np.count_nonzero(loads < FLOOR * self.due)))

    def _rebalanced(self, labels: Ints, seed: int = 0) -> Ints:
        """A V-cycle that goes down until a single vertex can carry off the greatest excess."""
        n = int(len(labels) / (self._excesses(self._loads(labels)).max() or _SHRINKAGE))
        return self.cycled(labels, max(n, _MIN_PER_PART * len(self.caps)), seed)

    def _fitted(self, labels: Ints) -> Ints | None:
        """Labels under the caps. What refinement could not balance is left to bin packing."""
        if not any(faults := self._faults(labels)):
            return labels
        loads, k = self.graph.loads, len(self.caps)
        if faults.excess and self._faults(labels := self._rebalanced(labels)).excess:
            if (packed := repack(labels, loads, self.caps)) is None:
                return None
            fill_empty_parts(self.graph, packed, k)
            labels = min(self.cycled(packed, 0), packed, key=self._faults)
        if self._faults(labels).light:
            # A floor is a cap on minus the load.
            raised = exchanged(labels, np.hstack([loads, -loads]), np.hstack([self.caps, -FLOOR * self.due]))
            fill_empty_parts(self.graph, raised, k)
            labels = min(labels, raised, key=self._faults)
        return None if self._faults(labels).excess else labels

    def _joined(self, labels: Ints) -> Ints | None:
        """Labels under the caps with parts in one piece; unless that is demanded, only if it costs little."""
        joined, guarded = labels.copy(), replace(self, guarded=True)
        max_strays = np.inf if self.connected else _STRAYS_PER_PART * len(self.shares)
        if not 0 < absorb_strays(self.graph, joined, max_strays) <= max_strays:
            return labels
        faults, flaws = self._faults(labels), self._faults(joined)
        if flaws <= faults:
            return joined  # which cuts less
        if self.network and not self.connected:
            return labels
        report_progress("joining pieces")
        affordable = (1 + CONNECTION_PRICE) * self.cut(labels)
        cut, spare = self.cut(joined), _SPARE_ATTEMPTS
        for attempt in range(_ATTEMPTS):
            spare -= not (self.connected and flaws.excess)
            hopeless = not self.connected and cut > (1 + CONNECTION_PRICE) * affordable
            if (flaws <= faults and cut <= affordable) or hopeless or spare < 0:
                break
            mend = guarded._mended if flaws.excess and attempt % _ATTEMPTS_PER_CYCLE else guarded._rebalanced
            tried = mend(joined, attempt)
            if (rank := (self._faults(tried), self.cut(tried))) < (flaws, cut):
                joined, (flaws, cut) = tried, rank
        if flaws <= faults and cut <= affordable:
            return joined
        if not self.connected:
            return labels
        # The best connected parts may lie far from the labels given.
        joined = min(joined, guarded.searched(), key=lambda tried: (self._faults(tried), self.cut(tried)))
        return None if self._faults(joined).excess else joined

    def _mended(self, labels: Ints, seed: int) -> Ints:
        """New labels, rebalanced around each overloaded part, in the nearest parts that have room to spare.

        A first V-cycle aims at half the slack, so that full parts make way for the excess behind them.
        """
        labels, k, rng = labels.copy(), len(self.caps), np.random.default_rng(seed)
        neighbours, halfway = contract(self.graph, labels, k).matrix, (self.due + self.caps) / 2
        untouched = np.ones(k, np.bool_)
        for _ in range(_MAX_REGIONS):
            loads = self._loads(labels)
            if not len(crowded := np.flatnonzero((loads > self.caps).any(axis=1) & untouched)):
                break
            nearest = csgraph.breadth_first_order(neighbours, rng.choice(crowded))[0]
            room = (halfway - loads)[nearest].cumsum(axis=0).min(axis=1)
            needed = np.append(room >= 0, True).argmax() + 2  # with one part more
            parts = np.sort(nearest[: needed + rng.integers(_EXTRA_PARTS)])
            untouched[parts] = False
            inside, shares = np.flatnonzero(np.isin(labels, parts)), self.shares[parts]
            graph, old = self.graph.induced(inside), np.searchsorted(parts, labels[inside]).astype(np.int32)
            if not graph.loads.any(axis=0).all():
                continue
            region = replace(self, graph=graph, shares=shares / shares.sum(), caps=self.caps[parts], effort=1)
            new = replace(region, caps=halfway[parts])._rebalanced(region._peeled(old, rng), seed)
            new = region._rebalanced(new, seed)
            whole = len(find_pieces(graph.indptr, graph.indices, new)[1]) == len(parts)
            if whole and region._faults(new) < region._faults(old):
                labels[inside] = parts[new]
        return labels

    def _peeled(self, labels: Ints, rng: Generator) -> Ints:
        """New labels, in which overloaded parts shed half their boundary, with all that hangs on it."""
        labels, tails, heads = labels.copy(), self.graph.tails, self.graph.indices
        stuck = self._excesses(self._loads(labels)).max(axis=1) > 0
        edges = np.flatnonzero(stuck[labels[tails]] & ~stuck[labels[heads]])
        edges = edges[rng.random(len(edges)) < 0.5]
        labels[tails[edges]] = labels[heads[edges]]
        fill_empty_parts(self.graph, labels, len(stuck))
        absorb_strays(self.graph, labels)
        return labels
