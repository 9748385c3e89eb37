"""Dividing files or a Dask data frame into pieces, each of which a worker reads as a batch of edges."""

from __future__ import annotations

import glob
import io
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eigencut._graph.edge_list import check_weights
from eigencut._runtime.context import session
from eigencut._typing import Floats, Ints
from eigencut.errors import InputError
from eigencut.io.cells import PLAIN_INTEGER
from eigencut.io.containers import Partition, files_in, partition_of
from eigencut.io.edge_columns import ROLE_WORDS, EdgeChoice, called_weight, is_edge_header
from eigencut.io.edge_list import read_edge_list
from eigencut.io.formats import choose_format, refuse_options
from eigencut.io.messages import quoted
from eigencut.io.sniff import TextOptions
from eigencut.io.source import Source, open_source
from eigencut.io.stored_tables import ParquetTable
from eigencut.io.table import NoRows, Table
from eigencut.io.text_table import TextTable

#: Files are read in pieces of about this many bytes, where their format allows it.
PIECE_BYTES = 2**25


class Piece(NamedTuple):
    """Share `number` of the `shares` of a file."""

    path: str
    number: int
    shares: int
    partition: Partition


class PieceColumns(NamedTuple):
    """How a piece was read."""

    origin: str
    #: The columns used, by number from 0, and whether a header named them.
    columns: tuple[int, ...]
    headed: bool
    #: The same columns in words.
    description: str
    notes: Sequence[str]


class EdgeBatch(NamedTuple):
    """Checked edge records between ids."""

    sources: Ints
    targets: Ints
    weights: Floats | None
    layout: PieceColumns


@dataclass(frozen=True)
class PieceReader:
    """Reads pieces by the rules of `eigencut.read_graph`. A piece without rows gives None."""

    choice: EdgeChoice
    options: TextOptions
    format: str | None
    encoding: str | None

    def read_piece(self, piece: Piece) -> EdgeBatch | None:
        """Read part of a file."""
        try:
            return self._read(piece, count_lines=False)
        except InputError:
            # Only a message needs to know how many lines come before the piece.
            return self._read(piece, count_lines=True)

    def read_partition(self, frame: Any, number: int) -> EdgeBatch | None:
        """Read one partition of a data frame, by way of the table that Parquet would store."""
        if not len(frame):
            return None
        origin = f"partition {number}"
        try:
            stored = io.BytesIO(frame.rename(columns=str).to_parquet(index=False, compression=None))
            return self._batch(ParquetTable(stored, {}), origin)
        except (ValueError, TypeError) as error:
            raise InputError(f"{origin}: ", getattr(error, "message", str(error))) from None

    def _read(self, piece: Piece, count_lines: bool) -> EdgeBatch | None:
        with session(1), open_source(piece.path, self.encoding) as source, suppress(NoRows):
            if choose_format(source, self.format, ("edgelist", "parquet"), "a sharded graph") == "parquet":
                refuse_options(self.options.given(), "parquet")
                share = piece.number, piece.shares
                return self._batch(ParquetTable(source.stream, piece.partition, share), piece.path)
            for key in piece.partition:
                if called_weight([key]) or key.lower() in ROLE_WORDS or key in vars(self.choice).values():
                    raise InputError(f"its folder stands for the column {quoted(key)}; use Parquet parts")
            table = TextTable(source.blocks(), self.options, is_edge_header)
            if piece.shares > 1 and _is_divisible(source):
                _narrow(table, source, piece, count_lines)
            elif piece.number:
                return None
            return self._batch(table, piece.path)
        return None

    def _batch(self, table: Table, origin: str) -> EdgeBatch:
        records, used = read_edge_list(table, self.choice)
        ids = _integer_ids(records.names)
        check_weights(records._replace(from_file=True))
        columns = *sorted(used[:2]), *used[2:]
        layout = PieceColumns(origin, columns, bool(table.header), table.describe(used), records.notes)
        weights = None if records.weights is None else np.ascontiguousarray(records.weights)
        return EdgeBatch(ids.take(records.rows), ids.take(records.columns), weights, layout)


