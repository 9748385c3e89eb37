"""The graph of a picture's pixels."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from eigencut.graph.core import Graph


def image_graph(image: Any) -> Graph:
    """Join neighbouring pixels, the more strongly the more alike they are."""
    pixels = np.atleast_3d(np.asarray(image, np.float64))
    height, width = pixels.shape[:2]
    number = np.arange(height * width).reshape(height, width)
    steps = np.concatenate([np.linalg.norm(np.diff(pixels, axis=axis), axis=2).ravel() for axis in (0, 1)])
    starts, ends = (
        np.r_[number[:-1].ravel(), number[:, :-1].ravel()],
        np.r_[number[1:].ravel(), number[:, 1:].ravel()],
    )
    weights = np.exp(-steps / (steps.mean() or 1.0)) + 1e-4
    half = sparse.csr_array((weights, (starts, ends)), (number.size, number.size))
    return Graph._trusted(half + half.T)
