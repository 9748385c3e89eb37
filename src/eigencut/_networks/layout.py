"""Coordinates for drawing a graph."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import sparse

from eigencut._graph.checks import compact
from eigencut._graph.graph import Graph, GraphLike, as_graph
from eigencut._graph.result import VertexResult
from eigencut._networks.attraction import attracted
from eigencut._networks.stress import ALL_PIVOTS, classical_scaling, majorized, pivot_distances
from eigencut._runtime.context import Progress, report_progress, session
from eigencut._typing import Array, Floats
from eigencut._validation import check_count

# Fitted: a component is drawn by its distances if four dimensions, as for a torus, hold this share of them,
# and they spread so far between their quartiles. In a small world with a few long tails they do not.
_FLAT, _DEEP = 0.9, 4.0
# Noise of this size, where an edge is about 1 long, parts the vertices that all pivots see alike.
_NOISE = 0.05
# The space between components, as a share of a component's width, and in all.
_MARGIN, _GAP = 0.05, 1.0


@dataclass(frozen=True, eq=False, repr=False)
class Layout(VertexResult):
    """A drawing of a graph.

    Attributes
    ----------
    coordinates : ndarray of shape (n, dim)
        One row a vertex, between -1 and 1. All axes have one scale, so draw them with equal aspect.
    notes : tuple of str
        How the largest component was drawn.
    """

    coordinates: Floats
    notes: tuple[str, ...]

    def _entries(self) -> Array:
        return self.coordinates

    def __repr__(self) -> str:
        return "Layout({:,} vertices, dim={})".format(*self.coordinates.shape)


def layout(g: GraphLike, dim: int = 2, *, threads: int | None = None, progress: Progress = None) -> Layout:
    """Place the vertices for drawing, in 1, 2 or 3 dimensions, with components side by side.

    Meshes, road maps and small graphs are drawn so that distances follow those along the edges. In other
    networks neighbours attract and all vertices repel, which shows the groups. Heavy edges are short.

    Examples
    --------
    >>> square = Graph.from_edges(list("abcd"), list("bcda"))
    >>> a, b, c, d = layout(square).coordinates
    >>> round(float(np.linalg.norm(a - c) / np.linalg.norm(a - b)), 2)
    1.41
    """
    dim = check_count("dim", dim, 1, 3, "a drawing has up to 3 axes, and embed gives more")
    with session(threads, progress):
        graph, rng = as_graph(g), np.random.default_rng(0)
        if not graph.n_vertices:
            return Layout(np.zeros((0, dim)), (), graph=graph)
        # Largest components first, each in breadth-first order, which keeps neighbours close in memory.
        order = graph.traversal.order
        order = order[np.argsort(-graph.component_sizes[graph.components[order]], kind="stable")]
        weights, start, batches, notes = graph.weights[order][:, order], 0, [], []
        sizes, counts = np.unique_counts(graph.component_sizes)
        for size, count in sorted(zip(sizes.tolist(), counts.tolist(), strict=True), reverse=True):
            span = slice(start, start := start + size * count)
            places, how = _components(compact(weights[span, span]), size, dim, rng)
            batches.append(_upright(places[..., :dim]))
            notes.append(how)
    places, coordinates = _side_by_side(batches), np.empty((graph.n_vertices, dim))
    low, high = places.min(axis=0), places.max(axis=0)
    coordinates[order] = ((2 * places - low - high) / ((high - low).max() or 1.0)).clip(-1, 1)
    several = [f"components side by side: {graph.n_components:,}"] if graph.n_components > 1 else []
    return Layout(coordinates, (notes[0], *several), graph=graph)


def _components(weights: sparse.csr_array, size: int, dim: int, rng: Generator) -> tuple[Floats, str]:
    """Places (components, size, 3) for consecutive components of one size, and how the first was drawn."""
    if size == 1:
        return np.zeros((weights.shape[0], 1, 3)), "no vertex has an edge"
    report_progress("measuring distances")
    known = pivot_distances(weights, size)
    start, shares = classical_scaling(known.distances, dim)
    start[..., :dim] += _NOISE * rng.standard_normal(start[..., :dim].shape)
    low, high = np.quantile(known.distances[:, :: 1 + size // 1000], [0.25, 0.75], axis=1)
    flat = ((shares >= _FLAT) & (np.median(high - low, axis=1) >= _DEEP)) | (size <= ALL_PIVOTS)
    places = majorized(known, start) if flat.any() else start
    for index in np.flatnonzero(~flat):
        span = slice(index * size, (index + 1) * size)
        places[index] = attracted(Graph.unchecked(weights[span, span]), start[index], rng)
    return places, (
        "distances follow those along the edges"
        if flat[0]
        else "neighbours attract and all vertices repel, so nearness means much and distance little"
    )


def _upright(places: Floats) -> Floats:
    """Each component along its principal axes, from the origin, in a box whose volume goes by its size."""
    _, size, dim = places.shape
    places = places - places.mean(axis=1, keepdims=True)
    places = places @ np.linalg.eigh(places.mT @ places)[1][..., ::-1]
    places -= places.min(axis=1, keepdims=True)
    widths = places.max(axis=(1, 2), keepdims=True)
    return places * (size ** (1 / dim) / np.where(widths > 0, widths, 1))


def _side_by_side(batches: list[Floats]) -> Floats:
    """The rows of all components, set in shelves from the top."""
    spans = np.vstack([places.max(axis=1) for places in batches])
    boxes, corners = spans + _MARGIN * spans.max(axis=1, keepdims=True) + _GAP, -spans / 2
    if spans.shape[1] == 1:
        corners = np.cumsum(boxes, axis=0) - boxes
    else:
        shelf = max(boxes[0, 0], np.sqrt(1.2 * boxes[:, 0] @ boxes[:, 1]))
        left = top = bottom = 0.0
        for index, (width, height) in enumerate(boxes[:, :2].tolist()):
            if left + width / 2 > shelf:
                left, top = 0.0, bottom
            corners[index, :2] += left + width / 2, top - height / 2
            left, bottom = left + width, min(bottom, top - height)
    sizes = np.concatenate([np.full(len(places), places.shape[1]) for places in batches])
    return np.vstack([places.reshape(-1, places.shape[2]) for places in batches]) + corners.repeat(sizes, 0)
