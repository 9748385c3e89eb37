"""The pictures that show each vertex in its place: drawing, embedding, points and image."""

from __future__ import annotations

import numpy as np
from scipy import linalg

from eigencut._report.chart import LARGE, SMALL, Axis, Chart, Dots, Label, Mark, Pixels, Strokes, axis_over
from eigencut._report.colors import GREY, INK
from eigencut._report.columns import pulled_in
from eigencut._report.data import ReportData
from eigencut._report.raster import in_view, segments, stippled
from eigencut._report.wording import counted, plural, short_names, visible
from eigencut._typing import Floats, Ints

# Graphs up to the first size are drawn with names, and up to the second with dots and not pixels.
_MOST_NAMED, _MOST_DOTS = 400, 2500
_MOST_EDGES, _MOST_NAMES, _MOST_PART_LABELS, _MOST_DISCS = 8000, 100, 64, 150
# More clusters than this overlap along two principal components, so a drawing of their graph comes first.
_MOST_IN_A_PLANE = 5
Size = tuple[int, int]


def vertex_plots_of(data: ReportData) -> list[Chart]:
    """One or two pictures of the vertices, the first of them large."""
    charts = []
    if data.embedding is not None and data.embedding.shape[1]:
        caption = f"The first coordinates of each {data.member}."
        charts.append(_scatter("The embedding", caption, LARGE, data, data.embedding[:, :2], ["x1", "x2"]))
    size = SMALL if charts else LARGE
    if data.image is not None:
        return charts + _image(data, size)
    if data.points is None:
        return [*charts, _drawing(data, size)]
    if data.k > _MOST_IN_A_PLANE and len(data.columns.names) > 3 and data.graph.n_edges:
        return [_drawing(data, size, "The points and their neighbours"), *_points(data, SMALL)]
    return charts + _points(data, size)


def _in_colors(data: ReportData) -> str:
    aside = "; grey ones were set aside" * (len(data.kept) < data.graph.n_vertices)
    return "" if data.labels is None else f" Colours are {plural(data.noun)}{aside}."


def _hint(data: ReportData, vertex: int) -> str:
    name, code = visible(data.graph.names[vertex], 200), data.codes[vertex]
    return f"{name}\n{data.noun} {visible(data.parts[code], 200)}" if code < data.k else name


def _vertices(chart: Chart, data: ReportData, places: Floats, radii: Floats | None = None) -> Mark:
    """Dots, or pixels if they are many."""
    if (n := len(places)) > _MOST_DOTS:
        depths = data.depths if places is data.coordinates else None
        return Pixels(stippled(chart.to_pixels(places), data.colors, chart.size, depths))
    radii = np.full(n, np.clip(0.15 * chart.size[0] / np.sqrt(n), 2, 5)) if radii is None else radii
    return Dots(places, data.colors, radii, [_hint(data, vertex) for vertex in range(n)])


def _part_labels(chart: Chart, data: ReportData, codes: Ints, places: Floats) -> list[Label]:
    """The names of the parts, largest first, each at the member nearest to their median."""
    if not 1 < data.k <= _MOST_PART_LABELS or data.depths is not None:
        return []
    pixels, names, labels = chart.to_pixels(places), short_names(data.parts, 16), []
    for code in np.argsort(-np.array(data.sizes), kind="stable"):
        if len(members := np.flatnonzero(codes == code)):
            middle = members[abs(pixels[members] - np.median(pixels[members], axis=0)).sum(axis=1).argmin()]
            labels.append(Label(tuple(places[middle]), names[code], bold=True))
    return labels


def _plane(title: str, caption: str, size: Size, places: Floats, names: list[str]) -> Chart:
    """An empty chart around places, with one scale on both axes unless that would flatten them."""
    low, high = places.min(axis=0) / 2, places.max(axis=0) / 2
    scales = (high - low) / size
    reach = np.multiply(size, scales.max()) if scales.max() < 4 * scales.min() else high - low
    x, y = (axis_over(low[at] + high[at] + reach[at] * np.array([-1, 1]), names[at]) for at in (0, 1))
    return Chart(title, caption, size, [], x, y)


def _edge_strokes(data: ReportData, places: Floats) -> list[Mark]:
    """The edges in three thicknesses, with those that are cut dashed; none if there are too many."""
    if not 0 < data.graph.n_edges <= _MOST_EDGES or len(places) > _MOST_DOTS:
        return []
    ends, weights = data.edges
    grades = np.searchsorted(np.quantile(weights, [0.6, 0.9]), weights)
    opacity = float(np.clip(9 / np.sqrt(len(ends)), 0.12, 0.5))
    return [
        Strokes(places[ends[chosen]], INK if dashed else GREY, width, opacity, dashed)
        for dashed in (False, True)
        for grade, width in enumerate((0.8, 1.5, 2.6))
        if (chosen := (grades == grade) & (data.crossing == dashed)).any()
    ]


def _in_discs(data: ReportData) -> Floats:
    """The layout with each part spread over a disc of its own, as near to where it lay as others allow."""
    points, groups = data.places @ [1, 1j], sorted(filter(len, data.members), key=len, reverse=True)
    wanted = np.array([points[members].mean() for members in groups]) - points.mean()
    least = 0.4 * abs(wanted).max() or 1.0
    across, up = (axis / abs(axis).max(initial=least) for axis in (wanted.real, wanted.imag))
    radii, centres = np.sqrt([len(members) / len(points) for members in groups]), np.zeros(0)
    spiral = np.sqrt(np.arange(4000) / 250) * np.exp(2.4j * np.arange(4000))
    for members, near, radius in zip(groups, 1.3 * across + 0.8j * up, radii, strict=True):
        free = (abs((near + spiral)[:, None] - centres) > radii[: len(centres)] + radius + 0.1).all(axis=1)
        centres = np.append(centres, near + spiral[free.argmax()])
        offsets = points[members] - points[members].mean()
        polar = [abs(offsets), np.angle(offsets)]
        out, around = (np.argsort(polar, stable=True).argsort() + 0.5) / len(members)
        points[members] = centres[-1] - radius * np.sqrt(out) * np.exp(2j * np.pi * around)
    return np.column_stack([points.real, points.imag])


