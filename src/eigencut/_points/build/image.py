"""The graph of a picture's pixels, or of a volume's voxels."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np
from scipy import sparse

from eigencut._graph.arrays import as_array, untracked
from eigencut._graph.graph import Graph
from eigencut._points.build.point_graph import check_fits
from eigencut._typing import Bools, Floats
from eigencut._validation import check_count
from eigencut.errors import InputError, Option, advice

# These are fitted. The width, in pixels, of the blur that tells outlines from noise: in a picture; in a
# volume, where a narrower one averages as many; and at least, along an axis with a wider spacing.
_BLUR, _VOLUME_BLUR, _LEAST_BLUR = 1.5, 1.0, 0.5
# The blurred slope may exceed the step between two pixels by this share of the median step, which is noise.
_NOISE_ALLOWANCE = 0.5
# A step of the mean size weighs exp(-_CONTRAST), and none less than _FLOOR.
_CONTRAST, _FLOOR = 2.5, 1e-4
_MOST_COLOURS = 4
# The greatest ratio of two spacings.
_MOST_STRETCH = 1e6


def image_graph(
    image: Any, *, mask: Any = None, channel_axis: int | Literal["auto"] | None = "auto", spacing: Any = None
) -> Graph:
    """Join each pixel to the four beside it, or each voxel to six, the more strongly the more alike they are.

    Differences are measured against the picture's own mean difference, so brightness, contrast and
    bit depth have no effect. A slight blur discounts noise, while clean outlines stay sharp.

    Parameters
    ----------
    image
        An array with two or three axes in space and perhaps one of channels, or a Pillow image.
    mask
        True on the pixels to keep. The others, and those that a masked array hides, become isolates,
        and their values have no effect.
    channel_axis
        None if there are no channels. ``"auto"`` takes a last axis of up to 4 for channels, unless `mask`
        or `spacing` shows otherwise, and refuses an array that has two readings.
    spacing
        The distance between pixels along each axis in space. An edge's weight falls with its square.

    Returns
    -------
    Graph
        Pixel (row, column) is vertex ``row * width + column``, so labels reshape to the picture or volume.

    Examples
    --------
    >>> from eigencut import cluster
    >>> picture = np.array([[9, 9, 0, 0, 0], [9, 9, 0, 0, 0], [9, 9, 9, 0, 0]])
    >>> cluster(image_graph(picture), 2).labels.reshape(picture.shape)
    array([[0, 0, 1, 1, 1],
           [0, 0, 1, 1, 1],
           [0, 0, 0, 1, 1]])
    """
    mask = None if mask is None else as_array(mask, "an array for mask")
    spacing = None if spacing is None else as_array(spacing, "a list of numbers for spacing")
    stated_axes = mask.ndim if mask is not None else None if spacing is None else spacing.size
    pixels, visible = _checked_pixels(_channels_last(image, channel_axis, stated_axes), mask)
    fineness = _fineness(spacing, visible.ndim)
    before = [(slice(None),) * axis for axis in range(visible.ndim)]
    ends = [((*whole, slice(-1)), (*whole, slice(1, None))) for whole in before]  # of each axis's edges
    present = [visible[low] & visible[high] for low, high in ends]
    if not any(edges.any() for edges in present):
        return Graph.unchecked(sparse.csr_array((visible.size, visible.size)))

    slope, sharp, blurred = _slope(pixels, visible, fineness), [], []
    for (low, high), edges in zip(ends, present, strict=True):
        gap = pixels[high] - pixels[low]
        sharp.append(np.sqrt(np.einsum("...k,...k->...", gap, gap)[edges]))
        blurred.append((slope[high] + slope[low])[edges] / 2)
    steps = np.concatenate(sharp)
    steps = np.minimum(np.concatenate(blurred), steps + _NOISE_ALLOWANCE * np.median(steps))
    weights = np.exp(steps * (-_CONTRAST / (steps.mean() or 1.0))) + _FLOOR

    around = np.zeros((*visible.shape, 2 * visible.ndim))  # the neighbours, in the order of their numbers
    for axis, part in enumerate(np.split(weights, np.cumsum(list(map(len, sharp)))[:-1])):
        # As in finite volumes, a weight goes with its face's area over the distance across it.
        (low, high), edges, scaled = ends[axis], present[axis], part * fineness[axis] ** 2
        around[..., axis][high][edges] = around[..., -1 - axis][low][edges] = scaled
    return Graph.unchecked(_grid(around))


def _channels_last(image: Any, channel_axis: Any, stated_axes: int | None) -> np.ma.MaskedArray[Any, Any]:
    """The image with an axis of channels, which comes last. `stated_axes` in space settle an "auto"."""
    if getattr(image, "palette", None) is not None:
        image = image.convert("RGBA")
    pixels = np.ma.asarray(image if np.ma.isMaskedArray(image) else np.asarray(untracked(image)))
    shape = pixels.shape
    if pixels.dtype.kind not in "biuf":
        raise InputError(f"an image must hold real numbers, not {pixels.dtype}; for a file use read_image")
    if isinstance(channel_axis, str) and channel_axis == "auto":
        channel_axis = None if len(shape) < 3 or len(shape) == stated_axes else -1
        if channel_axis and len(shape) <= 4 and shape[-1] > _MOST_COLOURS:
            fault = "seems to have channels first" if shape[0] <= _MOST_COLOURS else "has two readings"
            choices = Option("channel_axis", None), Option("channel_axis", 0), Option("channel_axis", -1)
            raise InputError(
                f"shape {shape} {fault}; ", advice("pass {} for a volume, or else {} or {}", *choices)
            )
    if len(shape) - (channel_axis is not None) not in (2, 3) or not pixels.size:
        raise InputError(
            f"an image has shape (height, width) or (depth, height, width), channels aside, not {shape}"
        )
    if channel_axis is None:
        return pixels[..., None]
    axis = check_count("channel_axis", channel_axis, -len(shape), len(shape) - 1)
    return np.ma.asarray(np.moveaxis(pixels, axis, -1))


def _checked_pixels(image: np.ma.MaskedArray[Any, Any], mask: Any) -> tuple[Floats, Bools]:
    """A copy with values from -1 to 1, and 0 where they are hidden; and which pixels are not."""
    shape = image.shape[:-1]
    size = " x ".join(f"{length:,}" for length in shape)
    check_fits(len(shape) * math.prod(shape), f"an image of {size} pixels", "scale it down")
    visible = np.asarray(~np.ma.getmaskarray(image).any(axis=-1))
    if mask is not None:
        if mask.shape != shape or mask.dtype.kind not in "biuf" or np.isnan(mask).any():
            raise InputError(
                f"the mask must be True or False at each of {size} pixels, not {mask.dtype} {mask.shape}"
            )
        visible &= mask != 0
    pixels = image.data.astype(np.float64, order="C")
    pixels[~visible] = 0
    if not (finite := np.isfinite(pixels).all(axis=-1)).all():
        names, indices = ("slice", "row", "column")[-len(shape) :], np.unravel_index(finite.argmin(), shape)
        place = ", ".join(map("{} {}".format, names, indices))
        raise InputError(
            f"the pixel at {place} is NaN or infinite; fill it in, or hide it with ", Option("mask")
        )
    pixels /= np.abs(pixels).max() or 1.0
    return pixels, visible


def _fineness(spacing: Any, n_axes: int) -> Floats:
    """The least spacing over that of each axis."""
    if spacing is None:
        return np.ones(n_axes)
    is_list = spacing.shape == (n_axes,) and spacing.dtype.kind in "iuf"
    if not (is_list and 0 < spacing.max() / _MOST_STRETCH <= spacing.min() < np.inf):
        raise InputError(
            Option("spacing"),
            f" takes {n_axes} positive lengths of like size, not {spacing.tolist()}",
        )
    return spacing.min() / spacing.astype(np.float64)


def _slope(pixels: Floats, visible: Bools, fineness: Floats) -> Floats:
    """The steepness of the blurred picture, whichever way it runs.

    Were steps along an outline left strong, the blurred band around it would pass for a segment. The blur
    sees only the box around the visible pixels, in which each hidden one copies the nearest visible one.
    """
    from scipy import ndimage

    (box,), slope = ndimage.find_objects(visible.view(np.uint8)), np.zeros(visible.shape)
    pixels, hidden = pixels[box], ~visible[box]
    if hidden.any():
        pixels = pixels[
            tuple(ndimage.distance_transform_edt(hidden, return_distances=False, return_indices=True))
        ]
    widths = np.maximum(fineness * (_VOLUME_BLUR if hidden.squeeze().ndim == 3 else _BLUR), _LEAST_BLUR)
    channels = np.moveaxis(pixels, -1, 0)
    slope[box] = np.sqrt(
        sum(ndimage.gaussian_gradient_magnitude(channel, widths) ** 2 for channel in channels)
    )
    return slope


def _grid(around: Floats) -> sparse.csr_array:
    """The matrix of a grid, from each pixel's weights to its neighbours."""
    *shape, count = around.shape
    n, strides = math.prod(shape), [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    index = np.int32 if around.size < 2**31 else np.int64
    ends = np.arange(n, dtype=index)[:, None] + np.array([*np.negative(strides), *strides[::-1]], index)
    starts = np.arange(0, count * n + 1, count, dtype=index)
    matrix = sparse.csr_array((around.ravel(), ends.clip(0, n - 1).ravel(), starts), (n, n))
    matrix.eliminate_zeros()
    return matrix
