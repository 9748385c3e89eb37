"""METIS files: a header, then one line of neighbours for each vertex, or of nodes for each element."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import numpy as np

from eigencut._graph.edge_list import EdgeList, Place, pair_keys
from eigencut._typing import Floats, Ints
from eigencut.errors import InputError
from eigencut.io.formats import check_declared_size, vertex_indices
from eigencut.io.messages import quoted, refusal
from eigencut.io.source import Source

# The numbers of vertices and edges; whether there are vertex sizes, vertex weights and edge weights; and
# how many weights a vertex has.
_HEADER = re.compile(
    r"(?:\s|%.*)*+(\d{1,30})[ \t]+(\d{1,30})(?:[ \t]+0*([01]{1,3})(?:[ \t]+(\d{1,4}))?)?[ \t]*(?:[%#].*)?\n"
)
_AS_EDGE_LIST = "for an edge list use {format='edgelist'}"


def may_be_metis(source: Source) -> bool:
    """Whether a file starts like METIS's, and has no more lines than its first line would allow."""
    header = _HEADER.match(source.start.decode("latin-1").replace("\r", "\n"))
    if header is None or not 0 < 4 * int(header[2]) < source.size:
        return False
    allowed = int(header[1]) + 1
    for block in source.blocks():
        allowed -= block.rstrip().count("\n") - block.count("%")
        if allowed < 0:
            return False
    return True


def read_metis(blocks: Iterator[str]) -> EdgeList:
    """The edge records and the vertex weights. Vertices are named from 1, as in the file."""
    start = next(blocks, "")
    while not re.search(r"(?m)^[ \t]*[^%\s]", start) and (more := next(blocks, "")):
        start += more
    if (header := _HEADER.match(start)) is None:
        raise refusal("it does not start with a METIS header, 'vertices edges [fmt [ncon]]'", _AS_EDGE_LIST)
    n, m = int(header[1]), int(header[2])
    check_declared_size(n, m)
    has_sizes, has_weights, has_edge_weights = map(int, (header[3] or "").zfill(3))
    lead, step = has_sizes + has_weights * max(int(header[4] or 1), 1), 1 + has_edge_weights
    lines, lengths, values = _read_lines(chain([start[header.end() :]], blocks), header[0].count("\n") + 1)
    if (extra := lengths[n:] > 0).any():
        cause = f"line {lines[n + extra.argmax()]} comes after the {n:,} vertices that the header declares"
        raise refusal(f"{cause} (an empty line is a vertex)", _AS_EDGE_LIST)
    if len(lines) < n and (lead or len(values) != 2 * m * step):  # an editor may have trimmed empty lines
        raise InputError(f"it declares {n:,} vertices but {len(lines):,} lines follow; is it complete?")
    degrees, odd = np.divmod(lengths[:n] - lead, step)
    if (bad := (degrees < 0) | (odd > 0)).any():
        promise = f"{lead} numbers about the vertex, then {step} for each neighbour"
        raise InputError(f"line {lines[bad.argmax()]}: the header promises {promise}")
    leading = (np.cumsum(lengths) - lengths)[:n, None] + np.arange(lead)
    entries = (np.delete(values, leading.ravel()) if lead else values).reshape(-1, step)
    rows = np.repeat(np.arange(len(degrees), dtype=np.int32), degrees)

    def place(at: int) -> str:
        return f"line {lines[rows[at]]}"

    columns = vertex_indices(entries[:, 0], n, place, "the neighbour")
    _check_both_ends(rows, columns, m, place)
    notes = ["format: METIS", *(["vertex sizes left out"] if has_sizes else [])]
    vertex_weights = values[leading[:, has_sizes:]] if has_weights else None
    if vertex_weights is not None:
        if not (valid := np.isfinite(vertex_weights) & (vertex_weights >= 0)).all():
            vertex = np.nonzero(~valid)[0][0]
            raise InputError(f"line {lines[vertex]}: vertex weights must be finite and not negative")
        kinds = vertex_weights.shape[1]
        notes.append("vertex weights: " + ("read" if kinds == 1 else f"{kinds} a vertex"))
    weights = entries[:, 1] if has_edge_weights else None
    edges = EdgeList(rows, columns, weights, range(1, n + 1), place, notes)
    return edges._replace(mirrored=True, vertex_weights=vertex_weights)


