"""All the pictures of a result, and those that do not show each vertex."""

from __future__ import annotations

from itertools import count, pairwise

import numpy as np
from scipy import sparse

from eigencut._cluster.evidence import _STEP
from eigencut._cluster.result import Clustering
from eigencut._cuts.sweep import Cut
from eigencut._partition.partition import Partition
from eigencut._report.bound_gap import OBJECTIVE_NAMES
from eigencut._report.chart import (
    ACCENT,
    GREY,
    INK,
    SMALL,
    Axis,
    Chart,
    Dots,
    Label,
    Mark,
    Pixels,
    Strokes,
    axis_over,
    hex_color,
    log_axis_over,
    part_colors,
)
from eigencut._report.data import ReportData
from eigencut._report.raster import matrix_pixels
from eigencut._report.stats import ReportStats
from eigencut._report.verdict import excess_weights
from eigencut._report.vertex_plots import vertex_plots_of
from eigencut._report.wording import counted, number, plural
from eigencut._runtime.context import report_progress
from eigencut._typing import Floats, Ints

_CURVE_POINTS, _MOST_BRANCHES = 500, 32
# The tree has these levels, in steps of resolution from the one that counted the groups.
_LEVELS = (-2, -1, 0, 1, 2, 4, 7, 12, 20)


def pictures_of(stats: ReportStats) -> list[Chart]:
    """The pictures that suit a result, the main one first."""
    data, result = stats.data, stats.data.result
    if not data.graph.n_vertices:
        return []
    report_progress("drawing")
    charts = vertex_plots_of(stats)
    if isinstance(result, Partition):
        return [*charts, _balance(result)]
    if isinstance(result, Cut):
        charts.append(_sweep(data, result))
    if not stats.core.n_edges:
        return charts
    if isinstance(result, Clustering) and result.candidates:
        charts += [_tree(stats), _candidates(result)]
    if data.labels is None:
        charts.append(_eigenvalues(stats.pairs.values if data.eigenvalues is None else data.eigenvalues))
    return [*charts, _matrix(stats)] if data.points is None and data.image is None else charts


def _bars(heights: Floats, colors: list[str], level: float, x: Axis) -> list[Mark]:
    """Bars from 0 at 0, 1, 2 and so on, and a dashed line at a level."""
    ends = np.array([[(at, 0), (at, height)] for at, height in enumerate(heights)])
    width = min(0.7 * SMALL[0] / (x.high - x.low), 60)
    bars = [Strokes(ends[np.equal(colors, color)], color, width) for color in dict.fromkeys(colors)]
    return [*bars, Strokes(np.array([[(x.low, level), (x.high, level)]]), INK, dashed=True)]


def _balance(result: Partition) -> Chart:
    excess = 100 * excess_weights(result).max(axis=1)
    x = axis_over(np.array([-0.5, result.k - 0.5]), "part", whole=True)
    marks = _bars(excess, [ACCENT if pieces > 1 else GREY for pieces in result.pieces], 0, x)
    y = axis_over(np.append(excess, [-1, 1]), "weight above target, in %")
    caption = "How far each part's weight lies above or below its target. Red parts are in several pieces."
    return Chart("The balance", caption, SMALL, marks, x, y)


def _candidates(result: Clustering) -> Chart:
    ks, strengths = zip(*sorted(result.candidates), strict=True)
    x = Axis(-0.7, len(ks) - 0.3, "number of clusters", [(at, f"{k:,}") for at, k in enumerate(ks)])
    marks = _bars(np.array(strengths), [ACCENT if k == result.k else GREY for k in ks], 1, x)
    marks += [Label((at, strength), f"{strength:.2f}") for at, strength in enumerate(strengths)]
    caption = (
        "In red is the chosen k. A bar grows with how many of the tree's five lowest levels give its k. "
        "One that reaches the dashed line is a clear choice."
    )
    return Chart(
        "The alternatives for k", caption, SMALL, marks, x, axis_over(np.array([0, 1.8]), "strength of k")
    )


def _majority(groups: Ints, labels: Ints, weights: Floats) -> Ints:
    """The label that has most weight in each group."""
    return sparse.csr_array((weights, (groups, labels))).argmax(axis=1)


