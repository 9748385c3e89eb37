"""Parquet files as a `Table`, through pyarrow."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from eigencut._typing import Floats
from eigencut.errors import InputError
from eigencut.io.messages import import_extra
from eigencut.io.numbers import NumberReader
from eigencut.io.table import Columns, NoRows, Table, row_place

_SAMPLE_ROWS = 100


class ParquetTable(Table):
    """A Parquet file, of which only the chosen columns are loaded. Names keep their stored type.

    With ``share=(i, n)``, only the i-th of n runs of its row groups is read.
    """

    def __init__(self, stream: IO[bytes], share: tuple[int, int] = (0, 1)) -> None:
        parquet = import_extra("pyarrow.parquet", "pyarrow", "Parquet")
        self._arrow = import_extra("pyarrow", "pyarrow", "Parquet")
        with self._reading():
            self._file = parquet.ParquetFile(stream)
            first = next(self._file.iter_batches(_SAMPLE_ROWS), None)
            sizes = [self._file.metadata.row_group(g).num_rows for g in range(self._file.num_row_groups)]
            start, stop = (len(sizes) * (share[0] + end) // share[1] for end in (0, 1))
            self._groups, self._skipped, self._n_rows = (
                range(start, stop),
                sum(sizes[:start]),
                sum(sizes[start:stop]),
            )
            if first is None or not self._n_rows:
                raise NoRows("the file holds no rows of data")
            columns = [["" if cell is None else str(cell) for cell in column.to_pylist()] for column in first]
        self._fields: list[str] = first.schema.names
        self.header = ["" if name.startswith("__index_level_") else name for name in self._fields]
        self.width = len(self.header)
        self.sample = [list(row) for row in zip(*columns, strict=True)]
        self.notes = ["stored as: Parquet"]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except self._arrow.ArrowException as error:
            raise InputError(f"cannot read this as a Parquet table: {error}") from None

    def read(self, names: Sequence[int], numbers: Sequence[int]) -> Columns:
        with self._reading():
            values = np.empty((self._n_rows, len(numbers)))
            for at, column in enumerate(numbers):
                values[:, at] = self._numbers(column)
            return Columns.of_rows([self._column(column) for column in names], values)._replace(
                place=self._place
            )

    def _place(self, row: int) -> str:
        return row_place(self._skipped + row)

    def _column(self, column: int) -> Any:
        cells = self._file.read_row_groups(self._groups, [self._fields[column]]).column(0)
        if self._arrow.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        if self._arrow.types.is_nested(cells.type):
            raise InputError(
                f"{self.describe([column])} holds {cells.type}; give each value a column of its own"
            )
        if (row := cells.is_null(nan_is_null=True).index(True).as_py()) >= 0:
            raise InputError(
                f"{self._place(row)}, {self.describe([column])}: the value is missing; fill it in"
            )
        return cells

    def _numbers(self, column: int) -> Floats:
        values = self._column(column).to_numpy()
        if values.dtype.kind in "biuf" and np.isfinite(values).all():
            return values
        cells = [str(value).strip() for value in values]
        return NumberReader(None, "").read(
            cells, lambda row: f"{self._place(row)}, {self.describe([column])}"
        )