def read_metis_mesh(blocks: Iterator[str]) -> tuple[list[Ints], Floats | None]:
    """The nodes of each element, from 0, in blocks of one length; and the elements' weights, if any."""
    lines, lengths, values = _read_lines(blocks, 1)
    filled = lengths > 0
    fields, lines, lengths = lengths[filled][0], lines[filled][1:], lengths[filled][1:]
    (count, kinds, *_), values = [*values[:fields], 0.0], values[fields:]
    if fields > 2 or count != len(lengths) or not count or kinds not in range(lengths.min()):
        raise InputError(
            f"a METIS mesh starts with 'elements [weights]', and has a line of weights and nodes for each; "
            f"this one declares {count:g} elements and {kinds:g} weights, and {len(lengths):,} lines follow"
        )
    leading = (np.cumsum(lengths) - lengths)[:, None] + np.arange(int(kinds))
    weights, nodes, lengths = values[leading], np.delete(values, leading.ravel()), lengths - int(kinds)
    ends = np.cumsum(lengths)
    numbers = vertex_indices(
        nodes, 2**31 - 1, lambda at: f"line {lines[ends.searchsorted(at, 'right')]}", "the node"
    )
    changes = np.flatnonzero(np.diff(lengths))
    runs = zip(np.split(numbers, ends[changes]), lengths[np.append(changes, -1)], strict=True)
    return [run.reshape(-1, length) for run, length in runs], weights if kinds else None


def _read_lines(blocks: Iterator[str], first_line: int) -> tuple[Ints, Ints, Floats]:
    """Of the lines that are not comments: their numbers in the file, their lengths, and all their values."""
    parts = []
    for block in blocks:
        numbers = first_line + np.arange(block.count("\n"))
        first_line += len(numbers)
        if "%" in block or "#" in block:
            numbers = numbers[[not line.lstrip().startswith("%") for line in block.split("\n")[:-1]]]
            block = re.sub(r"(?m)^[^\S\n]*%.*\n|[%#].*", "", block)
        lengths = np.array([len(line.split()) for line in block.split("\n")[:-1]], int)
        parts.append((numbers, lengths, _values(block, np.repeat(numbers, lengths))))
    lines, lengths, values = map(np.concatenate, zip(*parts, strict=True))
    return lines, lengths, values


def _values(text: str, lines: Ints) -> Floats:
    """All the numbers in a text. `lines` gives the line of each."""
    with suppress(ValueError):
        return np.loadtxt([text.replace("\n", " ")], comments=None, ndmin=1) if len(lines) else np.zeros(0)
    is_number = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?").fullmatch
    at, word = next((at, word) for at, word in enumerate(text.split()) if not is_number(word))
    raise InputError(f"line {lines[at]}: {quoted(word)} is not a number")


def _check_both_ends(rows: Ints, columns: Ints, n_edges: int, place: Place) -> None:
    """Refuse an edge that only one of its ends lists: a sign of lost or added lines."""
    forward, backward = pair_keys(rows, columns), pair_keys(columns, rows)
    if (np.sort(forward) != np.sort(backward)).any() and not (mutual := np.isin(forward, backward)).all():
        at = int(mutual.argmin())
        raise InputError(
            f"{place(at)}: vertex {rows[at] + 1} lists {columns[at] + 1}, which does not list it back; "
            "METIS files list each edge at both ends, and an empty line is a vertex"
        )
    if abs(2 * n_edges - len(rows)) > (rows == columns).sum():  # a loop may count once or twice
        raise InputError(f"the header declares {n_edges:,} edges but the lines list {len(rows) // 2:,}")
