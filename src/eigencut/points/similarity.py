"""Locally scaled weights, which do not depend on the unit of length."""

import numpy as np

from eigencut.arrays import Floats

# A point's scale is the distance to its neighbour of this rank.
_SCALE_RANK = 3
# No neighbour weighs less. Outliers stay attached, and degrees within reach of float32.
_FLOOR = 1e-6


def local_scales(distances: Floats) -> Floats:
    """Each point's own unit of length, from the ascending distances to its neighbours."""
    if not distances.shape[1]:
        return np.ones(len(distances))
    scales = distances[:, min(_SCALE_RANK, distances.shape[1]) - 1]
    return np.maximum(scales, np.finfo(np.float64).tiny)


def local_weights(distances: Floats, own_scales: Floats, neighbor_scales: Floats) -> Floats:
    """exp(-d^2 / (s_i s_j)) for row i of distances, but no less than a floor."""
    with np.errstate(over="ignore"):
        return np.maximum(np.exp(-(distances / own_scales[:, None]) * (distances / neighbor_scales)), _FLOOR)