def _drawing(data: ReportData, size: Size, title: str = "The graph") -> Chart:
    graph, places = data.graph, data.places
    caption = f"Joined {plural(data.member)} lie near one another."
    # Discs would make chance clusters look real, and would hide the shape of a mesh or a map.
    real = data.coordinates is None and 1 < data.k <= _MOST_DISCS and data.evidence in ("clear", "weak")
    if real and data.is_network and (len(places) <= _MOST_NAMED or not data.found.tree.geometry.flat):
        caption, places = f"Each {data.noun} fills a disc whose area shows its size.", _in_discs(data)
    if data.depths is not None:
        caption = "The mesh from one side."
    caption += _in_colors(data)
    chart = _plane(title, caption, size, places, ["", ""])
    marks = _edge_strokes(data, places)
    caption += " Dashed edges are cut." * bool(marks and data.crossing.any())
    if len(places) > _MOST_NAMED:
        marks += [_vertices(chart, data, places), *_part_labels(chart, data, data.codes, places)]
        return chart._replace(caption=caption, marks=marks)
    heft = np.sqrt(graph.degrees / (graph.degrees.max() or 1))
    radii = (3.5 + 7.5 * heft) * min(1, (80 / len(places)) ** 0.3) * (size[0] / LARGE[0]) ** 0.6
    leaders = [int(members[0]) for members in data.members[: data.k] if len(members)]
    named = list(dict.fromkeys(leaders + np.argsort(-heft, kind="stable").tolist()))[:_MOST_NAMES]
    tops = places + np.outer(radii, [0, (chart.y.high - chart.y.low) / size[1]])
    names = short_names(graph.names, 22)
    marks += [_vertices(chart, data, places, radii), *(Label(tuple(tops[at]), names[at]) for at in named)]
    return chart._replace(caption=f"{caption} Larger dots have more edge weight.", marks=marks)


def _scatter(title: str, caption: str, size: Size, data: ReportData, rows: Floats, names: list[str]) -> Chart:
    """Two columns of one row a vertex, or a single column against its rank."""
    if rows.shape[1] == 1:
        ranks = np.argsort(np.argsort(rows[:, 0], stable=True))
        rows, names = np.column_stack([rows, ranks]), [names[0], "rank"]
    places = pulled_in(rows)
    if moved := int((places != rows).any(axis=1).sum()):
        caption += f" Far out, and drawn at the edge instead: {counted(moved, data.member)}."
    chart = _plane(title, caption + _in_colors(data), size, places, names)
    labels = _part_labels(chart, data, data.codes, places)
    return chart._replace(marks=[_vertices(chart, data, places), *labels])


def _points(data: ReportData, size: Size) -> list[Chart]:
    """One or two columns as they are. Of more: their principal components, and the two that tell most."""
    columns = data.columns

    def pair(title: str, caption: str, size: Size, chosen: Ints) -> Chart:
        names = [visible(columns.names[column], 200) for column in chosen]
        return _scatter(title, caption, size, data, columns.values(chosen), names)

    if (width := len(columns.names)) <= 2:
        return [pair("The points", "Each point at its own values.", size, np.arange(width))]
    caption = (
        f"The {width:,} {'standardised ' * data.standardized}columns, seen along the two directions in which "
        "the points spread most (their principal components)."
    )
    caption += " Far-out values are capped." * (columns.tamed is not columns.rows)
    charts = [_scatter("The points", caption, size, data, columns.plane(), ["", ""])]
    if data.k > 1:
        largest = sorted(data.members[: data.k], key=len)[-_MOST_PART_LABELS:]
        shifts = np.array([np.sqrt(len(members)) * columns.shifts(members) for members in largest])
        # The second is chosen for what it adds to the first, as in a pivoted QR.
        chosen = linalg.qr(np.vstack([shifts, abs(shifts) / 10]), mode="r", pivoting=True)[1][:2]
        caption = f"The two columns that best tell the {plural(data.noun)} apart, in the table's own units."
        charts.append(pair("The most telling columns", caption, SMALL, chosen))
    return charts


def _image(data: ReportData, size: Size) -> list[Chart]:
    """The segments, if there are any, and the image as it was read."""
    (height, width), what = in_view(data).shape, "middle slice" if data.image.ndim > 3 else "image"

    def fitted(box: Size) -> tuple[Size, int]:
        scale = min(box[0] / width, box[1] / height)
        return (max(round(width * scale), 1), max(round(height * scale), 1)), int(np.ceil(0.8 / scale))

    shown, step = fitted(size if data.labels is None else SMALL)
    pixels = Pixels((np.round(63 * data.shades[in_view(data, step)]) * (255 / 63)).astype(np.uint8))
    original = Chart(f"The {what}", "As it was read.", shown, [pixels])
    if data.labels is None:
        return [original]
    shown, step = fitted(size)
    caption = f"The {what} in grey, tinted by {data.noun}, with borders between {plural(data.noun)}."
    chart = Chart("The segments", caption, shown, [], Axis(-0.5, width - 0.5), Axis(height - 0.5, -0.5))
    places = np.indices((height, width))[::-1, ::step, ::step].reshape(2, -1).T.astype(np.float64)
    labels = _part_labels(chart, data, data.codes[in_view(data, step)].ravel(), places)
    return [chart._replace(marks=[Pixels(segments(data, step)), *labels]), original]
