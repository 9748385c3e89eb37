"""Where output may go: checked before the work starts."""

import os
import stat
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, Any

from eigencut.errors import InputError
from eigencut.io.destinations import is_stream


def _status(file: str | Path | IO[Any] | None) -> os.stat_result | None:
    """What the system knows of a path or an open stream; None if there is no such file."""
    try:
        return None if file is None else os.stat(file if isinstance(file, str | Path) else file.fileno())
    except (OSError, ValueError):
        return None


def _same_file(first: os.stat_result | None, second: os.stat_result | None) -> bool:
    return first is not None and second is not None and os.path.samestat(first, second)


def is_standard_output(path: Path | None) -> bool:
    """Whether a path is absent, ``-``, or another name for standard output."""
    return path is None or str(path) == "-" or _same_file(_status(path), _status(sys.stdout))


def check_destinations(paths: Sequence[Path], inputs: Sequence[str]) -> None:
    """Refuse outputs that cannot be written, or that would destroy an input or one another."""
    read = [_status(sys.stdin if name == "-" else name) for name in inputs]
    for name, status in [
        ("standard output", _status(sys.stdout)),
        *((path, _status(path)) for path in paths),
    ]:
        if status and stat.S_ISREG(status.st_mode) and any(_same_file(status, other) for other in read):
            raise InputError(f"{name} is an input of this command; write to another file")
    files = [Path(os.path.realpath(path)) for path in paths if not is_stream(path)]
    if len(set(files)) < len(files):
        raise InputError(
            f"two outputs both name {max(files, key=files.count).name}; give each a file of its own"
        )
    for file in files:
        _check_writable(file)


def _check_writable(file: Path) -> None:
    if os.path.isdir(file):
        raise InputError(f"{file} is a folder; name a file in it")
    if not os.path.isdir(file.parent):
        raise InputError(f"cannot write {file.name}: there is no folder {file.parent}")
    if not os.access(file.parent, os.W_OK) or (os.path.exists(file) and not os.access(file, os.W_OK)):
        raise InputError(f"cannot write {file}: it or its folder is read-only")


def write_standard_output(chunks: Iterable[bytes]) -> None:
    """Write bytes, so that the locale has no say in the encoding."""
    if sys.stdout is None:
        raise BrokenPipeError
    for chunk in chunks:
        rest = memoryview(chunk)
        while rest:  # an unbuffered stream may take only a part
            rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()
