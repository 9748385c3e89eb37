"""Turning a list of edges into a symmetric matrix: naming vertices, and merging repeated pairs."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from eigencut.arguments import check_choice
from eigencut.arrays import Ints
from eigencut.errors import InputError
from eigencut.graph.matrix import compact

Merge = Literal["sum", "max", "mean"]


class Assembled(NamedTuple):
    """The parts of a `Graph`."""

    weights: sparse.csr_array
    names: Sequence[Hashable]
    notes: tuple[str, ...]


def weights_from_edges(
    source: Iterable[Hashable], target: Iterable[Hashable], weight: Any, merge: Merge | None
) -> Assembled:
    """Number the vertices of named edges, and assemble them."""
    tails, heads = (end.tolist() if hasattr(end, "tolist") else list(end) for end in (source, target))
    if len(tails) != len(heads):
        raise InputError(f"there are {len(tails)} sources but {len(heads)} targets; give one of each an edge")
    names = list(dict.fromkeys(chain.from_iterable(zip(tails, heads, strict=True))))
    if all(isinstance(name, int | np.integer) for name in names):
        names.sort()
    index = {name: i for i, name in enumerate(names)}
    rows, columns = (np.fromiter(map(index.__getitem__, end), np.int64, len(end)) for end in (tails, heads))
    return assemble(rows, columns, weight, names, merge)


def assemble(
    rows: Ints, columns: Ints, weight: Any, names: Sequence[Hashable], merge: Merge | None
) -> Assembled:
    """Build the matrix of numbered edge records, dropping loops and merging records of one pair."""
    check_choice("merge", merge, (None, "sum", "max", "mean"))
    n = len(names)
    values = np.ones(len(rows)) if weight is None else np.asarray(weight, np.float64)
    if (bad := ~(np.isfinite(values) & (values >= 0))).any():
        at = int(bad.argmax())
        raise InputError(
            f"the edge {names[rows[at]]!r} - {names[columns[at]]!r} has weight {values[at]:g}; "
            "weights must be finite and not negative"
        )
    proper = rows != columns
    keys = (np.minimum(rows, columns).astype(np.int64) * n + np.maximum(rows, columns))[proper]
    order = np.argsort(keys, kind="stable")
    pairs, first, counts = np.unique(keys[order], return_index=True, return_counts=True)
    values = values[proper][order]
    merged = (np.add if merge in ("sum", "mean") else np.maximum).reduceat(values, first)
    if merge is None and (differ := merged != np.minimum.reduceat(values, first)).any():
        i, j = divmod(int(pairs[differ.argmax()]), n)
        raise InputError(
            f"the pair {names[i]!r} - {names[j]!r} is listed with different weights; "
            'choose merge="sum", "max" or "mean"'
        )
    half = sparse.csr_array(
        (merged / counts if merge == "mean" else merged, np.divmod(pairs, max(n, 1))), (n, n)
    )
    tally = {"self-loops dropped": len(rows) - len(keys), "repeated records merged": len(keys) - len(pairs)}
    notes = tuple(f"{what}: {count:,}" for what, count in tally.items() if count)
    return Assembled(compact(half + half.T), names, notes)
