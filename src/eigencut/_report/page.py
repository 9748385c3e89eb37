"""The report: one page of HTML that needs no other file and no network. Only its search needs a script."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator, Sequence
from hashlib import sha256
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

import numpy as np

from eigencut import __version__
from eigencut._networks.two_sided import DirectedClustering
from eigencut._partition.partition import Partition
from eigencut._report.data import ReportData
from eigencut._report.markup import prose, section, table, tag
from eigencut._report.members import cards_section, marked, part_name
from eigencut._report.pictures import pictures_of
from eigencut._report.svg import chart_element
from eigencut._report.verdict import Verdict, excess_weights, verdict_of
from eigencut._report.wording import counted, number, visible

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{}'"
_CUT_EDGES, _WORST = 10, 3


def render_page(data: ReportData, title: str, summary: Sequence[tuple[str, str]]) -> str:
    """The page for a result. `summary` holds pairs of a label and a text, to be shown on it."""
    verdict, figures = verdict_of(data), [chart_element(chart) for chart in pictures_of(data)]
    summary = [(label, text) for label, text in summary if not verdict or text not in data.notes]
    facts = tag("section", tag("h2", "Summary"), tag("dl", *_definitions(summary)))
    sections = [_verdict(verdict) if verdict else facts]
    if isinstance(data.result, Partition):
        sections.append(_worst_parts(data, data.result))
    elif data.is_network and data.crossing.any() and not isinstance(data.result, DirectedClustering):
        figures.append(_cut_edges(data))
    sections += figures[:1]
    if data.labels is not None and len(data.labels):
        sections.append(cards_section(data))
    style, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js"))
    policy = _POLICY.format(b64encode(sha256(script.encode()).digest()).decode())
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", visible(title)),
        tag("style", style),
    )
    body = tag(
        "body",
        tag("header", prose("h1", title), tag("p", data.size)),
        *sections,
        tag("div", *figures[1:], *([facts] if verdict else []), class_="grid"),
        tag("footer", f"Made by eigencut {__version__}"),
        tag("script", script),
    )
    return "<!DOCTYPE html>\n" + tostring(tag("html", head, body, lang="en"), "unicode", method="html") + "\n"


def _verdict(verdict: Verdict) -> Element:
    heading = tag("h2", f"{verdict.question} ")
    if verdict.answer:
        heading.append(tag("mark", verdict.answer, class_=verdict.answer.lower()))
    figures = (tag("p", tag("strong", value), label) for value, label in verdict.figures)
    remarks = (prose("p", remark, class_="aside") for remark in verdict.remarks)
    return tag("section", heading, tag("p", verdict.reason), tag("div", *figures), *remarks, id="verdict")


def _definitions(summary: Sequence[tuple[str, str]]) -> Iterator[Element]:
    for at, (label, text) in enumerate(summary):
        if at == 0 or label != summary[at - 1][0]:
            yield tag("dt", label)
        yield prose("dd", text)


def _worst_parts(data: ReportData, result: Partition) -> Element:
    excess, cuts, pieces = excess_weights(result).max(axis=1), data.score.cuts, result.pieces
    worst = [np.argsort(-measure, kind="stable")[:_WORST] for measure in (pieces, excess, cuts)]
    rows: list[list[Element | str]] = [
        [part_name(data, code), f"{excess[code]:+.1%}", number(cuts[code]), number(pieces[code])]
        for code in dict.fromkeys([*worst[0][pieces[worst[0]] > 1], *worst[1], *worst[2]])
    ]
    remark = (
        f"Those in most pieces, the heaviest, and those with the largest cut: up to {_WORST} of each. "
        f"The mean cut of a part is {number(cuts.mean())}."
    )
    listed = table(("Part", "Above target", "Cut", "Pieces"), rows, 1)
    return section("The worst parts", remark, listed, id="worst")


def _cut_edges(data: ReportData) -> Element:
    """The heaviest; and of equal ones, first those that join large hubs."""
    ends, weights = data.edges[0][data.crossing], data.edges[1][data.crossing]
    rows: list[list[Element | str]] = [
        [*(marked(data.colors[end], data.graph.names[end]) for end in ends[edge]), number(weights[edge])]
        for edge in np.lexsort((-data.graph.degrees[ends].min(axis=1), -weights))[:_CUT_EDGES]
    ]
    remark = f"Cut in all: {len(ends):,} of {counted(data.graph.n_edges, 'edge')}."
    return section("The heaviest cut edges", remark, table(("Between", "and", "Weight"), rows, 2))
