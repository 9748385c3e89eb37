"""Checks of scalar arguments, shared by the public functions."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Literal, get_args

import numpy as np

from eigencut.errors import InputError, Option

Mode = Literal["normalized", "ratio"]


def check_choice(name: str, value: Any, choices: Sequence[Any]) -> None:
    """Refuse a value that is not one of the choices."""
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise InputError(f"{name}={value!r} is not known; choose from {', '.join(map(repr, choices))}")


def check_switches(**switches: Any) -> None:
    """Refuse anything but True, False and None."""
    for name, value in switches.items():
        if not isinstance(value, bool | None):
            raise InputError(f"{name} must be True, False or None, not {value!r}")


def check_mode(mode: Any) -> None:
    """Refuse anything but the two modes."""
    check_choice("mode", mode, get_args(Mode))


def check_flag(name: str, value: Any) -> None:
    """Refuse anything but True and False."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}")


def check_count(name: str, value: Any, least: int, most: int | None = None, why: str = "") -> int:
    """Return a whole number within bounds; `why` says where the upper bound comes from."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}")
    count = int(value)
    if count < least:
        raise InputError(Option(name, count), f" is too small; it must be at least {least}")
    if most is not None and count > most:
        raise InputError(Option(name, count), f" is too large{why and ': ' + why}; it must be at most {most}")
    return count


def check_real(name: str, value: Any, least: float, most: float = math.inf) -> float:
    """Return a finite number within closed bounds."""
    if not isinstance(value, bool) and isinstance(value, Real):
        number = float(value)
        if math.isfinite(number) and least <= number <= most:
            return number
    bounds = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
    raise InputError(f"{name} must be a finite number {bounds}, not {value!r}")
