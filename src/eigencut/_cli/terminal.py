"""Summaries, error messages and exit statuses."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any, NoReturn

import typer

from eigencut._cli.options import in_flags
from eigencut._report.wording import visible
from eigencut.errors import ConvergenceError, InputError

FAILED, BAD_INPUT, NOT_CONVERGED, PIPE_CLOSED = 1, 2, 3, 141


def is_terminal(stream: IO[Any] | None) -> bool:
    """Whether a person is watching a stream."""
    return stream is not None and stream.isatty()


def _echo(text: str, *, err: bool) -> None:
    encoding = getattr(sys.stderr if err else sys.stdout, "encoding", None) or "utf-8"
    typer.echo(text.encode(encoding, "backslashreplace").decode(encoding), err=err)


def print_summary(title: str, lines: Sequence[tuple[str, str]], *, err: bool) -> None:
    """Print labelled lines under a title. They are wrapped and styled only on a terminal."""
    margin = max(len(label) for label, _ in lines) + 4
    wrap = is_terminal(sys.stderr if err else sys.stdout)
    width = max(shutil.get_terminal_size().columns - margin, 20)
    shown, previous = [typer.style(visible(title), bold=True)], None
    for label, text in lines:
        text = visible(in_flags(text))
        body = ("\n" + " " * margin).join(textwrap.wrap(text, width)) if wrap else text
        shown.append(typer.style(f"  {label * (label != previous)}".ljust(margin), fg="cyan") + body)
        previous = label
    _echo("\n".join(shown), err=err)


def _fail(message: str, status: int) -> NoReturn:
    _echo(f"{typer.style('Error:', fg='red', bold=True)} {visible(in_flags(message))}", err=True)
    raise typer.Exit(status)


def _discard_standard_output() -> None:
    """Keep Python from trying again, and complaining, as it exits."""
    if sys.stdout is not None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def plain_failures() -> Iterator[None]:
    """Turn each failure that is not a fault of eigencut into one message and an exit status."""
    try:
        yield
    except InputError as error:
        _fail(error.message, BAD_INPUT)
    except ConvergenceError as error:
        _fail(error.message, NOT_CONVERGED)
    except MemoryError:
        _fail("there is not enough memory for this job; try a smaller k, or a larger machine", FAILED)
    except BrokenPipeError:
        _discard_standard_output()
        raise typer.Exit(PIPE_CLOSED) from None
    except OSError as error:
        _discard_standard_output()
        _fail(str(error), FAILED)
