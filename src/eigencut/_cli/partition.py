"""The ``partition`` command."""

from typing import Annotated

from typer import Option

import eigencut
from eigencut._cli.inputs import Input
from eigencut._cli.summaries import CommandResult, cut_line, label_table, pick
from eigencut._report.data import data_of
from eigencut._report.wording import counted, numbers, percent

EXAMPLES = ("partition mesh.graph -k 16 -o mesh.graph.part.16", "partition edges.csv -k 4 --imbalance 0.1")


def partition(
    data: Input,
    k: Annotated[int, Option("-k", metavar="K", min=1, help="The number of parts.")],
    imbalance: Annotated[
        float, Option(metavar="SHARE", help="How far a part may exceed an even share; 0.03 is 3%.")
    ] = 0.03,
) -> CommandResult:
    """Divide a graph into parts of nearly equal size, cutting little weight."""
    return _summary(eigencut.partition(data.graph, k, imbalance=imbalance))


def _summary(result: "eigencut.Partition") -> CommandResult:
    report = data_of(result)
    lines = [("Sizes", numbers(report.sizes))]
    if result.graph.vertex_weights is not None:
        lines.append(("Weights", numbers(result.part_weights.tolist())))
    lines += [
        cut_line(result.cut, result.graph),
        ("Imbalance", f"the heaviest part is {percent(max(result.imbalance, 0))} above an even share"),
    ]
    fields = pick(result, "k", "cut", "imbalance", "part_weights") | {"sizes": report.sizes}
    return CommandResult(
        counted(result.k, "part"), report, lines, fields, label_table(result.graph, result.labels)
    )