def _is_divisible(source: Source) -> bool:
    """Whether the start of a line can be found from any byte, by looking for a line feed."""
    plain_ends = "\n".encode(source.encoding) == b"\n" and not re.search(rb"\r[^\n]", source.start)
    return plain_ends and not source.is_compressed


def _narrow(table: TextTable, source: Source, piece: Piece, count_lines: bool) -> None:
    """Confine a table to the rows that start in a piece's range of bytes."""
    stream = source.stream
    stream.seek(0)
    top = sum(len(stream.readline()) for _ in range(table.first_line - 1))
    size = stream.seek(0, os.SEEK_END) - top

    def line_start(number: int) -> int:
        return stream.seek(top + size * number // piece.shares) + len(stream.readline()) if number else top

    start, stop = line_start(piece.number), line_start(piece.number + 1)
    line = table.first_line
    stream.seek(top if count_lines else start)
    while stream.tell() < start:
        line += stream.read(min(PIECE_BYTES, start - stream.tell())).count(b"\n")
    if not (data := stream.read(stop - start)):
        raise NoRows
    table.first_line, table.blocks = line, replace(source, stream=io.BytesIO(data)).blocks()


def _integer_ids(names: Sequence[Any]) -> Ints:
    """The names, which are ascending if they are integers, in 32 bits where they fit."""
    if type(names[0]) is not int:
        odd = next((name for name in names if not PLAIN_INTEGER.fullmatch(str(name))), names[0])
    elif (odd := max(names[0], names[-1], key=abs)) in range(-(2**63), 2**63):
        return np.fromiter(names, np.int32 if abs(odd) < 2**31 else np.int64, len(names))
    shown = f"the text {quoted(odd)}" if isinstance(odd, str) else odd
    raise InputError(
        f"a sharded graph needs vertex ids that are plain 64-bit integers, and {shown} is not one; "
        "number the vertices, or read the graph on one machine"
    )


def check_layouts(layouts: Sequence[PieceColumns]) -> None:
    """Refuse pieces that were not read alike."""
    if not layouts:
        raise InputError("the input holds no rows of data")
    first = layouts[0]
    for other in layouts:
        by_name = first.headed and other.headed
        if len(first.columns) != len(other.columns) or not (by_name or first.columns == other.columns):
            raise InputError(
                f"{first.origin} (using {first.description}) and {other.origin} (using {other.description}) "
                "are laid out differently; give all parts the same columns and header"
            )


def file_pieces(paths: Any) -> list[Piece]:
    """The pieces of a file, a folder, a glob, or a list of those."""
    patterns = paths if isinstance(paths, list | tuple) else [paths]
    matches = [match for pattern in patterns for match in _matches(pattern)]
    files = [file for match in matches for file in (files_in(match) if match.is_dir() else [match])]
    if not files:
        raise InputError(f"{paths}: there is no file to read")
    root = Path(os.path.commonpath([match if match.is_dir() else match.parent for match in matches]))
    counts = {file: -(-file.stat().st_size // PIECE_BYTES) for file in files}
    return [
        Piece(str(file), number, count, partition_of(file, root))
        for file, count in counts.items()
        for number in range(count)
    ]


def _matches(path: Any) -> list[Path]:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected a path, a glob or a Dask data frame, not this {type(path).__name__}")
    pattern = os.path.expanduser(path)
    if "://" in pattern or pattern == "-":
        raise InputError(
            f"{pattern}: workers read paths that they all see; pass anything else as a Dask data frame"
        )
    found = [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern, recursive=True))
    # Spark and Dask leave markers and checksums beside the parts.
    found = [match for match in found if match == pattern or not Path(match).name.startswith(("_", "."))]
    if not found:
        raise InputError(f"{pattern}: no such file, and no file matches it")
    return [Path(os.path.abspath(match)) for match in found]
