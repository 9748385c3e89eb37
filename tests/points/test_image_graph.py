"""Graphs of pictures, and the segments that they give."""

import numpy as np
import pytest
from PIL import Image

from eigencut import Graph, InputError, cluster, image_graph, spectrum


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
        (np.ones((20, 20, 20)), "two readings; pass channel_axis=None"),
        ("photo.png", "read_image"),
    ],
)
def test_bad_images_are_named(image, message):
    with pytest.raises(InputError, match=message):
        image_graph(image)


@pytest.mark.parametrize("shape", [(3, 4, 5), (1, 6, 2), (4, 1, 1)])
def test_voxels_join_their_six_neighbours(shape):
    volume, places = np.random.default_rng(0).random(shape), np.argwhere(np.ones(shape))
    weights = image_graph(volume, channel_axis=None).weights
    np.testing.assert_array_equal(weights.toarray() > 0, abs(places[:, None] - places).sum(axis=2) == 1)
    np.testing.assert_array_equal(Graph(weights).weights.indices, weights.indices)
    for same in (
        image_graph(volume, spacing=[2, 2, 2]),
        image_graph(volume, mask=np.ones(shape)),
        image_graph(volume[..., None]),
        image_graph(np.array([volume] * 9), channel_axis=0),
    ):
        np.testing.assert_allclose(same.weights.data, weights.data)


def test_a_blank_volume_has_the_modes_of_a_box_of_its_true_size():
    shape, spacing = np.array([5, 6, 9]), np.array([3.0, 1, 1.2])
    found = spectrum(image_graph(np.ones(shape), spacing=spacing), 3, mode="ratio").values
    np.testing.assert_allclose(
        found[1:], np.sort(4 * np.sin(np.pi / 2 / shape) ** 2 / spacing**2)[:2], rtol=2e-4
    )


def test_a_noisy_ball_inside_a_mask_becomes_a_segment():
    distances = np.linalg.norm(np.indices((14, 28, 28)).T * [2, 1, 1] - 13.5, axis=-1).T
    volume, mask = np.random.default_rng(0).normal(distances < 8, 0.1), distances < 14
    labels = cluster(image_graph(volume, mask=mask, spacing=(2, 1, 1)), 2).labels.reshape(mask.shape)
    assert overlaps(labels[mask], (distances < 8)[mask].astype(int)).min() > 0.95
    assert labels[~mask].min() >= 2


@pytest.mark.parametrize("hidden", [-9999, np.nan, np.inf])
def test_hidden_pixels_have_no_effect(hidden):
    picture, mask = np.random.default_rng(0).random((60, 80, 3)), shapes() > 0
    expected, spoilt = image_graph(picture, mask=mask), np.where(mask[..., None], picture, hidden)
    np.testing.assert_array_equal(expected.isolates, np.flatnonzero(~mask))
    planes = np.ma.masked_where(np.array([~mask] * 3), np.moveaxis(spoilt, -1, 0))
    for graph in (image_graph(spoilt, mask=mask), image_graph(planes, channel_axis=0)):
        assert (graph.weights != expected.weights).nnz == 0


def test_a_rectangular_mask_is_a_crop_and_an_empty_one_leaves_no_edge():
    picture, mask = np.random.default_rng(0).random((60, 80)), shapes() == 2
    inner = image_graph(picture, mask=mask).subgraph(np.flatnonzero(mask))
    np.testing.assert_array_equal(inner.weights.data, image_graph(picture[35:55, 30:70]).weights.data)
    assert image_graph(picture, mask=0 * mask).n_edges == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mask": np.ones((6, 5))}, "each of 5 x 6 pixels"),
        ({"spacing": [1, 1, 1]}, "2 positive lengths"),
        ({"spacing": [1, 0]}, "2 positive lengths"),
        ({"spacing": [1, np.nan]}, "2 positive lengths"),
        ({"channel_axis": 0}, "height, width"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        image_graph(np.ones((5, 6)), **options)
