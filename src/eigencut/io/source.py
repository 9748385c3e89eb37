"""Opening a path, a stream or standard input, compressed or not, as bytes or as blocks of text."""

from __future__ import annotations

import bz2
import codecs
import gzip
import io
import lzma
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import PurePath
from typing import IO, Any, TypeAlias

from eigencut._runtime.context import report_progress
from eigencut.errors import InputError, Option

#: A path, ``"-"`` for standard input, or an open file.
PathLike: TypeAlias = str | os.PathLike[str] | IO[Any]

#: Text is handed on in whole lines, about this many characters at a time.
BLOCK_SIZE = 1 << 21
MAX_LINE_LENGTH = 1 << 26
_MAX_LINES_IN_CELL = 1000
_START_SIZE = 4096
_DECOMPRESSORS: dict[bytes | tuple[bytes, ...], Any] = {
    b"\x1f\x8b": gzip.open,
    tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)): bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")
_SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


@dataclass(frozen=True)
class Source:
    """An open input, already decompressed."""

    stream: IO[bytes]
    #: The first bytes, which `stream` still holds.
    start: bytes
    #: The file's extension in lower case, apart from that of its compression.
    suffix: str
    encoding: str
    _stored: IO[bytes]
    _stored_size: int

    @property
    def is_compressed(self) -> bool:
        """Whether `stream` is unpacked as it is read."""
        return self.stream is not self._stored

    def blocks(self) -> Iterator[str]:
        """The text in blocks of whole lines, each line ended by a line feed alone."""
        text = io.TextIOWrapper(self.stream, self.encoding)
        try:
            block = text.read(BLOCK_SIZE).removeprefix("\ufeff")
            while block:
                block += _rest_of_record(block, text)
                if "\0" in block:
                    raise UnicodeError("it holds NUL characters")
                report_progress("reading", self._stored.tell() / self._stored_size)
                yield block if block.endswith("\n") else block + "\n"
                block = text.read(BLOCK_SIZE)
        except UnicodeError as error:
            raise InputError(
                f"this is not {self.encoding} text ({getattr(error, 'reason', error)}); save it as "
                "UTF-8, or name its encoding, such as ",
                Option("encoding", "cp1252"),
                " or utf-16",
            ) from None
        finally:
            if not text.closed:
                text.detach()  # the caller's stream stays open


def _rest_of_record(block: str, text: IO[str]) -> str:
    """Read on to the end of the line, and of a quoted cell that runs over several lines."""
    lines: list[str] = []
    quotes = block.count('"') if '"' in block else 0
    while not lines or (quotes % 2 and lines[-1] and len(lines) < _MAX_LINES_IN_CELL):
        lines.append(text.readline(MAX_LINE_LENGTH))
        if len(lines[-1]) == MAX_LINE_LENGTH:
            raise InputError(f"a line is longer than the limit of {MAX_LINE_LENGTH:,} characters")
        quotes += lines[-1].count('"')
    return "".join(lines)


@contextmanager
def open_source(path: PathLike, encoding: str = "utf-8") -> Iterator[Source]:
    """Open an input. Whatever goes wrong while it is open becomes an `InputError` that names it."""
    if not isinstance(path, str | os.PathLike) and not hasattr(path, "read"):
        raise InputError(f"expected a path or an open file, not this {type(path).__name__}")
    name = os.fspath(path) if isinstance(path, str | os.PathLike) else str(getattr(path, "name", "input"))
    try:
        with ExitStack() as stack:
            yield _open(path, name, encoding, stack)
    except (InputError, OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "message", None) or getattr(error, "strerror", None) or str(error)
        raise InputError(f"{'standard input' if name == '-' else name}: ", cause) from None


def _open(path: PathLike, name: str, encoding: str, stack: ExitStack) -> Source:
    try:
        "".encode(codecs.lookup(encoding).name)
    except (LookupError, TypeError):
        raise InputError(f"the encoding {encoding!r} is not known; try utf-8, cp1252 or utf-16") from None
    suffixes = [suffix for suffix in PurePath(name.lower()).suffixes if suffix not in _COMPRESSED_SUFFIXES]
    suffix = suffixes[-1] if suffixes else ""
    if suffix in _SPREADSHEET_SUFFIXES:
        raise InputError("workbooks are not read; save the sheet as CSV")

    given: Any
    if path == "-":
        given = getattr(sys.stdin, "buffer", sys.stdin)
    else:
        given = stack.enter_context(open(path, "rb")) if isinstance(path, str | os.PathLike) else path  # noqa: SIM115
    stored: IO[bytes] = given
    if isinstance(given.read(0), str):
        stored, encoding = io.BytesIO(given.read().encode()), "utf-8"
    elif not given.seekable() or given.tell():
        stored = io.BytesIO(given.read())
    stream = stored
    size = stored.seek(0, os.SEEK_END)
    start = _peek(stored)
    for magic, decompress in _DECOMPRESSORS.items():
        if start.startswith(magic):
            stream = stack.enter_context(decompress(stored))
    if not (start := _peek(stream)):
        raise InputError("the file is empty")
    return Source(stream, start, suffix, encoding, stored, size)


def _peek(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    start = stream.read(_START_SIZE)
    stream.seek(0)
    return start
