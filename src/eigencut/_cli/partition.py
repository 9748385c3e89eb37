"""The ``partition`` command."""

from dataclasses import replace
from typing import Annotated, Any

from typer import Option

import eigencut
from eigencut._cli.inputs import Input
from eigencut._cli.options import in_flags
from eigencut._cli.summaries import CommandResult, cut_line, label_table, pick
from eigencut._report.data import data_of
from eigencut._report.wording import counted, number, numbers, percent
from eigencut.errors import InputError

EXAMPLES = (
    "partition mesh.graph -k 16 -o mesh.graph.part.16",
    "partition wing.msh -k 64 --connected -o parts.vtu",
    "partition edges.csv -k 3 --targets 2,1,1",
)


def partition(
    data: Input,
    k: Annotated[int, Option("-k", metavar="K", min=1, help="The number of parts.")],
    imbalance: Annotated[
        float, Option(metavar="SHARE", help="How far a part may exceed its share; 0.03 is 3%.")
    ] = 0.03,
    targets: Annotated[
        str | None, Option(metavar="LIST", help="The parts' relative sizes, such as 2,1,1. Default: equal.")
    ] = None,
    connected: Annotated[
        bool | None, Option(help="Demand parts in one piece. Default: where that costs little.")
    ] = None,
    effort: Annotated[int, Option(metavar="N", min=1, max=10, help="More is slower, and cuts less.")] = 1,
) -> CommandResult:
    """Divide a graph into parts of nearly equal size, cutting little weight."""
    try:
        shares = None if targets is None else [float(share) for share in targets.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"--targets takes numbers, such as 2,1,1, not {targets!r}") from None
    settings: dict[str, Any] = {"imbalance": imbalance, "connected": connected, "effort": effort}
    return _summary(eigencut.partition(data.graph, k, targets=shares, **settings))


def _summary(result: "eigencut.Partition") -> CommandResult:
    report = replace(data_of(result), notes=[in_flags(note) for note in result.notes])
    lines = [("Sizes", numbers(report.sizes))]
    for kind, weights in enumerate(kinds := result.part_weights.reshape(result.k, -1).T, 1):
        extremes = f"the lightest part has {number(weights.min())}, and the heaviest {number(weights.max())}"
        lines.append((f"Weight {kind}" if len(kinds) > 1 else "Weight", extremes))
    split = int((result.pieces > 1).sum())
    lines += [
        ("Imbalance", f"no part is more than {percent(result.imbalance)} above its share"),
        (
            "Pieces",
            f"{result.pieces.sum():,}, with {counted(split, 'part')} split" if split else "one a part",
        ),
        cut_line(result.cut, result.graph),
        ("Volume", f"{result.communication_volume:,} values go between parts in one exchange"),
    ]
    fields = pick(result, "k", "cut", "imbalance", "part_weights", "target_weights", "pieces")
    fields |= {"communication_volume": result.communication_volume, "sizes": report.sizes}
    table = label_table(result.graph, result.labels)
    return CommandResult(counted(result.k, "part"), report, lines, fields, table, report.notes)
