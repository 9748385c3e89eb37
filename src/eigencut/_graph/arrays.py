"""Other libraries' arrays as NumPy's."""

from typing import Any

import numpy as np

from eigencut._typing import Array
from eigencut.errors import InputError

_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")


def untracked(data: Any) -> Any:
    """A PyTorch tensor on the host, without gradients and in a type that NumPy has; else the same object."""
    if not (hasattr(data, "detach") and hasattr(data, "is_floating_point")):
        return data
    tensor = data.detach().cpu()
    return tensor.float() if str(tensor.dtype) == "torch.bfloat16" else tensor


def as_array(data: Any, expected: str) -> Array:
    """An array, a tensor or nested lists as an array. `expected` says what the caller takes.

    Any other object is refused unread: NumPy would index it entry by entry, which may never end.
    """
    kind = type(data).__name__
    if not isinstance(data, list | tuple | range | memoryview) and not any(
        hasattr(data, p) for p in _PROTOCOLS
    ):
        raise InputError(f"expected {expected}, not this {kind}")
    try:
        return np.asarray(untracked(data))
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot read this {kind} as {expected}: {error}") from None
