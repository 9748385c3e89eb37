"""All the pictures of a result, and those that are not maps: eigenvalues, sweep and matrix."""

from __future__ import annotations

import numpy as np

from eigencut._cluster.degenerate_cuts import is_network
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
from eigencut._report.data import Study
from eigencut._report.raster import matrix_pixels
from eigencut._report.stats import Evidence
from eigencut._report.vertex_plots import maps_of
from eigencut._report.wording import counted, number, plural
from eigencut._runtime.context import report_progress
from eigencut._typing import Floats

_CURVE_POINTS = 500


def pictures_of(evidence: Evidence) -> list[Chart]:
    """The pictures that suit a result, the main one first."""
    study = evidence.study
    if not study.graph.n_vertices:
        return []
    report_progress("drawing")
    charts = maps_of(evidence)
    if study.cut is not None:
        charts.append(_sweep(study, study.cut))
    if evidence.core.n_edges:
        values = evidence.pairs.values if study.eigenvalues is None else study.eigenvalues
        charts += [_eigenvalues(evidence, values), _matrix(evidence)]
    return charts


def _gap_words(study: Study, values: Floats, after: int) -> str:
    low, high = values[after - 1], values[after]
    if high == 0:
        return f" Number {after + 1} is still 0: there are more than {counted(after, 'component')}."
    which = "the widest," if study.labels is None else "the one"
    return (
        " A gap that stands out speaks for as many groups as there are values before it. "
        f"In red is {which} after number {after}, from {number(low)} to {number(high)}."
    )


def _eigenvalues(evidence: Evidence, values: Floats) -> Chart:
    study = evidence.study
    k = evidence.standing.k if evidence.standing else study.k
    caption = "Each small eigenvalue stands for a loosely attached group, and each 0 for a component."
    places = np.column_stack([np.arange(1, len(values) + 1), values])
    after = int(np.diff(values, append=0).argmax()) + 1 if study.labels is None else k
    marks: list[Mark] = [Strokes(places[None], FAINT, 1.5)]
    if after < len(values) and k != 1:
        caption += _gap_words(study, values, after)
        marks.append(Strokes(places[None, after - 1 : after + 1], ACCENT, 3))
    colors = np.where(places[:, :1] <= after, rgb(INK), rgb(FAINT))
    hints = [f"{at}: {value:.6g}" for at, value in enumerate(values, 1)]
    marks.append(Dots(places, colors, np.full(len(values), 4 if len(values) < 30 else 2.5), hints))
    x, y = axis_over(places[:, 0], "number", whole=True), axis_over(values, "eigenvalue")
    return Chart("The eigenvalues and their gap", caption, SMALL, marks, x, y)


def _sweep(study: Study, cut: Cut) -> Chart:
    name, profile = OBJECTIVE_NAMES[cut.objective], cut.profile.clip(max=np.finfo(float).max / 4)
    stretches = np.array_split(np.arange(len(profile)), min(len(profile), _CURVE_POINTS))
    lowest = np.array([stretch[profile[stretch].argmin()] for stretch in stretches])
    levels = {"result": cut.value} | ({"lower bound": study.standing.bound} if study.standing else {})
    heights = np.append(profile[lowest], list(levels.values()))
    if heights.min() > 0 and heights.max() > 100 * heights.min():
        y = log_axis_over(heights := np.log10(heights), name)
    else:
        y = axis_over(np.append(heights, 0), name)
    x = axis_over(np.array([0, len(profile) + 1]), f"{plural(study.member)} before the cut", whole=True)
    marks: list[Mark] = [Strokes(np.column_stack([lowest + 1, heights[: len(lowest)]])[None], INK, 1.5)]
    for level, height, color in zip(levels, heights[len(lowest) :], (ACCENT, MUTED), strict=False):
        marks.append(Strokes(np.array([[[x.low, height], [x.high, height]]]), color, 1.2, dashed=True))
        end, anchor = (0, "start") if color == ACCENT else (len(profile) + 1, "end")
        marks.append(Label((end, height + 0.035 * (y.high - y.low)), level, anchor))
    caption = (
        f"With the {plural(study.member)} in order of score, this is the value of a cut at each place. "
        "A deep, narrow dip is a clear bottleneck."
    )
    if cut.value < profile.min() * (1 - 1e-6):
        caption += " Refinement took the result below the whole curve."
    return Chart("The sweep", caption, SMALL, marks, x, y)


def _matrix(evidence: Evidence) -> Chart:
    study, graph = evidence.study, evidence.study.graph
    if is_network(graph):
        order = evidence.by_centrality
    else:
        along = np.zeros(graph.n_vertices)
        along[study.kept] = evidence.pairs.coordinates[:, 1]
        order = np.lexsort((along, study.codes))
    if study.labels is None:
        caption = f"A mark for each edge, with like {plural(study.member)} next to one another."
    else:
        caption = (
            f"A mark for each edge, with rows and columns sorted by {study.noun}. "
            f"Coloured blocks are the {study.noun}s; dark marks outside them are cut edges."
        )
    caption += " The grey block was set aside." * (len(study.kept) < graph.n_vertices)
    frame = Strokes(np.array([[[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]], float), FAINT)
    marks: list[Mark] = [Pixels(matrix_pixels(study, order), smooth=False), frame]
    return Chart("The adjacency matrix", caption, (300, 300), marks)
