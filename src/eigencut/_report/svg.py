"""Drawing a chart as SVG inside a page. The page's style sheet sets the fonts."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np

from eigencut._report.chart import Chart, Dots, Label, Mark, Pixels, Strokes, hex_color
from eigencut._report.markup import tag
from eigencut._report.raster import png

_PAD, _BELOW, _DIGIT_WIDTH = 8, 42, 7


def svg(chart: Chart) -> Element:
    """The chart as an element that scales with the page."""
    width, height = chart.size
    left = (
        28 + _DIGIT_WIDTH * max((len(text) for _, text in chart.y.ticks), default=1)
        if chart.y.title
        else _PAD
    )
    box = width + left + _PAD, height + _PAD + (_BELOW if chart.x.title else _PAD)
    return tag(
        "svg",
        *(_draw(chart, mark) for mark in chart.marks),
        *_axes(chart, left),
        viewBox=f"{-left} {-_PAD} {box[0]} {box[1]}",
        width=box[0],
        height=box[1],
        role="img",
        aria_label=chart.title,
    )


def _axes(chart: Chart, left: int) -> Iterator[Element]:
    if not chart.x.title:
        return
    width, height = chart.size
    outline = [f"M0 0V{height}H{width}"]
    for value, text in chart.x.ticks:
        x = chart.to_pixels(np.array([value, chart.y.low]))[0].round(1)
        outline.append(f"M{x} {height}v4")
        yield tag("text", text, x=x, y=height + 14, class_="tick middle")
    for value, text in chart.y.ticks:
        y = chart.to_pixels(np.array([chart.x.low, value]))[1].round(1)
        outline.append(f"M0 {y}h-4")
        yield tag("text", text, x=-7, y=y, class_="tick end")
    yield tag("path", d="".join(outline), class_="axis")
    yield tag("text", chart.x.title, x=width / 2, y=height + 32, class_="tick middle")
    yield tag("text", chart.y.title, x=-height / 2, y=9 - left, transform="rotate(-90)", class_="tick middle")


def _draw(chart: Chart, mark: Mark) -> Element:
    match mark:
        case Dots():
            places, radii = chart.to_pixels(mark.places).round(1).tolist(), mark.radii.round(1).tolist()
            dots = (
                tag("circle", tag("title", hint), cx=x, cy=y, r=radius, fill=hex_color(color))
                for (x, y), color, radius, hint in zip(places, mark.colors, radii, mark.hints, strict=True)
            )
            return tag("g", *dots, class_="dots")
        case Strokes():
            lines = chart.to_pixels(mark.places).round(1).tolist()
            return tag(
                "path",
                d="".join("M" + " ".join(f"{x} {y}" for x, y in line) for line in lines),
                stroke=mark.color,
                stroke_width=mark.width,
                opacity=round(mark.opacity, 2),
                class_="dashed" if mark.dashed else "solid",
            )
        case Pixels():
            return tag(
                "image",
                href="data:image/png;base64," + b64encode(png(mark.rgb)).decode(),
                width=chart.size[0],
                height=chart.size[1],
                preserveAspectRatio="none",
                class_="smooth" if mark.smooth else "blocky",
            )
        case Label():
            x, y = chart.to_pixels(np.array(mark.place)).round(1)
            return tag(
                "text", mark.text, x=x, y=y, class_=f"label {mark.anchor}" + (" bold" if mark.bold else "")
            )
