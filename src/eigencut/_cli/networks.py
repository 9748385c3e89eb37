"""The commands that draw and order a graph, and that find local, bipartite, directed and signed clusters."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from typer import Option

import eigencut
from eigencut._cli.inputs import Input, graph_settings, is_array, is_image, load_input
from eigencut._cli.options import ClusterCount, SharedOptions, flag, given
from eigencut._cli.runner import CommandGroup
from eigencut._cli.summaries import CommandResult, summary_of
from eigencut._report.wording import counted, number, percent
from eigencut.errors import InputError

commands = CommandGroup("Other jobs on networks")


@commands.add("layout edges.csv -o places.csv")
def layout(
    data: Input,
    dim: Annotated[int, Option("--dim", metavar="D", min=1, max=3, help="The number of axes.")] = 2,
) -> CommandResult:
    """Give each vertex coordinates that are fit for drawing."""
    headline = f"a layout in {counted(dim, 'dimension')}"
    summary = summary_of(eigencut.layout(data.graph, dim), headline, [], key="coordinates")
    summary.fields["dim"] = dim
    return summary


@commands.add("ordering mesh.graph -o positions.csv")
def ordering(data: Input) -> CommandResult:
    """Number the vertices so that the entries of their matrix lie near the diagonal."""
    result = eigencut.ordering(data.graph)
    lines = [("Envelope", f"{result.envelope:,}"), ("Bandwidth", f"{result.bandwidth:,}")]
    return summary_of(result, "an ordering", lines, "envelope", "bandwidth")


@commands.add("local-cluster edges.csv --seed Valjean --max-size 20")
def local_cluster(
    data: Input,
    seed: Annotated[list[str], Option(metavar="NAME", help="A vertex of the cluster. Repeat for more.")],
    max_size: Annotated[int | None, Option(metavar="N", min=1, help="The most vertices it may have.")] = None,
) -> CommandResult:
    """Find the cluster around some vertices. Its members get the label 1."""
    spelled = {str(name): name for name in data.graph.names}
    result = eigencut.local_cluster(data.graph, [spelled.get(name, name) for name in seed], max_size=max_size)
    headline = f"a cluster of {counted(len(result.vertices), data.member)}"
    summary = summary_of(result, headline, [("Conductance", number(result.conductance))], "conductance")
    summary.fields["size"] = len(result.vertices)
    return summary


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
    if given(points) or is_array(source):
        table = load_input(replace(options, points=replace(points, points=points.points or is_array(source))))
        return Input("vertex", table.notes, matrix=table.points)
    settings: dict[str, Any] = graph_settings(options) | ({"bipartite": True} if two_sided else {})
    choice = EdgeChoice(*(settings.get(name) for name in vars(EdgeChoice())))
    text = TextOptions(**{name: settings[name] for name in vars(TextOptions()) if name in settings})
    with opened_edges(source.file, choice, text, source.format, source.encoding, options.edges.ids) as edges:
        return Input("vertex", tuple(edges.notes), matrix=edges)


@commands.add("cluster-bipartite ratings.csv", load=partial(_load_matrix, two_sided=True), without="mesh")
def cluster_bipartite(data: Input, k: ClusterCount = None) -> CommandResult:
    """Cluster two kinds of thing together: the two ends of edges, or the rows and columns of counts."""
    result = eigencut.cluster_bipartite(data.matrix, k)
    return summary_of(result, counted(result.k, "cluster"), [], "k")


@commands.add("cluster-directed follows.csv -k 4 -o roles.csv", load=_load_matrix, without="mesh")
def cluster_directed(data: Input, k: ClusterCount = None) -> CommandResult:
    """Find groups that send and receive links alike."""
    result = eigencut.cluster_directed(data.matrix, k)
    line = "Flow", f"{percent(result.flows.trace() / result.flows.sum())} of all weight is inside clusters"
    return summary_of(result, counted(result.k, "cluster"), [line], "k", "flows")


@commands.add("cluster-signed correlations.csv -k 3", load=_load_matrix, without="mesh")
def cluster_signed(data: Input, k: ClusterCount = None) -> CommandResult:
    """Find groups with positive weight inside and negative weight between."""
    result = eigencut.cluster_signed(data.matrix, k)
    line = "Disagreement", f"{percent(result.disagreement)} of all weight has the wrong sign"
    return summary_of(result, counted(result.k, "cluster"), [line], "k", "disagreement")
