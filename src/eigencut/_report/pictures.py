"""All the pictures of a result, and those that do not show each vertex."""

from __future__ import annotations

from itertools import count, pairwise

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import dendrogram

from eigencut import Clustering, Cut, Hierarchy, Ordering, Partition
from eigencut._cluster.evidence import _STEP
from eigencut._report.bound_gap import OBJECTIVE_NAMES
from eigencut._report.chart import SMALL, Axis, Chart, Dots, Label, Mark, Pixels, Strokes, axis_over
from eigencut._report.colors import ACCENT, GREY, INK, hex_color, part_colors
from eigencut._report.data import ReportData
from eigencut._report.raster import matrix_pixels
from eigencut._report.verdict import excess_weights
from eigencut._report.vertex_plots import vertex_plots_of
from eigencut._report.wording import counted, number, plural
from eigencut._runtime.context import report_progress
from eigencut._typing import Floats, Ints

_CURVE_POINTS, _MOST_BRANCHES = 500, 32
# The tree has these levels, in steps of resolution from the one that counted the groups.
_LEVELS = (-2, -1, 0, 1, 2, 4, 7, 12, 20)


def pictures_of(data: ReportData) -> list[Chart]:
    """The pictures that suit a result, the main one first."""
    if not data.graph.n_vertices:
        return []
    report_progress("drawing")
    charts, has_edges = vertex_plots_of(data), data.core.n_edges > 0
    match result := data.result:
        case Partition():
            return [*charts, _balance(result)]
        case Ordering() if has_edges:
            return [_matrix(data, result.order, "in their new order")._replace(size=(480, 480)), *charts]
        case Cut():
            charts.append(_sweep(data, result))
        case Clustering() if has_edges and result.candidates:
            charts += [_tree(data), _candidates(result)]
        case Hierarchy() if result.n_leaves > 1:
            charts.append(_dendrogram(data, result))
        case _ if data.eigenvalues is not None:
            charts.append(_eigenvalues(data.eigenvalues))
        case None if has_edges and data.labels is None:
            charts.append(_eigenvalues(data.pairs.values))
    if has_edges and data.is_network:
        how = f"sorted by {data.noun}" if data.k else "in their order in the drawing, left to right"
        charts.append(_matrix(data, np.lexsort((data.places[:, 0], data.codes)), how))
    return charts


def _bars(heights: Floats, colors: list[str], level: float, x: Axis) -> list[Mark]:
    """Bars from 0 at 0, 1, 2 and so on, and a dashed line at a level."""
    ends = np.array([[(at, 0), (at, height)] for at, height in enumerate(heights)])
    width = min(0.7 * SMALL[0] / (x.high - x.low), 60)
    bars = [Strokes(ends[np.equal(colors, color)], color, width) for color in dict.fromkeys(colors)]
    return [*bars, x.level(level, INK)]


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
        "A bar grows with how many of the tree's five lowest levels give its k. The dashed line marks a "
        "clear choice. The chosen k, in red, is the count at level 1, so it need not have the tallest bar."
    )
    y = axis_over(np.array([0, 1.8]), "strength of k")
    return Chart("The alternatives for k", caption, SMALL, marks, x, y)


def _majority(groups: Ints, labels: Ints, weights: Floats) -> Ints:
    """The label that has most weight in each group."""
    return sparse.csr_array((weights, (groups, labels))).argmax(axis=1)


def _tree(data: ReportData) -> Chart:
    """The groups under rising demands on their boundaries, each joined to the next that holds most of it."""
    (communities, tree, _, resolution) = data.found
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
    marks.append(x.level(chosen, INK))
    caption = (
        "Groups join at the strength of the boundary between them. A boundary is real from 1 up, and there "
        f"the dashed line crosses {counted(counts[chosen], 'group')}. Colours are clusters."
    )
    caption += f" Only each level's {_MOST_BRANCHES} largest are drawn." * (max(counts) > _MOST_BRANCHES)
    y = Axis(-0.5, len(levels) - 0.5, "strength of the boundary", ticks)
    return Chart("The tree that decided k", caption, SMALL, marks, x, y)


def _dendrogram(data: ReportData, tree: Hierarchy) -> Chart:
    """The tree's last merges, evenly spaced: the one that leaves k clusters is at height -k - 1/2."""
    linkage, count = tree.linkage.copy(), min(tree.n_leaves, _MOST_BRANCHES)
    linkage[:, 2] = (np.arange(len(linkage)) + count - len(linkage)).clip(0)
    drawn = dendrogram(linkage, count, "lastp", no_plot=True)
    links = np.stack([drawn["icoord"], np.subtract(drawn["dcoord"], count + 0.5)], axis=-1)
    x, y = Axis(0, 10 * count), axis_over(np.array([-1, -0.5 - count]), "number of clusters", whole=True)
    y = y._replace(ticks=[(at, f"{-at:.0f}") for at, _ in y.ticks if at < 0])
    marks = [Strokes(links, GREY, 2), *([x.level(-data.k, ACCENT)] if data.k <= count else [])]
    caption = f"How clusters divide as their number grows to {count}. This page shows k = {data.k:,}."
    return Chart("The tree", caption, SMALL, marks, x, y)


def _eigenvalues(values: Floats) -> Chart:
    caption = "In a graph, each 0 stands for a component, and each small value for a loosely attached group."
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
        y = axis_over(heights := np.log10(heights), f"{name} (log scale)", whole=True)
        y = y._replace(ticks=[(tick, f"{10.0**tick:g}") for tick, _ in y.ticks if abs(tick) <= 308])
    else:
        y = axis_over(np.append(heights, 0), name)
    x = axis_over(np.array([0, len(profile) + 1]), f"{plural(data.member)} before the cut", whole=True)
    marks: list[Mark] = [Strokes(np.column_stack([lowest + 1, heights[: len(lowest)]])[None], INK, 1.5)]
    for line, height, color in zip(lines, heights[len(lowest) :], (ACCENT, GREY), strict=False):
        marks.append(x.level(height, color))
        marks.append(Label((x.low + (x.high - x.low) * (0.1 if color == ACCENT else 0.85), height), line))
    caption = (
        f"With the {plural(data.member)} in the sweep's order, this is the value of a cut at each place. "
        "A deep, narrow dip is a clear bottleneck."
    )
    if cut.value < profile.min() * (1 - 1e-6):
        caption += " Refinement took the result below the whole curve."
    return Chart("The sweep", caption, SMALL, marks, x, y)


def _matrix(data: ReportData, order: Ints, how: str) -> Chart:
    caption = f"A mark for each edge, with the {plural(data.member)} {how}."
    caption += f" Coloured blocks are the {plural(data.noun)}; grey marks are cut edges." * bool(data.k)
    caption += " The grey block was set aside." * (len(data.kept) < data.graph.n_vertices)
    frame = Strokes(np.array([[[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]], float), GREY, opacity=0.5)
    pixels = Pixels(matrix_pixels(data, order), smooth=False)
    return Chart("The adjacency matrix", caption, (300, 300), [pixels, frame])
