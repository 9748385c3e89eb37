"""What each command has to say: a summary for people, the same for programs, and a table."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from eigencut._report.bound_gap import BoundGap, cut_share
from eigencut._report.data import ReportData, data_of, data_of_labels
from eigencut._report.wording import counted, number, numbers, percent, visible
from eigencut._typing import Array, Ints
from eigencut.io.messages import listed

if TYPE_CHECKING:
    import eigencut

Lines = list[tuple[str, str]]


@dataclass(frozen=True)
class OutputTable:
    """Rows of numbers, each with a name."""

    #: The table's key in JSON.
    key: str
    headings: Sequence[str]
    names: Sequence[Hashable]
    columns: Sequence[Array]

    @property
    def values(self) -> Array:
        """The numbers as one array: flat for labels, and otherwise with a row for each name."""
        return self.columns[0] if self.key == "labels" else np.column_stack(self.columns)

    def with_columns(self, more: dict[str, Array]) -> OutputTable:
        """The table with further columns, by heading."""
        return replace(self, headings=[*self.headings, *more], columns=[*self.columns, *more.values()])


@dataclass(frozen=True)
class CommandResult:
    """The outcome of a command."""

    headline: str
    #: None where there is no graph.
    report: ReportData | None
    #: The summary, as pairs of a label and a text.
    lines: Lines
    #: The summary for JSON.
    fields: dict[str, Any]
    table: OutputTable
    notes: Sequence[str] = ()
    #: Whether the summary is the main thing, and the table is written only on request.
    summary_first: bool = False
    #: The lines that open the summary, before those on the input.
    lead: Sequence[tuple[str, str]] = ()
    #: The bound on which the summary gives a verdict.
    gap: BoundGap | None = None
    #: What ``--save`` writes.
    model: Any = None


def label_table(graph: eigencut.Graph, labels: Ints) -> OutputTable:
    return OutputTable("labels", ("vertex", "cluster"), graph.names, [labels])


def vector_table(key: str, heading: str, graph: eigencut.Graph, vectors: Array) -> OutputTable:
    """A numbered column for each of the vectors."""
    headings = [f"{heading}{column + 1}" for column in range(vectors.shape[1])]
    return OutputTable(key, ("vertex", *headings), graph.names, list(vectors.T))


def pick(result: Any, *names: str) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names}


def bound_lines(gap: BoundGap | None) -> Lines:
    """The objective beside its lower bound."""
    if gap is None:
        return []
    value = f"{number(gap.value)}  (lower bound {number(gap.bound)})"
    return [(gap.name, value)]


def cut_line(cut: float, graph: eigencut.Graph) -> tuple[str, str]:
    return "Cut", f"{number(cut)}, which is {percent(cut_share(cut, graph))} of all edge weight"


def of_bisection(result: eigencut.Bisection) -> CommandResult:
    """The result of ``bisect``."""
    report = data_of(result)
    lines = [("Sizes", numbers(report.sizes)), *bound_lines(report.bound_gap)]
    if result.guarantee is not None:
        lines.append(("Guarantee", f"Cheeger's inequality promises {number(result.guarantee)} or less"))
    fields = pick(result, "objective", "value", "lower_bound", "guarantee") | {"sizes": report.sizes}
    return CommandResult(
        "2 sides", report, lines, fields, label_table(result.graph, report.codes), gap=report.bound_gap
    )


def accuracy_line(result: eigencut.Spectrum | eigencut.Eigenpairs) -> tuple[str, str]:
    """The greatest error of any eigenvalue."""
    return "Accuracy", f"errors of about {result.errors.max(initial=0):.1g} at most (solver: {result.solver})"


def _tie_note(tied: bool) -> list[str]:
    return ["the last eigenvalue ties with the next, so other vectors would do equally well"] * tied


def of_embedding(result: eigencut.Embedding) -> CommandResult:
    """The result of ``embed``."""
    lines = [("Eigenvalues", numbers(result.values.tolist())), ("Energy", number(result.energy))]
    fields = {"dim": len(result.values)} | pick(result, "mode", "values", "errors", "energy", "unique")
    table = vector_table("coordinates", "x", result.graph, result.coordinates)
    headline = f"an embedding in {counted(len(result.values), 'dimension')}"
    return CommandResult(headline, data_of(result), lines, fields, table, _tie_note(not result.unique))


def of_spectrum(result: eigencut.Spectrum, vectors: bool) -> CommandResult:
    """The result of ``spectrum``, whose table holds the eigenvalues or else the `vectors`."""
    k = len(result.values)
    lines = [("Eigenvalues", numbers(result.values.tolist())), accuracy_line(result)]
    fields = {"k": k} | pick(result, "mode", "values", "errors", "residuals", "splits_eigenspace", "solver")
    if vectors:
        table = vector_table("vectors", "v", result.graph, result.vectors)
    else:
        columns = [result.values, result.errors, result.residuals]
        table = OutputTable(
            "eigenpairs", ("index", "eigenvalue", "error", "residual"), range(1, k + 1), columns
        )
    headline = f"the {counted(k, 'lowest eigenvalue')}"
    return CommandResult(headline, data_of(result), lines, fields, table, _tie_note(result.splits_eigenspace))


def of_score(graph: eigencut.Graph, labels: Array, result: eigencut.Score) -> CommandResult:
    """The result of ``score``."""
    lines = [
        ("Labels", listed(visible(part, 30) for part in result.parts)),
        ("Sizes", numbers(result.sizes.tolist())),
        cut_line(result.cut, graph),
        ("Modularity", number(result.modularity)),
        ("Ncut", number(result.ncut)),
        ("RatioCut", number(result.ratio_cut)),
        ("Conductances", numbers(result.conductances.tolist())),
    ]
    fields = pick(
        result, "cut", "modularity", "ncut", "ratio_cut", "parts", "sizes", "volumes", "cuts", "conductances"
    )
    columns = [result.sizes, result.volumes, result.cuts, result.conductances]
    table = OutputTable("by_part", ("part", "size", "volume", "cut", "conductance"), result.parts, columns)
    headline = f"a score for {counted(len(result.parts), 'part')}"
    return CommandResult(headline, data_of_labels(graph, labels), lines, fields, table, summary_first=True)


def of_graph(graph: eigencut.Graph) -> CommandResult:
    """The result of ``info``."""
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
    fields = {
        "total_weight": total,
        "n_components": len(sizes),
        "largest_component": max(sizes, default=0),
        "n_isolates": len(graph.isolates),
    }
    columns = [neighbors, graph.degrees, graph.components]
    table = OutputTable("by_vertex", ("vertex", "neighbors", "degree", "component"), graph.names, columns)
    return CommandResult("an overview", ReportData(graph), lines, fields, table, summary_first=True)
