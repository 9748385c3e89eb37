"""Scoring labels on shards."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property
from typing import Any, NamedTuple, cast

import dask
import dask.array as da
import numpy as np

from eigencut._cuts.scores import leaving_weights
from eigencut._graph.graph import Graph
from eigencut._graph.result import VertexResult
from eigencut._graph.vertex_data import vertex_labels
from eigencut._typing import Array, Floats, Ints
from eigencut._validation import Mode
from eigencut.distributed.crew import Handle
from eigencut.distributed.graph import ShardedGraph
from eigencut.distributed.rows import Rows
from eigencut.distributed.shards import Shards
from eigencut.errors import InputError


class Totals(NamedTuple):
    """Sums over each part. Weights are multiplied by `scale`."""

    sizes: Ints
    volumes: Floats
    cuts: Floats
    ends: Floats  #: the numbers of neighbours, added up
    scale: float

    def objective(self, mode: Mode) -> float:
        """Ncut or RatioCut. Parts without mass are left out."""
        masses = self.volumes if mode == "normalized" else self.sizes * self.scale
        return float((self.cuts[masses > 0] / masses[masses > 0]).sum())


def totals(shards: Shards, labels: Handle, count: int) -> Totals:
    """The totals of parts that are numbered from 0 to count - 1."""
    sizes, volumes, cuts, ends = np.sum(
        shards.crew.each(_totals, shards.rows, labels, count, shards.overflow_scale), axis=0
    )
    return Totals(sizes.astype(np.intp), volumes, cuts, ends, shards.overflow_scale)


def _totals(rows: Rows, labels: Ints, count: int, scale: float) -> list[Array]:
    leaving = leaving_weights(rows.weights, rows.extended(labels.astype(np.int32)))
    addends = None, rows.degrees * scale, leaving * scale, np.diff(rows.weights.indptr)
    return [np.bincount(labels, addend, count) for addend in addends]


def numbered_labels(graph: ShardedGraph, shards: Shards, labels: Any) -> tuple[Handle, list[Hashable]]:
    """As `vertex_labels`, with the numbers on the shards. Only a Dask array never visits the client."""
    if isinstance(labels, VertexResult):
        labels = labels._entries() if cast(Any, labels.graph) is graph else labels.to_dict()
    if isinstance(labels, da.Array) and labels.shape == (graph.n_vertices,) and labels.dtype.kind in "biu":
        given = shards.dealt(labels)
        parts = np.unique(np.concatenate(shards.crew.each(np.unique, given)))
        return shards.crew.keep(np.searchsorted, parts, given), parts.tolist()
    if dask.is_dask_collection(labels):
        labels = labels.compute(scheduler=graph.client)
    if hasattr(labels, "columns"):
        labels = _by_vertex(labels)
    codes, names = vertex_labels(cast(Graph, _Vertices(graph)), labels)
    return shards.dealt(codes), names


def _by_vertex(frame: Any) -> dict[Hashable, Any]:
    if len(frame.columns) != 2 or "vertex" not in frame.columns or not frame["vertex"].is_unique:
        raise InputError(
            'a data frame of labels needs two columns: "vertex", with each id once, and its label'
        )
    return frame.set_index("vertex").iloc[:, 0].to_dict()


class _Vertices:
    """As much of a `Graph` as reading labels takes. The ids are fetched only if they are asked for."""

    def __init__(self, graph: ShardedGraph) -> None:
        self.graph, self.n_vertices = graph, graph.n_vertices

    @cached_property
    def names(self) -> list[int]:
        return self.graph.names.compute(scheduler=self.graph.client).tolist()
