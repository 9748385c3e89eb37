"""Wording shared by the readers' messages."""

from collections.abc import Iterable
from importlib import import_module
from itertools import islice
from types import ModuleType

from eigencut.errors import InputError

_LONGEST_QUOTE = 40
_LONGEST_LIST = 12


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
