"""Turning a list of edges into a symmetric matrix: checking weights, and merging repeated pairs."""

from collections.abc import Callable, Hashable, Mapping, Sequence, Sized
from typing import Any, Literal, NamedTuple, NoReturn, get_args

import numpy as np
from scipy import sparse

from eigencut._graph.arrays import untracked
from eigencut._graph.checks import ROUNDING, are_counts
from eigencut._graph.names import in_spans, number_columns
from eigencut._runtime.pool import free_threads, parallel_map
from eigencut._typing import Array, Bools, Floats, Ints
from eigencut._validation import check_choice
from eigencut.errors import InputError, Message, Option

Merge = Literal["sum", "max", "mean"]
#: Says where the record at an index came from, such as "line 12".
Place = Callable[[int], str]

# Keys that are moved at a time: few enough to stay in the cache.
_CHUNK = 1 << 15
_OR_UNWEIGHTED = Message(", or ignore them with ", Option("weight", False))
_OR_DIRECTED = "; to keep directions, use cluster_directed"
_MERGE_ADVICE = Message(Option("merge", "sum"), ", ", Option("merge", "max"), " or ", Option("merge", "mean"))


class EdgeList(NamedTuple):
    """Edge records between numbered vertices, as they were listed."""

    rows: Ints
    columns: Ints
    #: None gives every record the weight 1.
    weights: Floats | None
    names: Sequence[Hashable]
    place: Place | None = None
    #: What the reader found.
    notes: Sequence[str] = ()
    #: Whether the format lists every edge at both of its ends, so that two records count as one.
    mirrored: bool = False
    #: How the caller chooses a rule for merging.
    merge_advice: str = _MERGE_ADVICE
    #: Whether the caller can ignore the weights with ``weight=False``.
    from_file: bool = False
    #: One row a vertex, with a column for each kind of weight that the file gives it.
    vertex_weights: Floats | None = None
    #: Whether each record is known to stand for both directions.
    undirected: bool = False


class GraphParts(NamedTuple):
    """The parts of a `Graph`."""

    weights: sparse.csr_array
    names: Sequence[Hashable]
    notes: tuple[str, ...]


def check_merge(merge: Any) -> None:
    """Refuse anything but None and the rules for merging."""
    check_choice("merge", merge, (None, *get_args(Merge)))


def named_records(source: Any, target: Any, weight: Any, place: Place = "position {}".format) -> EdgeList:
    """The records of edges between named vertices."""
    ends = [_as_column("source", source), _as_column("target", target)]
    weights = None if weight is None else _as_column("weight", weight)
    for what, column in (("targets", ends[1]), ("weights", weights)):
        if column is not None and len(column) != len(ends[0]):
            raise InputError(
                f"there are {len(ends[0]):,} sources but {len(column):,} {what}; give one for each edge"
            )
    try:
        (rows, columns), names = number_columns(ends)
    except TypeError as error:
        raise InputError(f"vertex names must be hashable, as numbers, text and tuples are: {error}") from None
    records = EdgeList(rows, columns, None, names, place)
    _refuse_missing_names(records)
    return records if weights is None else with_weights(records, weights)


def _as_column(what: str, given: Any) -> Any:
    if isinstance(given, str | bytes | set | frozenset | Mapping) or not hasattr(given, "__iter__"):
        raise InputError(f"{what} must be a sequence with an entry for each edge, not {type(given).__name__}")
    if getattr(given, "ndim", 1) != 1:
        raise InputError(f"{what} must be one-dimensional, and this has shape {tuple(given.shape)}")
    if np.ma.is_masked(given):
        return given.tolist()  # with None where it is masked
    return untracked(given) if isinstance(given, Sized) else list(given)


def _is_missing(name: Any) -> bool:
    try:
        return name is None or bool(name != name)
    except TypeError:  # pandas.NA
        return True


def _refuse_missing_names(records: EdgeList) -> None:
    """Refuse the first record with an end that is None, NaN or the like."""
    if set(map(type, records.names)) <= {int, str}:
        return
    for code, name in enumerate(records.names):
        if _is_missing(name):
            at = int(((records.rows == code) | (records.columns == code)).argmax())
            _refuse(records, at, "lacks a vertex name; fill it in or remove the edge")


def with_weights(records: EdgeList, given: Any) -> EdgeList:
    """Attach weights from any sequence, refusing those that are not real numbers."""
    try:
        values = np.asarray(untracked(given))
    except ValueError:
        values = np.asarray(None)
    if values.ndim == 1 and values.dtype.kind in "biuf":
        return records._replace(weights=values.astype(np.float64, copy=False))
    weights = np.empty(len(records.rows))
    for at, value in enumerate(given):
        try:
            if isinstance(value, np.complexfloating | np.datetime64 | np.timedelta64 | np.ndarray):
                raise TypeError
            weights[at] = np.nan if _is_missing(value) else float(value)
        except (TypeError, ValueError, OverflowError):
            _refuse(records, at, f"has the weight {value!r}; weights must be real numbers")
    return records._replace(weights=weights)


