"""Reading the edges of other libraries' graph objects, without importing those libraries."""

import sys
from typing import Any

import numpy as np

from eigencut.graph.edges import Assembled, Merge, assemble


def _is_graph_of(library: str, data: Any) -> bool:
    return isinstance(data, getattr(sys.modules.get(library), "Graph", ()))


def foreign_edges(data: Any, merge: Merge | None) -> Assembled | None:
    """Assemble a NetworkX or igraph graph; None for anything else."""
    if _is_graph_of("networkx", data):
        names = list(data)
        index = {name: i for i, name in enumerate(names)}
        records = list(data.edges(data="weight", default=1.0))
        ends = np.array([(index[u], index[v]) for u, v, _ in records], np.int64)
        weight: Any = [w for _, _, w in records]
    elif _is_graph_of("igraph", data):
        names = data.vs["name"] if "name" in data.vs.attributes() else list(range(data.vcount()))
        ends = np.array(data.get_edgelist(), np.int64)
        weight = data.es["weight"] if "weight" in data.es.attributes() else None
    else:
        return None
    rows, columns = ends.reshape(-1, 2).T
    return assemble(rows, columns, weight, names, merge)
