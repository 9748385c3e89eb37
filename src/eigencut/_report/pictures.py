"""All the pictures of a result, and those that do not show each vertex: eigenvalues, sweep and matrix."""

from __future__ import annotations

import numpy as np

from eigencut._cuts.sweep import Cut
from eigencut._report.bound_gap import OBJECTIVE_NAMES
from eigencut._report.chart import (
    ACCENT,
    FAINT,
    INK,
    MUTED,
    SMALL,
    Chart,
    Dots,
    Label,
    Mark,
    Pixels,
    Strokes,
    axis_over,
    log_axis_over,
    rgb,
)
from eigencut._report.data import ReportData
from eigencut._report.raster import matrix_pixels
from eigencut._report.stats import ReportStats
from eigencut._report.vertex_plots import vertex_plots_of
from eigencut._report.wording import counted, number, plural
from eigencut._runtime.context import report_progress
from eigencut._typing import Floats

_CURVE_POINTS = 500


def pictures_of(stats: ReportStats) -> list[Chart]:
    """The pictures that suit a result, the main one first."""
    data = stats.data
    if not data.graph.n_vertices:
        return []
    report_progress("drawing")
    charts = vertex_plots_of(stats)
    if data.cut is not None:
        charts.append(_sweep(data, data.cut))
    if stats.core.n_edges:
        values = stats.pairs.values if data.eigenvalues is None else data.eigenvalues
        charts += [_eigenvalues(stats, values), _matrix(stats)]
    return charts


def _gap_words(data: ReportData, values: Floats, after: int) -> str:
    low, high = values[after - 1], values[after]
    if high == 0:
        return f" Number {after + 1} is still 0: there are more than {counted(after, 'component')}."
    which = "the widest," if data.labels is None else "the one"
    return (
        " A gap that stands out speaks for as many groups as there are values before it. "
        f"In red is {which} after number {after}, from {number(low)} to {number(high)}."
    )


def _eigenvalues(stats: ReportStats, values: Floats) -> Chart:
    data = stats.data
    k = stats.bound_gap.k if stats.bound_gap else data.k
    caption = "Each small eigenvalue stands for a loosely attached group, and each 0 for a component."
    places = np.column_stack([np.arange(1, len(values) + 1), values])
    after = int(np.diff(values, append=0).argmax()) + 1 if data.labels is None else k
    marks: list[Mark] = [Strokes(places[None], FAINT, 1.5)]
    if after < len(values) and k != 1:
        caption += _gap_words(data, values, after)
        marks.append(Strokes(places[None, after - 1 : after + 1], ACCENT, 3))
    colors = np.where(places[:, :1] <= after, rgb(INK), rgb(FAINT))
    hints = [f"{at}: {value:.6g}" for at, value in enumerate(values, 1)]
    marks.append(Dots(places, colors, np.full(len(values), 4 if len(values) < 30 else 2.5), hints))
    x, y = axis_over(places[:, 0], "number", whole=True), axis_over(values, "eigenvalue")
    return Chart("The eigenvalues and their gap", caption, SMALL, marks, x, y)


def _sweep(data: ReportData, cut: Cut) -> Chart:
    name, profile = OBJECTIVE_NAMES[cut.objective], cut.profile.clip(max=np.finfo(float).max / 4)
    stretches = np.array_split(np.arange(len(profile)), min(len(profile), _CURVE_POINTS))
    lowest = np.array([stretch[profile[stretch].argmin()] for stretch in stretches])
    lines = {"result": cut.value} | ({"lower bound": data.bound_gap.bound} if data.bound_gap else {})
    heights = np.append(profile[lowest], list(lines.values()))
    if heights.min() > 0 and heights.max() > 100 * heights.min():
        y = log_axis_over(heights := np.log10(heights), name)
    else:
        y = axis_over(np.append(heights, 0), name)
    x = axis_over(np.array([0, len(profile) + 1]), f"{plural(data.member)} before the cut", whole=True)
    marks: list[Mark] = [Strokes(np.column_stack([lowest + 1, heights[: len(lowest)]])[None], INK, 1.5)]
    for line, height, color in zip(lines, heights[len(lowest) :], (ACCENT, MUTED), strict=False):
        marks.append(Strokes(np.array([[[x.low, height], [x.high, height]]]), color, 1.2, dashed=True))
        end, anchor = (0, "start") if color == ACCENT else (len(profile) + 1, "end")
        marks.append(Label((end, height + 0.035 * (y.high - y.low)), line, anchor))
    caption = (
        f"With the {plural(data.member)} in order of score, this is the value of a cut at each place. "
        "A deep, narrow dip is a clear bottleneck."
    )
    if cut.value < profile.min() * (1 - 1e-6):
        caption += " Refinement took the result below the whole curve."
    return Chart("The sweep", caption, SMALL, marks, x, y)


def _matrix(stats: ReportStats) -> Chart:
    data, graph = stats.data, stats.data.graph
    if stats.is_network:
        order = stats.by_centrality
    else:
        along = np.zeros(graph.n_vertices)
        along[data.kept] = stats.pairs.coordinates[:, 1]
        order = np.lexsort((along, data.codes))
    if data.labels is None:
        caption = f"A mark for each edge, with like {plural(data.member)} next to one another."
    else:
        caption = (
            f"A mark for each edge, with rows and columns sorted by {data.noun}. "
            f"Coloured blocks are the {data.noun}s; dark marks outside them are cut edges."
        )
    if len(data.kept) < graph.n_vertices:
        caption += " The grey block was set aside."
    frame = Strokes(np.array([[[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]], float), FAINT)
    marks: list[Mark] = [Pixels(matrix_pixels(data, order), smooth=False), frame]
    return Chart("The adjacency matrix", caption, (300, 300), marks)
