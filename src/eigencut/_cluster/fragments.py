"""Tiny components, which cost nothing to cut off and would use up every cluster."""

from __future__ import annotations

import numpy as np

from eigencut._cluster.boundaries import DWARFED, FEWEST_REAL
from eigencut._typing import Array, Bools, Ints

# Fitted: a component that the largest dwarfs is tiny below this share of an average cluster.
_SMALL = 0.25
# Fitted: vertices with this many neighbours on average are better knit than a tree with a few cycles.
# A component that is not can still stand out, from this share of the largest.
_KNIT, _LOOSE_SHARE = 4.0, 0.02


def find_fragments(all_sizes: Ints, all_ends: Array, counted: Bools, k: int | None, min_k: int) -> Bools:
    """Which of the `counted` components are too small to be given one of k clusters.

    Each has its number of vertices in `all_sizes`, and the sum of their numbers of neighbours in `all_ends`.
    Tiny components are spared if there is a cluster for each, and if they stand out: at least twice
    the size of any that is not spared, and either denser than a tree with a few cycles or not very tiny.
    """
    order = np.flatnonzero(counted)[np.argsort(-all_sizes[counted], kind="stable")]
    sizes, ends = all_sizes[order], all_ends[order]
    kept = np.count_nonzero(sizes > min(sizes[0] / DWARFED, _SMALL * sizes.sum() / (k or 1)))
    dense = ends / sizes >= min(_KNIT, 0.95 * ends[0] / sizes[0])
    plausible = (sizes >= FEWEST_REAL) & (dense | (sizes >= _LOOSE_SHARE * sizes[0]))
    plausible[:kept] = True
    stands_out = np.logical_and.accumulate(plausible) & (sizes >= 2 * np.append(sizes[1:], 0))
    kept = max(kept, 1 + np.flatnonzero(stands_out[:k]).max(initial=0))
    kept = max(kept, 1 + np.searchsorted(np.cumsum(sizes), k or min_k))
    tiny = np.zeros(len(counted), np.bool_)
    tiny[order[kept:]] = True
    return tiny
