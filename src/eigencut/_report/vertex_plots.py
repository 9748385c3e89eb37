"""The pictures that show each vertex in its place: drawing, embedding, points and image."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from eigencut._points.build.point_set import as_point_set
from eigencut._report.chart import (
    INK,
    LARGE,
    MUTED,
    SMALL,
    Axis,
    Chart,
    Dots,
    Label,
    Mark,
    Pixels,
    Strokes,
    axis_over,
)
from eigencut._report.data import Study
from eigencut._report.layout import part_centres, principal_plane, spectral_layout, spring_layout
from eigencut._report.raster import segments, shades, stippled
from eigencut._report.stats import Evidence
from eigencut._report.wording import counted, visible
from eigencut._typing import Floats, Ints

# Graphs up to this size are drawn with edges and names.
_MOST_DRAWN = 400
_MOST_DOTS, _MOST_EDGES, _MOST_NAMES, _MOST_PART_LABELS = 2500, 8000, 30, 32
_LETTER_WIDTH, _LINE_HEIGHT = 6.8, 14
Size = tuple[int, int]


def maps_of(evidence: Evidence) -> list[Chart]:
    """One or two pictures of the vertices, the first of them large."""
    study = evidence.study
    charts: list[Chart] = []
    if study.embedding is not None and study.embedding.shape[1]:
        charts.append(_coordinates(study, study.embedding))
    size = SMALL if charts else LARGE
    if study.image is not None:
        return charts + _image(study, size)
    if study.points is not None:
        charts.append(_points(study, size))
        if as_point_set(study.points).rows.shape[1] == 2:
            return charts
    elif study.graph.n_vertices <= _MOST_DRAWN:
        charts.append(_drawing(evidence, size))
    if study.embedding is None and evidence.core.n_edges:
        charts.append(_embedding(evidence, SMALL if charts else LARGE))
    return charts


def _in_colors(study: Study, *, with_aside: bool = True) -> str:
    if study.labels is None:
        return ""
    aside = "; grey ones were set aside" * (with_aside and len(study.kept) < study.graph.n_vertices)
    return f" Colours are {study.noun}s{aside}."


def _hint(study: Study, vertex: int) -> str:
    name, code = visible(study.graph.names[vertex], 60), study.codes[vertex]
    return f"{name} ({study.noun} {visible(study.parts[code], 30)})" if code < study.k else name


def _with_vertices(chart: Chart, study: Study, vertices: Ints, places: Floats) -> Chart:
    """Add the vertices to a chart, and each part's label amid its members."""
    colors = study.colors[vertices]
    if len(vertices) > _MOST_DOTS:
        dots: Mark = Pixels(stippled(chart.to_pixels(places), colors, chart.size))
    else:
        radius = np.clip(0.15 * chart.size[0] / np.sqrt(len(vertices)), 2, 5)
        hints = [_hint(study, vertex) for vertex in vertices.tolist()]
        dots = Dots(places, colors, np.full(len(vertices), radius), hints)
    labels = _part_labels(chart, study, study.codes[vertices], places)
    return replace(chart, marks=[*chart.marks, dots, *labels])


def _part_labels(chart: Chart, study: Study, codes: Ints, places: Floats) -> list[Label]:
    if not 1 < study.k <= _MOST_PART_LABELS:
        return []
    pixels, labels = chart.to_pixels(places), []
    for code, centre in zip(*part_centres(pixels, codes), strict=True):
        if code < study.k:
            members = np.flatnonzero(codes == code)
            middle = members[np.linalg.norm(pixels[members] - centre, axis=1).argmin()]
            place = _raised(chart, places[middle], 0 if len(places) > _MOST_DOTS else 12)
            labels.append(Label(place, visible(study.parts[code], 16), bold=True))
    return _uncrowded(chart, labels)


def _raised(chart: Chart, place: Floats, pixels: float) -> tuple[float, float]:
    return place[0], place[1] + pixels / chart.size[1] * (chart.y.high - chart.y.low)


def _uncrowded(chart: Chart, labels: list[Label]) -> list[Label]:
    """The labels that do not run into an earlier one."""
    centres = chart.to_pixels(np.reshape([label.place for label in labels], (-1, 2)))
    reaches = np.array([(_LETTER_WIDTH * len(label.text) + 2, _LINE_HEIGHT) for label in labels]) / 2
    kept: list[int] = []
    for at in range(len(labels)):
        if (abs(centres[kept] - centres[at]) > reaches[kept] + reaches[at]).any(axis=1).all():
            kept.append(at)
    return [labels[at] for at in kept]


def _plane(title: str, caption: str, size: Size, places: Floats, names: list[str]) -> Chart:
    """An empty chart around places, with one scale on both axes unless that would flatten them."""
    low, high = places.min(axis=0) / 2, places.max(axis=0) / 2
    scales = (high - low) / size
    reach = np.multiply(size, scales.max()) if scales.max() < 4 * scales.min() else high - low
    x, y = (axis_over(low[at] + high[at] + reach[at] * np.array([-1, 1]), names[at]) for at in (0, 1))
    return Chart(title, caption, size, [], x, y)


