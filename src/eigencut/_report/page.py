"""The report: one page of HTML that needs no other file, no script and no network."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

import numpy as np

from eigencut import __version__
from eigencut._report.bound_gap import BoundGap, cut_share
from eigencut._report.chart import Chart, hex_color, part_colors
from eigencut._report.data import ReportData
from eigencut._report.markup import tag
from eigencut._report.pictures import pictures_of
from eigencut._report.stats import ReportStats
from eigencut._report.svg import svg
from eigencut._report.wording import counted, number, percent, plural, visible
from eigencut._typing import Array

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_MOST_PARTS, _CENTRAL_MEMBERS, _CUT_EDGES, _LONGEST_NAME = 100, 5, 10, 60


def render_page(data: ReportData, title: str, summary: Sequence[tuple[str, str]]) -> str:
    """The page for a result. `summary` holds pairs of a label and a text, to be shown at its foot."""
    stats = ReportStats(data)
    figures = [_figure(chart) for chart in pictures_of(stats)]
    divided = data.k > 0
    if divided and len(stats.crossing):
        figures.append(_cut_edges(stats))
    figures.append(tag("section", tag("h2", "What was read and done"), tag("dl", *_definitions(summary))))
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", visible(title)),
        tag("style", files("eigencut._report").joinpath("page.css").read_text("utf-8")),
    )
    size = f"{counted(data.graph.n_vertices, data.member)}, {counted(data.graph.n_edges, 'edge')}"
    body = tag(
        "body",
        tag("header", tag("h1", visible(title)), tag("p", size)),
        *([_quality(stats, stats.bound_gap)] if stats.bound_gap else []),
        *figures[:1],
        *([_parts(stats)] if divided else []),
        tag("div", *figures[1:], class_="grid"),
        tag("footer", f"Made by eigencut {__version__}"),
    )
    return "<!DOCTYPE html>\n" + tostring(tag("html", head, body, lang="en"), "unicode", method="html") + "\n"


def _figure(chart: Chart) -> Element:
    return tag("figure", tag("h2", chart.title), svg(chart), tag("figcaption", chart.caption))


def _quality(stats: ReportStats, bound_gap: BoundGap) -> Element:
    def figure(value: str, label: str) -> Element:
        return tag("p", tag("strong", value), label)

    notes = [f"{note[:1].upper()}{note[1:]}." for note in stats.data.notes]
    return tag(
        "section",
        tag("div", tag("h2", "How good is this cut?"), tag("p", bound_gap.verdict)),
        figure(number(bound_gap.value), bound_gap.name),
        figure(number(bound_gap.bound), "lower bound"),
        figure(percent(cut_share(stats.score.cut, stats.data.graph)), "of edge weight is cut"),
        _aside(" ".join([bound_gap.meaning, *notes])),
        id="standing",
    )


def _aside(text: str) -> Element:
    return tag("p", text, class_="aside")


def _definitions(summary: Sequence[tuple[str, str]]) -> Iterator[Element]:
    for at, (label, text) in enumerate(summary):
        if at == 0 or label != summary[at - 1][0]:
            yield tag("dt", label)
        yield tag("dd", visible(text))


def _table(headings: Sequence[str], rows: Sequence[Sequence[Element | str]], numeric: range) -> Element:
    def row(kind: str, cells: Sequence[Element | str]) -> Element:
        return tag(
            "tr",
            *(tag(kind, cell, class_="number" if at in numeric else "text") for at, cell in enumerate(cells)),
        )

    return tag(
        "table", tag("thead", row("th", headings)), tag("tbody", *(row("td", cells) for cells in rows))
    )


def _marked(color: Array, name: object) -> Element:
    swatch = tag("i", style=f"background:{hex_color(color)}")
    return tag("span", swatch, tag("bdi", visible(name, _LONGEST_NAME)))


def _vertex_name(data: ReportData, vertex: int) -> str:
    if data.image is None:
        return visible(data.graph.names[vertex], _LONGEST_NAME)
    return "row {} column {}".format(*divmod(vertex, data.image.shape[1]))


def _parts(stats: ReportStats) -> Element:
    data, score = stats.data, stats.score
    shown = np.sort(np.argsort(-score.sizes[: data.k], kind="stable")[:_MOST_PARTS])
    members = 1 if data.image is not None else _CENTRAL_MEMBERS
    rows: list[list[Element | str]] = [
        [
            _marked(color, data.parts[code]),
            number(score.sizes[code]),
            percent(score.sizes[code] / data.graph.n_vertices),
            number(score.conductances[code]),
            ", ".join(_vertex_name(data, vertex) for vertex in stats.central_members(code, members)),
        ]
        for code, color in zip(shown.tolist(), part_colors(shown), strict=True)
    ]
    headings = data.noun.capitalize(), "Size", "Share", "Conductance", "Most central members"
    remark = (
        f"Conductance is the share of a {data.noun}'s edge weight (or the rest's, if that is less) that "
        "leads outside it: near 0 is well separated. Central members have the most edge weight inside it."
    )
    if len(shown) < data.k:
        remark += f" Only the {len(shown)} largest of {data.k:,} are listed."
    table = _table(headings, rows, range(1, 4))
    return tag(
        "section", tag("h2", f"The {plural(data.noun)}"), tag("div", table), _aside(remark), id="parts"
    )


def _cut_edges(stats: ReportStats) -> Element:
    data = stats.data
    rows: list[list[Element | str]] = [
        [*(_marked(data.colors[end], _vertex_name(data, end)) for end in edge.ends), number(edge.weight)]
        for edge in stats.heaviest_cut_edges(_CUT_EDGES)
    ]
    remark = f"Cut in all: {len(stats.crossing):,} of {counted(data.graph.n_edges, 'edge')}."
    table = _table(("Between", "and", "Weight"), rows, range(2, 3))
    return tag("section", tag("h2", "The heaviest cut edges"), table, _aside(remark), id="cut-edges")
