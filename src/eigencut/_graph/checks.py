"""Checking a matrix of weights, and bringing it to the one form that the library works on."""

from contextlib import suppress
from os import PathLike
from typing import Any

import numpy as np
from scipy import sparse

from eigencut._graph.arrays import as_array
from eigencut._runtime.chunks import ChunkRange, Chunks
from eigencut._runtime.hashing import scrambled
from eigencut._runtime.jit import kernel
from eigencut._typing import Array, Floats, Ints
from eigencut._validation import check_choice
from eigencut.errors import InputError

#: Vertices are numbered in 32 bits.
MAX_VERTICES = 2**31 - 2
#: Two weights agree within this share of their size: about 80 units of float32, or six printed digits.
#: It holds whatever their type, which says nothing of the precision that they were computed in.
ROUNDING = 1e-5
_FLOAT16_ROUNDING = 2 * float(np.finfo(np.float16).eps)
# Cancellation, as in an inner product, leaves a few units of float32 of a row's largest entry.
_CANCELLATION = 4 * float(np.finfo(np.float32).eps)
# As bits, the positive finite numbers are those from the first of these to the second.
_ONE, _LARGEST = np.uint64(1), np.float64(np.finfo(float).max).view(np.uint64)


def compact(weights: sparse.csr_array) -> sparse.csr_array:
    """Give a matrix 32-bit indices wherever they fit, so that kernels are compiled only once."""
    if weights.nnz < 2**31:
        weights.indices = weights.indices.astype(np.int32, copy=False)
        weights.indptr = weights.indptr.astype(np.int32, copy=False)
    return weights


def checked_weights(
    data: Any, symmetrize: str | None, drop_self_loops: bool
) -> tuple[sparse.csr_array, tuple[str, ...]]:
    """Return a valid float64 copy of a weight matrix, and notes on what was changed."""
    check_choice("symmetrize", symmetrize, (None, "mean", "max", "sum"))
    weights, dtype = copy_as_csr(data)
    if symmetrize != "sum" and _is_clean(weights):
        return weights, ()

    weights.sum_duplicates()
    weights.eliminate_zeros()
    notes = []
    on_diagonal = weights.indices == np.repeat(np.arange(weights.shape[0]), np.diff(weights.indptr))
    if drop_self_loops and on_diagonal.any():
        notes.append(f"self-loops dropped: {on_diagonal.sum():,}")
        weights.data[on_diagonal] = 0
        on_diagonal[:] = False
    _refuse(weights, ~np.isfinite(weights.data), "is not finite", "remove or replace such entries")
    _refuse(weights, weights.data < 0, "is negative", "use cluster_signed, or shift or clip the weights")
    _refuse(
        weights, on_diagonal, "is a self-loop", "use Graph(data, drop_self_loops=True) to ignore the diagonal"
    )
    weights = _symmetric(weights, symmetrize, dtype)
    weights.eliminate_zeros()
    _refuse(weights, ~np.isfinite(weights.data), "overflows", "scale all weights down")
    return compact(weights), tuple(notes)


def copy_as_csr(data: Any, square: bool = True) -> tuple[sparse.csr_array, np.dtype[Any]]:
    """A well-formed float64 copy of a matrix, whose entries are not checked; and its own dtype."""
    if not sparse.issparse(data):
        if isinstance(data, str | PathLike):
            raise InputError(f"expected a graph, not the text {str(data)!r}; for a file use read_graph")
        expected = "a square matrix of weights, or a NetworkX or igraph graph"
        data = np.ma.filled(data, 0) if np.ma.isMaskedArray(data) else as_array(data, expected)
        with suppress(TypeError, ValueError, OverflowError):
            data = data.astype(np.float64) if data.dtype == object else data
    if data.dtype.kind not in "biuf":
        raise InputError(
            f"weights must be real numbers, not {data.dtype}; for named edges use Graph.from_edges"
        )
    if data.ndim != 2 and not square:
        raise InputError(f"expected a matrix with rows and columns, and this has shape {data.shape}")
    if data.ndim != 2 or (square and data.shape[0] != data.shape[1]):
        raise InputError(
            f"a weight matrix must be square, and this has shape {data.shape}; "
            "for a list of edges use Graph.from_edges, for points knn_graph or cluster_points, "
            "and for counts cluster_bipartite"
        )
    if data.shape[0] > MAX_VERTICES:
        raise InputError(f"{data.shape[0]:,} vertices are more than the limit of {MAX_VERTICES:,}")
    if not sparse.issparse(data):
        return _dense_as_csr(data), data.dtype
    # Widen first: repeated entries are added up on conversion, and small integers would wrap.
    if data.format not in ("csr", "csc", "bsr"):
        return compact(sparse.csr_array(data.astype(np.float64))), data.dtype
    parts = data.data.astype(np.float64), data.indices.copy(), data.indptr.copy()
    try:
        # SciPy takes these formats' indices on trust, and a conversion would crash on bad ones.
        copy = getattr(sparse, f"{data.format}_array")(parts, shape=data.shape)
        copy.check_format()
    except ValueError as error:
        raise InputError(f"the sparse matrix is malformed: {error}") from None
    return compact(copy.tocsr()), data.dtype


