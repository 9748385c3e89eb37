"""Graphs too large for one machine, on a Dask cluster.

`read_graph` returns a `ShardedGraph`, which `spectrum`, `embed`, `fiedler`, `cluster` and `score`
accept. Names load on first use, so that workers import only what they run.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eigencut.distributed.connection import connect
    from eigencut.distributed.graph import ShardedGraph, read_graph

__all__ = ["ShardedGraph", "connect", "read_graph"]


NEEDS_DASK = 'sharded graphs need Dask; run: pip install "dask[dataframe,distributed]" cryptography'


def is_installed() -> bool:
    """Whether the packages that sharded graphs need are there."""
    return all(map(find_spec, ("cryptography", "distributed", "pandas", "pyarrow")))


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'eigencut.distributed' has no attribute {name!r}")
    if not is_installed():
        raise ImportError(NEEDS_DASK)
    return getattr(import_module(f"{__name__}.{'connection' if name == 'connect' else 'graph'}"), name)
