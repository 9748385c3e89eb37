"""Matrix Market, NumPy's .npy and SciPy's .npz files. Nothing is ever unpickled.

Matrix Market's entries go through the table reader, and so to pyarrow: SciPy's reader cuts
"1,5" and "1.2.3" short without a word.
"""

import io
import math
import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from scipy import sparse

from eigencut._graph.edge_list import EdgeList
from eigencut._typing import Array
from eigencut.errors import InputError
from eigencut.io.containers import refusing
from eigencut.io.edge_list import with_two_sides
from eigencut.io.formats import check_declared_size, choose_format, vertex_indices
from eigencut.io.messages import quoted, refusal
from eigencut.io.sniff import TextOptions
from eigencut.io.source import PathLike, Source, open_source
from eigencut.io.table import Columns, NoRows, stored_columns
from eigencut.io.text_table import TextTable

_BANNER = re.compile(
    r"(?i)\s*%%? ?MatrixMarket\s+matrix\s+(coordinate|array)\s+([\w-]+)\s+"
    r"(general|(?:skew-)?symmetric|hermitian)"
)
_FIRST_CONTENT = re.compile(r"^[ \t]*[^%\s].*", re.MULTILINE)
_NUMBERS_IN_VALUE = {"pattern": 0, "real": 1, "double": 1, "integer": 1, "unsigned-integer": 1, "complex": 2}


def read_entries(blocks: Iterator[str], skip_rows: int, widths: Sequence[int]) -> Columns:
    """Lines of equally many numbers between whitespace: as many as one of the `widths`."""
    try:
        table = TextTable(blocks, TextOptions(" ", False, ".", True, skip_rows), None)
    except NoRows:
        return stored_columns([], np.zeros((0, widths[0])))
    if table.width not in widths:
        raise InputError(f"line {table.first_line}: entries have {' or '.join(map(str, widths))} numbers")
    return table.read([], range(table.width))


def read_matrix_market(source: Source, weighted: bool, two_sided: bool = False) -> EdgeList:
    """The entries of a matrix, square unless `two_sided`. Vertices are named from 1, as in the file."""
    start = next(blocks := source.blocks(), "")
    banner, size_line = _BANNER.match(start), _FIRST_CONTENT.search(start)
    if banner is None or size_line is None or banner[2].lower() not in _NUMBERS_IN_VALUE:
        raise InputError("a Matrix Market file starts with '%%MatrixMarket matrix ...' and a line of sizes")
    layout, field, symmetry = map(str.lower, banner.groups())
    is_general, is_skew = symmetry == "general", symmetry == "skew-symmetric"
    n_indices = 2 if layout == "coordinate" else 0
    if layout == "array" and field == "pattern":
        raise InputError("a Matrix Market array must hold numbers, and no pattern")
    if weighted and (field == "complex" or is_skew):
        cause = f"a {field} {symmetry} matrix does not hold the non-negative weights of a graph"
        raise refusal(cause, "read its pattern with {weight=False}")
    if not re.fullmatch(rf"(\s*\b[0-9]{{1,18}}){{{3 if n_indices else 2}}}\s*", size_line[0]):
        raise InputError(f"{quoted(size_line[0])} is not a line of sizes for a {layout} matrix")
    n, n_columns, *declared = map(int, size_line[0].split())
    _check_shape(n, n_columns, two_sided and is_general)
    count = n * n_columns if is_general else n * (n + 1) // 2 - n * is_skew  # of an array
    count = declared[0] if declared else count
    check_declared_size(max(n, n_columns), count)
    texts = (block.replace("D", "e") for block in chain([start], blocks))  # Fortran's 1.0D+00
    skipped = start.count("\n", 0, size_line.end()) + 1
    _, _, numbers, place = read_entries(texts, skipped, [n_indices + _NUMBERS_IN_VALUE[field]])
    if len(numbers) != count:
        raise InputError(f"it declares {count:,} entries but holds {len(numbers):,}; is it complete?")
    if n_indices:
        rows = vertex_indices(numbers[:, 0], n, place)
        columns = vertex_indices(numbers[:, 1], n_columns, place)
    else:  # column after column; of a symmetric matrix, the lower triangle
        columns, rows = np.divmod(np.arange(count), n) if is_general else np.triu_indices(n, is_skew)
    values = np.hypot(*numbers.T[-2:]) if field == "complex" else numbers[:, -1]
    notes = [f"format: Matrix Market, {layout} {field} {symmetry}"]
    weights, names = None if field == "pattern" else values, range(1, max(n, n_columns) + 1)
    entries = EdgeList(rows, columns, weights, names, place, notes, undirected=not is_general)
    return with_two_sides(entries) if two_sided and is_general else entries


