"""Reading the labels that a caller gives for a sharded graph."""

from __future__ import annotations

from functools import partial
from typing import Any, cast

import dask
import dask.array as da
import numpy as np

from eigencut._cuts.scores import NumberedLabels
from eigencut._graph.graph import Graph
from eigencut._graph.result import VertexResult
from eigencut._graph.vertex_data import vertex_labels
from eigencut._runtime.lazy import cached_property
from eigencut.errors import InputError


def numbered_labels(graph: Any, labels: Any) -> NumberedLabels:
    """As `vertex_labels`. A Dask array of integers stays one, and never visits the client."""
    if isinstance(labels, VertexResult):
        labels = labels._entries() if labels.graph is graph else labels.to_dict()
    if isinstance(labels, da.Array) and labels.shape == (graph.n_vertices,) and labels.dtype.kind in "biu":
        parts = da.unique(labels).compute(scheduler=graph.client)
        return NumberedLabels(
            labels.map_blocks(partial(np.searchsorted, parts), dtype=np.intp), parts.tolist()
        )
    if dask.is_dask_collection(labels):
        labels = labels.compute(scheduler=graph.client)
    if hasattr(labels, "columns"):
        if len(labels.columns) != 2 or "vertex" not in labels.columns or not labels["vertex"].is_unique:
            raise InputError(
                'a data frame of labels needs two columns: "vertex", with each id once, and its label'
            )
        labels = labels.set_index("vertex").iloc[:, 0].to_dict()
    return NumberedLabels(*vertex_labels(cast(Graph, _Vertices(graph)), labels))


class _Vertices:
    """As much of a `Graph` as reading labels takes. The ids are fetched only if they are asked for."""

    def __init__(self, graph: Any) -> None:
        self.graph, self.n_vertices = graph, graph.n_vertices

    @cached_property
    def names(self) -> list[int]:
        return self.graph.names.compute(scheduler=self.graph.client).tolist()
