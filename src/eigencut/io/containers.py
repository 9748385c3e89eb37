"""Getting at what a compressed file, a zip archive, a workbook or a folder of Parquet files holds."""

import csv
import io
import os
import re
import shutil
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from xopen import xopen

from eigencut.errors import InputError
from eigencut.io.messages import import_extra, listed, quoted, refusal

#: The values of the columns that a file's folders stand for, as in ``weight=5/part-0.parquet``.
Partition = dict[str, str | None]
#: A file may unpack to this many bytes, or to `MAX_EXPANSION` times its size if that is more.
MAX_UNPACKED = 1 << 28
MAX_EXPANSION = 100


@contextmanager
def refusing(cause: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into an `InputError`."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{cause}: {error}") from None


def check_expansion(unpacked: int, packed: int) -> None:
    """Refuse a file that unpacks to a size out of all proportion to its own."""
    if unpacked > max(MAX_UNPACKED, MAX_EXPANSION * packed):
        raise InputError(
            f"it unpacks to more than the limit of {MAX_UNPACKED >> 20} MiB, or {MAX_EXPANSION} times its "
            "size if that is more; if that is as it should be, store it without compression"
        )


def unpacked(stored: Any, start: bytes, name: str) -> tuple[IO[bytes], str]:
    """The content of a file that begins with `start`, and a name that tells its format.

    It is unpacked all at once, so that a file past the limit is refused before any of it is parsed.
    """
    # xopen would trust a name over the content, and downloads are often unpacked under their old name.
    nameless = io.BytesIO(start)
    if xopen(nameless, "rb", threads=0) is not nameless:
        content, unpacking = io.BytesIO(), xopen(stored, "rb", threads=0)
        while content.write(unpacking.read(1 << 20)):
            check_expansion(content.tell(), stored.tell())
        return content, name
    if not start.startswith(b"PK\x03\x04"):
        return stored, name
    archive = zipfile.ZipFile(stored)
    check_expansion(sum(member.file_size for member in archive.infolist()), stored.seek(0, os.SEEK_END))
    files = [file for file in archive.namelist() if not re.search(r"/$|(^|/)\.", file)]  # macOS adds ._ files
    if "xl/workbook.xml" in files:
        return stored, "a.xlsx"
    if any(file.endswith(".npy") for file in files):
        return stored, "a.npz"
    if len(files) != 1:
        raise InputError(f"an archive must hold one file, not {listed(map(quoted, files)) or 'none'}")
    shutil.copyfileobj(archive.open(files[0]), content := io.BytesIO())
    return content, files[0]


def sheet_text(stream: IO[bytes], sheet: str | None) -> tuple[str, str]:
    """A workbook's sheet as tab-separated text, with a line for each row, and its name."""
    openpyxl = import_extra("openpyxl", "openpyxl", "workbooks")
    with refusing("this cannot be read as a workbook"), warnings.catch_warnings(action="ignore"):
        sheets = openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets
        for each in sheets:
            each.reset_dimensions()  # some programs declare wrong ones
        filled = [each for each in sheets if any(cell is not None for row in each.values for cell in row)]
        wanted = [each for each in filled if sheet is None or each.title.casefold() == str(sheet).casefold()]
        if len(wanted) != 1:
            titles = listed(quoted(each.title) for each in filled) or "none"
            raise refusal(f"its sheets with data are {titles}", "choose one with {sheet}")
        writer, size = csv.writer(text := io.StringIO(), "excel-tab", lineterminator="\n"), stream.seek(0, 2)
        for row in wanted[0].values:
            writer.writerow(row)
            check_expansion(text.tell(), size)
    return text.getvalue(), wanted[0].title


def files_in(folder: Path) -> list[Path]:
    """The files below a folder, part.2 before part.10, without Spark's markers and checksums."""
    files = sorted(folder.rglob("*"), key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))
    is_hidden = re.compile(r"(^|/)[._]").search
    return [file for file in files if file.is_file() and not is_hidden(file.relative_to(folder).as_posix())]


def partition_of(file: Path, root: Path) -> Partition:
    """The columns that the folders between `root` and a file stand for."""
    pairs = (unquote(part).split("=", 1) for part in file.relative_to(root).parts[:-1] if "=" in part)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def with_partition(table: Any, partition: Partition) -> Any:
    """An Arrow table with the columns that its file's folders stand for, as text."""
    import pyarrow as arrow

    for key in [key for key in partition if key not in table.column_names]:
        table = table.append_column(key, arrow.repeat(arrow.scalar(partition[key], "string"), len(table)))
    return table


def joined_parquet(folder: Path) -> IO[bytes]:
    """The parts in a folder, as Spark, Dask and pandas write them, as one Parquet file."""
    import pyarrow as arrow
    from pyarrow import parquet

    tables, joined = [], io.BytesIO()
    for file in files_in(folder):
        with refusing(f"a folder must hold only Parquet files, unlike {file.name}"):
            part = parquet.ParquetFile(file)
            check_expansion(8 * part.metadata.num_rows * part.metadata.num_columns, file.stat().st_size)
            tables.append(with_partition(part.read(), partition_of(file, folder)))
    if len({frozenset(table.column_names) for table in tables}) != 1:
        raise InputError("a folder must hold Parquet files, all with the same columns")
    with refusing("its files do not fit together"):
        whole = arrow.concat_tables(tables, promote_options="permissive")
        parquet.write_table(whole, joined, compression="none", use_dictionary=False)
    joined.seek(0)
    return joined
