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
from eigencut._report.data import ReportData
from eigencut._report.layout import part_centres, principal_plane, spectral_layout, stress_layout
from eigencut._report.raster import segments, shades, stippled
from eigencut._report.stats import ReportStats
from eigencut._report.wording import counted, visible
from eigencut._typing import Floats, Ints

# Graphs up to this size are drawn with edges and names.
_MOST_DRAWN = 400
_MOST_DOTS, _MOST_EDGES, _MOST_NAMES, _MOST_PART_LABELS = 2500, 8000, 30, 32
_LETTER_WIDTH, _LINE_HEIGHT = 6.8, 14
Size = tuple[int, int]


def vertex_plots_of(stats: ReportStats) -> list[Chart]:
    """One or two pictures of the vertices, the first of them large."""
    data = stats.data
    charts: list[Chart] = []
    if data.embedding is not None and data.embedding.shape[1]:
        charts.append(_coordinates(data, data.embedding))
    size = SMALL if charts else LARGE
    if data.image is not None:
        return charts + _image(data, size)
    if data.points is not None:
        charts.append(_points(data, size))
        if as_point_set(data.points).rows.shape[1] == 2:
            return charts
    elif data.graph.n_vertices <= _MOST_DRAWN:
        charts.append(_drawing(stats, size))
    if data.embedding is None and stats.core.n_edges:
        charts.append(_embedding(stats, SMALL if charts else LARGE))
    return charts


def _in_colors(data: ReportData, *, with_aside: bool = True) -> str:
    if data.labels is None:
        return ""
    aside = "; grey ones were set aside" if with_aside and len(data.kept) < data.graph.n_vertices else ""
    return f" Colours are {data.noun}s{aside}."


def _hint(data: ReportData, vertex: int) -> str:
    name, code = visible(data.graph.names[vertex], 60), data.codes[vertex]
    return f"{name} ({data.noun} {visible(data.parts[code], 30)})" if code < data.k else name


def _with_vertices(chart: Chart, data: ReportData, vertices: Ints, places: Floats) -> Chart:
    """Add the vertices to a chart, and each part's label amid its members."""
    colors = data.colors[vertices]
    if len(vertices) > _MOST_DOTS:
        dots: Mark = Pixels(stippled(chart.to_pixels(places), colors, chart.size))
    else:
        radius = np.clip(0.15 * chart.size[0] / np.sqrt(len(vertices)), 2, 5)
        hints = [_hint(data, vertex) for vertex in vertices.tolist()]
        dots = Dots(places, colors, np.full(len(vertices), radius), hints)
    labels = _part_labels(chart, data, data.codes[vertices], places)
    return replace(chart, marks=[*chart.marks, dots, *labels])


def _part_labels(chart: Chart, data: ReportData, codes: Ints, places: Floats) -> list[Label]:
    if not 1 < data.k <= _MOST_PART_LABELS:
        return []
    pixels, labels = chart.to_pixels(places), []
    for code, centre in zip(*part_centres(pixels, codes), strict=True):
        if code < data.k:
            members = np.flatnonzero(codes == code)
            middle = members[np.linalg.norm(pixels[members] - centre, axis=1).argmin()]
            place = _raised(chart, places[middle], 0 if len(places) > _MOST_DOTS else 12)
            labels.append(Label(place, visible(data.parts[code], 16), bold=True))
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


def _edge_strokes(stats: ReportStats, places: Floats) -> list[Mark]:
    """The edges in three thicknesses, with those that are cut dashed; none if there are too many."""
    if not 0 < stats.data.graph.n_edges <= _MOST_EDGES:
        return []
    ends, weights = stats.edges
    grades = np.searchsorted(np.quantile(weights, [0.6, 0.9]), weights)
    cut = np.isin(np.arange(len(ends)), stats.crossing)
    opacity = float(np.clip(9 / np.sqrt(len(ends)), 0.12, 0.45))
    return [
        Strokes(places[ends[chosen]], INK if dashed else MUTED, width, opacity, dashed)
        for dashed in (False, True)
        for grade, width in enumerate((0.8, 1.5, 2.6))
        if (chosen := (grades == grade) & (cut == dashed)).any()
    ]


