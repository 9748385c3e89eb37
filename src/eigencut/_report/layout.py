"""Where to put each vertex in the plane."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from eigencut._report.data import ReportData
from eigencut._report.stats import PICTURE_TOL, ReportStats
from eigencut._spectral.embedding import embed
from eigencut._spectral.spectrum import regularized_pairs
from eigencut._typing import Array, Floats, Ints

_MOST_COMPONENTS = 12
_MOST_PROJECTED = 24
# The share of vertices that must lie nearest their own part's centre for a view to be good enough.
_CLEAR_VIEW = 0.7
_CUT_EDGE_LENGTH = 2.2
_STRESS_ROUNDS = 150
_SAMPLE = 20_000


class VertexLayout(NamedTuple):
    """Places for some of the vertices, and a sentence that says how they came about."""

    vertices: Ints
    places: Floats
    how: str


def principal_plane(rows: Array) -> Floats:
    """Dense or sparse rows, projected on the two directions in which a sample of them spreads most.

    This is randomised PCA, by subspace iteration (Halko, Martinsson and Tropp 2011).
    """
    sample = rows[:: 1 + rows.shape[0] // _SAMPLE].astype(np.float64)
    sample = sample / (scale := abs(sample).max() or 1.0)
    mean = np.asarray(sample.mean(axis=0)).ravel()
    directions = np.random.default_rng(0).standard_normal((rows.shape[1], min(rows.shape[1], 8)))
    for _ in range(8):
        directions = linalg.qr(sample.T @ (sample @ directions - mean @ directions), mode="economic")[0]
    turn = linalg.svd(sample @ directions - mean @ directions, full_matrices=False)[2]
    directions = directions @ turn[:2].T
    return _two_columns(rows @ directions - scale * (mean @ directions))


def _two_columns(places: Floats) -> Floats:
    return np.pad(places[:, :2], [(0, 0), (0, max(2 - places.shape[1], 0))])


def stress_layout(data: ReportData) -> Floats:
    """Places whose distances follow those along the edges, for small graphs.

    This is stress majorisation (Gansner, Koren and North 2004), with weights 1 / distance^2.
    """
    edges, n = data.graph.weights.tocoo(), data.graph.n_vertices
    lengths = np.where(data.codes[edges.row] == data.codes[edges.col], 1.0, _CUT_EDGE_LENGTH)
    distances = csgraph.shortest_path(sparse.csr_array((lengths, (edges.row, edges.col)), (n, n)))
    apart = np.isinf(distances)
    distances[apart] = 0.5 * distances[~apart].max() + 2
    pulls = np.divide(1, distances, out=np.zeros((n, n)), where=distances > 0)
    inverse = linalg.pinvh(csgraph.laplacian(pulls**2))
    places = principal_plane(distances) + 1e-2 * np.random.default_rng(0).standard_normal((n, 2))
    points = places[:, 0] + 1j * places[:, 1]
    for _ in range(_STRESS_ROUNDS):
        ratios = pulls / np.maximum(abs(points[:, None] - points), 1e-9)
        points = inverse @ (ratios.sum(axis=1) * points - ratios @ points)
    return principal_plane(np.column_stack([points.real, points.imag]))


def spectral_layout(stats: ReportStats) -> VertexLayout:
    """The view of the eigenvectors that shows most. The graph must have an edge."""
    data, core = stats.data, stats.core
    if stats.is_network:
        wanted = min(2 * data.k + 6, core.n_vertices // 8) if _has_corners(data) else 0
        count = min(max(wanted, data.k, 3), _MOST_PROJECTED, core.n_vertices)
        _, vectors = regularized_pairs(core, count, float((core.degrees / core.n_vertices).sum()))
        return _projected(data, vectors, "eigenvectors (with degrees raised, to tame dangling branches)")
    flat = _component_by_component(stats)
    if _has_corners(data) and _clarity(flat.places, data.codes[flat.vertices]) < _CLEAR_VIEW:
        return _projected(data, stats.pairs.vectors[:, : data.k], "eigenvectors")
    return flat


def _has_corners(data: ReportData) -> bool:
    """Whether the parts are enough, and few enough, to be set around a polygon."""
    return 3 <= data.k <= _MOST_PROJECTED


def part_centres(places: Floats, codes: Ints) -> tuple[Ints, Floats]:
    """The codes that occur, and the mean place of each."""
    sizes = np.bincount(codes)
    means: Array = np.column_stack([np.bincount(codes, column / sizes[codes]) for column in places.T])
    return np.flatnonzero(sizes), means[sizes > 0]


def _clarity(places: Floats, codes: Ints) -> float:
    present, centres = part_centres(places, codes)
    step = 1 + len(places) // _SAMPLE
    return float(np.mean(present[KDTree(centres).query(places[::step])[1]] == codes[::step]))


def _projected(data: ReportData, vectors: Floats, what: str) -> VertexLayout:
    """Rows scaled to length 1, in the linear map that best takes each part to a corner of its own."""
    lengths = np.linalg.norm(vectors, axis=1)
    shown = lengths > 1e-9 * lengths.max()
    vertices, rows = data.kept[shown], vectors[shown] / lengths[shown, None]
    how = f"Each {data.member} is placed by its direction in the {vectors.shape[1]} lowest {what}"
    if not _has_corners(data):
        return VertexLayout(vertices, principal_plane(rows), how + ".")
    angles = 2 * np.pi * data.codes[vertices] / data.k
    evened = rows.T / np.bincount(data.codes)[data.codes[vertices]]  # so that all parts count alike
    view = linalg.lstsq(evened @ rows, evened @ np.column_stack([np.cos(angles), np.sin(angles)]))[0]
    return VertexLayout(vertices, rows @ view, f"{how}; the view is turned to show the {data.noun}s apart.")


def _component_by_component(stats: ReportStats) -> VertexLayout:
    """The first two coordinates of each large component, side by side."""
    data, core = stats.data, stats.core
    how = f"The second and third eigenvectors place each {data.member}, so that heavy edges are short"
    if core.n_components == 1:
        return VertexLayout(data.kept, _squared_up(stats.pairs.coordinates[:, 1:3]), how + ".")
    sizes = np.bincount(core.components)
    largest = np.argsort(-sizes, kind="stable")[:_MOST_COMPONENTS]
    largest = largest[sizes[largest] >= max(sizes.max() / 100, 2)]
    sides = np.sqrt(sizes[largest] / sizes.max())
    members, places = [], []
    for component, side, corner in zip(largest, sides, _shelved(sides), strict=True):
        members.append(np.flatnonzero(core.components == component))
        dim = min(2, len(members[-1]) - 1)
        plane = embed(core.subgraph(members[-1]), dim, mode=data.mode, tol=PICTURE_TOL).coordinates
        places.append(corner + 0.9 * side * _squared_up(plane))
    return VertexLayout(
        data.kept[np.concatenate(members)], np.vstack(places), how + ", in each large component."
    )


def _squared_up(places: Floats) -> Floats:
    """Places stretched to fill the unit square."""
    places = _two_columns(places)
    spans = np.ptp(places, axis=0)
    return (places - places.min(axis=0)) / (spans + (spans == 0))


def _shelved(sides: Floats) -> list[tuple[float, float]]:
    """Lower left corners for squares of falling size, set in rows from the top."""
    width = max(1.5 * np.linalg.norm(sides), sides[:2].sum())
    corners, left, top, height = [], 0.0, 0.0, sides[0]
    for side in sides:
        if left + side > width:
            left, top, height = 0.0, top - height, side
        corners.append((left, top - side))
        left += side
    return corners
