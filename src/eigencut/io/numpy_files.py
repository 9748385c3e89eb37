"""NumPy's .npy files and SciPy's .npz files. Nothing is ever unpickled."""

import io
import math
import zipfile
from typing import IO

import numpy as np
from numpy.lib import format as npy
from scipy import sparse

from eigencut._graph.edge_list import EdgeList
from eigencut._typing import Array
from eigencut.errors import InputError
from eigencut.io.formats import check_declared_size
from eigencut.io.source import Source, check_expansion, refusing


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


def read_npz(source: Source) -> EdgeList:
    """The entries of a square sparse matrix. Vertices are named from 0."""
    with refusing("this is not a sparse matrix saved by scipy.sparse.save_npz"):
        archive = zipfile.ZipFile(source.stream)
        if "format.npy" not in archive.namelist():
            raise ValueError(f"it holds {', '.join(archive.namelist()[:5])}")
        check_expansion(sum(member.file_size for member in archive.infolist()), source.size)
        for member in archive.infolist():
            _check_length(archive.open(member), member.file_size)
        source.stream.seek(0)
        matrix = sparse.load_npz(source.stream)
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
            raise InputError(f"the matrix must be square and real, and this is {matrix.dtype} {matrix.shape}")
        check_declared_size(matrix.shape[0], matrix.data.size)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
        entries = matrix.tocoo()
    weights = entries.data.astype(np.float64)
    return EdgeList(entries.row, entries.col, weights, range(matrix.shape[0]), notes=["format: SciPy npz"])
