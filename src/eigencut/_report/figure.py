"""Drawing a result's charts with Matplotlib, for ``.plot()``."""

from __future__ import annotations

import math
import textwrap
from dataclasses import replace
from typing import Any

import numpy as np

from eigencut._graph.result import VertexResult
from eigencut._points.build.point_set import as_point_set
from eigencut._points.cluster.clustering import PointClustering
from eigencut._report.chart import Chart, Dots, Label, Mark, Pixels, Strokes
from eigencut._report.colors import INK
from eigencut._report.data import ReportData, data_of
from eigencut._report.pictures import pictures_of
from eigencut._report.verdict import verdict_of
from eigencut._runtime.context import session
from eigencut.errors import InputError

try:
    from matplotlib import patheffects, pyplot
    from matplotlib.collections import LineCollection
except ImportError as error:
    raise ImportError(
        "plot() needs Matplotlib, from eigencut's extra 'all'; run: pip install matplotlib"
    ) from error

_POINTS_PER_PIXEL = 0.72
# Without these, Matplotlib takes a name with dollar signs for a formula.
_LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def plot(result: VertexResult, points: Any, image: Any) -> Any:
    """One figure with the verdict and the main picture on top, and the others below them in pairs."""
    with session():
        data = _with_sources(data_of(result), points, image)
        charts, verdict = pictures_of(data), verdict_of(data)
    if not charts:
        raise InputError("the graph has no vertices, so there is nothing to plot")
    heights = [7.2] + [4.2] * math.ceil((len(charts) - 1) / 2)
    figure = pyplot.figure(figsize=(10, sum(heights)), layout="constrained")
    if verdict:
        figures = ";  ".join(f"{value} {label}" for value, label in verdict.figures)
        lines = f"{verdict.question} {verdict.answer}", verdict.reason, figures
        figure.suptitle("\n".join(textwrap.fill(line, 120) for line in lines), fontsize=10, **_LITERAL)
    grid = figure.add_gridspec(len(heights), 2, height_ratios=heights, hspace=0.06)
    for at, chart in enumerate(charts):
        draw_chart(figure.add_subplot(grid[at + 1] if at else grid[0, :]), chart, 70 if at else 140)
    if "inline" in pyplot.get_backend():
        pyplot.close(figure)  # a notebook would otherwise show it twice
    return figure


def _with_sources(data: ReportData, points: Any, image: Any) -> ReportData:
    n = data.graph.n_vertices
    if image is not None:
        image = np.asarray(image)
        for view in (image, image[..., None], np.moveaxis(np.atleast_1d(image), 0, -1)):  # channels last
            if view.ndim in (3, 4) and math.prod(view.shape[:-1]) == n:
                return replace(data, image=view, member="pixel")
        raise InputError(f"an image of shape {image.shape} does not have {n:,} pixels, one a vertex")
    if points is None:
        return data
    point_set = as_point_set(points)
    if (count := point_set.rows.shape[0]) != n:
        raise InputError(f"points has {count:,} rows; give one for each of the {n:,} vertices")
    scaled = isinstance(data.result, PointClustering) and data.result.extension.scaling is not None
    return replace(data, points=point_set, member="point", standardized=scaled)


def draw_chart(axes: Any, chart: Chart, letters: int) -> None:
    """Draw on Matplotlib axes, with the caption below in lines of so many letters."""
    marks: list[Mark] = [mark for mark in chart.marks if not isinstance(mark, Label)]
    marks += [label for label, _ in chart.uncrowded(chart.marks, chart.size[:1])]
    for layer, mark in enumerate(marks):
        _draw(axes, chart, mark).set(zorder=layer / len(chart.marks), clip_on=False)
    axes.set(xlim=chart.x[:2], ylim=chart.y[:2], box_aspect=chart.size[1] / chart.size[0])
    axes.set_title(chart.title, fontsize=11, fontweight="bold", color=INK)
    for drawn, axis in (axes.xaxis, chart.x), (axes.yaxis, chart.y):
        ticks = dict(axis.ticks if axis.title else ())
        drawn.set_ticks(list(ticks), list(ticks.values()), fontsize=8)
        drawn.set_label_text(axis.title, fontsize=9, **_LITERAL)
    axes.spines[["top", "right"] if chart.x.title else slice(None)].set_visible(False)
    caption, below = textwrap.fill(chart.caption, letters), axes.xaxis.label if chart.x.title else axes
    place = {"xycoords": (axes, below), "textcoords": "offset points", "ha": "center", "va": "top"}
    axes.annotate(caption, (0.5, 0), (0, -4), fontsize=8, **place, **_LITERAL)


def _draw(axes: Any, chart: Chart, mark: Mark) -> Any:
    match mark:
        case Dots():
            areas = (2 * _POINTS_PER_PIXEL * mark.radii) ** 2
            return axes.scatter(*mark.places.T, areas, mark.colors / 255, edgecolors="white", linewidths=0.3)
        case Strokes():
            style: Any = {"lw": _POINTS_PER_PIXEL * mark.width, "ls": "--" if mark.dashed else "-"}
            lines = LineCollection(list(mark.places), colors=mark.color, alpha=mark.opacity, **style)
            return axes.add_collection(lines)
        case Pixels():
            extent, how = (*chart.x[:2], *chart.y[:2]), "antialiased" if mark.smooth else "nearest"
            return axes.imshow(mark.rgb, extent=extent, aspect="auto", interpolation=how)
        case Label():
            font = {"size": 10, "weight": "bold"} if mark.bold else {"size": 8}
            halo = {"path_effects": [patheffects.withStroke(linewidth=2.5, foreground="white")]}
            return axes.text(*mark.place, mark.text, ha="center", va="bottom", **font, **halo, **_LITERAL)
