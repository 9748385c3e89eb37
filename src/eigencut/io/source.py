"""Opening a file, a folder, a stream or standard input as bytes or as blocks of text."""

import io
import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO, Any, TypeAlias

from eigencut._runtime.context import report_progress
from eigencut.errors import InputError
from eigencut.io.containers import joined_parquet, refusing, unpacked
from eigencut.io.messages import refusal

#: A path, ``"-"`` for standard input, or an open file.
PathLike: TypeAlias = str | os.PathLike[str] | IO[Any]

#: Text is handed on in whole lines, about this many characters at a time.
BLOCK_SIZE = 1 << 20
MAX_LINE_LENGTH = 1 << 26
_MAX_LINES_IN_CELL = 1000
_START_SIZE = 4096
_PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")


@dataclass(frozen=True)
class Source:
    """An open input, already unpacked."""

    stream: IO[bytes]
    size: int
    #: The first bytes, which `stream` still holds.
    start: bytes
    #: The file's extension in lower case, apart from that of its compression.
    suffix: str
    encoding: str
    is_compressed: bool

    def blocks(self) -> Iterator[str]:
        """The text from its start, in blocks of whole lines, each line ended by a line feed alone."""
        self.stream.seek(0)
        text = io.TextIOWrapper(self.stream, self.encoding)
        try:
            block = text.read(BLOCK_SIZE).removeprefix("\ufeff")
            while block:
                block += _rest_of_record(block, text)
                if "\0" in block:
                    raise UnicodeError("it holds NUL characters")
                report_progress("reading", self.stream.tell() / self.size)
                yield block if block.endswith("\n") else block + "\n"
                block = text.read(BLOCK_SIZE)
        except UnicodeError as error:
            cause = f"this is not {self.encoding} text ({getattr(error, 'reason', error)})"
            raise refusal(cause, "save it as UTF-8, or name its encoding, as {encoding='cp1252'}") from None
        finally:
            if not text.closed:
                text.detach()  # the caller's stream stays open

    def text(self) -> str:
        """All the `blocks` in one."""
        return "".join(self.blocks())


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
def open_source(path: PathLike, encoding: str | None = None) -> Iterator[Source]:
    """Open an input. Whatever goes wrong while it is open becomes an `InputError` that names it."""
    if not isinstance(path, str | os.PathLike) and not hasattr(path, "read"):
        raise InputError(f"expected a path or an open file, not this {type(path).__name__}")
    name = os.fspath(path) if isinstance(path, str | os.PathLike) else str(getattr(path, "name", "input"))
    try:
        with ExitStack() as stack:
            if path == "-":
                name, path = "standard input", getattr(sys.stdin, "buffer", sys.stdin)
            elif isinstance(path, str | os.PathLike) and os.path.isdir(path):
                path = joined_parquet(Path(path))
            given = stack.enter_context(open(path, "rb")) if isinstance(path, str | os.PathLike) else path
            yield _source(given, name, encoding)
    except (InputError, OSError) as error:
        cause = getattr(error, "message", None) or getattr(error, "strerror", None) or str(error)
        raise InputError(f"{name}: ", cause) from None


def _source(given: IO[Any], name: str, encoding: str | None) -> Source:
    try:
        "".encode("utf-8" if encoding is None else encoding)
    except (LookupError, TypeError, ValueError):
        raise InputError(f"the encoding {encoding!r} is not known; try utf-8, cp1252 or utf-16") from None
    if isinstance(given.read(0), str):
        given, encoding = io.BytesIO(given.read().encode(errors="surrogatepass")), "utf-8"
    elif not given.seekable() or given.tell():
        given = io.BytesIO(given.read())
    with refusing("it is damaged, or cannot be unpacked"):
        stream, name = unpacked(given, _start(given), name)
    size = stream.seek(0, os.SEEK_END)
    if not (start := _start(stream)):
        raise InputError("the file is empty")
    suffixes = [suffix for suffix in PurePath(name.lower()).suffixes if suffix not in _PACKED_SUFFIXES]
    encoding = encoding or json.detect_encoding(start).removesuffix("-sig")  # UTF-8, -16 or -32
    return Source(stream, size, start, "".join(suffixes[-1:]), encoding, stream is not given)


def _start(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    start = stream.read(_START_SIZE)
    stream.seek(0)
    return start
