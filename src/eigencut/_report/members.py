"""The page's cards: one for each part, with its measures, what sets it apart and its members."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from eigencut._networks.two_sided import BipartiteClustering, DirectedClustering
from eigencut._partition.partition import Partition
from eigencut._report.colors import hex_color, part_colors
from eigencut._report.data import ReportData
from eigencut._report.markup import section, table, tag
from eigencut._report.verdict import excess_weights
from eigencut._report.wording import counted, number, percent, plural, visible
from eigencut._typing import Array, Ints

# The most that a page holds, and how many of those are in view before a click.
_MOST_NAMES, _MOST_CARDS, _MOST_COLUMNS, _LONGEST_NAME = 20_000, 500, 30, 1000
_ALL_OPEN, _OPEN_NAMES, _OPEN_NUMBERS, _OPEN_CARDS, _OPEN_COLUMNS = 200, 30, 5, 24, 4
# A column is called higher or lower from this many standard deviations on.
_NOTABLE, _TRENDS = 0.3, ("▼ lower", "about the same", "▲ higher")
# A member is marked if its confidence is below this.
_UNSURE = 0.5


def marked(color: Array, name: object) -> Element:
    """A name after a dot of colour."""
    dot = tag("i", style=f"background:{hex_color(color)}")
    return tag("span", dot, tag("bdi", visible(name, _LONGEST_NAME)))


def part_name(data: ReportData, code: int) -> Element:
    """A part's name, with its colour."""
    name = part if isinstance(part := data.parts[code], str) else f"{data.noun.title()} {part}"
    return marked(part_colors(code), name)


