"""The ``eigenpairs``, ``diffusion-map`` and ``positional-encodings`` commands."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

import eigencut
from eigencut._cli.inputs import Input, refuse_given
from eigencut._cli.options import SharedOptions, Tolerance
from eigencut._cli.summaries import CommandResult, OutputTable, accuracy_line, pick, vector_table
from eigencut._report.data import ReportData, data_of
from eigencut._report.wording import counted, numbers
from eigencut.errors import InputError

EIGENPAIRS_EXAMPLE = "eigenpairs stiffness.mtx --mass mass.mtx -k 12 --vectors -o modes.npy"
DIFFUSION_EXAMPLE = "diffusion-map cells.csv --points -k 10 --root cell17 -o pseudotime.csv"
ENCODINGS_EXAMPLE = "positional-encodings edges.csv -k 16 -o encodings.npy"

Columns = Annotated[int, Option("-k", "--dim", metavar="K", min=1, help="The number of coordinates.")]


def load_matrix(options: SharedOptions) -> Input:
    """Read FILE as the matrix that it is, with its diagonal and its signs."""
    from eigencut.io.matrices import read_matrix

    source, computing = replace(options.source, format=None), replace(options.computing, threads=None)
    refuse_given("does not apply to a matrix", source, computing)
    return Input("vertex", matrix=read_matrix(source.file, options.source.format))


def eigenpairs(
    data: Input,
    k: Annotated[int, Option("-k", metavar="K", min=1, help="How many, any zero included.")],
    mass: Annotated[
        Path | None, Option(metavar="FILE", help="A mass matrix, or a column of masses.", readable=False)
    ] = None,
    tol: Tolerance = 1e-6,
    vectors: Annotated[bool, Option("--vectors", help="Make the table that of the eigenvectors.")] = False,
) -> CommandResult:
    """Compute the lowest modes of a stiffness or cotangent matrix in an mtx, npz or npy file."""
    from eigencut.io.matrices import read_matrix

    result = eigencut.eigenpairs(data.matrix, k, mass=None if mass is None else read_matrix(mass), tol=tol)
    columns = [result.values, result.errors]
    table = OutputTable("eigenpairs", ("index", "eigenvalue", "error"), range(1, k + 1), columns)
    return CommandResult(
        f"the {counted(k, 'lowest eigenvalue')}",
        data_of(result),
        [("Eigenvalues", numbers(result.values.tolist())), accuracy_line(result)],
        {"k": k} | pick(result, "values", "errors", "solver"),
        vector_table("vectors", "v", result.graph, result.vectors) if vectors else table,
        result.notes,
    )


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
    table = vector_table("coordinates", "x", result.graph, result.coordinates)
    if roots:
        columns = [*table.columns, result.distances_from(roots[0])]
        table = replace(table, headings=[*table.headings, "pseudotime"], columns=columns)
    lines = [("Eigenvalues", numbers(result.values.tolist()))]
    fields = {"dim": dim} | pick(result, "values", "errors")
    headline = f"a diffusion map in {counted(dim, 'dimension')}"
    return CommandResult(headline, data_of(result), lines, fields, table, result.notes)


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
    return CommandResult(
        counted(dim, "positional encoding"),
        ReportData(data.graph, embedding=result.vectors),
        [("Eigenvalues", numbers(result.values[0].tolist()))],
        {"dim": dim, "values": result.values[0]},
        vector_table("vectors", "v", data.graph, result.vectors),
    )
