"""Checking the shapes and indices of a state from a file, which SciPy and the kernels take on trust."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any, get_args

import numpy as np
from scipy import sparse

from eigencut._cluster.evidence import Evidence
from eigencut._graph.checks import checked_weights
from eigencut._points.build.point_set import as_point_set
from eigencut._points.saving.state import PUBLIC_NAMES, State
from eigencut._validation import check_choice, check_count


def checked(state: State) -> State:
    """The state, with its graph in canonical form. Raises ValueError if its parts do not fit together."""
    check_choice("kind", state["kind"], list(PUBLIC_NAMES))
    if state["kind"] == "PointClustering":
        _check_result(state)
        weights, _ = checked_weights(state["graph"]["weights"], None, False)
        return {**state, "graph": {**state["graph"], "weights": weights}}
    if state["placement"] or "embedding_" in state["attributes"]:
        _check_estimator(state)
    return state


def _check_result(state: State) -> None:
    graph, pairs, n = state["graph"], state["spectrum"], len(state["labels"])
    _check_indices("labels", state["labels"], n, n)
    if graph["weights"].shape != (n, n):
        raise ValueError(f"the graph has shape {graph['weights'].shape}, but there are {n:,} labels")
    _check_indices("isolates", state["isolates"], None, n)
    _check_indices("fragments", np.fromiter(chain(*state["fragments"]), np.intp), None, n)
    check_count("k", state["k"], 0, n)
    if state["version"] > 1:
        check_choice("evidence", state["evidence"], get_args(Evidence))
        _check_array("confidence", state["confidence"], (n,))
    _check_names("names", graph["names"], n)
    if graph["vertex_weights"] is not None:
        _check_array("vertex_weights", graph["vertex_weights"], (n,), "iuf")
    if pairs:
        _, count = _check_array("vectors", pairs["vectors"], (n, None))
        _check_array("values", pairs["values"], (count,))
        _check_array("errors", pairs["errors"], (count,))
    _check_points(state["placement"], n)


def _check_estimator(state: State) -> None:
    fitted, placement = state["attributes"], state["placement"]
    n, count = _check_array("embedding_", fitted["embedding_"], (None, None))
    _check_array("eigenvalues_", fitted["eigenvalues_"], (count,))
    if state["kind"] == "SpectralClustering":
        _check_indices("labels_", fitted["labels_"], n, n)
    if placement["rule"] == "nystrom":
        (distinct,) = _check_array("fingerprints", placement["fingerprints"], (None,))
        _check_indices("vertices", placement["vertices"], distinct or 1, n)
        _check_array("eigenvalues", placement["eigenvalues"], (count,))
        width = n
    else:
        width = _check_points(placement, n)
    if fitted["affinity_matrix_"].shape != (n, n) or fitted["n_features_in_"] != width:
        raise ValueError(f"affinity_matrix_ and n_features_in_ must be for {n:,} samples of {width:,} values")


def _check_points(placement: State, n: int) -> int:
    """Returns the number of columns."""
    check_choice("rule", placement["rule"], ("shepard",))
    check_count("neighbors", placement["neighbors"], 1)
    check_count("n", placement["n"], n, n)
    points = placement["points"]
    dense = isinstance(points, np.ndarray) and points.dtype in (np.uint8, np.float32, np.float64)
    if not dense and not (isinstance(points, sparse.csr_array) and points.dtype == np.float64):
        raise ValueError("points must be an array of uint8, float32 or float64, or a float64 CSR array")
    count, width = points.shape
    as_point_set(points)  # all finite
    _check_indices("vertices", placement["vertices"], count, n)
    for name, column in (placement.get("scaling") or {}).items():
        _check_array(name, column, (width,))
    width = n if placement["metric"] == "precomputed" else width
    if placement["columns"] is not None:
        _check_names("columns", placement["columns"], width)
    return width


def _check_names(what: str, names: Any, count: int) -> None:
    if not isinstance(names, Sequence | np.ndarray) or len(names) != count:
        raise ValueError(f"there must be {count:,} {what}")


def _check_array(name: str, array: Any, shape: tuple[int | None, ...], kinds: str = "f") -> tuple[int, ...]:
    """Returns the shape. In the one that is asked for, None stands for any length."""
    if not isinstance(array, np.ndarray) or array.dtype.kind not in kinds or not np.isfinite(array).all():
        raise ValueError(f"{name} must be an array of {'integers' if kinds == 'i' else 'finite numbers'}")
    if array.ndim != len(shape) or any(want not in (None, array.shape[at]) for at, want in enumerate(shape)):
        raise ValueError(f"{name} has shape {array.shape}, where the rest of the model needs {shape}")
    return array.shape


def _check_indices(name: str, array: Any, length: int | None, n: int) -> None:
    _check_array(name, array, (length,), "i")
    if ((array < 0) | (array >= n)).any():
        raise ValueError(f"{name} must lie from 0 to {n - 1:,}")