def _check_shape(n_rows: int, n_columns: int, two_sided: bool) -> None:
    if n_rows != n_columns and not two_sided:
        cause = f"the matrix of a graph must be square, and this one is {n_rows:,} by {n_columns:,}"
        raise refusal(cause, "for two kinds of thing use {bipartite=True}, and see cluster_bipartite")


def _check_length(stream: IO[bytes], size: int) -> None:
    """Refuse an array that declares more than its `size` bytes can hold, before memory is set aside."""
    stream.seek(0)
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if not dtype.hasobject and math.prod(shape) * dtype.itemsize > size:
        raise InputError(f"it declares an array of shape {shape} but holds only {size:,} bytes")
    stream.seek(0)


def read_npy(stream: IO[bytes]) -> Array:
    """The real numbers of an .npy file."""
    with refusing("this is not an .npy file of numbers"):
        _check_length(stream, stream.seek(0, io.SEEK_END))
        array = np.load(stream, allow_pickle=False)
    if array.dtype.kind not in "biuf":
        raise InputError(f"the array must hold real numbers, not {array.dtype}")
    return array


def read_npz(stream: IO[bytes], two_sided: bool = False) -> EdgeList:
    """The entries of a sparse matrix, which is square unless it is `two_sided`. Vertices are named from 0."""
    with refusing("this is not a sparse matrix saved by scipy.sparse.save_npz"):
        archive = zipfile.ZipFile(stream)
        if "format.npy" not in archive.namelist():
            raise ValueError(f"it holds {', '.join(archive.namelist()[:5])}")
        for member in archive.infolist():
            _check_length(archive.open(member), member.file_size)
        stream.seek(0)
        matrix = sparse.load_npz(stream)
        if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
            raise InputError(f"the matrix must be square and real, and this is {matrix.dtype} {matrix.shape}")
        _check_shape(matrix.shape[0], matrix.shape[1], two_sided)
        check_declared_size(max(matrix.shape), matrix.data.size)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
        entries = matrix.tocoo()
    weights = entries.data.astype(np.float64)
    edges = EdgeList(entries.row, entries.col, weights, range(max(matrix.shape)), notes=["format: SciPy npz"])
    return with_two_sides(edges) if two_sided else edges


def read_matrix(path: PathLike, format: str | None = None) -> Any:
    """A square matrix with its diagonal and signs, or a column of numbers, from an mtx, npz or npy file."""
    with open_source(path) as source:
        found = choose_format(source, format, ["mtx", "npz", "npy"], "a matrix")
        if found == "npy":
            return read_npy(source.stream)
        if found is None:
            try:
                return read_entries(source.blocks(), 0, [1]).numbers
            except InputError:
                raise InputError("give a matrix as mtx, npz or npy, or else one number a line") from None
        entries = read_npz(source.stream) if found == "npz" else read_matrix_market(source, True)
    values = np.ones(len(entries.rows)) if entries.weights is None else entries.weights
    matrix = sparse.csr_array((values, (entries.rows, entries.columns)), (len(entries.names),) * 2)
    if entries.undirected:  # one triangle stands for both
        matrix = matrix + matrix.T - sparse.diags_array(matrix.diagonal())
    return matrix
