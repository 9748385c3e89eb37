"""What a command has to say: a summary for people, the same for programs, and a table."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from eigencut._cli.options import in_flags
from eigencut._graph.result import VertexResult
from eigencut._report.bound_gap import OBJECTIVE_NAMES, cut_share
from eigencut._report.data import ReportData, data_of
from eigencut._report.wording import number, numbers, percent
from eigencut._typing import Array

Lines = list[tuple[str, str]]


class OutputTable(NamedTuple):
    """Rows of numbers, each with a name."""

    key: str  #: in JSON
    names: Sequence[Hashable]
    columns: dict[str, Array]
    name_heading: str = "vertex"

    @property
    def values(self) -> Array:
        """The numbers as one array: flat for labels, and otherwise with a row for each name."""
        columns = list(self.columns.values())
        return columns[0] if self.key == "labels" else np.column_stack(columns)

    @property
    def whole(self) -> dict[str, Any]:
        """The names and then the columns, by heading."""
        return {self.name_heading: self.names, **self.columns}


@dataclass
class CommandResult:
    """The outcome of a command."""

    headline: str
    #: The summary, as pairs of a label and a text, and for JSON.
    lines: Lines
    fields: dict[str, Any]
    table: OutputTable
    #: None where there is no graph.
    report: ReportData | None = None
    #: Whether the summary is the main thing, and the table is written only on request.
    summary_first: bool = False
    #: Whether the summary says what the lower bound proves.
    with_bound: bool = False


def summary_of(result: Any, headline: str, lines: Lines, *fields: str, key: str = "labels") -> CommandResult:
    """The outcome for a library's result: these `fields` of it, its notes, and a row for each vertex."""
    report, found = data_of(result), pick(result, *fields)
    report = replace(report, notes=[in_flags(note) for note in report.notes])
    if key == "labels" and report.labels is not None:
        lines, found["sizes"] = [("Sizes", numbers(report.sizes))] * (report.k > 0) + lines, report.sizes
    table = OutputTable(key, result.graph.names, VertexResult._columns(result))
    return CommandResult(headline, lines, found, table, report)


def pick(result: Any, *names: str) -> dict[str, Any]:
    """Some attributes of a result, by name."""
    return {name: getattr(result, name) for name in names}


def cut_line(cut: float, graph: Any) -> tuple[str, str]:
    """The summary's line on the weight of a cut."""
    return "Cut", f"{number(cut)}, which is {percent(cut_share(cut, graph))} of all edge weight"


def objective_line(objective: str, value: float, bound: float | None) -> tuple[str, str]:
    """The summary's line on what was minimised, beside its lower bound."""
    aside = "--bound computes its lower bound" if bound is None else f"lower bound {number(bound)}"
    return OBJECTIVE_NAMES[objective], f"{number(value)}  ({aside})"
