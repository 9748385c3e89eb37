"""The commands that draw and order a graph, and that find local, bipartite, directed and signed clusters."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from typer import Option

import eigencut
from eigencut._cli.inputs import Input, graph_settings, is_image, load_input
from eigencut._cli.options import SharedOptions, flag, given
from eigencut._cli.summaries import CommandResult, OutputTable, label_table, pick, vector_table
from eigencut._report.data import ReportData, data_of
from eigencut._report.wording import counted, number, numbers, percent
from eigencut.errors import InputError

Count = Annotated[
    int | None,
    Option("-k", metavar="K", min=1, help="The number of clusters. Default: chosen from the data."),
]


def layout(
    data: Input,
    dim: Annotated[int, Option("--dim", metavar="D", min=1, max=3, help="The number of axes.")] = 2,
) -> CommandResult:
    """Give each vertex coordinates that are fit for drawing."""
    result = eigencut.layout(data.graph, dim)
    table = vector_table("coordinates", "x", result.graph, result.coordinates)
    headline = f"a layout in {counted(dim, 'dimension')}"
    return CommandResult(headline, ReportData(result.graph), [], {"dim": dim}, table, result.notes)


def ordering(data: Input) -> CommandResult:
    """Number the vertices so that the entries of their matrix lie near the diagonal."""
    result = eigencut.ordering(data.graph)
    lines = [("Envelope", f"{result.envelope:,}"), ("Bandwidth", f"{result.bandwidth:,}")]
    table = OutputTable("labels", ("vertex", "position"), result.graph.names, [np.argsort(result.order)])
    return CommandResult(
        "an ordering",
        ReportData(result.graph),
        lines,
        pick(result, "envelope", "bandwidth"),
        table,
        result.notes,
    )


def local_cluster(
    data: Input,
    seed: Annotated[list[str], Option(metavar="NAME", help="A vertex of the cluster. Repeat for more.")],
    max_size: Annotated[int | None, Option(metavar="N", min=1, help="The most vertices it may have.")] = None,
) -> CommandResult:
    """Find the cluster around some vertices. Its members get the label 1."""
    spelled = {str(name): name for name in data.graph.names}
    result = eigencut.local_cluster(data.graph, [spelled.get(name, name) for name in seed], max_size=max_size)
    size, table = len(result.vertices), label_table(result.graph, result._entries().astype(int))
    lines, found = [("Conductance", number(result.conductance))], {"size": size} | pick(result, "conductance")
    return CommandResult(
        f"a cluster of {counted(size, data.member)}", data_of(result), lines, found, table, result.notes
    )


def cluster_bipartite(data: Input, k: Count = None) -> CommandResult:
    """Cluster two kinds of thing together: the two ends of edges, or the rows and columns of counts."""
    return _of_groups(eigencut.cluster_bipartite(data.matrix, k), data)


def cluster_directed(data: Input, k: Count = None) -> CommandResult:
    """Find groups that send and receive arcs alike."""
    result = eigencut.cluster_directed(data.matrix, k)
    inside = percent(result.flows.trace() / result.flows.sum())
    return _of_groups(result, data, [("Flow", f"{inside} of the weight stays inside a cluster")], "flows")


def cluster_signed(data: Input, k: Count = None) -> CommandResult:
    """Find groups with positive weight inside and negative weight between."""
    result = eigencut.cluster_signed(data.matrix, k)
    line = "Disagreement", f"{percent(result.disagreement)} of all weight has the wrong sign"
    return _of_groups(result, data, [line], "disagreement")


def _of_groups(result: Any, data: Input, lines: Any = (), *names: str) -> CommandResult:
    labels, notes = result._entries(), [note for note in result.notes if note not in data.notes]
    report = data_of(result)
    found, table = pick(result, "k", *names) | {"sizes": report.sizes}, label_table(result.graph, labels)
    return CommandResult(
        counted(result.k, "cluster"), report, [("Sizes", numbers(report.sizes)), *lines], found, table, notes
    )


def _load_matrix(options: SharedOptions, two_sided: bool = False) -> Input:
    """A file's edges with their directions and signs, or the array of an .npy file or a table of points."""
    from eigencut.io.edge_columns import EdgeChoice
    from eigencut.io.graphs import opened_edges
    from eigencut.io.sniff import TextOptions

    source, points = options.source, options.points
    if is_image(source):
        raise InputError("an image has no sides, directions or signs; use cluster")
    if unused := {"merge", "standardize", "neighbors", "metric"} & {*given(options.edges), *given(points)}:
        raise InputError(
            f"{flag(min(unused))} does not apply: entries are taken as they are, and repeats add up"
        )
    is_array = source.format == "npy" or source.file.lower().endswith(".npy")
    if given(points) or is_array:
        table = load_input(replace(options, points=replace(points, points=points.points or is_array)))
        return Input("vertex", table.notes, matrix=table.points)
    settings: dict[str, Any] = graph_settings(source, options.edges) | (
        {"bipartite": True} if two_sided else {}
    )
    choice = EdgeChoice(*(settings.get(name) for name in vars(EdgeChoice())))
    text = TextOptions(**{name: settings[name] for name in vars(TextOptions()) if name in settings})
    with opened_edges(source.file, choice, text, source.format, source.encoding, options.edges.ids) as edges:
        return Input("vertex", tuple(edges.notes), matrix=edges)


#: Each command, what reads its input, and an example.
COMMANDS: list[tuple[Any, Any, str]] = [
    (layout, load_input, "layout edges.csv -o places.csv"),
    (ordering, load_input, "ordering matrix.mtx -o positions.csv"),
    (local_cluster, load_input, "local-cluster edges.csv --seed Valjean --max-size 20"),
    (cluster_bipartite, partial(_load_matrix, two_sided=True), "cluster-bipartite ratings.csv -k 8"),
    (cluster_directed, _load_matrix, "cluster-directed follows.csv -k 4 -o roles.csv"),
    (cluster_signed, _load_matrix, "cluster-signed correlations.csv -k 10"),
]