def cards_section(data: ReportData) -> Element:
    """The cards of the largest parts, of outliers and of the vertices set aside, under a search box."""
    codes = np.sort(np.argsort(-np.array(data.sizes), kind="stable")[:_MOST_CARDS]).tolist()
    cards = [(part_name(data, code), list(_facts(data, code)), data.members[code]) for code in codes]
    others = list(_other_cards(data))
    # No card lists more than `cap` names: the most that keeps the page within its limit.
    sizes = np.sort([len(members) for *_, members in cards + others])
    cap = int(((_MOST_NAMES - (sizes.cumsum() - sizes)) // np.arange(len(sizes), 0, -1)).max())
    drawn = [
        tag("article", tag("h3", title), *facts, *_names(data, members, cap))
        for title, facts, members in cards + others
    ]
    first = [*drawn[: min(len(cards), _OPEN_CARDS)], *drawn[len(cards) :]]
    body = [tag("div", *first, class_="cards")]
    if rest := drawn[_OPEN_CARDS : len(cards)]:
        body.append(_folded(counted(len(rest), f"more {data.noun}"), tag("div", *rest, class_="cards")))
    remark = f"Only the {len(codes):,} largest of {data.k:,} are shown. " * (len(codes) < data.k)
    if data.image is None:
        remark += _about_names(data, complete=len(codes) == data.k and cap >= sizes[-1])
        box = tag("input", type="search", placeholder="Find a name", aria_label="Find a name", dir="auto")
        body.insert(0, tag("search", box, tag("output"), hidden=""))
    return section(f"The {plural(data.noun)}", remark, *body, id="parts")


def _about_names(data: ReportData, complete: bool) -> str:
    limit = f"This page lists at most {_MOST_NAMES:,} names; for all of them, write the table with -o."
    text = f"{'Every member is listed.' if complete else limit} The most central come first."
    if data.k > 1 and hasattr(data.result, "confidence"):
        text += f" A dashed outline marks a member whose confidence is below {_UNSURE}."
    if data.points is not None:
        text += " Typical values are medians, with the range of the middle half, in the table's own units."
    if data.graph.names == range(len(data.codes)):
        text += " Members are numbered from 0, in the order of the file."
    return text


def _other_cards(data: ReportData) -> Iterator[tuple[Element, list[Element], Ints]]:
    if len(aside := data.members[-1]):
        why = "masked out" if data.image is not None else "without edges"
        text = f"{_size(data, aside)} in no {data.noun}: {why}, or in tiny separate groups."
        yield marked(data.colors[aside[0]], "Set aside"), [tag("p", text)], aside
    if len(outliers := np.flatnonzero(getattr(data.result, "outliers", []))):
        text = f"{_size(data, outliers)} far out from a {data.noun}, and listed there too."
        yield tag("span", "Outliers"), [tag("p", text)], outliers


def _size(data: ReportData, members: Ints) -> str:
    return f"{counted(len(members), data.member)} ({percent(len(members) / len(data.codes))})"


def _facts(data: ReportData, code: int) -> Iterator[Element]:
    score, members = data.score, data.members[code]
    facts = [_size(data, members)]
    if isinstance(result := data.result, Partition):
        weights = zip(np.ravel(result.part_weights[code]), excess_weights(result)[code], strict=True)
        facts += [f"weight {number(weight)} ({excess:+.1%})" for weight, excess in weights]
        facts += [f"cut {number(score.cuts[code])}", counted(result.pieces[code], "piece")]
    elif isinstance(result, DirectedClustering):
        for verb, flows in ("sent to", result.flows[code]), ("received from", result.flows[:, code]):
            if flows.any():
                facts.append(f"{percent(flows.max() / flows.sum())} {verb} cluster {flows.argmax()}")
    elif data.k > 1 and 0 < score.volumes[code] < np.inf:
        facts.append(f"{percent(score.cuts[code] / score.volumes[code])} of its edge weight leads outside")
    yield tag("p", *(tag("span", fact) for fact in facts), class_="facts")
    if data.image is not None:
        where = np.unravel_index(members, data.pixels.shape)
        color = (255 * data.shades[members].mean(axis=0)).round().astype(np.uint8)
        axes = zip(("slices", "rows", "columns")[-len(where) :], where, strict=True)
        place = ", ".join(f"{axis} {along.min():,} to {along.max():,}" for axis, along in axes)
        yield tag("p", marked(color, f"mean colour {hex_color(color)}"), tag("span", place), class_="facts")
    elif data.points is not None:
        yield from _column_tables(data, members)


def _column_tables(data: ReportData, members: Ints) -> Iterator[Element]:
    """The columns in which the members differ most from all rows, first."""
    columns = data.columns
    shifts = columns.shifts(members)
    order = np.argsort(-abs(shifts), kind="stable")[:_MOST_COLUMNS]
    rows: list[Sequence[Element | str]] = []
    for column, (value, spread, usual) in zip(order, columns.typical(members, order), strict=True):
        trend = _TRENDS[np.searchsorted([-_NOTABLE, _NOTABLE], shifts[column])]
        name = tag("bdi", visible(columns.names[column], _LONGEST_NAME))
        rows.append([tag("div", name, tag("small", trend)), tag("div", value, tag("small", spread)), usual])
    headings = "Column", "Typical", "All rows"
    # The numbered columns of an embedding tell a reader nothing.
    count = 0 if len(shifts) > _MOST_COLUMNS and columns.names[0] == "column 1" else _OPEN_COLUMNS
    if count:
        yield table(headings, rows[:count], 1)
    if rest := rows[count:]:
        yield _folded(
            f"{len(rest)} {'more ' * bool(count)}of {len(shifts):,} columns", table(headings, rest, 1)
        )


def _names(data: ReportData, members: Ints, cap: int) -> Iterator[Element]:
    if data.image is not None:
        return
    names, listed, sure = data.graph.names, members[:cap], getattr(data.result, "confidence", None)
    # Numbers say little until one is looked for.
    numbered = isinstance(names, range) or isinstance(data.result, Partition)
    count = _ALL_OPEN if len(names) <= _ALL_OPEN else _OPEN_NUMBERS if numbered else _OPEN_NAMES
    # The rows and the columns of a bipartite graph each get a list, or the busier would hide the others.
    n_rows = len(data.result.row_labels) if isinstance(data.result, BipartiteClustering) else 0
    for side in filter(len, (listed[listed < n_rows], listed[listed >= n_rows])):
        items = [tag("li", visible(names[vertex], _LONGEST_NAME)) for vertex in side.tolist()]
        if sure is not None and data.codes[side[0]] < data.k:
            for at in np.flatnonzero(sure[side] < _UNSURE):
                items[at].set("class", "unsure")
        yield tag("ul", *items[:count])
        if rest := items[count:]:
            yield _folded(counted(len(rest), "more member"), tag("ul", *rest))
    if len(members) > cap:
        yield tag("p", f"Not listed: {len(members) - cap:,}.")


def _folded(summary: str, content: Element) -> Element:
    return tag("details", tag("summary", summary), content)