def _dense_as_csr(array: Array) -> sparse.csr_array:
    """Several times quicker than SciPy's conversion, which goes through pairs of coordinates."""
    present = array != 0
    columns = np.broadcast_to(np.arange(array.shape[1], dtype=np.int32), array.shape)[present]
    starts = np.append(0, np.cumsum(np.count_nonzero(present, axis=1)))
    starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
    return sparse.csr_array((array[present].astype(np.float64, copy=False), columns, starts), array.shape)


def _is_clean(weights: sparse.csr_array) -> bool:
    """Whether rows are sorted, positive, finite, loop-free and exactly symmetric.

    Looking up each entry's mirror image would be slow and serial. Instead the hashes of the entries below
    the diagonal are subtracted from those above, and an asymmetry cancels with a chance of 2^-64.
    """
    chunks = Chunks(weights.indptr, weight=2)
    sums = np.zeros((chunks.count, 2), np.uint64)
    chunks.run(_hash_rows, weights.indptr, weights.indices, weights.data.view(np.uint64), sums)
    return not sums.sum(axis=0).any()


@kernel
def _hash_rows(indptr: Ints, indices: Ints, bits: Ints, sums: Ints, part: ChunkRange) -> None:
    """Each chunk's signed sum of hashes, and its number of faults. `bits` are those of the weights."""
    bounds, first, last = part
    for chunk in range(first, last):
        total, faults = np.uint64(0), 0
        for row in range(bounds[chunk], bounds[chunk + 1]):
            previous = -1
            for edge in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                column = int(indices[edge])
                faults += int(column <= previous) + int(column == row) + int(bits[edge] - _ONE >= _LARGEST)
                pair = np.uint64((row << 32) + column if row < column else (column << 32) + row)
                mixed = scrambled(scrambled(pair) + bits[edge])
                total, previous = total + mixed if row < column else total - mixed, column
        sums[chunk, 0], sums[chunk, 1] = total, faults


def _position(weights: sparse.csr_array, entry: int) -> tuple[int, int]:
    return int(np.searchsorted(weights.indptr, entry, side="right")) - 1, int(weights.indices[entry])


def _refuse(weights: sparse.csr_array, bad: Any, fault: str, remedy: str) -> None:
    if bad.any():
        entry = int(bad.argmax())
        raise InputError(
            f"the weight {weights.data[entry]:g} at {_position(weights, entry)} {fault}; {remedy}"
        )


def are_counts(weights: Floats) -> bool:
    """Whether all weights are whole numbers that float32 holds exactly, so that no rounding can part two."""
    return bool(((weights == weights.round()) & (weights <= 2**24)).all())


def _rounding_slack(larger: sparse.csr_array, dtype: np.dtype[Any]) -> sparse.csr_array:
    """How far each entry may be from its mirror image, given the larger of the two."""
    if dtype.kind != "f" or are_counts(larger.data):
        return larger * 0.0
    slack = larger * (_FLOAT16_ROUNDING if dtype == np.float16 else ROUNDING)
    with np.errstate(over="ignore"):
        if (larger.data.astype(np.float32) == larger.data).all():  # computed in float32
            peaks = larger.max(axis=1).toarray().ravel()
            slack.data += _CANCELLATION * np.minimum(
                peaks[slack.indices], peaks.repeat(np.diff(slack.indptr))
            )
    return slack


def _symmetric(weights: sparse.csr_array, rule: str | None, dtype: np.dtype[Any]) -> sparse.csr_array:
    mirror = weights.T.tocsr()
    if rule == "sum":
        return weights + mirror
    larger = weights.maximum(mirror)
    if rule == "max":
        return larger
    difference = abs(weights - mirror)
    if rule is None:
        excess = difference - _rounding_slack(larger, dtype)
        if (excess.data > 0).any():
            i, j = _position(excess, int((excess.data > 0).argmax()))
            raise InputError(
                f"the matrix is not symmetric: the weight at {(i, j)} is {weights[i, j]:.12g} but the one at "
                f"{(j, i)} is {weights[j, i]:.12g}; for asymmetric input use Graph(data, symmetrize=...) "
                'with "mean", "max" or "sum", or cluster_directed'
            )
    return larger - difference * 0.5
