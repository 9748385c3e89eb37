"""What NetworkX's dispatcher looks for: conversions, and one attribute for each function."""

from importlib import import_module
from typing import Any

from eigencut.nx_backend import FUNCTIONS


def convert_from_nx(graph: Any, **_: Any) -> Any:
    """Hand the graph on as it is: each function reads what it needs when it is called.

    A converted copy would be cached, and would give stale answers once a weight is changed in place.
    Detaching this backend's cache also spares the user NetworkX's warning about that.
    """
    (getattr(graph, "__networkx_cache__", None) or {}).get("backends", {}).pop("eigencut", None)
    return graph


def convert_to_nx(result: Any, **_: Any) -> Any:
    """Results are NetworkX's own kinds of object already."""
    return result


def __getattr__(name: str) -> Any:
    """Load functions on first use, so that the cut measures need neither SciPy nor the solvers."""
    if name in FUNCTIONS:
        for home in ("cuts", "matrices", "fiedler"):
            if function := getattr(import_module(f"eigencut.nx_backend.{home}"), name, None):
                globals()[name] = function
                return function
    raise AttributeError(f"the eigencut backend has no function {name!r}")
