"""METIS graph files: a header, then one line of neighbours for each vertex."""

import re
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

import numpy as np

from eigencut._graph.edge_list import EdgeList, Place
from eigencut._typing import Floats, Ints
from eigencut.errors import InputError, Option
from eigencut.io.formats import check_declared_size
from eigencut.io.messages import quoted

_HEADER = re.compile(r"\s*(\d{1,30})\s+(\d{1,30})(?:\s+0*([01]{1,3})(?:\s+(\d{1,4}))?)?\s*")
_NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_COMMENT = re.compile(r"^[ \t]*%.*", re.MULTILINE)


class _Header(NamedTuple):
    n_vertices: int
    n_edges: int
    has_sizes: bool
    n_vertex_weights: int
    has_edge_weights: bool


class _Lines(NamedTuple):
    """Lines that are not comments: their numbers in the file, their lengths and all their values."""

    numbers: Ints
    lengths: Ints
    values: Floats


def read_metis(blocks: Iterator[str], weighted: bool) -> tuple[EdgeList, Floats | None]:
    """The edge records and the vertex weights. Vertices are named from 1, as in the file."""
    header, lines = _read_lines(blocks)
    n, lead = header.n_vertices, header.has_sizes + header.n_vertex_weights
    step = 1 + header.has_edge_weights
    degrees, odd = np.divmod(lines.lengths - lead, step)
    if (bad := (degrees < 0) | (odd > 0)).any():
        raise InputError(
            f"line {lines.numbers[bad.argmax()]}: the header promises {lead} numbers about the vertex, "
            f"then {step} for each neighbour"
        )
    leading = (np.cumsum(lines.lengths) - lines.lengths)[:, None] + np.arange(lead)
    entries = (np.delete(lines.values, leading.ravel()) if lead else lines.values).reshape(-1, step)
    rows = np.repeat(np.arange(n, dtype=np.int32), degrees)

    def place(at: int) -> str:
        return f"line {lines.numbers[rows[at]]}"

    if (
        bad := ~((entries[:, 0] >= 1) & (entries[:, 0] <= n)) | (entries[:, 0] != entries[:, 0].round())
    ).any():
        at = int(bad.argmax())
        raise InputError(f"{place(at)}: the neighbour {entries[at, 0]:g} is not a vertex from 1 to {n:,}")
    columns = entries[:, 0].astype(np.int32) - 1
    _check_both_ends(header, rows, columns, place)
    weights = entries[:, 1] if header.has_edge_weights and weighted else None
    notes = ["format: METIS"]
    vertex_weights = None
    if header.n_vertex_weights:
        vertex_weights = _vertex_weights(lines.values[leading[:, header.has_sizes :]], lines, notes)
    if header.has_sizes:
        notes.append("vertex sizes left out")
    return EdgeList(rows, columns, weights, range(1, n + 1), place, notes, mirrored=True), vertex_weights


def _read_lines(blocks: Iterator[str]) -> tuple[_Header, _Lines]:
    header, parts, first_line = None, [], 1
    for block in blocks:
        lines = block.split("\n")[:-1]
        numbers = np.arange(first_line, first_line + len(lines))
        first_line += len(lines)
        if "%" in block:
            kept = [at for at, line in enumerate(lines) if not _COMMENT.match(line)]
            lines, numbers = [lines[at] for at in kept], numbers[kept]
        if header is None:
            if (at := next((at for at, line in enumerate(lines) if line.strip()), None)) is None:
                continue
            header = _parse_header(lines[at], numbers[at])
            lines, numbers = lines[at + 1 :], numbers[at + 1 :]
        parts.append(_parse_lines(lines, numbers))
    if header is None:
        raise InputError("the file holds no METIS header")
    return header, _one_line_a_vertex(_Lines(*map(np.concatenate, zip(*parts, strict=True))), header)