def as_matrix(entries: EdgeList) -> EdgeList:
    """Read records as the entries of a matrix, as SciPy does: repeats of one (row, column) add up.

    Zeros are dropped, and of a symmetric matrix one triangle is kept, so that each edge has one record.
    """
    rows, columns, place = entries.rows, entries.columns, entries.place
    values = np.ones(len(rows)) if entries.weights is None else entries.weights
    matrix = sparse.csr_array((values, (rows, columns)), (len(entries.names),) * 2)
    matrix.eliminate_zeros()
    summed = matrix.tocoo()
    if summed.row.sum() == summed.col.sum() and not (matrix != matrix.T).nnz:
        summed, entries = sparse.triu(summed), entries._replace(undirected=True)

    def first_place(at: int) -> str:
        return place(int(((rows == summed.row[at]) & (columns == summed.col[at])).argmax())) if place else ""

    weights = None if (summed.data == 1).all() else summed.data
    return entries._replace(rows=summed.row, columns=summed.col, weights=weights, place=place and first_place)


def _refuse(records: EdgeList, at: int, *fault: str | Option) -> NoReturn:
    where = f"{records.place(at)}: " if records.place else ""
    ends = records.names[records.rows[at]], records.names[records.columns[at]]
    raise InputError(f"{where}the edge {ends[0]!r} - {ends[1]!r} ", *fault)


def check_weights(records: EdgeList) -> None:
    """Refuse the first weight that is negative, missing or infinite."""
    weights = records.weights
    if weights is None or not len(weights) or (weights.min() >= 0 and weights.max() < np.inf):
        return
    at = int(((weights >= 0) & (weights < np.inf)).argmin())
    if np.isnan(weights[at]):
        _refuse(records, at, "has a missing weight; fill it in or remove the edge")
    fault = f"has the weight {weights[at]:g}; it must be finite"
    if weights[at] < 0:
        fault = f"has the negative weight {weights[at]:g}; "
        fault += "for signed weights use cluster_signed, or else shift or clip them"
    _refuse(records, at, fault, _OR_UNWEIGHTED if records.from_file else "")


def pair_keys(rows: Ints, columns: Ints, out: Ints | None = None) -> Ints:
    """One sortable integer for each ordered pair."""
    keys = np.left_shift(rows, 32, out=out, dtype=np.int64)
    keys |= columns
    return keys


def merge_records(records: EdgeList, keys: Ints, merge: Merge | None) -> tuple[Ints, Floats]:
    """Combine the checked records that share one of `keys`, which are overwritten.

    Returns the distinct keys in ascending order, and their weights. Records of negative key are
    left out. The caller picks the keys, so this serves the pairs of a whole graph and equally the
    (row, column) entries of one block of rows.
    """
    order = _stable_order(keys)
    keys[:] = keys[order]
    skipped = np.searchsorted(keys, 0)
    keys, order = keys[skipped:], order[skipped:]
    values = np.ones(len(keys)) if records.weights is None else records.weights[order]
    if (fresh := _differs_from_previous(keys)).all():
        return keys, values
    # Only the repeated records need work, and they are often few.
    repeated = np.flatnonzero(~fresh | np.append(~fresh[1:], False))
    starts = np.flatnonzero(fresh[repeated])
    values[repeated[starts]] = _combine(records, order[repeated], values[repeated], starts, merge)
    return keys[fresh], values[fresh]


def _differs_from_previous(keys: Ints) -> Bools:
    fresh = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=fresh[1:])
    return fresh


def _stable_order(keys: Ints) -> Ints:
    """A stable argsort, by radix: the low and then the high halves are sorted with positions attached.

    On ten million keys it is 1.7 times as fast as NumPy's.
    """

    def order_by(halves: Ints) -> Ints:
        packed = pair_keys(halves, np.arange(len(keys), dtype=np.uint32))
        _sort(packed)
        return packed.astype(np.uint32)

    by_low = order_by(keys.astype(np.int32))
    return by_low[order_by((keys >> 32).astype(np.int32)[by_low])]


def _combine(records: EdgeList, origins: Ints, values: Floats, starts: Ints, merge: Merge | None) -> Floats:
    """One weight for each run of values; `origins` says which record each value came from."""
    if merge == "sum":
        with np.errstate(over="ignore"):
            totals = np.add.reduceat(values, starts)
        if totals[worst := totals.argmax()] == np.inf:
            _refuse(records, origins[starts[worst]], "overflows when summed; scale all weights down")
        return totals
    largest, counts = np.maximum.reduceat(values, starts), np.diff(starts, append=len(values))
    if merge == "max":
        return largest
    shortfalls = np.repeat(largest, counts) - values
    if merge == "mean":  # in a form that neither overflows nor disturbs equal weights
        return largest - np.add.reduceat(shortfalls / np.repeat(counts, counts), starts)
    if (differs := shortfalls > (0.0 if are_counts(values) else ROUNDING) * values).any():
        low = int(differs.argmax())
        start = starts[np.searchsorted(starts, low, "right") - 1]
        high = start + int((shortfalls[start:] == 0).argmax())
        first, second = sorted((low, high))
        where = f"at {records.place(origins[second])}" if records.place else "in another record"
        fault = f"has the weight {values[first]:.15g}, but {values[second]:.15g} {where}"
        remedy = Message("say how to merge them with ", records.merge_advice, _OR_DIRECTED)
        _refuse(records, origins[first], f"{fault}; ", remedy)
    return largest


