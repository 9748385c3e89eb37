"""The default weights of neighbours, which do not depend on the unit of length."""

import numpy as np

from eigencut._typing import Floats, Ints

# A point's scale is the distance to its neighbour of this rank.
_SCALE_RANK = 5
# Neighbourhoods count as no more than this many times wider or narrower than the median one.
_DENSITY_RANGE = 10.0
# No neighbour weighs less. Outliers stay attached, and degrees within reach of float32.
_FLOOR = 1e-6


class Similarity:
    """Weighs the neighbours i and j by ``exp(-d**2 / (s_i * s_j)) * sqrt(c_i * c_j)``.

    The scale s makes sparse and dense clusters equally cohesive. The crowding c, at most 1, is
    inverse to the distance of the farthest neighbour, and draws cuts to where points are few.

    Parameters
    ----------
    distances
        For each point, the ascending distances to its neighbours.
    """

    def __init__(self, distances: Floats) -> None:
        tiny = np.finfo(np.float64).tiny
        self.scales = np.maximum(distances[:, :_SCALE_RANK][:, -1], tiny)
        reaches = np.maximum(distances[:, -1], tiny)
        typical = np.median(reaches)
        reaches = reaches.clip(typical / _DENSITY_RANGE, typical * _DENSITY_RANGE)
        self.root_crowding = np.sqrt(reaches.min() / reaches)

    def weights(self, block: slice, indices: Ints, distances: Floats) -> Floats:
        """The weights of the neighbour lists of a block of points."""
        with np.errstate(over="ignore", invalid="ignore"):
            closeness = np.exp(-(distances / self.scales[block, None]) * (distances / self.scales[indices]))
        return np.fmax(closeness * (self.root_crowding[block, None] * self.root_crowding[indices]), _FLOOR)
