"""The graph of a picture's pixels."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from eigencut._graph.graph import Graph
from eigencut._points.build.point_graph import check_fits
from eigencut._typing import Floats
from eigencut.errors import InputError

# These are fitted. The width, in pixels, of the blur that tells outlines from noise.
_BLUR = 1.5
# The blurred slope may exceed the step between two pixels by this share of the median step, which is noise.
_NOISE_ALLOWANCE = 0.5
# A step of the mean size weighs exp(-_CONTRAST), and none less than _FLOOR.
_CONTRAST, _FLOOR = 2.5, 1e-4
_MOST_COLOURS = 4


def image_graph(image: Any) -> Graph:
    """Join each pixel to the four beside it, the more strongly the more alike they are.

    Differences are measured against the picture's own mean difference, so brightness, contrast and
    bit depth have no effect. A slight blur discounts noise, while clean outlines stay sharp.

    Parameters
    ----------
    image
        An array of shape (height, width) or (height, width, channels), or a Pillow image.

    Returns
    -------
    Graph
        Pixel (row, column) is vertex ``row * width + column``, so labels reshape to the picture.

    Examples
    --------
    >>> from eigencut import cluster
    >>> picture = np.array([[9, 9, 0, 0, 0], [9, 9, 0, 0, 0], [9, 9, 9, 0, 0]])
    >>> cluster(image_graph(picture), 2).labels.reshape(picture.shape)
    array([[0, 0, 1, 1, 1],
           [0, 0, 1, 1, 1],
           [0, 0, 0, 1, 1]])
    """
    pixels = _checked_pixels(image)
    height, width, _ = pixels.shape
    if height * width == 1:
        return Graph.unchecked(sparse.csr_array((1, 1)))
    sharp = _steps(pixels)
    steps = np.minimum(_slopes(pixels), sharp + _NOISE_ALLOWANCE * np.median(sharp))
    return Graph.unchecked(
        _grid(np.exp(steps * (-_CONTRAST / (steps.mean() or 1.0))) + _FLOOR, height, width)
    )


def _checked_pixels(image: Any) -> Floats:
    """A copy with three axes, and values from -1 to 1."""
    if getattr(image, "palette", None) is not None:
        image = image.convert("RGBA")
    pixels = np.asarray(image)
    if pixels.dtype.kind not in "biuf":
        raise InputError(f"an image must hold real numbers, not {pixels.dtype}; for a file use read_image")
    if pixels.ndim not in (2, 3) or not pixels.size:
        raise InputError(
            f"an image has shape (height, width) or (height, width, channels), not {pixels.shape}"
        )
    if pixels.ndim == 3 and len(pixels) <= _MOST_COLOURS < pixels.shape[2]:
        raise InputError(f"shape {pixels.shape} seems to have channels first; use np.moveaxis(image, 0, -1)")
    height, width = pixels.shape[:2]
    check_fits(2 * height * width, f"an image of {height:,} x {width:,} pixels", "scale it down")
    pixels = pixels.reshape(height, width, -1).astype(np.float64)
    if not (finite := np.isfinite(pixels).all(axis=2)).all():
        row, column = divmod(int(finite.argmin()), width)
        raise InputError(f"the pixel at row {row}, column {column} is NaN or infinite; fill it in")
    pixels /= np.abs(pixels).max() or 1.0
    return pixels


def _steps(pixels: Floats) -> Floats:
    """The distance in colour from each pixel to the one below, and then to the one on its right."""
    gaps = (np.diff(pixels, axis=axis) for axis in (0, 1))
    return np.sqrt(np.concatenate([np.einsum("ijk,ijk->ij", gap, gap).ravel() for gap in gaps]))


def _slopes(pixels: Floats) -> Floats:
    """The steepness of the blurred picture at each of the `_steps`, whichever way it runs.

    Were steps along an outline left strong, the blurred band around it would pass for a segment.
    """
    from scipy.ndimage import gaussian_gradient_magnitude

    channels = np.moveaxis(pixels, 2, 0)
    slope = np.sqrt(sum(gaussian_gradient_magnitude(channel, _BLUR) ** 2 for channel in channels))
    return np.concatenate([(slope[1:] + slope[:-1]).ravel(), (slope[:, 1:] + slope[:, :-1]).ravel()]) / 2


def _grid(weights: Floats, height: int, width: int) -> sparse.csr_array:
    """The matrix of weights given in the order of `_steps`."""
    n = height * width
    down, right = np.split(weights, [n - width])
    around = np.zeros((height, width, 4))  # up, left, right, down: the order of their numbers
    around[1:, :, 0] = around[:-1, :, 3] = down.reshape(height - 1, width)
    around[:, 1:, 1] = around[:, :-1, 2] = right.reshape(height, width - 1)
    ends = np.arange(n, dtype=np.int32)[:, None] + np.array([-width, -1, 1, width], np.int32)
    starts = np.arange(0, 4 * n + 1, 4, dtype=np.int32)
    matrix = sparse.csr_array((around.ravel(), ends.clip(0, n - 1).ravel(), starts), (n, n))
    matrix.eliminate_zeros()
    return matrix
