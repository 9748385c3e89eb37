"""Labelled point sets, generated from a seed. Label -1 is noise, which scores leave out."""

from collections.abc import Iterator

import numpy as np

from eigencut._typing import Floats, Ints

Labelled = tuple[Floats, Ints]
Rng = np.random.Generator


def stacked(*groups: Floats, noise: Floats | None = None) -> Labelled:
    """Groups of points as one table, with a label for each group."""
    labels = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    if noise is None:
        return np.vstack(groups), labels
    return np.vstack([*groups, noise]), np.r_[labels, np.full(len(noise), -1)]


def blob(rng: Rng, n: int, centre: object, spread: object = 1.0) -> Floats:
    """A Gaussian cloud."""
    return rng.normal(centre, spread, (n, np.size(centre)))


def arc(rng: Rng, n: int, radius: float, noise: float, turns: float = 1.0) -> Floats:
    """Points scattered around part of a circle."""
    angle = 2 * np.pi * turns * rng.random(n)
    return rng.normal(radius * np.c_[np.cos(angle), np.sin(angle)], noise)


def moons(rng: Rng, n: int, noise: float) -> list[Floats]:
    """Two interleaved half circles."""
    return [arc(rng, n // 2, 1, noise, 0.5), [1, 0.5] - arc(rng, n // 2, 1, noise, 0.5)]


def scattered_blobs(rng: Rng, sizes: object, dim: int, gap: float) -> list[Floats]:
    """Clouds of unit spread whose centres are at least `gap` apart, and often not much more."""
    centres = np.zeros((1, dim))
    for _ in range(np.size(sizes) - 1):
        steps = rng.normal(size=(400, dim))
        steps *= gap * rng.uniform(1, 1.4, (400, 1)) / np.linalg.norm(steps, axis=1, keepdims=True)
        trials = centres[rng.integers(len(centres), size=400)] + steps
        clear = np.linalg.norm(trials[:, None] - centres, axis=2).min(axis=1) >= gap
        centres = np.vstack([centres, trials[clear.argmax()]])
    return [blob(rng, size, centre) for size, centre in zip(np.ravel(sizes), centres, strict=True)]


def spirals(rng: Rng, n: int, arms: int, noise: float) -> list[Floats]:
    """Interleaved spiral arms, denser towards the middle."""
    along = np.linspace(1.5, 10, n)
    turned = [along + 2 * np.pi * arm / arms for arm in range(arms)]
    return [rng.normal(along[:, None] * np.c_[np.cos(angle), np.sin(angle)], noise) for angle in turned]


def sheets(rng: Rng, n: int, count: int, dim: int) -> list[Floats]:
    """Curved five-dimensional sheets that lie close together in many dimensions."""
    shared = rng.normal(size=(5, dim))
    bends = [shared + 0.5 * rng.normal(size=(5, dim)) for _ in range(count)]
    flats = [rng.normal(size=(n, 5)) @ bend / 2 + 0.45 * rng.normal(size=dim) for bend in bends]
    return [rng.normal(np.tanh(flat), 0.4) for flat in flats]


def generated_sets(seed: int) -> Iterator[tuple[str, Labelled]]:
    """Shapes, overlaps, unequal sizes, noise, outliers, repeated rows and many dimensions."""
    rng = np.random.default_rng(seed)
    yield "moons", stacked(*moons(rng, 400, 0.08))
    yield "noisy_moons", stacked(*moons(rng, 1500, 0.13))
    yield "few_moons", stacked(*moons(rng, 100, 0.05))
    yield "rings", stacked(*(arc(rng, 300, radius, 0.1) for radius in (1, 2, 3)))
    yield "ring_and_core", stacked(arc(rng, 200, 4, 0.3), blob(rng, 150, [0, 0], 0.7))
    yield "spirals", stacked(*spirals(rng, 120, 3, 0.08))
    yield "thick_spirals", stacked(*spirals(rng, 600, 2, 0.35))
    first, second = (np.c_[arc(rng, 500, 1, 0), np.zeros(500)] for _ in range(2))
    yield "links", stacked(rng.normal(first, 0.1), rng.normal(second[:, [0, 2, 1]], 0.1) + np.eye(3)[0])
    yield "stripes", stacked(*(blob(rng, 250, [0, 6.5 * row], [8, 1]) for row in range(3)))
    yield "boxes", stacked(*(rng.uniform([x, 0], [x + 1, 2], (500, 2)) for x in (0, 1.12, 2.24)))
    yield "spreads", stacked(blob(rng, 300, [0, 0], 0.4), blob(rng, 300, [6, 0], 2), blob(rng, 300, [13, 2]))
    yield "touching", stacked(*scattered_blobs(rng, [300] * 15, 2, 4))
    yield "overlapping", stacked(*scattered_blobs(rng, [500] * 3, 2, 3))
    yield "small_blobs", stacked(*scattered_blobs(rng, [12] * 6, 2, 6))
    yield "many_blobs", stacked(*scattered_blobs(rng, [40] * 40, 3, 5))
    yield "unequal", stacked(*scattered_blobs(rng, [1500, 600, 200, 60, 30], 2, 6.5))
    yield "rare_group", stacked(*scattered_blobs(rng, [1000, 1000], 2, 7), blob(rng, 20, [30, 30]))
    yield "blobs_10d", stacked(*scattered_blobs(rng, [400, 200, 200, 100, 50], 10, 4.5))
    yield "blobs_100d", stacked(*scattered_blobs(rng, [200] * 5, 100, 5.5))
    yield "sheets", stacked(*sheets(rng, 400, 6, 60))
    yield "heavy_tails", stacked(*(rng.standard_t(2, (400, 2)) + centre for centre in 8 * np.eye(3, 2)))
    yield "background", stacked(*moons(rng, 1000, 0.06), noise=rng.uniform(-2, 3, (150, 2)))
    yield "outliers", stacked(*moons(rng, 600, 0.09), noise=blob(rng, 12, [0, 0], 100))
    far = np.vstack([blob(rng, size, rng.normal(0, 200, 2), 0.5) for size in (3, 6, 12)])
    yield "far_groups", stacked(*scattered_blobs(rng, [500] * 3, 2, 5), noise=far)
    yield "far_island", stacked(*scattered_blobs(rng, [1500] * 2, 2, 5), noise=blob(rng, 25, [90, 90]))
    points, labels = stacked(*scattered_blobs(rng, [2000] * 3, 2, 4.5))
    yield "rounded", (np.round(2 * points), labels)
    points, labels = stacked(*moons(rng, 400, 0.07))
    picks = np.arange(400).repeat(np.minimum(rng.zipf(1.7, 400), 300))
    yield "repeated", (points[picks], labels[picks])