def assemble(records: EdgeList, merge: Merge | None) -> GraphParts:
    """Build the symmetric matrix of edge records, dropping loops and merging records of one pair."""
    check_merge(merge)
    check_weights(records)
    loops = np.flatnonzero(records.rows == records.columns)
    if records.weights is None and merge != "sum":
        weights, n_zeros = _unweighted_matrix(records, loops), 0
    else:
        weights, n_zeros = _weighted_matrix(records, loops, merge)
    n_records = (len(records.rows) - len(loops)) // (1 + records.mirrored)
    notes = tally_notes(len(loops), n_records - weights.nnz // 2 - n_zeros, n_zeros)
    return GraphParts(weights, records.names, (*records.notes, *notes))


def tally_notes(n_loops: int, n_merged: int, n_zeros: int) -> list[str]:
    """Notes on the records that did not become edges of their own."""
    tally = {
        "self-loops dropped": n_loops,
        "repeated records merged": n_merged,
        "edges of weight 0 dropped": n_zeros,
    }
    return [f"{what}: {count:,}" for what, count in tally.items() if count > 0]


def _unweighted_matrix(records: EdgeList, loops: Ints) -> sparse.csr_array:
    """With no weights to carry along, one sort of both directions gives the whole matrix."""
    keys, rows, columns = np.empty((2, len(records.rows)), np.int64), records.rows, records.columns
    in_spans(lambda at: pair_keys(rows[at], columns[at], keys[0, at]), len(rows))
    in_spans(lambda at: pair_keys(columns[at], rows[at], keys[1, at]), len(rows))
    keys[:, loops] = -1
    flat: Ints = keys.ravel()
    _sort(flat)
    flat = _distinct_in_place(flat, 2 * len(loops))
    indices, indptr = _sparsity(flat, len(records.names))
    ones = flat.view(np.float64)  # the keys' memory, which SciPy gives up if mostly unused
    ones.fill(1)
    return sparse.csr_array((ones, indices, indptr), (len(records.names),) * 2)


def _sort(keys: Ints) -> None:
    """Sort in place on all threads: split at medians, then sort the parts side by side."""
    parts = [keys]
    while len(parts) < free_threads() and len(parts[0]) > _CHUNK:
        parallel_map(lambda part: part.partition(len(part) // 2), parts)
        parts = [half for part in parts for half in np.split(part, [len(part) // 2])]
    parallel_map(np.ndarray.sort, parts)


def _distinct_in_place(keys: Ints, start: int) -> Ints:
    """Move the distinct values of sorted ``keys[start:]`` to the front, and return that stretch."""
    fresh, filled = _differs_from_previous(keys), 0
    for at in range(start, len(keys), _CHUNK):
        chunk, kept = keys[at : at + _CHUNK], fresh[at : at + _CHUNK]
        distinct = chunk if kept.all() else chunk[kept]
        keys[filled : filled + len(distinct)] = distinct
        filled += len(distinct)
    return keys[:filled]


def _weighted_matrix(records: EdgeList, loops: Ints, merge: Merge | None) -> tuple[sparse.csr_array, int]:
    """The matrix, and the number of pairs left out of it for their weight of 0."""
    keys = pair_keys(np.minimum(records.rows, records.columns), np.maximum(records.rows, records.columns))
    keys[loops] = -1
    keys, weights = merge_records(records, keys, merge)
    if records.mirrored and merge == "sum":
        weights /= 2
    upper = sparse.csr_array((weights, *_sparsity(keys, len(records.names))), (len(records.names),) * 2)
    del keys
    whole = upper + upper.T  # which stores no zeros
    return whole, upper.nnz - whole.nnz // 2


def _sparsity(keys: Ints, n: int) -> tuple[Ints, Ints]:
    """The CSR indices and row pointers of sorted keys."""
    indices = np.empty(len(keys), np.int32)
    indptr: Array = np.full(n + 1, len(keys), np.int32 if len(keys) < 2**31 else np.int64)

    def fill(at: slice) -> None:
        indices[at] = keys[at]  # their low halves
        rows = np.arange((keys[at.start - 1] >> 32) + 1 if at.start else 0, (keys[at][-1] >> 32) + 1)
        indptr[rows] = at.start + np.searchsorted(keys[at], rows << 32)

    in_spans(fill, len(keys))
    return indices, indptr
