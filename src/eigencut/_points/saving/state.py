"""The state of a model: nested dicts of arrays and plain values, as laid out in docs/points.md.

Files and pickles hold the state, never the objects, so its keys outlive any renaming in the code. To
change it, raise `VERSION`, and have `restore` and `checked` fill in what each earlier version lacks.
"""

from __future__ import annotations

from dataclasses import asdict, replace
from pkgutil import resolve_name
from typing import Any, TypeAlias

import numpy as np

from eigencut._cluster.evidence import Candidate, confidence, judge
from eigencut._cluster.pipeline import ClusterPipeline, Request
from eigencut._graph.graph import Graph
from eigencut._points.build.point_graph import PointGraph
from eigencut._points.build.point_set import PointSet
from eigencut._points.build.scaling import Scaling
from eigencut._points.extension import DistanceExtension, Extension
from eigencut._runtime.context import session
from eigencut._spectral.spectrum import Spectrum
from eigencut.errors import InputError

State: TypeAlias = dict[str, Any]

VERSION = 2
_HEADING = {"format": "eigencut", "version": VERSION}
#: The class of each kind of model. Classes are found by their public names, as pickle would find them.
PUBLIC_NAMES = {
    "PointClustering": "eigencut:PointClustering",
    "SpectralClustering": "eigencut.sklearn:SpectralClustering",
    "SpectralEmbedding": "eigencut.sklearn:SpectralEmbedding",
}
# Public attributes that are stored as they are, under their own names.
_RESULT = (
    "labels",
    "k",
    "evidence",
    "confidence",
    "objective",
    "isolates",
    "status",
    "notes",
    "mode",
    "method",
)
_SPECTRUM = ("values", "vectors", "errors", "splits_eigenspace", "solver", "mode")
_GRAPH = ("weights", "names", "notes", "vertex_weights")


def check_version(state: State) -> None:
    """Refuse a state that is not one of ours, or that a later release wrote."""
    if not isinstance(state, dict) or state.get("format") != "eigencut":
        raise InputError("this is not a saved eigencut model")
    if state["version"] > VERSION:
        raise InputError(
            f"a newer eigencut saved this model, in format version {state['version']}, "
            f"and this one reads up to version {VERSION}; upgrade eigencut"
        )


def result_state(result: Any) -> State:
    """The state of a `PointClustering`."""
    graph, pairs = result.graph, result.spectrum
    return {
        **_HEADING,
        "kind": "PointClustering",
        **_attributes(result, _RESULT),
        "fragments": [fragment.tolist() for fragment in result.fragments],
        "candidates": [[candidate.k, candidate.strength] for candidate in result.candidates],
        "graph": {**_attributes(graph, _GRAPH), "metric": getattr(graph, "metric", None)},
        "spectrum": pairs and {**_attributes(pairs, _SPECTRUM), "work": asdict(pairs.work)},
        "placement": _placement(result.extension),
    }


def estimator_state(estimator: Any) -> State:
    """The state of an estimator, fitted or not: its parameters and fitted attributes."""
    attributes = dict(estimator.__getstate__())
    placement = _placement(attributes.pop("_extension")) if "_extension" in attributes else None
    return {**_HEADING, "kind": estimator._kind, "attributes": attributes, "placement": placement}


def _attributes(owner: Any, names: tuple[str, ...]) -> State:
    return {name: getattr(owner, name) for name in names}


def _placement(extension: Any) -> State:
    """What `predict` and `transform` need to place new samples."""
    common = {"neighbors": extension.n_neighbors, "vertices": extension.vertices}
    if isinstance(extension, Extension):
        points = {"points": extension.points.rows, "columns": extension.points.columns}
        points["scaling"] = extension.scaling and extension.scaling._asdict()
        return {"rule": "shepard", **common, **points, "metric": extension.metric, "n": extension.n_fitted}
    fitted = {"fingerprints": extension.fingerprints, "eigenvalues": extension.eigenvalues}
    return {"rule": "nystrom", **common, **fitted}


def restore(state: State, subclass: type | None = None) -> Any:
    """Rebuild a model from its versioned state. Pickles call this; to read a file, use `load`.

    Like `pickle`, it trusts what it is given. `subclass` is a user's own subclass of an estimator.
    """
    check_version(state)
    public: Any = resolve_name(PUBLIC_NAMES[state["kind"]])
    if state["kind"] == "PointClustering":
        return public(**_result_fields(state))
    estimator = public.__new__(subclass or public)
    public.__init__(estimator)  # a parameter that is newer than the state gets its default
    vars(estimator).update(state["attributes"])
    if state["placement"]:
        estimator._extension = _extension(state["placement"], public)
    return estimator


restore.__module__ = "eigencut"  # the one name of ours that a pickle holds


def _result_fields(state: State) -> dict[str, Any]:
    stored, pairs = state["graph"], state["spectrum"]
    kind = PointGraph if stored["metric"] else Graph
    graph = kind.unchecked(stored["weights"], stored["names"], stored["notes"])
    graph.vertex_weights = stored["vertex_weights"]
    if isinstance(graph, PointGraph):
        graph.metric = stored["metric"]
    if state["version"] == 1:  # it held no evidence, which the graph and the labels give
        state = state | _evidence(graph, state["labels"], state["k"])
    return {
        **{name: state[name] for name in _RESULT},
        "fragments": tuple(np.array(fragment, np.intp) for fragment in state["fragments"]),
        "candidates": tuple(Candidate(k, strength) for k, strength in state["candidates"]),
        "graph": graph,
        "_pairs": pairs and _spectrum(pairs, graph),
        "extension": _extension(state["placement"]),
    }


def _evidence(graph: Graph, labels: Any, k: int) -> State:
    with session():
        found = ClusterPipeline(graph, Request("normalized", sampled=graph.sampled), k, None)
        evidence = judge(graph.rows, labels, found.communities, found.tree, found.groups) if k > 1 else "none"
        return {"evidence": evidence, "confidence": confidence(graph, labels)}


def _spectrum(stored: State, graph: Graph) -> Spectrum:
    pairs: Any = Spectrum(**{name: stored[name] for name in _SPECTRUM}, graph=graph)
    return replace(pairs, work=replace(pairs.work, **stored["work"])) if stored.get("work") else pairs


def _extension(placement: State, estimator: Any = None) -> Any:
    vertices, neighbors = placement["vertices"], placement["neighbors"]
    if placement["rule"] == "shepard":
        points = PointSet(placement["points"], None, placement["columns"])
        scaling = Scaling(**placement["scaling"]) if placement.get("scaling") else None
        kind = DistanceExtension if placement["metric"] == "precomputed" else Extension
        return kind(points, vertices, placement["n"], placement["metric"], neighbors, scaling)
    return estimator._RowExtension(placement["fingerprints"], vertices, placement["eigenvalues"], neighbors)
