"""Drawing a chart inside a page. Its marks are SVG and scale; its texts are HTML and keep their size."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from eigencut._report.chart import Chart, Dots, Label, Mark, Pixels, Strokes
from eigencut._report.colors import GREY, INK, hex_color
from eigencut._report.markup import prose, tag
from eigencut._report.raster import png

# The widths of a plot area at which more labels appear. The style sheet has a rule for each but the first.
_WIDTHS = (180, 300, 400, 560, 800)


def chart_element(chart: Chart) -> Element:
    """The chart with its title and caption."""
    (width, height), x, y = chart.size, chart.x, chart.y
    grid = [[(at, y.low), (at, y.high)] for at, _ in x.ticks if x.title]
    grid += [[(x.low, at), (x.high, at)] for at, _ in y.ticks if y.title]
    marks = [Strokes(np.reshape(grid, (-1, 2, 2)), GREY, opacity=0.2), *chart.marks]
    drawn = (_draw(chart, mark) for mark in marks if not isinstance(mark, Label))
    picture = tag("svg", *drawn, viewBox=f"0 0 {width} {height}", role="img", aria_label=chart.title)
    plot = tag("div", picture, *_labels(chart, chart.marks, "label"), class_="plot")
    frame, margin = [plot], 0.0
    if x.title:
        plot.extend(_labels(chart, [Label((at, y.low), text) for at, text in x.ticks], "tick x"))
        frame.append(prose("p", x.title, class_="axis x"))
    if y.title:
        margin = 6 + 2 * max((Label((0, 0), text).reach[0] for _, text in y.ticks), default=0)
        tops = [(f"top:{1 - y.share(np.array(at)):.1%}", text) for at, text in y.ticks]
        plot.extend(tag("span", text, style=top, class_="tick y") for top, text in tops)
        frame.insert(0, prose("p", y.title, class_="axis y"))
    body = tag("div", *frame, class_="frame", style=f"--width:{width}px;--margin:{margin:.0f}px")
    return tag("figure", tag("h2", chart.title), body, prose("figcaption", chart.caption))


def _labels(chart: Chart, marks: Sequence[Mark], kind: str) -> Iterator[Element]:
    for label, width in chart.uncrowded(marks, _WIDTHS):
        x, y = chart.to_pixels(np.array(label.place)) / chart.size
        style = "left:clamp({0:.0f}px,{1:.1%},100% - {0:.0f}px);top:{2:.1%}".format(label.reach[0], x, y)
        yield tag("bdi", label.text, style=style, class_=f"{kind} from{width}" + " bold" * label.bold)


def _draw(chart: Chart, mark: Dots | Strokes | Pixels) -> Element:
    match mark:
        case Dots():
            places, radii = chart.to_pixels(mark.places).round(1).tolist(), mark.radii.round(1).tolist()
            dots = (
                tag("circle", tag("title", hint), cx=x, cy=y, r=radius, color=hex_color(color))
                for (x, y), color, radius, hint in zip(places, mark.colors, radii, mark.hints, strict=True)
            )
            return tag("g", *dots)
        case Strokes():
            lines = chart.to_pixels(mark.places).round(1).tolist()
            return tag(
                "path",
                d="".join("M" + " ".join(f"{x} {y}" for x, y in line) for line in lines),
                stroke="currentColor" if mark.color == INK else mark.color,
                stroke_width=round(mark.width, 1),
                opacity=round(mark.opacity, 2),
                stroke_dasharray="4 3" if mark.dashed else "none",
            )
        case Pixels():
            address = "data:image/png;base64," + b64encode(png(mark.rgb)).decode()
            whole = {"width": "100%", "height": "100%", "preserveAspectRatio": "none"}
            return tag("image", href=address, class_="smooth" if mark.smooth else "blocky", **whole)
