"""The options that all commands share, in groups. Each field is one argument or option."""

# ruff: noqa: RUF009 - the fields' defaults are Typer's descriptions of the options

from dataclasses import dataclass, fields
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
    """A maker of options that the help lists under one heading. Unless given they are None, or off."""

    def option(text: str, *flags: str, **settings: Any) -> Any:
        unset = False if flags and "metavar" not in settings else None
        return typer.Option(unset, *flags, help=text, rich_help_panel=panel, show_default=False, **settings)

    return option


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

    file: str = typer.Argument(metavar="FILE", help="A graph, mesh, table or image; - is standard input.")
    format: str | None = _any_file(
        "edgelist, adjacency, mtx, metis, graphml, gexf, gml, pajek, dimacs, sif, parquet, npz, mesh or "
        "image; for points: table, npy or parquet.",
        metavar="NAME",
    )
    separator: str | None = _any_file("One character, tab or whitespace.", metavar="MARK")
    header: bool | None = _any_file("Whether the first row names the columns.")
    decimal: str | None = _any_file("The decimal mark: . or ,", metavar="MARK")
    comments: bool | None = _any_file("Whether lines that start with # or % are comments.")
    skip_rows: int | None = _any_file("Lines to pass over at the top.", metavar="N", min=0)
    sheet: str | None = _any_file("The sheet of a workbook.", metavar="NAME")
    encoding: str | None = _any_file("Such as cp1252. Default: Unicode.", metavar="NAME")


@dataclass(frozen=True)
class EdgeOptions:
    """Which columns of a graph file hold what."""

    source: str | None = _graph_file("One end of each edge: a heading, or a number from 1.", metavar="COLUMN")
    target: str | None = _graph_file("The other end.", metavar="COLUMN")
    weight: str | None = _graph_file("The weights: larger is closer.", metavar="COLUMN")
    no_weight: bool = _graph_file("Give every edge the weight 1.", "--no-weight")
    bipartite: bool | None = _graph_file("Whether the two ends are two kinds of thing.")
    ids: bool = _graph_file("Name vertices by their ids, not their labels.", "--ids")
    merge: Literal["sum", "max", "mean"] | None = _graph_file("How to combine the records of one pair.")


@dataclass(frozen=True)
class PointOptions:
    """Which columns of a table are coordinates, and how its points are joined into a graph."""

    points: bool = _point_file("FILE is a table of numbers to group by row, not edges.", "--points")
    columns: list[str] | None = _point_file("Such as x,y. Default: all that hold numbers.", metavar="LIST")
    exclude: list[str] | None = _point_file("Columns to leave out.", metavar="LIST")
    name_column: str | None = _point_file("The column of names.", metavar="COLUMN")
    no_name_column: bool = _point_file("Number the points from 0.", "--no-name-column")
    standardize: bool = _point_file("Give columns in different units the same spread.", "--standardize")
    neighbors: int | None = _point_file("Join each point to this many nearest ones.", metavar="N", min=1)
    metric: Literal["euclidean", "cosine", "correlation", "manhattan", "precomputed"] | None = _point_file(
        "euclidean (the default), cosine, correlation, manhattan, or precomputed (distances).", metavar="NAME"
    )


@dataclass(frozen=True)
class ImageOptions:
    """Which pixels count, and how far apart they are."""

    volume: bool = _image_file("FILE is an .npy array of voxels, with any channels last.", "--volume")
    mask: str | None = _image_file("An image or .npy array that is 0 on pixels to leave out.", metavar="FILE")
    spacing: str | None = _image_file("A pixel's size by axis, such as 2.5,1,1.", metavar="LIST")


@dataclass(frozen=True)
class MeshOptions:
    """How a mesh becomes a graph."""

    nodal: bool = _mesh_file("Take the graph of the nodes, not of the elements.", "--nodal")
    shared: int | None = _mesh_file("Join elements that share N nodes. Default: a face.", metavar="N", min=1)


@dataclass(frozen=True)
class OutputOptions:
    """Where the result goes."""

    output: Path | None = _output(
        "Write the table here, not to standard output.", "-o", "--output", metavar="OUT", readable=False
    )
    to: OutputFormat | None = _output(
        f"{', '.join(get_args(OutputFormat))}. Default: by the ending of OUT.", metavar="FORMAT"
    )
    json: bool = _output("Print summary and table as one JSON object.", "--json")
    report: Path | None = _output(
        "Write a page that explains the result.", metavar="OUT.html", readable=False
    )
    raw_names: bool = _output("Put no apostrophe before names that look like formulas.", "--raw-names")
    quiet: bool = _output("No summary or progress on standard error.", "-q", "--quiet")


@dataclass(frozen=True)
class ComputeOptions:
    """Where the work is done."""

    threads: int | None = _computing("Default: all cores. The result is the same.", metavar="N", min=1)
    device: Literal["cpu", "cuda"] | None = _computing("cuda uses an NVIDIA GPU. Default: cpu.")
    scheduler: str | None = _computing(
        "Share the graph among the workers of this Dask scheduler; local starts some.", metavar="ADDRESS"
    )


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
    options: dict[str, Any] = {each.name: each.default for each in fields(group) if each.name != "file"}
    return {name: value for name in options if (value := vars(group)[name]) is not options[name].default}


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
