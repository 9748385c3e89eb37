"""Turning a list of edges into a symmetric matrix: checking weights, and merging repeated pairs."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Sized
from typing import Any, Literal, NamedTuple, NoReturn, get_args

import numpy as np
from scipy import sparse

from eigencut.arguments import check_choice
from eigencut.arrays import Floats, Ints
from eigencut.errors import InputError
from eigencut.graph.matrix import compact
from eigencut.graph.names import number_columns

Merge = Literal["sum", "max", "mean"]
#: Says where the record at an index came from, such as "line 12".
Place = Callable[[int], str]

# Weights agree when they differ by no more than this share, as after rounding in another order.
_AGREEMENT = 1e-13
_MERGE_REMEDY = 'say how to combine them with merge="sum", "max" or "mean" (--merge max, and so on)'


class Records(NamedTuple):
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


class Assembled(NamedTuple):
    """The parts of a `Graph`."""

    weights: sparse.csr_array
    names: Sequence[Hashable]
    notes: tuple[str, ...]


def check_merge(merge: Any) -> None:
    """Refuse anything but None and the rules for merging."""
    check_choice("merge", merge, (None, *get_args(Merge)))


def weights_from_edges(
    source: Iterable[Hashable], target: Iterable[Hashable], weight: Any, merge: Merge | None
) -> Assembled:
    """Number the vertices of named edges, and assemble them."""
    check_merge(merge)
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
        raise InputError(
            f"vertex names must be hashable, such as numbers, strings or tuples: {error}"
        ) from None
    records = Records(rows, columns, None, names, "position {}".format)
    _refuse_missing_names(records)
    return assemble(records if weights is None else with_weights(records, weights), merge)


def _as_column(what: str, given: Any) -> Any:
    if isinstance(given, str | bytes | set | frozenset | Mapping) or not isinstance(given, Iterable):
        raise InputError(
            f"{what} must be a sequence with one entry for each edge, not {type(given).__name__}"
        )
    if getattr(given, "ndim", 1) != 1:
        raise InputError(f"{what} must be one-dimensional, and this has shape {tuple(given.shape)}")
    if np.ma.is_masked(given):
        return given.tolist()  # with None where it is masked
    return given if isinstance(given, Sized) else list(given)


def _is_missing(name: Any) -> bool:
    try:
        return name is None or bool(name != name)
    except TypeError:  # pandas.NA
        return True


def _refuse_missing_names(records: Records) -> None:
    if set(map(type, records.names)) <= {int, str}:
        return
    for code, name in enumerate(records.names):
        if _is_missing(name):
            at = int(((records.rows == code) | (records.columns == code)).argmax())
            _refuse(records, at, "lacks a vertex name; fill it in or remove the edge")


def with_weights(records: Records, given: Any) -> Records:
    """Attach weights from any sequence, refusing those that are not real numbers."""
    try:
        values = np.asarray(given)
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


def _refuse(records: Records, at: int, fault: str) -> NoReturn:
    where = f"{records.place(at)}: " if records.place else ""
    ends = records.names[records.rows[at]], records.names[records.columns[at]]
    raise InputError(f"{where}the edge {ends[0]!r} - {ends[1]!r} {fault}")


def check_weights(records: Records) -> None:
    """Refuse the first weight that is negative, missing or infinite."""
    weights = records.weights
    if weights is None or not len(weights) or (weights.min() >= 0 and weights.max() < np.inf):
        return
    at = int(((weights >= 0) & (weights < np.inf)).argmin())
    if np.isnan(weights[at]):
        _refuse(records, at, "has a missing weight; fill it in or remove the edge")
    remedy = "weights are similarities, so shift or clip them" if weights[at] < 0 else "it must be finite"
    if records.notes:  # from a file
        remedy += ", or ignore them with weight=False (--no-weight)"
    _refuse(records, at, f"has the {'negative ' * bool(weights[at] < 0)}weight {weights[at]:g}; {remedy}")


def pair_keys(rows: Ints, columns: Ints) -> Ints:
    """One sortable integer for each ordered pair."""
    keys = np.left_shift(rows, 32, dtype=np.int64)
    keys |= columns
    return keys


def merge_records(records: Records, keys: Ints, merge: Merge | None) -> tuple[Ints, Floats | None]:
    """Combine the records that share a key, which uses up `keys`.

    Returns the distinct keys in ascending order and their weights, or None if all are 1. Records of
    negative key are left out. The caller picks the keys, so this serves the pairs of a whole graph
    and equally the (row, column) entries of one block of rows.
    """
    if records.weights is None:
        keys.sort()
        order = None
    else:
        order = _sort_with_order(keys)
    skipped = int(np.searchsorted(keys, 0))
    keys = keys[skipped:]
    values = None if order is None or records.weights is None else records.weights[order[skipped:]]
    fresh = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=fresh[1:])
    if fresh.all() or (values is None and merge != "sum"):
        return keys if fresh.all() else keys[fresh], values
    starts = np.flatnonzero(fresh)
    counts = np.diff(starts, append=len(keys))
    if values is None or order is None:
        return keys[starts], counts.astype(np.float64)
    if merge == "sum":
        with np.errstate(over="ignore"):
            merged = np.add.reduceat(values, starts)
        if np.isinf(merged).any():
            _refuse(
                records,
                order[skipped + starts[merged.argmax()]],
                "overflows when summed; scale all weights down",
            )
        return keys[starts], merged
    merged = np.maximum.reduceat(values, starts)
    shortfalls = np.repeat(merged, counts) - values
    if merge == "mean":  # in a form that neither overflows nor disturbs equal weights
        merged -= np.add.reduceat(shortfalls / np.repeat(counts, counts), starts)
    elif merge is None and (differs := shortfalls > _AGREEMENT * values).any():
        pair = int(np.searchsorted(starts, differs.argmax(), "right")) - 1
        _refuse_disagreement(records, order[skipped + starts[pair] :][: counts[pair]], records.weights)
    return keys[starts], merged


def _sort_with_order(keys: Ints) -> Ints:
    """Sort keys in place, stably, and return where each came from."""
    order = np.argsort(keys, kind="stable")
    keys[:] = keys[order]
    return order


def _refuse_disagreement(records: Records, repeats: Ints, weights: Any) -> NoReturn:
    first, second = sorted(int(repeats[pick(weights[repeats])]) for pick in (np.argmin, np.argmax))
    where = f" at {records.place(second)}" if records.place else " in another record"
    fault = f"has the weight {weights[first]:.15g}, but {weights[second]:.15g}{where}"
    _refuse(records, first, f"{fault}; {_MERGE_REMEDY}")


def assemble(records: Records, merge: Merge | None) -> Assembled:
    """Build the symmetric matrix of edge records, dropping loops and merging records of one pair."""
    check_merge(merge)
    check_weights(records)
    rows, columns = records.rows, records.columns
    keys = pair_keys(np.minimum(rows, columns), np.maximum(rows, columns))
    loops = rows == columns
    keys[loops] = -1
    n_loops = int(np.count_nonzero(loops))
    keys, weights = merge_records(records, keys, merge)
    n_records = (len(rows) - n_loops) // (1 + records.mirrored)
    if records.mirrored and merge == "sum" and weights is not None:
        weights /= 2
    tally = {"self-loops dropped": n_loops, "repeated records merged": n_records - len(keys)}
    if weights is not None and not weights.all():
        tally["edges of weight 0 dropped"] = len(keys) - int(np.count_nonzero(weights))
        keys, weights = keys[weights > 0], weights[weights > 0]
    notes = (*records.notes, *(f"{what}: {count:,}" for what, count in tally.items() if count > 0))
    return Assembled(_symmetric(keys, weights, len(records.names)), records.names, notes)


def _symmetric(keys: Ints, weights: Floats | None, n: int) -> sparse.csr_array:
    """The symmetric matrix whose upper triangle has the given sorted keys."""
    indptr = np.searchsorted(keys, np.arange(n + 1, dtype=np.int64) << 32)
    values = np.ones(len(keys)) if weights is None else weights
    upper = compact(sparse.csr_array((values, keys.astype(np.int32), indptr), (n, n)))
    return compact(upper + upper.T)
