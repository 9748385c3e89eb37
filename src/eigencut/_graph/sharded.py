"""How a public call recognises a graph that lives on a Dask cluster, without importing Dask."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar, cast

from eigencut.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])


class Sharded:
    """Marks the graphs and results of `eigencut.distributed`."""


def unavailable(what: str) -> InputError:
    """The error for something that needs the whole graph in one process."""
    return InputError(
        f"{what} is not available on a sharded graph, which serves spectrum, embed, fiedler, cluster and "
        "score; if the graph fits one machine, read it with eigencut.read_graph instead"
    )


def accepts_sharded(function: Function) -> Function:
    """Hand sharded graphs to the function of the same name in `eigencut.distributed.calls`.

    An option which that function does not take is refused, unless it is left at its default.
    """

    @functools.wraps(function)
    def dispatch(g: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(g, Sharded):
            return function(g, *args, **kwargs)
        twin = getattr(import_module("eigencut.distributed.calls"), function.__name__)
        call, taken = inspect.signature(function).bind(g, *args, **kwargs), inspect.signature(twin).parameters
        for name, value in call.arguments.items():
            default = "cpu" if name == "device" and value else call.signature.parameters[name].default
            if name not in taken and value != default:
                raise unavailable(f"{name}={value!r}")
        call.apply_defaults()
        return twin(**{name: call.arguments[name] for name in taken})

    return cast(Function, dispatch)
