"""What the client has every worker run; see `WorkerGroup.run`."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eigencut._graph.edge_list import Merge
from eigencut._graph.shards.shard import Shard, find_components
from eigencut._runtime.context import report_progress
from eigencut._typing import Array
from eigencut.distributed.actor import ShardActor
from eigencut.distributed.results import with_arrays
from eigencut.distributed.shuffle import shuffled_rows
from eigencut.errors import ConvergenceError


class GraphStats(NamedTuple):
    """What the client knows of a graph."""

    shares: tuple[int, ...]  #: the vertices on each shard
    n_edges: int
    n_components: int
    n_isolates: int
    mean_degree: float  #: tells an input that has changed
    notes: tuple[str, ...]


class Parked(NamedTuple):
    """An array whose rows wait among the actors' parcels."""

    name: str
    chunks: tuple[tuple[int, ...], ...]
    dtype: np.dtype[Any]


def _park(actor: ShardActor, rows: Array) -> Parked:
    """Leave this worker's rows of an array for `to_dask`."""
    names, lengths = zip(*actor.comm.allgather((f"eigencut-{uuid.uuid4().hex}", len(rows))), strict=True)
    actor.parcels[names[0]] = rows
    return Parked(names[0], (lengths, *zip(rows.shape[1:])), rows.dtype)


def drop_shard(actor: ShardActor) -> None:
    """Free the shard before the input is read again."""
    actor.shard, actor.parcels = None, {}


def build_shard(actor: ShardActor, parcel: str, merge: Merge | None) -> GraphStats:
    """Make the shard from the batches of edges in a parcel."""
    rows, notes = shuffled_rows(actor.comm, actor.parcels.pop(parcel, {}), merge)
    report_progress("finding components")
    shard = actor.shard = Shard(rows, find_components(rows))
    shares = np.diff(rows.ownership.starts).tolist()
    n_isolates = int(np.count_nonzero(shard.component_sizes == 1))
    return GraphStats(
        tuple(shares), shard.n_edges, shard.n_components, n_isolates, rows.mean(shard.degrees), notes
    )


def call(
    actor: ShardActor, function: Callable[..., Any], arguments: dict[str, Any]
) -> tuple[Any, ConvergenceError | None]:
    """Call a public function. A `ConvergenceError` is returned, beside its partial result."""
    parcels, actor.parcels, failure = actor.parcels, {}, None
    for name, value in arguments.items():
        arguments[name] = with_arrays(value, lambda parcel: parcels.pop(parcel)[actor.comm.rank], actor.shard)
    try:
        result = function(**{"g": actor.shard} | arguments)
    except ConvergenceError as error:
        result, failure, error.partial = error.partial, error, None
        if getattr(result, "graph", None) is not actor.shard:  # it belongs to a step on the way
            result = None
    actor.comm.store.clear()
    return with_arrays(result, partial(_park, actor), None), failure


def vertex_array(actor: ShardActor, name: str) -> Parked:
    """One of the graph's arrays with an entry for each vertex, or its isolates."""
    values = np.asarray(getattr(actor.shard, name))
    return _park(actor, values + actor.shard.rows.first if name == "isolates" else values)


def traffic(actor: ShardActor) -> tuple[int, int]:
    """See `ShardedGraph.traffic`."""
    return actor.comm.rounds, actor.comm.reduce(actor.comm.halo_bytes)
