"""Wording shared by the readers' messages."""

from ast import literal_eval
from collections.abc import Iterable
from importlib import import_module
from itertools import islice
from string import Formatter
from types import ModuleType

from eigencut.errors import Function, InputError, Option

_LONGEST_QUOTE = 40
_LONGEST_LIST = 12


def refusal(cause: str, remedy: str) -> InputError:
    """An error that gives a cause, and a fixed `remedy` with options in braces: {weight}, {weight=False}.

    Only `cause` may hold users' text.
    """
    parts: list[str | Option] = [cause, "; "]
    for text, field, _, _ in Formatter().parse(remedy):
        name, _, value = (field or "").partition("=")
        kind = Function if name.startswith("read_") else Option
        parts += [text, kind(name, literal_eval(value or "..."))] if name else [text]
    return InputError(*parts)


def doubt_about(name: str, cause: str) -> InputError:
    """An error for an input with two readings, which the two values of a switch give."""
    return refusal(cause, f"say which with {{{name}=True}} or {{{name}=False}}")


def quoted(text: object) -> str:
    """Quote a user's text, shortened and with control characters made visible."""
    shown = str(text)
    return repr(shown if len(shown) <= _LONGEST_QUOTE else shown[:_LONGEST_QUOTE] + "...")


def listed(items: Iterable[str]) -> str:
    """Join items with commas, leaving out the tail of a long list."""
    rest = iter(items)
    shown = ", ".join(islice(rest, _LONGEST_LIST))
    return shown + (f" and {more:,} more" if (more := sum(1 for _ in rest)) else "")


def import_extra(module: str, package: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to get it."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f"reading {purpose} needs {package}; run: pip install {package}") from None