def _edge_strokes(evidence: Evidence, places: Floats) -> list[Mark]:
    """The edges in three thicknesses, with those that are cut dashed; none if there are too many."""
    if not 0 < evidence.study.graph.n_edges <= _MOST_EDGES:
        return []
    ends, weights = evidence.edges
    grades = np.searchsorted(np.quantile(weights, [0.6, 0.9]), weights)
    cut = np.isin(np.arange(len(ends)), evidence.crossing)
    opacity = float(np.clip(9 / np.sqrt(len(ends)), 0.12, 0.45))
    return [
        Strokes(places[ends[chosen]], INK if dashed else MUTED, width, opacity, dashed)
        for dashed in (False, True)
        for grade, width in enumerate((0.8, 1.5, 2.6))
        if (chosen := (grades == grade) & (cut == dashed)).any()
    ]


def _drawing(evidence: Evidence, size: Size) -> Chart:
    study, graph = evidence.study, evidence.study.graph
    places = spring_layout(study)
    places = (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 0.7 * np.ptp(places) + 1e-9)
    places += (1 - places.max(axis=0)) / 2
    caption = "Larger dots have more edge weight." + _in_colors(study)
    if len(evidence.crossing):
        caption += " Dashed edges are cut, and are drawn longer than the rest."
    chart = Chart("The graph", caption, size, [], Axis(-0.07, 1.07), Axis(-0.04, 1.07))
    heft = np.sqrt(graph.degrees / (graph.degrees.max() or 1))
    radii = (3.5 + 7.5 * heft) * min(1, (80 / len(places)) ** 0.3) * (size[0] / LARGE[0]) ** 0.6
    dots = Dots(places, study.colors, radii, [_hint(study, vertex) for vertex in range(len(places))])
    leaders = [vertex for code in range(study.k) for vertex in evidence.central_members(code, 1)]
    named = list(dict.fromkeys(leaders + np.argsort(-heft, kind="stable").tolist()))
    names = [
        Label(_raised(chart, places[vertex], radii[vertex] + 8), visible(graph.names[vertex], 20))
        for vertex in named[:_MOST_NAMES]
    ]
    return replace(chart, marks=[*_edge_strokes(evidence, places), dots, *_uncrowded(chart, names)])


def _embedding(evidence: Evidence, size: Size) -> Chart:
    study = evidence.study
    layout = spectral_layout(evidence)
    caption = layout.how + _in_colors(study, with_aside=False)
    if hidden := study.graph.n_vertices - len(layout.vertices):
        caption += f" Not drawn: {counted(hidden, study.member)} of small components."
    chart = Chart("The embedding", caption, size, [], *(axis_over(column, "") for column in layout.places.T))
    if not hidden and _MOST_DRAWN < len(layout.vertices) <= _MOST_DOTS and size == LARGE:
        places = layout.places[np.argsort(layout.vertices)]
        chart = replace(chart, marks=_edge_strokes(evidence, places))
    return _with_vertices(chart, study, layout.vertices, layout.places)


def _scatter(title: str, caption: str, size: Size, study: Study, rows: Floats, names: list[str]) -> Chart:
    """The first two columns of one row a vertex, or a single column against its rank."""
    if rows.shape[1] == 1:
        ranks = np.argsort(np.argsort(rows[:, 0], stable=True))
        rows, names = np.column_stack([rows, ranks]), [*names, "rank"]
    places = rows[:, :2].astype(np.float64)
    chart = _plane(title, caption + _in_colors(study), size, places, names)
    return _with_vertices(chart, study, np.arange(len(places)), places)


def _coordinates(study: Study, coordinates: Floats) -> Chart:
    caption = f"The first coordinates of each {study.member}. They make heavy edges as short as can be."
    return _scatter("The embedding", caption, LARGE, study, coordinates, ["x1", "x2"][: coordinates.shape[1]])


def _points(study: Study, size: Size) -> Chart:
    table = as_point_set(study.points)
    rows, width = table.rows, table.rows.shape[1]
    if width > 2:
        caption = f"The {width:,} columns, seen along the two directions in which the points spread most."
        names = ["first principal component", "second principal component"]
        return _scatter("The points", caption, size, study, principal_plane(rows), names)
    names = [visible(name, 40) for name in table.columns or ["column 1", "column 2"][:width]]
    rows = rows.toarray() if sparse.issparse(rows) else rows
    return _scatter("The points", "Each point at its own coordinates.", size, study, rows, names)


def _image(study: Study, size: Size) -> list[Chart]:
    """The segments, if there are any, and the image as it was read."""
    height, width = study.image.shape[:2]

    def fitted(box: Size) -> tuple[Size, int]:
        scale = min(box[0] / width, box[1] / height)
        return (max(round(width * scale), 1), max(round(height * scale), 1)), int(np.ceil(0.8 / scale))

    shown, step = fitted(size if study.labels is None else SMALL)
    pixels = Pixels((np.round(63 * shades(study.image[::step, ::step])) * (255 / 63)).astype(np.uint8))
    original = Chart("The image", "As it was read.", shown, [pixels])
    if study.labels is None:
        return [original]
    shown, step = fitted(size)
    caption = f"The image in grey, tinted by {study.noun}, with borders between {study.noun}s."
    chart = Chart("The segments", caption, shown, [], Axis(-0.5, width - 0.5), Axis(height - 0.5, -0.5))
    places = np.indices((height, width))[::-1, ::step, ::step].reshape(2, -1).T.astype(np.float64)
    labels = _part_labels(chart, study, study.codes.reshape(height, width)[::step, ::step].ravel(), places)
    return [replace(chart, marks=[Pixels(segments(study, step)), *labels]), original]
