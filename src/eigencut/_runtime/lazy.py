"""Attributes that are computed when they are first read."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

Value = TypeVar("Value")


class cached_property(functools.cached_property[Value]):
    """The standard one as it is from Python 3.12: without a lock that all instances share.

    That lock makes threads take turns at unrelated graphs, and hangs a process forked while it is held.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        super().__init__(compute)
        self.lock = nullcontext()
