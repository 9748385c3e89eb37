"""Parquet and npy files as a `Table`. What their schema declares is taken as it stands."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO, Any

import numpy as np

from eigencut._graph.names import load_arrow
from eigencut._typing import Array, Floats
from eigencut.errors import InputError
from eigencut.io.cells import read_numbers
from eigencut.io.containers import Partition, check_expansion, refusing, sheet_text, with_partition
from eigencut.io.formats import refuse_options
from eigencut.io.matrices import read_npy
from eigencut.io.sniff import HeaderTest, TextOptions
from eigencut.io.source import Source
from eigencut.io.table import SAMPLE_ROWS, Columns, Kind, NoRows, Table, row_place, sample_of, stored_columns
from eigencut.io.text_table import TextTable

_FAULT = "cannot read this as a Parquet table"


class ParquetTable(Table):
    """A Parquet file, of which only the chosen columns are loaded. Names keep their stored type.

    With ``share=(i, n)``, only the i-th of n runs of its row groups is read.
    """

    def __init__(self, stream: IO[bytes], partition: Partition, share: tuple[int, int] = (0, 1)) -> None:
        from pyarrow import parquet

        self._arrow = load_arrow()
        self._partition, self._size = partition, stream.seek(0, 2)
        with refusing(_FAULT):
            self._file = file = parquet.ParquetFile(stream)
            sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
            start, stop = (len(sizes) * (share[0] + end) // share[1] for end in (0, 1))
            self._groups, self._skipped = range(start, stop), sum(sizes[:start])
            if not sum(sizes[start:stop]):
                raise NoRows("the file holds no rows of data")
            # pandas lists the index: as names of columns, or as a range that is stored nowhere else.
            index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
            ranges = {
                str(each["name"] or "__index__"): range(each["start"], each["stop"], each["step"])
                for each in index
                if isinstance(each, dict) and (each["name"] or (each["start"], each["step"]) != (0, 1))
            }
            fitting = [name for name, ids in ranges.items() if len(ids) == sum(sizes)]
            self._ranges = {name: ranges[name] for name in fitting if name not in file.schema_arrow.names}
            first = self._with_implied(self._arrow.table(next(file.iter_batches(SAMPLE_ROWS))), 0)
            self.sample = sample_of(column.to_pylist() for column in first)
        self._schema = first.schema
        names = first.column_names
        self.index_columns = [c for c, name in enumerate(names) if name in index or name in self._ranges]
        self.header = ["" if name.startswith("__") and name.endswith("__") else name for name in names]
        self.width, self.notes = len(names), ["stored as: Parquet"]

    def _with_implied(self, table: Any, skipped: int) -> Any:
        """Some rows of the file, with the columns that only its metadata or its folders hold."""
        for name, ids in self._ranges.items():
            table = table.append_column(name, [np.array(ids[skipped : skipped + len(table)])])
        return with_partition(table, self._partition)

    def kind(self, column: int) -> Kind:
        types, stored = self._arrow.types, self._schema.types[column]
        stored = stored.value_type if types.is_dictionary(stored) else stored
        entry = getattr(stored, "value_type", stored)
        if not (types.is_integer(entry) or types.is_floating(entry) or types.is_decimal(entry)):
            return "text"
        return "numbers" if entry is stored else "vectors"

    def read(self, names: Sequence[int], numbers: Sequence[int]) -> Columns:
        fields = [self._schema.names[column] for column in (*names, *numbers)]
        check_expansion(8 * len(fields) * self._file.metadata.num_rows, self._size)
        with refusing(_FAULT):
            table = self._with_implied(self._file.read_row_groups(self._groups, fields), self._skipped)
            arrays = [self._numbers(table, column) for column in numbers]
            values = np.column_stack([np.zeros((len(table), 0)), *arrays])
            cells = [self._column(table, column) for column in names]
            if any(self.kind(column) == "vectors" for column in names):
                raise InputError(f"{self.describe(names)} must hold one name a row, and no lists")
            read = stored_columns(cells, values, self._place)
        return read.matched_as_text() if len(set(map(self.kind, names))) > 1 else read

    def _place(self, row: int) -> str:
        return row_place(self._skipped + row)

    def _column(self, table: Any, column: int) -> Any:
        cells = table[self._schema.names[column]]
        if self._arrow.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        elif isinstance(cells.type, self._arrow.BaseExtensionType):  # such as UUIDs
            cells = self._arrow.chunked_array([[cell and str(cell) for cell in cells.to_pylist()]], "string")
        if (row := cells.is_null(nan_is_null=True).index(True).as_py()) >= 0:
            raise InputError(f"{self._place(row)}, {self.describe([column])}: the value is missing; give one")
        return cells

    def _numbers(self, table: Any, column: int) -> Floats:
        """The numbers in a column; for a column of lists, one row of them each."""
        values, name = self._column(table, column).to_numpy(), self.describe([column])
        if self.kind(column) == "vectors":
            if len(lengths := set(map(len, values))) > 1:
                raise InputError(f"{name} holds lists of {min(lengths)} to {max(lengths)} numbers; pad them")
            values = np.stack(values)
        if values.dtype.kind in "biuf" and np.isfinite(values).all():
            return values
        cells, each = [str(value).strip() for value in values.ravel()], values.size // len(values)
        return read_numbers(cells, lambda at: f"{self._place(at // each)}, {name}").reshape(values.shape)


class ArrayTable(Table):
    """A one- or two-dimensional array as a table without a header."""

    def __init__(self, array: Array) -> None:
        if array.ndim not in (1, 2) or array.size == 0:
            raise InputError(f"points need an array with one row each, and this has shape {array.shape}")
        self._array = array.reshape(len(array), -1)
        self.header, self.width, self.notes = [], self._array.shape[1], ["stored as: npy"]
        self.sample = [["0"] * self.width]  # all that there is to know: every column is numeric

    def read(self, names: Sequence[int], numbers: Sequence[int]) -> Columns:
        values = self._array.take(list(numbers), axis=1).astype(np.float64, copy=False)
        if not np.isfinite(values).all():
            row, at = np.argwhere(~np.isfinite(values))[0]
            raise InputError(f"{row_place(row)}, column {numbers[at] + 1}: {values[row, at]} is not finite")
        return stored_columns([self._array[:, column] for column in names], values)


def open_table(source: Source, found: str | None, options: TextOptions, is_header: HeaderTest) -> Table:
    """The table in a file of the format that was `found`: Parquet, npy, or else text."""
    if found not in ("parquet", "npy"):
        return TextTable(*table_text(source, options), is_header)
    refuse_options(options.given(), found)
    return ParquetTable(source.stream, {}) if found == "parquet" else ArrayTable(read_npy(source.stream))


def table_text(source: Source, options: TextOptions) -> tuple[Iterator[str], TextOptions]:
    """The blocks of a text file or of a workbook's sheet, and the options to read them with."""
    is_workbook = source.suffix == ".xlsx" and source.start.startswith(b"PK")
    useless = "separator" if is_workbook else "sheet"
    refuse_options([name for name in options.given() if name == useless], "xlsx" if is_workbook else "text")
    if not is_workbook:
        return source.blocks(), options
    text, title = sheet_text(source.stream, options.sheet)
    return iter([text]), replace(options, separator="\t", sheet=title)
