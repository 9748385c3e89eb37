"""The commands: their own options, their help, and the library call behind each."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

import eigencut
from eigencut import errors
from eigencut._cli import clustering, eigenvectors, networks, partition, summaries
from eigencut._cli.inputs import Input, load_input
from eigencut._cli.options import ModeOption, Tolerance, in_panel
from eigencut._cli.runner import Loader, with_shared_options
from eigencut._cli.summaries import CommandResult
from eigencut.errors import InputError

_DEFAULT_EIGENVALUES = 10

_label_file = in_panel("Reading LABELS")


def _examples(*lines: str) -> str:
    return "\n\n".join(["Examples:", *(f"eigencut {line}" for line in lines)])


app = typer.Typer(
    help="Spectral clustering, graph partitioning and embeddings, for graphs, points and images.",
    epilog=_examples("cluster edges.csv -k 5 -o clusters.csv --report report.html", "cluster --help"),
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _command(
    *examples: str, load: Loader = load_input, without: tuple[str, ...] = ()
) -> Callable[[Callable[..., CommandResult]], object]:
    return lambda compute: app.command(epilog=_examples(*examples))(
        with_shared_options(compute, load, without)
    )


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"eigencut {eigencut.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Holds the options that come before a command."""


_command(*clustering.CLUSTER_EXAMPLES)(clustering.cluster)
_command(*clustering.PREDICT_EXAMPLES, load=clustering.unread, without=clustering.NOT_FOR_PREDICT)(
    clustering.predict
)
_command(*clustering.HIERARCHY_EXAMPLES)(clustering.hierarchy)


@_command("bisect edges.csv --report report.html", "bisect mesh.mtx --balance 0.4 -o sides.csv")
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
    return summaries.of_bisection(cut)


_command(*partition.EXAMPLES)(partition.partition)
for _compute, _load, _example in networks.COMMANDS:
    _command(_example, load=_load, without=("mesh",))(_compute)


@_command("embed edges.csv -k 3 -o coordinates.csv", "embed features.npy -k 16 -o coordinates.npy")
def embed(
    data: Input,
    dim: Annotated[int, Option("-k", "--dim", metavar="K", min=1, help="The number of coordinates.")] = 2,
    mode: ModeOption = "normalized",
    tol: Tolerance = 1e-6,
) -> CommandResult:
    """Give each vertex coordinates, such that heavy edges are short."""
    return summaries.of_embedding(eigencut.embed(data.graph, dim, mode=mode, tol=tol))


@_command("spectrum edges.csv -k 20", "spectrum mesh.mtx --mode ratio --vectors -o vectors.npy")
def spectrum(
    data: Input,
    k: Annotated[
        int | None,
        Option(
            "-k", metavar="K", min=1, help=f"How many, the zero included. Default: {_DEFAULT_EIGENVALUES}."
        ),
    ] = None,
    mode: ModeOption = "normalized",
    tol: Tolerance = 1e-6,
    vectors: Annotated[bool, Option("--vectors", help="Make the table that of the eigenvectors.")] = False,
) -> CommandResult:
    """Compute the lowest eigenvalues of the Laplacian."""
    count = k or min(_DEFAULT_EIGENVALUES, int((data.graph.masses(mode) > 0).sum()))
    return summaries.of_spectrum(eigencut.spectrum(data.graph, count, mode=mode, tol=tol), vectors)


_command(
    eigenvectors.EIGENPAIRS_EXAMPLE,
    load=eigenvectors.load_matrix,
    without=("edges", "points", "image", "mesh"),
)(eigenvectors.eigenpairs)
_command(eigenvectors.DIFFUSION_EXAMPLE)(eigenvectors.diffusion_map)
_command(eigenvectors.ENCODINGS_EXAMPLE)(eigenvectors.positional_encodings)


@_command("score edges.csv clusters.csv", "score mesh.graph mesh.graph.part.16 --json")
def score(
    data: Input,
    labels: Annotated[
        Path,
        typer.Argument(
            metavar="LABELS",
            readable=False,
            help="A table of names and labels, or one label a line in vertex order.",
        ),
    ],
    label_column: Annotated[str | None, _label_file("The column of labels.", metavar="COLUMN")] = None,
    label_name_column: Annotated[str | None, _label_file("The column of names.", metavar="COLUMN")] = None,
    label_separator: Annotated[str | None, _label_file("As --separator.", metavar="MARK")] = None,
    label_header: Annotated[bool | None, _label_file("As --header.")] = None,
    label_comments: Annotated[bool | None, _label_file("As --comments.")] = None,
    label_skip_rows: Annotated[int, _label_file("As --skip-rows.", metavar="N", min=0)] = 0,
    label_sheet: Annotated[str | None, _label_file("As --sheet.", metavar="NAME")] = None,
    label_encoding: Annotated[str | None, _label_file("As --encoding.", metavar="NAME")] = None,
) -> CommandResult:
    """Measure a division of a graph, whoever made it."""
    found = _read_labels(
        str(labels),
        data.names,
        label_column=label_column,
        name_column=label_name_column,
        separator=label_separator,
        header=label_header,
        comments=label_comments,
        skip_rows=label_skip_rows,
        sheet=label_sheet,
        encoding=label_encoding,
    )
    return summaries.of_score(data.graph, found, eigencut.score(data.graph, found))


def _read_labels(*arguments: Any, **options: Any) -> Any:
    """`read_labels`, with messages that name the options for LABELS and not those for FILE."""
    try:
        return eigencut.read_labels(*arguments, **options)
    except InputError as error:
        raise InputError(*map(_for_labels, error.message.parts)) from None


def _for_labels(part: str | errors.Option) -> str | errors.Option:
    if isinstance(part, str) or part.name == "label_column":
        return part
    return replace(part, name=f"label_{part.name}")


@_command("info edges.csv", "info edges.csv -o degrees.csv")
def info(data: Input) -> CommandResult:
    """Show how a file is read, and the size, components and weights of its graph."""
    return summaries.of_graph(data.graph)
