"""The ``info`` and ``score`` commands, whose summary is the result."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument

import eigencut
from eigencut._cli.inputs import Input
from eigencut._cli.options import in_panel
from eigencut._cli.runner import CommandGroup
from eigencut._cli.summaries import CommandResult, OutputTable, cut_line, pick
from eigencut._report.data import ReportData, data_of_labels
from eigencut._report.wording import counted, number, numbers, visible
from eigencut.errors import InputError, Option
from eigencut.io.messages import listed

commands = CommandGroup("Checking")
_label_file = in_panel("Reading LABELS")
_LABELS = Argument(metavar="LABELS", readable=False, help="Names and labels, or one label a line in order.")


@commands.add("info edges.csv", "info edges.csv -o degrees.csv")
def info(data: Input) -> CommandResult:
    """Show how a file is read, and the size, components and weights of its graph."""
    graph = data.graph
    weights, neighbors = graph.weights.data, np.diff(graph.weights.indptr)
    sizes = np.sort(np.bincount(graph.components))[::-1].tolist()
    with np.errstate(over="ignore"):
        total = float((graph.degrees / 2).sum())
    lines = [
        ("Components", f"{len(sizes):,}" + f", of sizes {numbers(sizes)}" * (len(sizes) > 1)),
        ("Isolates", f"{len(graph.isolates):,}"),
    ]
    if graph.n_edges:
        lines += [
            ("Neighbours", f"{neighbors.min():,} to {neighbors.max():,}, mean {number(neighbors.mean())}"),
            ("Weights", f"{number(weights.min())} to {number(weights.max())}, total {number(total)}"),
        ]
    fields = {"total_weight": total, "n_components": len(sizes), "largest_component": max(sizes, default=0)}
    fields["n_isolates"] = len(graph.isolates)
    columns = {"neighbors": neighbors, "degree": graph.degrees, "component": graph.components}
    table = OutputTable("by_vertex", graph.names, columns)
    return CommandResult("an overview", lines, fields, table, ReportData(graph), summary_first=True)


@commands.add("score edges.csv clusters.csv", "score mesh.graph mesh.graph.part.16 --json")
def score(
    data: Input,
    labels: Annotated[Path, _LABELS],
    label_column: str | None = _label_file("The column of labels.", metavar="COLUMN"),
    label_name_column: str | None = _label_file("The column of names.", metavar="COLUMN"),
    label_separator: str | None = _label_file("As --separator.", metavar="MARK"),
    label_header: bool | None = _label_file("As --header."),
    label_comments: bool | None = _label_file("As --comments."),
    label_skip_rows: int | None = _label_file("As --skip-rows.", metavar="N", min=0),
    label_sheet: str | None = _label_file("As --sheet.", metavar="NAME"),
    label_encoding: str | None = _label_file("As --encoding.", metavar="NAME"),
) -> CommandResult:
    """Measure clusters or parts, whoever made them."""
    try:
        found = eigencut.read_labels(
            str(labels),
            data.names,
            label_column=label_column,
            name_column=label_name_column,
            separator=label_separator,
            header=label_header,
            comments=label_comments,
            skip_rows=label_skip_rows or 0,
            sheet=label_sheet,
            encoding=label_encoding,
        )
    except InputError as error:  # which is to name the options for LABELS, and not those for FILE
        raise InputError(*map(_for_labels, error.message.parts)) from None
    result = eigencut.score(data.graph, found)
    lines = [
        ("Labels", listed(visible(part, 30) for part in result.parts)),
        ("Sizes", numbers(result.sizes)),
        cut_line(result.cut, data.graph),
        ("Modularity", number(result.modularity)),
        ("Ncut", number(result.ncut)),
        ("RatioCut", number(result.ratio_cut)),
        ("Conductances", numbers(result.conductances)),
    ]
    by_part = pick(result, "sizes", "volumes", "cuts", "conductances")
    fields = pick(result, "cut", "modularity", "ncut", "ratio_cut", "parts") | by_part
    columns = {name.removesuffix("s"): column for name, column in by_part.items()}
    headline, report = f"a score for {counted(len(result.parts), 'part')}", data_of_labels(data.graph, found)
    table = OutputTable("by_part", result.parts, columns, "part")
    return CommandResult(headline, lines, fields, table, report, summary_first=True)


def _for_labels(part: str | Option) -> str | Option:
    return part if isinstance(part, str) else replace(part, name="label_" + part.name.removeprefix("label_"))
