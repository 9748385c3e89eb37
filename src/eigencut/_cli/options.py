"""The options that all commands share, in groups. Each field is one argument or option."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import typer

from eigencut._validation import Mode
from eigencut.errors import InputError, Message, Option

OutputFormat = Literal["csv", "tsv", "json", "parquet", "graphml", "part", "npy", "png", "vtu", "vtk"]
ClusterCount = Annotated[
    int | None,
    typer.Option("-k", metavar="K", min=1, help="The number of clusters. Default: chosen from the data."),
]
ModeOption = Annotated[
    Mode, typer.Option(help="Weigh each vertex by its degree (normalized), or all alike (ratio).")
]
_OTHER_FLAGS = {"k": "-k", "n_neighbors": "--neighbors", "read_points": "--points"}


def in_panel(panel: str) -> Any:
    """A maker of options that the help lists under one heading."""
    return lambda text, *flags, **settings: typer.Option(
        *flags, help=text, rich_help_panel=panel, show_default=False, **settings
    )


_any_file = in_panel("Reading (worked out from the file unless given)")
_graph_file = in_panel("Reading a graph")
_point_file = in_panel("Reading points")
_image_file = in_panel("Reading an image")
_mesh_file = in_panel("Reading a mesh")
_output = in_panel("Output")
_computing = in_panel("Computing")


@dataclass(frozen=True)
class FileOptions:
    """The input file, and how its text is laid out."""

    file: Annotated[
        str,
        typer.Argument(metavar="FILE", help="A graph, mesh, table or image; - is standard input."),
    ]
    format: Annotated[
        str | None,
        _any_file(
            "edgelist, adjacency, mtx, metis, graphml, gexf, gml, pajek, dimacs, sif, parquet, npz, mesh or "
            "image; for points: table, npy or parquet.",
            metavar="NAME",
        ),
    ] = None
    separator: Annotated[str | None, _any_file("One character, tab or whitespace.", metavar="MARK")] = None
    header: Annotated[bool | None, _any_file("Whether the first row names the columns.")] = None
    decimal: Annotated[str | None, _any_file("The decimal mark: . or ,", metavar="MARK")] = None
    comments: Annotated[bool | None, _any_file("Whether lines that start with # or % are comments.")] = None
    skip_rows: Annotated[int | None, _any_file("Lines to pass over at the top.", metavar="N", min=0)] = None
    sheet: Annotated[str | None, _any_file("The sheet of a workbook.", metavar="NAME")] = None
    encoding: Annotated[str | None, _any_file("Such as cp1252. Default: Unicode.", metavar="NAME")] = None


@dataclass(frozen=True)
class EdgeOptions:
    """Which columns of a graph file hold what."""

    source: Annotated[
        str | None, _graph_file("One end of each edge: a heading, or a number from 1.", metavar="COLUMN")
    ] = None
    target: Annotated[str | None, _graph_file("The other end.", metavar="COLUMN")] = None
    weight: Annotated[str | None, _graph_file("The weights: larger is closer.", metavar="COLUMN")] = None
    no_weight: Annotated[bool, _graph_file("Give every edge the weight 1.", "--no-weight")] = False
    bipartite: Annotated[bool | None, _graph_file("Whether the two ends are two kinds of thing.")] = None
    ids: Annotated[bool, _graph_file("Name vertices by their ids, not their labels.", "--ids")] = False
    merge: Annotated[
        Literal["sum", "max", "mean"] | None, _graph_file("How to combine the records of one pair.")
    ] = None


@dataclass(frozen=True)
class PointOptions:
    """Which columns of a table are coordinates, and how its points are joined into a graph."""

    points: Annotated[
        bool, _point_file("FILE is a table of numbers to group by row, not edges.", "--points")
    ] = False
    columns: Annotated[
        list[str] | None, _point_file("The coordinates, such as x,y. Default: all numbers.", metavar="LIST")
    ] = None
    exclude: Annotated[list[str] | None, _point_file("Columns to leave out.", metavar="LIST")] = None
    name_column: Annotated[str | None, _point_file("The column of names.", metavar="COLUMN")] = None
    no_name_column: Annotated[bool, _point_file("Number the points from 0.", "--no-name-column")] = False
    standardize: Annotated[
        bool, _point_file("Give all columns the same spread, where their units differ.", "--standardize")
    ] = False
    neighbors: Annotated[
        int | None, _point_file("Join each point to this many nearest ones.", metavar="N", min=1)
    ] = None
    metric: Annotated[
        Literal["euclidean", "cosine", "correlation", "manhattan", "precomputed"] | None,
        _point_file(
            "euclidean (the default), cosine, correlation, manhattan, or precomputed for distances.",
            metavar="NAME",
        ),
    ] = None


@dataclass(frozen=True)
class ImageOptions:
    """Which pixels count, and how far apart they are."""

    volume: Annotated[
        bool, _image_file("FILE is an .npy array of voxels, with any channels last.", "--volume")
    ] = False
    mask: Annotated[
        str | None, _image_file("An image or .npy array that is 0 on pixels to leave out.", metavar="FILE")
    ] = None
    spacing: Annotated[
        str | None, _image_file("A pixel's size by axis, such as 2.5,1,1.", metavar="LIST")
    ] = None


@dataclass(frozen=True)
class MeshOptions:
    """How a mesh becomes a graph."""

    nodal: Annotated[bool, _mesh_file("Take the graph of the nodes, not of the elements.", "--nodal")] = False
    shared: Annotated[
        int | None, _mesh_file("Join elements that share N nodes. Default: a face.", metavar="N", min=1)
    ] = None


@dataclass(frozen=True)
class OutputOptions:
    """Where the result goes."""

    output: Annotated[
        Path | None,
        _output(
            "Write the table here, not to standard output.", "-o", "--output", metavar="OUT", readable=False
        ),
    ] = None
    to: Annotated[
        OutputFormat | None,
        _output(f"{', '.join(get_args(OutputFormat))}. Default: by the ending of OUT.", metavar="FORMAT"),
    ] = None
    json: Annotated[bool, _output("Print summary and table as one JSON object.", "--json")] = False
    report: Annotated[
        Path | None, _output("Write a page that explains the result.", metavar="OUT.html", readable=False)
    ] = None
    raw_names: Annotated[
        bool, _output("Put no apostrophe before names that look like spreadsheet formulas.", "--raw-names")
    ] = False
    quiet: Annotated[bool, _output("No summary or progress on standard error.", "-q", "--quiet")] = False


@dataclass(frozen=True)
class ComputeOptions:
    """Where the work is done."""

    threads: Annotated[
        int | None, _computing("Default: all cores. The result is the same.", metavar="N", min=1)
    ] = None
    device: Annotated[
        Literal["cpu", "cuda"] | None, _computing("cuda finds eigenvectors on an NVIDIA GPU. Default: cpu.")
    ] = None
    scheduler: Annotated[
        str | None,
        _computing(
            "Share the graph among the workers of this Dask scheduler; local starts some.", metavar="ADDRESS"
        ),
    ] = None


@dataclass(frozen=True)
class SharedOptions:
    """All the groups."""

    source: FileOptions
    edges: EdgeOptions
    points: PointOptions
    image: ImageOptions
    mesh: MeshOptions
    output: OutputOptions
    computing: ComputeOptions


def given(group: Any) -> dict[str, Any]:
    """The options of a group that the user set."""
    defaults = vars(type(group))
    return {
        name: value for name, value in vars(group).items() if name in defaults and value is not defaults[name]
    }


def flag(name: str) -> str:
    """The flag that stands for one of the library's options."""
    return _OTHER_FLAGS.get(name, "--" + name.replace("_", "-"))


def _as_typed(option: Option) -> str:
    if isinstance(option.value, bool):
        return flag(option.name if option.value else f"no_{option.name}")
    return flag(option.name) if option.value is ... else f"{flag(option.name)} {option.value}"


def in_flags(text: str) -> str:
    """A message or a note from the library, with its options as they are typed on the command line."""
    return Message(text).spelled(_as_typed)


def split_lists(lists: list[str] | None) -> list[str]:
    """The entries of an option that may be repeated, and may hold commas."""
    return [entry.strip() for listed in lists or () for entry in listed.split(",") if entry.strip()]


def split_numbers(name: str, text: str | None) -> list[float] | None:
    """The numbers of an option, between commas or spaces."""
    try:
        return None if text is None else list(map(float, text.replace(",", " ").split()))
    except ValueError:
        raise InputError(f"{flag(name)} takes numbers, such as 2,1,1, not {text!r}") from None
