"""Matrix Market files.

The entries go through the table reader, as SciPy's reader cuts "1,5" down to 1 without a word.
"""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from eigencut._graph.edge_list import EdgeList
from eigencut._typing import Ints
from eigencut.errors import InputError
from eigencut.io.formats import check_declared_size
from eigencut.io.messages import quoted
from eigencut.io.table import Columns
from eigencut.io.text_table import TextOptions, TextTable

_BANNER = re.compile(r"\s*%%? ?MatrixMarket\s+matrix\s+(coordinate|array)\s+(\w+)\s+([\w-]+)", re.IGNORECASE)
_INDEX = re.compile(r"[0-9]{1,18}")
_FIRST_CONTENT = re.compile(r"^[ \t]*[^%\s].*", re.MULTILINE)


def read_matrix_market(blocks: Iterator[str], weighted: bool) -> EdgeList:
    """The entries of a square matrix as edge records. Vertices are named from 1, as in the file."""
    start = next(blocks, "")
    banner, size_line = _BANNER.match(start), _FIRST_CONTENT.search(start)
    if banner is None or size_line is None:
        raise InputError("a Matrix Market file starts with '%%MatrixMarket matrix ...' and a line of sizes")
    layout, field, symmetry = (word.lower() for word in banner.groups())
    if field not in ("real", "double", "integer", "pattern") or symmetry not in ("general", "symmetric"):
        raise InputError(f"a {field} {symmetry} matrix does not hold the non-negative weights of a graph")
    n, count = _sizes(size_line[0], layout, symmetry)
    notes = [f"format: Matrix Market, {layout} {field} {symmetry}"]
    names = range(1, n + 1)
    if count == 0 and not _FIRST_CONTENT.search(start, size_line.end()):
        return EdgeList(np.zeros(0, np.int32), np.zeros(0, np.int32), None, names, notes=notes)

    options = TextOptions(" ", False, ".", True, skip_rows=start.count("\n", 0, size_line.end()) + 1)
    table = TextTable(chain([start], blocks), options, lambda *_: False)
    width = 1 if layout == "array" else 2 if field == "pattern" else 3
    if table.width != width:
        raise InputError(
            f"line {table.first_line}: each entry of a {layout} {field} matrix has {width} numbers"
        )
    entries = table.read([] if layout == "array" else [0, 1], [width - 1] if width != 2 else [])
    if len(entries.codes) != count:
        raise InputError(f"it declares {count:,} entries but holds {len(entries.codes):,}; is it complete?")
    weights = entries.numbers[:, 0] if width != 2 else None
    if weights is not None and not weighted:
        weights = (weights != 0).astype(np.float64)
    if layout == "array" and weights is not None:
        columns, rows = np.triu_indices(n) if symmetry == "symmetric" else np.divmod(np.arange(count), n)
        kept = np.flatnonzero(weights)
        return EdgeList(
            rows[kept], columns[kept], weights[kept], names, lambda at: entries.place(int(kept[at])), notes
        )
    rows, columns = _positions(entries, n).T
    return EdgeList(rows, columns, weights, names, entries.place, notes)


def _sizes(line: str, layout: str, symmetry: str) -> tuple[int, int]:
    """The number of vertices and of entries."""
    sizes = line.split()
    if len(sizes) != (2 if layout == "array" else 3) or not all(map(_INDEX.fullmatch, sizes)):
        raise InputError(f"{quoted(line)} is not a line of sizes for a {layout} matrix")
    n, n_columns, *declared = map(int, sizes)
    if n != n_columns:
        raise InputError(f"the matrix of a graph must be square, and this one is {n:,} by {n_columns:,}")
    count = declared[0] if declared else n * (n + 1) // 2 if symmetry == "symmetric" else n * n
    check_declared_size(n, count)
    return n, count


def _positions(entries: Columns, n: int) -> Ints:
    """Each entry's row and column, from 0."""
    names = entries.names
    if isinstance(names[0], str):  # some are written like 007, or are no indices at all
        names = [int(name) if _INDEX.fullmatch(name) else 0 for name in map(str, names)]
    indices = np.array(names, np.int64)
    if not (valid := (indices >= 1) & (indices <= n)).all():
        at = int(valid[entries.codes].all(axis=1).argmin())
        raise InputError(f"{entries.place(at)}: rows and columns are numbered from 1 to {n:,}")
    return (indices - 1).astype(np.int32)[entries.codes]