def _tree(stats: ReportStats) -> Chart:
    """The groups under rising demands on their boundaries, each joined to the next that holds most of it."""
    data, (communities, tree, _, resolution) = stats.data, stats.found
    levels = [tree.groups(resolution / _STEP**level).labels() for level in _LEVELS]
    sizes = np.bincount(communities, minlength=len(levels[0])).astype(float)
    codes = _majority(communities, data.codes[data.kept], np.ones(len(communities)))
    clusters = [_majority(groups, codes, sizes) for groups in levels]
    parents = [_majority(lower, upper, sizes) for lower, upper in pairwise(levels)]
    shown = [np.argsort(-np.bincount(groups, sizes), kind="stable")[:_MOST_BRANCHES] for groups in levels]
    marks, leaves, chosen = list[Mark](), count(), _LEVELS.index(0)

    def branch(at: int, group: int) -> float:
        children = shown[at - 1][parents[at - 1][shown[at - 1]] == group] if at else []
        ends = [branch(at - 1, child) for child in children] or [next(leaves)]
        x, mixed = (ends[0] + ends[-1]) / 2, at > chosen and np.ptp(levels[chosen][levels[at] == group]) > 0
        lines = np.array([[(ends[0], at - 0.5), (ends[-1], at - 0.5)], [(x, at - 0.5), (x, at + 0.5)]])
        marks.append(Strokes(lines, GREY if mixed else hex_color(part_colors(clusters[at][group])), 2.5))
        return x

    for root in shown[-1]:
        branch(len(levels) - 1, root)
    x, counts = Axis(-1, next(leaves)), [len(each) for each in clusters]
    ticks = [(at, f"{_STEP**level:.2g} (k = {counts[at]:,})") for at, level in enumerate(_LEVELS)]
    marks.append(Strokes(np.array([[(x.low, chosen), (x.high, chosen)]]), INK, dashed=True))
    caption = (
        "Groups join at the strength of the boundary between them. A boundary is real from 1 up, and there "
        f"the dashed line crosses {counted(counts[chosen], 'group')}. Colours are clusters."
    )
    caption += f" Only each level's {_MOST_BRANCHES} largest are drawn." * (max(counts) > _MOST_BRANCHES)
    y = Axis(-0.5, len(levels) - 0.5, "strength of the boundary", ticks)
    return Chart("The tree that decided k", caption, SMALL, marks, x, y)


def _eigenvalues(values: Floats) -> Chart:
    caption = "Each small eigenvalue stands for a loosely attached group, and each 0 for a component."
    places = np.column_stack([np.arange(1, len(values) + 1), values])
    marks: list[Mark] = [Strokes(places[None], GREY, 1.5)]
    if np.ptp(values):
        after = int(np.diff(values).argmax()) + 1
        caption += f" In red is the widest gap, from {number(values[after - 1])} to {number(values[after])}."
        marks.append(Strokes(places[None, after - 1 : after + 1], ACCENT, 3))
    hints = [f"{at}: {value:.6g}" for at, value in enumerate(values, 1)]
    radii = np.full(len(values), 4 if len(values) < 30 else 2.5)
    marks.append(Dots(places, part_colors(np.zeros(len(values), int)), radii, hints))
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
    for line, height, color in zip(lines, heights[len(lowest) :], (ACCENT, GREY), strict=False):
        marks.append(Strokes(np.array([[[x.low, height], [x.high, height]]]), color, 1.2, dashed=True))
        marks.append(Label((x.low + (x.high - x.low) * (0.1 if color == ACCENT else 0.85), height), line))
    caption = (
        f"With the {plural(data.member)} in the sweep's order, this is the value of a cut at each place. "
        "A deep, narrow dip is a clear bottleneck."
    )
    if cut.value < profile.min() * (1 - 1e-6):
        caption += " Refinement took the result below the whole curve."
    return Chart("The sweep", caption, SMALL, marks, x, y)


def _matrix(stats: ReportStats) -> Chart:
    data = stats.data
    caption = (
        f"A mark for each edge, with {plural(data.member)} in their order in the drawing, left to right."
    )
    if data.labels is not None:
        caption = (
            f"A mark for each edge, with rows and columns sorted by {data.noun}. "
            f"Coloured blocks are the {plural(data.noun)}; grey marks outside them are cut edges."
        )
    caption += " The grey block was set aside." * (len(data.kept) < data.graph.n_vertices)
    frame = Strokes(np.array([[[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]], float), GREY, opacity=0.5)
    pixels = Pixels(matrix_pixels(data, np.lexsort((stats.places[:, 0], data.codes))), smooth=False)
    return Chart("The adjacency matrix", caption, (300, 300), [pixels, frame])
