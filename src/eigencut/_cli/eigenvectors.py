"""The commands that give eigenvalues, and eigenvectors as coordinates."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

import eigencut
from eigencut._cli.inputs import Input, refuse_given
from eigencut._cli.options import ModeOption, SharedOptions
from eigencut._cli.runner import CommandGroup
from eigencut._cli.summaries import CommandResult, OutputTable, summary_of
from eigencut._graph.frames import headed
from eigencut._report.data import ReportData
from eigencut._report.wording import counted, number, numbers
from eigencut.errors import InputError

commands = CommandGroup("Coordinates and eigenvectors")

_DEFAULT_COUNT = 10
Count = Annotated[int | None, Option("-k", metavar="K", min=1, help="How many, with any zeros. Default: 10.")]
Columns = Annotated[int, Option("-k", "--dim", metavar="K", min=1, help="The number of coordinates.")]
Tolerance = Annotated[float, Option(metavar="T", help="The relative error allowed in each eigenvalue.")]
Vectors = Annotated[bool, Option("--vectors", help="Write the eigenvectors, in place of the eigenvalues.")]


def _of_coordinates(result: Any, name: str, *fields: str) -> CommandResult:
    dim, lines = result.coordinates.shape[1], [("Eigenvalues", numbers(result.values))]
    headline = f"{name} in {counted(dim, 'dimension')}"
    summary = summary_of(result, headline, lines, "values", "errors", *fields, key="coordinates")
    summary.fields["dim"] = dim
    return summary


def _of_pairs(result: Any, vectors: bool, *fields: str) -> CommandResult:
    k = len(result.values)
    accuracy = f"errors of about {result.errors.max(initial=0):.1g} at most (solver: {result.solver})"
    lines = [("Eigenvalues", numbers(result.values)), ("Accuracy", accuracy)]
    headline = f"the {counted(k, 'lowest eigenvalue')}"
    summary = summary_of(result, headline, lines, "values", "errors", "solver", *fields, key="vectors")
    summary.fields["k"] = k
    if not vectors:
        columns = {"eigenvalue": result.values, "error": result.errors}
        columns |= {"residual": result.residuals} if "residuals" in fields else {}
        summary.table = OutputTable("eigenpairs", range(1, k + 1), columns, "index")
    return summary


def _noting_ties(summary: CommandResult, tied: bool) -> CommandResult:
    if tied and summary.report:
        note = "the last eigenvalue ties with the next, so other vectors would do equally well"
        summary.report = replace(summary.report, notes=[note])
    return summary


@commands.add("embed edges.csv -k 3 -o coordinates.csv", "embed embeddings.npy -k 16 -o coordinates.npy")
def embed(
    data: Input, dim: Columns = 2, mode: ModeOption = "normalized", tol: Tolerance = 1e-6
) -> CommandResult:
    """Give each vertex coordinates, such that heavy edges are short."""
    result = eigencut.embed(data.graph, dim, mode=mode, tol=tol)
    summary = _of_coordinates(result, "an embedding", "mode", "energy", "unique")
    summary.lines.append(("Energy", number(result.energy)))
    return _noting_ties(summary, not result.unique)


@commands.add("spectrum edges.csv -k 20", "spectrum mesh.graph --mode ratio --vectors -o vectors.npy")
def spectrum(
    data: Input,
    k: Count = None,
    mode: ModeOption = "normalized",
    tol: Tolerance = 1e-6,
    vectors: Vectors = False,
) -> CommandResult:
    """Compute the lowest eigenvalues of the Laplacian."""
    count = k or min(_DEFAULT_COUNT, int((data.graph.masses(mode) > 0).sum()))
    result = eigencut.spectrum(data.graph, count, mode=mode, tol=tol)
    summary = _of_pairs(result, vectors, "mode", "residuals", "splits_eigenspace")
    return _noting_ties(summary, result.splits_eigenspace)


def _load_matrix(options: SharedOptions) -> Input:
    """Read FILE as the matrix that it is, with its diagonal and its signs."""
    from eigencut.io.matrices import read_matrix

    source, computing = replace(options.source, format=None), replace(options.computing, threads=None)
    refuse_given("does not apply to a matrix", source, computing)
    return Input("vertex", matrix=read_matrix(source.file, options.source.format))


@commands.add(
    "eigenpairs stiffness.mtx --mass mass.mtx -k 12 --vectors -o modes.npy",
    load=_load_matrix,
    without="edges points image mesh",
)
def eigenpairs(
    data: Input,
    k: Annotated[int, Option("-k", metavar="K", min=1, help="How many, any zero included.")],
    mass: Annotated[
        Path | None, Option(metavar="FILE", help="A mass matrix, or a column of masses.", readable=False)
    ] = None,
    tol: Tolerance = 1e-6,
    vectors: Vectors = False,
) -> CommandResult:
    """Compute the lowest modes of a stiffness or cotangent matrix in an mtx, npz or npy file."""
    from eigencut.io.matrices import read_matrix

    result = eigencut.eigenpairs(data.matrix, k, mass=None if mass is None else read_matrix(mass), tol=tol)
    return _of_pairs(result, vectors)


@commands.add("diffusion-map cells.csv --points -k 10 --root cell17 -o pseudotime.csv")
def diffusion_map(
    data: Input,
    dim: Columns = 2,
    alpha: Annotated[float, Option(metavar="A", help="From 0 to 1: how far to discount the density.")] = 1,
    time: Annotated[float | None, Option(metavar="T", help="Steps of the walk. Default: all.")] = None,
    root: Annotated[
        str | None, Option(metavar="VERTEX", help="Add a column of pseudotime from this vertex.")
    ] = None,
    tol: Tolerance = 1e-6,
) -> CommandResult:
    """Give each vertex diffusion coordinates, and its pseudotime."""
    roots: list[Any] = [] if root is None else [name for name in data.names if str(name) == root]
    if root is not None and not roots:
        raise InputError(f"--root: there is no vertex {root!r}; the first is {data.names[0]!r}")
    result = eigencut.diffusion_map(data.graph, dim, alpha=alpha, time=time, tol=tol)
    summary = _of_coordinates(result, "a diffusion map")
    if roots:
        summary.table.columns["pseudotime"] = result.distances_from(roots[0])
    return summary


@commands.add("positional-encodings edges.csv -k 16 -o encodings.npy")
def positional_encodings(
    data: Input,
    dim: Columns = 8,
    components: Annotated[
        Literal["separate", "joint"], Option(help="Encode each component alone, or the graph as a whole.")
    ] = "separate",
    tol: Tolerance = 0,
) -> CommandResult:
    """Give each vertex Laplacian eigenvectors, as features for a graph neural network."""
    result = eigencut.positional_encodings([data.graph], dim, components=components, tol=tol)
    lines, fields = [("Eigenvalues", numbers(result.values[0]))], {"dim": dim, "values": result.values[0]}
    table = OutputTable("vectors", data.graph.names, headed("v", result.vectors))
    report = ReportData(data.graph, result, embedding=result.vectors)
    return CommandResult(counted(dim, "positional encoding"), lines, fields, table, report)
