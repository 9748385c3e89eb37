"""A table as bytes, in each output format."""

from __future__ import annotations

import io
import json
import math
import re
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from eigencut._cli.summaries import OutputTable
from eigencut._report.wording import visible
from eigencut._typing import Array
from eigencut.io.cells import as_text

_ROWS_AT_ONCE = 1 << 16
# A spreadsheet may split at any of these, depending on its language.
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]|^\s|\s$|^$')


def _cell(name: Hashable, rewrites: list[Callable[[str], str]]) -> str:
    if not isinstance(name, str):
        return str(name)
    if name.isalnum():
        return name
    for rewrite in rewrites:
        name = rewrite(name)
    return '"' + name.replace('"', '""') + '"' if _NEEDS_QUOTES.search(name) else name


def _lines(columns: list[list[str]], separator: str) -> bytes:
    text = "\n".join(map(separator.join, zip(*columns, strict=True))) + "\n"
    return text.encode(errors="backslashreplace")


def delimited(table: OutputTable, separator: str, *, raw_names: bool, terminal: bool) -> Iterator[bytes]:
    """CSV or TSV in UTF-8, in which neither a spreadsheet nor a terminal will obey a name."""
    rewrites: list[Callable[[str], str]] = [] if raw_names else [as_text]
    if terminal:
        rewrites.append(visible)
    yield _lines([[heading] for heading in table.whole], separator)
    for start in range(0, len(table.names), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        numbers = (list(map(repr, column[rows].tolist())) for column in table.columns.values())
        yield _lines([[_cell(name, rewrites) for name in table.names[rows]], *numbers], separator)


def npy(values: Array) -> bytes:
    """An array in NumPy's own format."""
    np.save(stream := io.BytesIO(), values)
    return stream.getvalue()


def parquet(table: OutputTable) -> bytes:
    """The table with its columns' types. Names are integers or text."""
    import pyarrow.parquet

    columns = table.whole | {table.name_heading: list(table.names)}
    pyarrow.parquet.write_table(pyarrow.table(columns), stream := io.BytesIO())
    return stream.getvalue()


def _plain(value: Any) -> Any:
    """JSON's own types, with null for the numbers that it lacks."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if np.isfinite(value).all() else _plain(value.tolist())
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def json_object(fields: dict[str, Any], table: OutputTable | None) -> bytes:
    """One line of ASCII: the summary's fields, and the table's rows by name."""
    document = _plain(fields)
    if table is not None:
        extras = list(table.columns.items())[1:] if table.key == "labels" else []
        for key, values in [(table.key, table.values), *extras]:
            document[key] = dict(zip(map(str, table.names), _plain(values), strict=True))
    return json.dumps(document, allow_nan=False).encode() + b"\n"
