"""Which points lie far from the rest of their cluster."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eigencut._cluster.boundaries import DWARFED
from eigencut._typing import Bools, Floats, Ints

# Tukey's far fence lies this many interquartile ranges above the upper quartile. Even spacing has no range,
# so the fence is at least this many times that quartile: a lattice's corners then stay inside.
_FAR, _LEAST_FACTOR = 3, 1.5
# Fitted: detached pieces that make up more than this share of a cluster are its substance.
_MOST_DETACHED = 0.2


class Outliers(NamedTuple):
    """The fitted points' flags, and each cluster's greatest reach that is still usual."""

    flags: Bools
    fences: Floats


def find_outliers(reaches: Floats, labels: Ints, k: int, components: Ints) -> Outliers:
    """Flag the points whose reach is beyond their cluster's fence, or whose piece of it is tiny and detached.

    A point's reach is the distance to its tenth neighbour, and fences are set on its logarithm. Labels from
    k up belong to no cluster, and are flagged too.
    """
    sizes = np.bincount(labels)
    ordered, starts = reaches[np.lexsort((reaches, labels))], np.cumsum(sizes) - sizes
    lower, upper = (ordered[starts + (sizes - 1) * quarter // 4] for quarter in (1, 3))
    with np.errstate(all="ignore"):
        fences = upper * np.fmax((upper / lower) ** _FAR, _LEAST_FACTOR)
    _, pieces, counts = np.unique(
        components * np.int64(len(sizes)) + labels, return_inverse=True, return_counts=True
    )
    detached = DWARFED * counts[pieces] < sizes[labels]
    detached &= (np.bincount(labels, detached) <= _MOST_DETACHED * sizes)[labels]
    return Outliers((reaches > fences[labels]) | detached | (labels >= k), fences)
