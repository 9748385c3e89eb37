"""NumPy's .npy files and SciPy's .npz files. Nothing is ever unpickled."""

import io
import math
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import numpy as np
from scipy import sparse

from eigencut._graph.edge_list import EdgeList
from eigencut._typing import Array
from eigencut.errors import InputError
from eigencut.io.formats import check_declared_size
from eigencut.io.table import Columns, Table, row_place


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, NotImplementedError, OverflowError, zipfile.BadZipFile) as error:
        raise InputError(f"this is not {what}: {error}") from None


def _check_length(stream: IO[bytes], size: int) -> None:
    """Refuse an array that declares more than its `size` bytes can hold, before memory is set aside."""
    old = np.lib.format.read_magic(stream) == (1, 0)
    shape, _, dtype = (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(
        stream
    )
    if not dtype.hasobject and math.prod(shape) * dtype.itemsize > size:
        raise InputError(f"it declares an array of shape {shape} but holds only {size:,} bytes")


def read_npy(stream: IO[bytes]) -> Array:
    """The real numbers of an .npy file."""
    with _reading("an .npy file of numbers"):
        size = stream.seek(0, io.SEEK_END)
        stream.seek(0)
        _check_length(stream, size)
        stream.seek(0)
        array = np.load(stream, allow_pickle=False)
    if array.dtype.kind not in "biuf":
        raise InputError(f"the array must hold real numbers, not {array.dtype}")
    return array


def read_npz(stream: IO[bytes], weighted: bool) -> EdgeList:
    """The entries of a square sparse matrix as edge records. Vertices are named from 0."""
    with _reading("a sparse matrix saved by scipy.sparse.save_npz"):
        with zipfile.ZipFile(stream) as archive:
            if "format.npy" not in archive.namelist():
                raise ValueError(f"it holds {', '.join(archive.namelist()[:5])}")
            for member in archive.infolist():
                with archive.open(member) as array:
                    _check_length(array, member.file_size)
        stream.seek(0)
        matrix = sparse.load_npz(stream)
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
            raise InputError(f"the matrix must be square and real, and this is {matrix.dtype} {matrix.shape}")
        check_declared_size(matrix.shape[0], matrix.data.size)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
        matrix = matrix.astype(np.float64).tocsr()
    matrix.sum_duplicates()  # as SciPy understands them
    matrix.eliminate_zeros()
    entries = matrix.tocoo() if (matrix != matrix.T).nnz else sparse.triu(matrix)
    weights = entries.data if weighted else None
    return EdgeList(entries.row, entries.col, weights, range(matrix.shape[0]), notes=["format: SciPy npz"])


class ArrayTable(Table):
    """A one- or two-dimensional array as a table without a header."""

    def __init__(self, array: Array) -> None:
        if array.ndim not in (1, 2) or array.size == 0:
            raise InputError(f"points need an array with one row each, and this has shape {array.shape}")
        self._array = array.reshape(len(array), -1)
        self.header, self.width, self.notes = None, self._array.shape[1], ["stored as: npy"]
        self.sample = [["0"] * self.width]  # all that there is to know: every column is numeric

    def read(self, names: Sequence[int], numbers: Sequence[int]) -> Columns:
        values = self._array.take(list(numbers), axis=1).astype(np.float64, copy=False)
        if not np.isfinite(values).all():
            row, at = np.argwhere(~np.isfinite(values))[0]
            raise InputError(
                f"{row_place(row)}, column {numbers[at] + 1}: {values[row, at]} is not a finite number"
            )
        return Columns.of_rows([self._array[:, column] for column in names], values)
