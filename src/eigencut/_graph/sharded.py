"""How a public call recognises a graph that lives on a Dask cluster, without importing Dask."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from eigencut.errors import InputError, Option

Function = TypeVar("Function", bound=Callable[..., Any])


class Sharded:
    """The client's side of a graph, or of a result, of `eigencut.distributed`."""

    def call_on_shards(self, function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        """Internal: have every worker call a public function, with its part of this object as `g`."""
        raise NotImplementedError


def unavailable(what: str | Option) -> InputError:
    """The error for something that needs the whole graph in one process."""
    return InputError(
        what,
        " is not available on a sharded graph, which serves spectrum, embed, fiedler, cluster and "
        "score; if the graph fits one machine, read it with eigencut.read_graph instead",
    )


def accepts_sharded(function: Function) -> Function:
    """Mark a public function that is written in terms of `LocalRows`, so that workers can run it."""

    @functools.wraps(function)
    def public(g: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(g, Sharded):
            return function(g, *args, **kwargs)
        return g.call_on_shards(public, dict(inspect.signature(function).bind(g, *args, **kwargs).arguments))

    return cast(Function, public)
