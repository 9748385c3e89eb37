"""Graphs of pictures, and the segments that they give."""

import numpy as np
import pytest
from PIL import Image

from eigencut import Graph, InputError, cluster, image_graph


def shapes():
    rows, columns = np.mgrid[:60, :80]
    regions = ((rows - 20) ** 2 + (columns - 20) ** 2 < 150).astype(int)
    regions[35:55, 30:70] = 2
    return regions


def overlaps(labels, regions):
    """Each region's best intersection over union with a segment."""
    shared = np.zeros((regions.max() + 1, labels.max() + 1))
    np.add.at(shared, (regions.ravel(), labels), 1)
    return (shared / (shared.sum(axis=1)[:, None] + shared.sum(axis=0) - shared)).max(axis=1)


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (5, 6), (5, 6, 3)])
def test_pixels_join_their_four_neighbours(shape):
    graph = image_graph(np.random.default_rng(0).random(shape))
    places = np.argwhere(np.ones(shape[:2]))
    expected = abs(places[:, None] - places).sum(axis=2) == 1
    np.testing.assert_array_equal(graph.weights.toarray() > 0, expected)
    np.testing.assert_array_equal(Graph(graph.weights).weights.indices, graph.weights.indices)


def test_weights_ignore_brightness_contrast_and_depth():
    picture = np.random.default_rng(0).integers(256, size=(9, 8), dtype=np.uint8)
    expected = image_graph(picture).weights.data
    for same in (
        picture / 255,
        255 - picture,
        picture * 1e300,
        np.dstack([picture] * 3),
        Image.fromarray(picture),
    ):
        np.testing.assert_allclose(image_graph(same).weights.data, expected, rtol=1e-9)


def test_a_palette_is_read_as_its_colours():
    indexed = Image.fromarray(
        np.random.default_rng(0).integers(256, size=(6, 6, 3), dtype=np.uint8)
    ).quantize(8)
    np.testing.assert_allclose(
        image_graph(indexed).weights.data, image_graph(indexed.convert("RGB")).weights.data
    )


def test_a_blank_picture_is_a_uniform_grid():
    for level in (0.0, 0.3):
        assert np.ptp(image_graph(np.full((6, 9), level)).weights.data) == 0


@pytest.mark.parametrize("palette", [np.array([0.2, 0.5, 0.8]), 0.2 + 0.4 * np.eye(3)])
@pytest.mark.parametrize(("noise", "least"), [(0, 1), (0.1, 0.9)])
def test_shapes_become_segments(palette, noise, least):
    picture = np.random.default_rng(0).normal(palette[shapes()], noise)
    assert overlaps(cluster(image_graph(picture), 3).labels, shapes()).min() >= least


def test_coins_become_segments():
    skimage = pytest.importorskip("skimage")
    from scipy import ndimage

    picture = skimage.data.coins()
    flooded = skimage.segmentation.watershed(
        skimage.filters.sobel(picture), (picture < 30) + 2 * (picture > 150)
    )
    coins = ndimage.label(ndimage.binary_fill_holes(flooded == 2))[0]
    assert (overlaps(cluster(image_graph(picture), 26).labels, coins)[1:] > 0.7).sum() >= 22


@pytest.mark.parametrize(
    ("image", "message"),
    [
        ([[0, 1, 2], [3, 4, np.nan]], "row 1, column 2"),
        (np.ones(5), "height, width"),
        (np.ones((0, 5)), "height, width"),
        (np.ones((3, 20, 20)), "channels first"),
        ("photo.png", "read_image"),
    ],
)
def test_bad_images_are_named(image, message):
    with pytest.raises(InputError, match=message):
        image_graph(image)