def _drawing(stats: ReportStats, size: Size) -> Chart:
    data, graph = stats.data, stats.data.graph
    places = stress_layout(data)
    places = (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 0.7 * np.ptp(places) + 1e-9)
    places += (1 - places.max(axis=0)) / 2
    caption = "Larger dots have more edge weight." + _in_colors(data)
    if len(stats.crossing):
        caption += " Dashed edges are cut, and are drawn longer than the rest."
    chart = Chart("The graph", caption, size, [], Axis(-0.07, 1.07), Axis(-0.04, 1.07))
    heft = np.sqrt(graph.degrees / (graph.degrees.max() or 1))
    radii = (3.5 + 7.5 * heft) * min(1, (80 / len(places)) ** 0.3) * (size[0] / LARGE[0]) ** 0.6
    dots = Dots(places, data.colors, radii, [_hint(data, vertex) for vertex in range(len(places))])
    leaders = [vertex for code in range(data.k) for vertex in stats.central_members(code, 1)]
    named = list(dict.fromkeys(leaders + np.argsort(-heft, kind="stable").tolist()))
    names = [
        Label(_raised(chart, places[vertex], radii[vertex] + 8), visible(graph.names[vertex], 20))
        for vertex in named[:_MOST_NAMES]
    ]
    return replace(chart, marks=[*_edge_strokes(stats, places), dots, *_uncrowded(chart, names)])


def _embedding(stats: ReportStats, size: Size) -> Chart:
    data = stats.data
    layout = spectral_layout(stats)
    caption = layout.how + _in_colors(data, with_aside=False)
    if hidden := data.graph.n_vertices - len(layout.vertices):
        caption += f" Not drawn: {counted(hidden, data.member)} of small components."
    chart = Chart("The embedding", caption, size, [], *(axis_over(column, "") for column in layout.places.T))
    if not hidden and _MOST_DRAWN < len(layout.vertices) <= _MOST_DOTS and size == LARGE:
        places = layout.places[np.argsort(layout.vertices)]
        chart = replace(chart, marks=_edge_strokes(stats, places))
    return _with_vertices(chart, data, layout.vertices, layout.places)


def _scatter(title: str, caption: str, size: Size, data: ReportData, rows: Floats, names: list[str]) -> Chart:
    """The first two columns of one row a vertex, or a single column against its rank."""
    if rows.shape[1] == 1:
        ranks = np.argsort(np.argsort(rows[:, 0], stable=True))
        rows, names = np.column_stack([rows, ranks]), [*names, "rank"]
    places = rows[:, :2].astype(np.float64)
    chart = _plane(title, caption + _in_colors(data), size, places, names)
    return _with_vertices(chart, data, np.arange(len(places)), places)


def _coordinates(data: ReportData, coordinates: Floats) -> Chart:
    caption = f"The first coordinates of each {data.member}. They make heavy edges as short as can be."
    return _scatter("The embedding", caption, LARGE, data, coordinates, ["x1", "x2"][: coordinates.shape[1]])


def _points(data: ReportData, size: Size) -> Chart:
    point_set = as_point_set(data.points)
    rows, width = point_set.rows, point_set.rows.shape[1]
    if width > 2:
        caption = f"The {width:,} columns, seen along the two directions in which the points spread most."
        names = ["first principal component", "second principal component"]
        return _scatter("The points", caption, size, data, principal_plane(rows), names)
    names = [visible(name, 40) for name in point_set.columns or ["column 1", "column 2"][:width]]
    rows = rows.toarray() if sparse.issparse(rows) else rows
    return _scatter("The points", "Each point at its own coordinates.", size, data, rows, names)


def _image(data: ReportData, size: Size) -> list[Chart]:
    """The segments, if there are any, and the image as it was read."""
    height, width = data.image.shape[:2]

    def fitted(box: Size) -> tuple[Size, int]:
        scale = min(box[0] / width, box[1] / height)
        return (max(round(width * scale), 1), max(round(height * scale), 1)), int(np.ceil(0.8 / scale))

    shown, step = fitted(size if data.labels is None else SMALL)
    pixels = Pixels((np.round(63 * shades(data.image[::step, ::step])) * (255 / 63)).astype(np.uint8))
    original = Chart("The image", "As it was read.", shown, [pixels])
    if data.labels is None:
        return [original]
    shown, step = fitted(size)
    caption = f"The image in grey, tinted by {data.noun}, with borders between {data.noun}s."
    chart = Chart("The segments", caption, shown, [], Axis(-0.5, width - 0.5), Axis(height - 0.5, -0.5))
    places = np.indices((height, width))[::-1, ::step, ::step].reshape(2, -1).T.astype(np.float64)
    labels = _part_labels(chart, data, data.codes.reshape(height, width)[::step, ::step].ravel(), places)
    return [replace(chart, marks=[Pixels(segments(data, step)), *labels]), original]
