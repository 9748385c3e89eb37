"""The two exceptions that eigencut raises."""

from typing import Any


class InputError(ValueError):
    """The input is not valid. The message names the cause, the offending item and the way out."""


class ConvergenceError(RuntimeError):
    """An iteration ended short of the accuracy asked for.

    Attributes
    ----------
    partial
        The best result reached, of the type that the call would have returned, or None.
    """

    def __init__(self, message: str, partial: Any = None) -> None:
        super().__init__(message)
        self.partial = partial
