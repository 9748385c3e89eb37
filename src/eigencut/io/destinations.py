"""Writing a file whole or not at all."""

import os
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from eigencut.errors import InputError


def is_stream(path: Path) -> bool:
    """Whether a path is a pipe or a device, which must be written to and not replaced."""
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def write_file(path: Path, chunks: Iterable[bytes]) -> None:
    """Write a file so that, whatever happens, it holds either all of `chunks` or what it held before."""
    try:
        if is_stream(path):
            with path.open("wb") as stream:
                stream.writelines(chunks)
        else:
            _replace(Path(os.path.realpath(path)), chunks)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def _draft_beside(file: Path) -> Iterator[Path]:
    """A name for a temporary file, which is removed at the end, and also if a signal ends the process."""
    draft = file.with_name(f".eigencut-{os.urandom(6).hex()}.tmp")

    def remove_and_end(number: int, _: object) -> None:
        draft.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    ending = {signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}
    is_main = threading.current_thread() is threading.main_thread()  # only that may set handlers
    fatal = [number for number in ending if is_main and signal.getsignal(number) is signal.SIG_DFL]
    try:
        for number in fatal:
            signal.signal(number, remove_and_end)
        yield draft
    finally:
        draft.unlink(missing_ok=True)
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def _replace(file: Path, chunks: Iterable[bytes]) -> None:
    with _draft_beside(file) as draft:
        with draft.open("xb") as stream:
            if file.exists():
                shutil.copymode(file, draft)
            stream.writelines(chunks)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
