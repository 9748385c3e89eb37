"""Sending an answer where the options say: table, report, JSON and summary."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast, get_args

import eigencut
from eigencut._cli import writers as encoding
from eigencut._cli.inputs import Subject, is_image
from eigencut._cli.options import Format, Shared
from eigencut._cli.summaries import Answer, Lines
from eigencut._cli.terminal import is_terminal, print_summary
from eigencut._report.wording import counted
from eigencut._runtime.context import report_progress
from eigencut.errors import InputError
from eigencut.io.destinations import (
    check_destinations,
    is_standard_output,
    write_file,
    write_standard_output,
)

_LABELLING_COMMANDS = ("cluster", "bisect", "partition")
# CSV under one of these endings would be a file that its own program cannot open.
_FOREIGN_ENDINGS = re.compile(
    r"\.(xls[xm]?|ods|parquet|npz|gz|bz2|xz|zip|html?|pdf|svg|jpe?g|tiff?|gml|graphml|gexf|mtx)$"
)


def _format_of(path: Path | None) -> Format:
    name = "" if path is None else path.name.lower()
    if foreign := _FOREIGN_ENDINGS.search(name):
        remedy = "use --report for a page" if "htm" in foreign[0] else f"choose {', '.join(get_args(Format))}"
        raise InputError(f"-o does not write {foreign[0]} files; {remedy}")
    ending = re.search(rf"\.({'|'.join(get_args(Format))})(?:(?<=part)\.\d+)?$", name)
    return cast(Format, ending[1]) if ending else "csv"


class Delivery:
    """The outputs of one run. Making it checks them, so that no work is done in vain."""

    def __init__(self, command: str, options: Shared, inputs: Sequence[str]) -> None:
        self.command, self.wanted, self.input = command, options.output, options.source.file
        self.file = None if is_standard_output(self.wanted.output) else self.wanted.output
        page = self.wanted.report
        if page is not None and str(page) == "-":
            raise InputError("--report needs the name of a file, such as report.html")
        check_destinations([path for path in (self.file, page) if path is not None], inputs)
        self.format = self.wanted.to or _format_of(self.file)
        if self.format in ("part", "png") and command not in _LABELLING_COMMANDS:
            raise InputError(f"the {self.format} format holds labels, which {command} does not make; use csv")
        if self.format == "png" and not is_image(options.source):
            raise InputError("only the segments of an image go to png; for pictures of a graph use --report")
        if self.file is None:
            self._check_standard_output()

    def _check_standard_output(self) -> None:
        if self.wanted.json and self.wanted.to not in (None, "json"):
            raise InputError(f"--json and --to {self.format} both need standard output; add -o OUT")
        if self.format in ("npy", "png") and is_terminal(sys.stdout):
            raise InputError(f"{self.format} is not text; add -o OUT")

    def write_files(self, subject: Subject, answer: Answer) -> None:
        """Write the table's file first, so that it is safe whatever becomes of the report."""
        if self.file is not None:
            report_progress("writing")
            write_file(self.file, self._table(subject, answer))
        if self.wanted.report is not None:
            from eigencut._report.page import render_page

            study = replace(answer.study, points=subject.points, image=subject.image, member=subject.member)
            title = f"{self._input_name()}: {answer.headline}"
            page = render_page(study, title, self._lines(subject, answer, with_standing=False))
            write_file(self.wanted.report, [page.encode()])

    def print(self, subject: Subject, answer: Answer) -> None:
        """Write what goes to standard output and standard error."""
        asked = self.wanted.output is not None or self.wanted.to is not None
        with_table = self.file is None and (asked or not answer.summary_first)
        if self.wanted.json:
            fields = self._fields(subject, answer)
            write_standard_output([encoding.json_object(fields, answer.table if with_table else None)])
            return
        if with_table:
            write_standard_output(self._table(subject, answer, terminal=is_terminal(sys.stdout)))
        is_result = answer.summary_first and not with_table
        if is_result or not self.wanted.quiet:
            lines = self._lines(subject, answer, with_standing=True)
            lines += [("Wrote", str(path)) for path in (self.file, self.wanted.report) if path is not None]
            print_summary(f"{self._input_name()}: {answer.headline}", lines, err=not is_result)

    def _input_name(self) -> str:
        return "standard input" if self.input == "-" else Path(self.input).name

    def _table(self, subject: Subject, answer: Answer, *, terminal: bool = False) -> Iterable[bytes]:
        table = answer.table
        match self.format:
            case "json":
                return [encoding.json_object(self._fields(subject, answer), table)]
            case "part":
                return [encoding.metis_part(table)]
            case "npy" if subject.image is not None and table.headings[0] == "vertex":
                return [encoding.npy(table.values.reshape(subject.image.shape[:2] + table.values.shape[1:]))]
            case "npy":
                return [encoding.npy(table.values)]
            case "png":
                from eigencut._report.raster import png, segments

                return [png(segments(replace(answer.study, image=subject.image)))]
        separator = "\t" if self.format == "tsv" else ","
        return encoding.delimited(table, separator, raw_names=self.wanted.raw_names, terminal=terminal)

    def _notes(self, answer: Answer) -> list[str]:
        """The answer's notes, and one on a format without names if names are not just row numbers."""
        names = answer.table.names
        if self.format not in ("part", "npy") or _count_up(names):
            return list(answer.notes)
        return [
            *answer.notes,
            f"the {self.format} format has no names; rows are in the order of the CSV table",
        ]

    def _lines(self, subject: Subject, answer: Answer, *, with_standing: bool) -> Lines:
        graph, standing = answer.study.graph, answer.study.standing
        return [
            *(("Read", note) for note in subject.notes),
            ("Graph", f"{counted(graph.n_vertices, subject.member)}, {counted(graph.n_edges, 'edge')}"),
            *answer.lines,
            *([("Quality", standing.verdict)] if standing and with_standing else []),
            *(("Note", note) for note in self._notes(answer)),
        ]

    def _fields(self, subject: Subject, answer: Answer) -> dict[str, Any]:
        graph = answer.study.graph
        return {
            "command": self.command,
            "version": eigencut.__version__,
            "input": self.input,
            "input_notes": subject.notes,
            "n_vertices": graph.n_vertices,
            "n_edges": graph.n_edges,
            **answer.fields,
            "notes": self._notes(answer),
        }


def _count_up(names: Sequence[Any]) -> bool:
    return any(list(names) == list(range(start, start + len(names))) for start in (0, 1))
