"""The ``partition`` and ``bisect`` commands."""

from typing import Annotated, Any, Literal

from typer import Option

import eigencut
from eigencut._cli.inputs import Input
from eigencut._cli.options import split_numbers
from eigencut._cli.runner import CommandGroup
from eigencut._cli.summaries import CommandResult, cut_line, objective_line, summary_of
from eigencut._report.wording import counted, number, percent

commands = CommandGroup("Cutting")


@commands.add(
    "partition mesh.graph -k 16 -o mesh.graph.part.16",
    "partition wing.vtk -k 8 --connected -o parts.vtu",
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
    settings: dict[str, Any] = {"imbalance": imbalance, "connected": connected, "effort": effort}
    result = eigencut.partition(data.graph, k, targets=split_numbers("targets", targets), **settings)
    lines = []
    for kind, weights in enumerate(kinds := result.part_weights.reshape(result.k, -1).T, 1):
        extremes = f"the lightest part has {number(weights.min())}, and the heaviest {number(weights.max())}"
        lines.append((f"Weight {kind}" if len(kinds) > 1 else "Weight", extremes))
    split = f"{result.pieces.sum():,}, with {counted((result.pieces > 1).sum(), 'part')} split"
    lines += [
        ("Imbalance", f"no part is more than {percent(result.imbalance)} above its share"),
        ("Pieces", split if result.pieces.max() > 1 else "one a part"),
        cut_line(result.cut, result.graph),
        ("Volume", f"{result.communication_volume:,} values go between parts in one exchange"),
    ]
    fields = "k", "cut", "imbalance", "part_weights", "target_weights", "pieces", "communication_volume"
    return summary_of(result, counted(k, "part"), lines, *fields)


@commands.add("bisect edges.csv --report report.html", "bisect mesh.graph --balance 0.4 -o sides.csv")
def bisect(
    data: Input,
    objective: Annotated[
        Literal["conductance", "ncut", "ratio_cut"], Option(help="What to minimise.")
    ] = "conductance",
    method: Annotated[
        Literal["refined", "sweep", "sign"], Option(help="How to get from the Fiedler vector to a cut.")
    ] = "refined",
    min_size: Annotated[int, Option(metavar="N", min=1, help="The fewest vertices on either side.")] = 1,
    balance: Annotated[float, Option(metavar="SHARE", help="The least share on either side, up to 0.5.")] = 0,
) -> CommandResult:
    """Cut a graph in two at its bottleneck."""
    cut = eigencut.bisect(data.graph, objective=objective, method=method, min_size=min_size, balance=balance)
    lines = [objective_line(objective, cut.value, cut.lower_bound)]
    if cut.guarantee is not None:
        lines.append(("Guarantee", f"Cheeger's inequality promises {number(cut.guarantee)} or less"))
    summary = summary_of(cut, "2 sides", lines, "objective", "value", "lower_bound", "guarantee")
    summary.with_bound = True
    return summary
