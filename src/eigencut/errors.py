"""The two exceptions that eigencut raises, and messages that hold the options they name as data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Option:
    """A keyword argument that a message names, and the value that it quotes or advises, if any."""

    name: str
    value: object = ...

    def __str__(self) -> str:
        if self.value is ...:
            return f"{self.name}=..."
        return f'{self.name}="{self.value}"' if isinstance(self.value, str) else f"{self.name}={self.value}"


class Function(Option):
    """A function that a message advises in place of the one that was called."""

    def __str__(self) -> str:
        return self.name


class Message(str):
    """Text made of strings and options. It reads as Python; `spelled` gives it for another interface."""

    parts: tuple[str | Option, ...]

    def __new__(cls, *parts: str | Option) -> Message:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(each for part in parts for each in getattr(part, "parts", [part]))
        return message

    def spelled(self, spell: Callable[[Option], str]) -> str:
        """The text, with each option as `spell` writes it."""
        return "".join(spell(part) if isinstance(part, Option) else part for part in self.parts)


def advice(template: str, *options: Option) -> Message:
    """A fixed text with one of the options in place of each ``{}``. Keep users' text out of `template`."""
    first, *others = template.split("{}")
    return Message(first, *(part for pair in zip(options, others, strict=True) for part in pair))


class _Error(Exception):
    def __init__(self, *parts: str | Option) -> None:
        self.message = Message(*parts)
        self.options = tuple(part for part in self.message.parts if isinstance(part, Option))
        super().__init__(str(self.message))


class InputError(_Error, ValueError):
    """The input is not valid. The message names the cause, the offending item and the way out.

    Attributes
    ----------
    options
        The options that the message names, each with a `name` and a `value` (``...`` for none).
    """


class ConvergenceError(_Error, RuntimeError):
    """An iteration ended short of the accuracy asked for.

    Attributes
    ----------
    partial
        The best result reached, of the type that the call would have returned, or None.
    """

    def __init__(self, message: str, partial: Any = None) -> None:
        super().__init__(message)
        self.partial = partial
