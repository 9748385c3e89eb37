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
from eigencut._report.chart import INK, Axis, Chart, Dots, Label, Mark, Pixels, Strokes
from eigencut._report.data import ReportData, data_of
from eigencut._report.pictures import pictures_of
from eigencut._report.stats import ReportStats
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


def plot(result: VertexResult, points: Any, image: Any) -> Any:
    """One figure with the verdict and the main picture on top, and the others below them in pairs."""
    with session():
        stats = ReportStats(_with_sources(data_of(result), points, image))
        charts, verdict = pictures_of(stats), verdict_of(stats)
    if not charts:
        raise InputError("the graph has no vertices, so there is nothing to plot")
    heights = [7.2] + [4.2] * math.ceil((len(charts) - 1) / 2)
    figure = pyplot.figure(figsize=(10, sum(heights)), layout="constrained")
    if verdict:
        figures = ";  ".join(f"{value} {label}" for value, label in verdict.figures)
        lines = f"{verdict.question} {verdict.answer}", verdict.reason, figures
        figure.suptitle("\n".join(textwrap.fill(line, 120) for line in lines), fontsize=10, parse_math=False)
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
        raise InputError(
            f"an image of shape {image.shape} does not have one pixel for each of {n:,} vertices"
        )
    if points is None:
        return data
    point_set = as_point_set(points)
    if point_set.rows.shape[0] != n:
        raise InputError(
            f"points has {point_set.rows.shape[0]:,} rows; give one for each of the {n:,} vertices"
        )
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
    _label_axis(axes.xaxis, chart.x)
    _label_axis(axes.yaxis, chart.y)
    axes.spines[["top", "right"] if chart.x.title else slice(None)].set_visible(False)
    axes.annotate(
        textwrap.fill(chart.caption, letters),
        (0.5, 0),
        (0, -4),
        xycoords=("axes fraction", axes.xaxis.label if chart.x.title else "axes fraction"),
        textcoords="offset points",
        ha="center",
        va="top",
        fontsize=8,
        parse_math=False,
    )


def _label_axis(drawn: Any, axis: Axis) -> None:
    ticks = axis.ticks if axis.title else ()
    drawn.set_ticks([value for value, _ in ticks], [text for _, text in ticks], fontsize=8)
    drawn.set_label_text(axis.title, fontsize=9, parse_math=False, usetex=False)


def _draw(axes: Any, chart: Chart, mark: Mark) -> Any:
    match mark:
        case Dots():
            areas = (2 * _POINTS_PER_PIXEL * mark.radii) ** 2
            return axes.scatter(*mark.places.T, areas, mark.colors / 255, edgecolors="white", linewidths=0.3)
        case Strokes():
            style = {"linewidths": _POINTS_PER_PIXEL * mark.width, "linestyles": "--" if mark.dashed else "-"}
            lines = LineCollection(list(mark.places), colors=mark.color, alpha=mark.opacity)
            lines.update(style)
            return axes.add_collection(lines)
        case Pixels():
            how = "antialiased" if mark.smooth else "nearest"
            return axes.imshow(
                mark.rgb, extent=(*chart.x[:2], *chart.y[:2]), aspect="auto", interpolation=how
            )
        case Label():
            return axes.text(
                *mark.place,
                mark.text,
                ha="center",
                va="bottom",
                fontsize=10 if mark.bold else 8,
                fontweight="bold" if mark.bold else "normal",
                path_effects=[patheffects.withStroke(linewidth=2.5, foreground="white")],
                parse_math=False,
                usetex=False,
            )