def _parse_header(line: str, number: int) -> _Header:
    if (found := _HEADER.fullmatch(line)) is None:
        raise InputError(
            f"line {number}: {quoted(line)} is not a METIS header, 'vertices edges [fmt [ncon]]'; "
            "for an edge list use ",
            Option("format", "edgelist"),
        )
    sizes, vertex_weights, edge_weights = (digit == "1" for digit in (found[3] or "").zfill(3))
    check_declared_size(int(found[1]), int(found[2]))
    return _Header(
        int(found[1]), int(found[2]), sizes, vertex_weights * max(int(found[4] or 1), 1), edge_weights
    )


def _parse_lines(lines: list[str], numbers: Ints) -> _Lines:
    text = "\n".join([*lines, ""])
    characters = np.frombuffer(text.encode(), np.uint8)
    blank = characters <= ord(" ")
    word_ends = np.flatnonzero(blank[1:] & ~blank[:-1])
    lengths = np.diff(np.searchsorted(word_ends, np.flatnonzero(characters == ord("\n"))), prepend=0)
    if not len(word_ends):
        return _Lines(numbers, lengths, np.zeros(0))
    try:
        values = np.loadtxt([text.replace("\n", " ")], comments=None, ndmin=1)
    except ValueError:
        values = np.zeros(0)
    if len(values) != len(word_ends):
        _refuse_first_word(lines, numbers)
    return _Lines(numbers, lengths, values)


def _refuse_first_word(lines: list[str], numbers: Ints) -> NoReturn:
    for number, line in zip(numbers, lines, strict=True):
        for word in re.findall(r"[^ \t]+", line):
            if not _NUMBER.fullmatch(word):
                raise InputError(f"line {number}: {quoted(word)} is not a number")
    raise InputError(f"the lines from {numbers[0]} on must hold only numbers")


def _one_line_a_vertex(lines: _Lines, header: _Header) -> _Lines:
    """Drop empty lines after the last vertex, or restore those that an editor trimmed."""
    n, found = header.n_vertices, len(lines.lengths)
    if lines.lengths[n:].any():
        raise InputError(
            f"line {lines.numbers[n + (lines.lengths[n:] > 0).argmax()]} comes after the {n:,} "
            "vertices that the header declares (an empty line is a vertex); for an edge list use ",
            Option("format", "edgelist"),
        )
    if found < n and len(lines.values) != 2 * header.n_edges * (1 + header.has_edge_weights):
        raise InputError(
            f"the header declares {n:,} vertices but {found:,} lines follow; is the file complete?"
        )
    numbers, lengths = (np.pad(part[:n], (0, max(n - found, 0))) for part in lines[:2])
    return _Lines(numbers, lengths, lines.values)


def _check_both_ends(header: _Header, rows: Ints, columns: Ints, place: Place) -> None:
    """Refuse an edge that only one of its ends lists: a sign of lost or added lines."""
    forward, backward = ((a.astype(np.int64) << 32) | b for a, b in ((rows, columns), (columns, rows)))
    if (
        not np.array_equal(np.sort(forward), np.sort(backward))
        and (lone := ~np.isin(forward, backward)).any()
    ):
        at = int(lone.argmax())
        raise InputError(
            f"{place(at)}: vertex {rows[at] + 1} lists {columns[at] + 1}, which does not list it back; "
            "METIS files list each edge at both ends, and an empty line is a vertex"
        )
    loops = int((rows == columns).sum())
    if not len(rows) - loops <= 2 * header.n_edges <= len(rows) + loops:
        raise InputError(
            f"the header declares {header.n_edges:,} edges but the lines list {len(rows) // 2:,}"
        )


def _vertex_weights(weights: Floats, lines: _Lines, notes: list[str]) -> Floats:
    if (bad := ~(np.isfinite(weights) & (weights >= 0)).all(axis=1)).any():
        raise InputError(
            f"line {lines.numbers[bad.argmax()]}: vertex weights must be finite and not negative"
        )
    notes.append(
        "vertex weights: " + ("read" if weights.shape[1] == 1 else f"the first of {weights.shape[1]} used")
    )
    return weights[:, 0].copy()
