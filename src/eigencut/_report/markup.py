"""Building HTML and SVG as a tree, so that every text is escaped by construction."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from eigencut._report.wording import visible

_RIGHT_TO_LEFT = "\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
_RUNS = re.compile(f"([{_RIGHT_TO_LEFT}]+(?: +[{_RIGHT_TO_LEFT}]+)*)")


def tag(name: str, /, *children: Element | str, **attributes: object) -> Element:
    """An element. In an attribute's name ``_`` stands for ``-``, and a final one is dropped."""
    spelled = {key.rstrip("_").replace("_", "-"): str(value) for key, value in attributes.items()}
    element = Element(name, spelled)
    for child in children:
        if not isinstance(child, str):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + child
        else:
            element.text = (element.text or "") + child
    return element


def prose(name: str, text: str, /, **attributes: object) -> Element:
    """An element for our own words with users' among them, where right-to-left ones reorder no others."""
    runs = enumerate(_RUNS.split(visible(text)))
    return tag(name, *(tag("bdi", run) if at % 2 else run for at, run in runs), **attributes)


def table(headings: Sequence[str], rows: Sequence[Sequence[Element | str]], texts: int) -> Element:
    """A table whose first so many columns hold text, and the others numbers."""
    kinds, element = ["text"] * texts + ["number"] * (len(headings) - texts), tag("table")
    for name, cells in [("th", headings), *(("td", row) for row in rows)]:
        element.append(tag("tr", *(tag(name, cell, class_=kinds[at]) for at, cell in enumerate(cells))))
    return element


def section(heading: str, remark: str, *content: Element, **attributes: object) -> Element:
    """A part of the page, with its small print under the heading."""
    return tag("section", tag("h2", heading), tag("p", remark, class_="aside"), *content, **attributes)
