"""Writing a result where the options say: table, report, JSON and summary."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast, get_args

import eigencut
from eigencut._cli import writers
from eigencut._cli.destinations import check_destinations, is_standard_output, write_standard_output
from eigencut._cli.inputs import Input, is_image
from eigencut._cli.options import OutputFormat, SharedOptions
from eigencut._cli.summaries import CommandResult, pick
from eigencut._cli.terminal import is_terminal, print_summary
from eigencut._report.data import ReportData
from eigencut._runtime.context import report_progress
from eigencut.errors import InputError
from eigencut.io.destinations import write_file

_LABELLING_COMMANDS = ("cluster", "predict", "bisect", "partition")  # and all that start so
_FORMATS, _BINARY = get_args(OutputFormat), ("npy", "png", "parquet", "vtu", "vtk")
# CSV under one of these endings would be a file that its own program cannot open.
_FOREIGN_ENDINGS = re.compile(
    r"\.(xls[xm]?|ods|npz|gz|bz2|xz|zip|html?|pdf|svg|jpe?g|tiff?|gml|gexf|mtx|mesh|msh|xdmf|inp|exo|med|obj|ply|stl)$"
)


def _format_of(path: Path | None) -> OutputFormat:
    name = "" if path is None else path.name.lower()
    if foreign := _FOREIGN_ENDINGS.search(name):
        remedy = "use --report for a page" if "htm" in foreign[0] else f"choose {', '.join(_FORMATS)}"
        raise InputError(f"-o does not write {foreign[0]} files; {remedy}")
    ending = re.search(rf"\.({'|'.join(_FORMATS)})(?:(?<=part)\.\d+)?$", name)
    return cast(OutputFormat, ending[1]) if ending else "csv"


class OutputWriter:
    """The outputs of one run. Making it checks them, so that no work is done in vain."""

    def __init__(
        self, command: str, options: SharedOptions, inputs: Sequence[str], own: dict[str, Any]
    ) -> None:
        self.command, self.wanted, self.input = command, options.output, options.source.file
        self.input_name = "standard input" if self.input == "-" else Path(self.input).name
        self.file = None if is_standard_output(self.wanted.output) else self.wanted.output
        self.model = None if own.get("save") is None else Path(own["save"])
        if self.model is not None and is_standard_output(self.model):
            raise InputError("--save needs the name of a file, such as model.npz")
        check_destinations(self._files(), inputs)
        page = self.wanted.report
        if page is not None and (str(page) == "-" or page.suffix.lower() not in ("", ".htm", ".html")):
            remedy = "name it like report.html, and print that from a browser for a PDF"
            raise InputError(f"--report writes a web page, which {page.name} is not; {remedy}")
        self.format = self.wanted.to or _format_of(self.file)
        by_vertex = command not in ("score", "predict", "eigenpairs") and own.get("vectors", True)
        if self.format in ("part", "png") and not command.startswith(_LABELLING_COMMANDS):
            raise InputError(f"the {self.format} format holds labels, which {command} does not make; use csv")
        if self.format == "png" and not is_image(options.source):
            raise InputError("only the segments of an image go to png; for pictures of a graph use --report")
        if self.format in ("graphml", "vtu", "vtk") and not by_vertex:
            raise InputError(f"{self.format} holds a row for each vertex, and {command} makes another table")
        if self.format in ("part", "npy", "png") and (own.get("confidence") or own.get("outliers")):
            raise InputError(f"the {self.format} format has no room for further columns; use csv or parquet")
        if self.file is None and self.wanted.json and self.wanted.to not in (None, "json"):
            raise InputError(f"--json and --to {self.format} both need standard output; add -o OUT")
        if self.file is None and self.format in _BINARY and is_terminal(sys.stdout):
            raise InputError(f"{self.format} is not text; add -o OUT")

    def _files(self) -> list[Path]:
        return [path for path in (self.file, self.model, self.wanted.report) if path is not None]

    def check_input(self, data: Input) -> None:
        """Refuse, before the work starts, a format that this input cannot fill."""
        if self.format in ("vtu", "vtk") and data.mesh is None:
            raise InputError(f"{self.format} needs a mesh with coordinates, and {self.input_name} has none")

    def write_files(self, data: Input, outcome: CommandResult) -> None:
        """Write the table's file first, so that it is safe whatever becomes of the report."""
        if outcome.report is not None:
            outcome.report = _with_input(outcome.report, data)
        if self.file is not None:
            report_progress("writing")
            write_file(self.file, self._table(data, outcome))
        if self.model is not None and outcome.report is not None:
            outcome.report.result.save(self.model)
        if self.wanted.report is not None and outcome.report is not None:
            from eigencut._report.page import render_page

            lines = outcome.lines + self._small_print(data, outcome)
            if data.mesh is not None and self.command != "layout":
                from eigencut._cli.meshes import mesh_view

                outcome.report = replace(outcome.report, **mesh_view(data))
            page = render_page(outcome.report, f"{self.input_name}: {outcome.headline}", lines)
            write_file(self.wanted.report, [page.encode()])

    def print(self, data: Input, outcome: CommandResult) -> None:
        """Write what goes to standard output and standard error."""
        asked = self.wanted.output is not None or self.wanted.to is not None
        with_table = self.file is None and (asked or not outcome.summary_first)
        if self.wanted.json:
            fields = self._fields(data, outcome)
            write_standard_output([writers.json_object(fields, outcome.table if with_table else None)])
            return
        if with_table:
            write_standard_output(self._table(data, outcome, terminal=is_terminal(sys.stdout)))
        is_result = outcome.summary_first and not with_table
        if is_result or not self.wanted.quiet:
            lines = list(outcome.lines)
            if outcome.with_bound and outcome.report and outcome.report.bound_gap:
                lines.append(("Quality", outcome.report.bound_verdict()))
            lines += self._small_print(data, outcome) + [("Wrote", str(path)) for path in self._files()]
            print_summary(f"{self.input_name}: {outcome.headline}", lines, err=not is_result)

    def _table(self, data: Input, outcome: CommandResult, *, terminal: bool = False) -> Iterable[bytes]:
        table, report = outcome.table, cast(ReportData, outcome.report)
        match self.format:
            case "json":
                return [writers.json_object(self._fields(data, outcome), table)]
            case "parquet":
                return [writers.parquet(table)]
            case "graphml":
                from eigencut._cli.graphml import graphml

                return graphml(table, report)
            case "vtu" | "vtk":
                from eigencut._cli.meshes import mesh_file

                return [mesh_file(data, table, self.format)]
            case "part":
                return ["".join(f"{label}\n" for label in table.values.tolist()).encode()]
            case "npy" if data.image is not None and table.name_heading == "vertex":
                return [writers.npy(table.values.reshape(data.image.shape[:-1] + table.values.shape[1:]))]
            case "npy":
                return [writers.npy(table.values)]
            case "png":
                from eigencut._report.raster import png, segments

                return [png(segments(report))]
        separator = "\t" if self.format == "tsv" else ","
        return writers.delimited(table, separator, raw_names=self.wanted.raw_names, terminal=terminal)

    def _notes(self, data: Input, outcome: CommandResult) -> list[str]:
        """The result's notes, and one on a format without names if names are not just row numbers."""
        notes = [note for note in outcome.report.notes if note not in data.notes] if outcome.report else []
        if self.format in ("part", "npy") and not _count_up(outcome.table.names):
            notes.append(f"the {self.format} format has no names; rows are in the order of the CSV table")
        return notes

    def _small_print(self, data: Input, outcome: CommandResult) -> list[tuple[str, str]]:
        lines = [("Note", note) for note in self._notes(data, outcome)]
        lines += [("Graph", outcome.report.size)] if outcome.report else []
        return lines + [("Read", note) for note in data.notes]

    def _fields(self, data: Input, outcome: CommandResult) -> dict[str, Any]:
        return {
            "command": self.command,
            "version": eigencut.__version__,
            "input": self.input,
            "input_notes": data.notes,
            **(pick(outcome.report.graph, "n_vertices", "n_edges") if outcome.report else {}),
            **outcome.fields,
            "notes": self._notes(data, outcome),
        }


def _with_input(report: ReportData, data: Input) -> ReportData:
    """The report data, with the points or the image that its graph came from."""
    points = None if data.neighborhood.get("metric") == "precomputed" else data.points
    return replace(report, points=points, standardized=data.standardize, image=data.image, member=data.member)


def _count_up(names: Sequence[Any]) -> bool:
    return any(list(names) == list(range(start, start + len(names))) for start in (0, 1))
