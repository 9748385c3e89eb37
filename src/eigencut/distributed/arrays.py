"""Arrays with an entry for each vertex, on their way between the shards and Dask."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from distributed import Future, get_worker
from distributed.utils import sync
from distributed.utils_comm import gather_from_workers

from eigencut._typing import Array
from eigencut.distributed.actor import ShardActor, WorkerLost
from eigencut.distributed.workers import WorkerGroup


class Parked(NamedTuple):
    """An array whose rows wait among the actors' parcels."""

    name: str
    chunks: tuple[tuple[int, ...], ...]
    dtype: np.dtype[Any]


def park(actor: ShardActor, rows: Array) -> Parked:
    """On every worker: leave its rows of an array for `to_dask`."""
    names, lengths = zip(*actor.comm.allgather((f"eigencut-{uuid.uuid4().hex}", len(rows))), strict=True)
    actor.parcels[names[0]] = rows
    return Parked(names[0], (lengths, *zip(rows.shape[1:])), rows.dtype)


def to_dask(group: WorkerGroup, parked: Parked) -> Any:
    """A Dask array that outlives the loss of any one worker."""
    (name, shape, dtype), ranks = parked, range(group.size)
    if not any(shape[0]):
        return da.zeros(tuple(map(sum, shape)), dtype=dtype)

    def fetched(shift: int, *sources: list[Future]) -> list[Future]:
        keys = [" ".join(str(source[rank].key) for source in sources) for rank in ranks]
        group.finish(sources[-1])
        return [group.submit(rank + shift, _any_copy, keys[rank], group.timeout) for rank in ranks]

    # Each chunk shares the memory of its original, and can be made again from that or from the copy.
    originals = [group.visit(rank, "take", name) for rank in ranks]
    copies = fetched(1, originals)
    group.finish(chunks := fetched(0, originals, copies))
    tasks = {(name, rank, *[0] * len(shape[1:])): chunk for rank, chunk in enumerate(chunks)}
    tasks |= {(f"spare-{name}", at): spare for at, spare in enumerate(originals + copies)}
    return da.Array(tasks, name, shape, dtype)


def from_dask(group: WorkerGroup, shares: Sequence[int], array: Any) -> str:
    """Deal out a Dask or NumPy array, `shares` rows to each actor. Returns the name of their parcels."""
    if isinstance(array, da.Array):
        parts = group.client.compute(array.rechunk((shares, *array.shape[1:])).to_delayed().ravel().tolist())
    else:
        parts = group.client.scatter(
            np.split(array, np.cumsum(shares)[:-1]), hash=False, timeout=group.timeout
        )
    return group.deal(parts)


def _any_copy(names: str, timeout: float) -> Any:
    """As an ordinary Dask task: the result of the first of some other tasks that a worker still holds.

    Their keys come in one string, so that they are not its dependencies, which Dask would need all of,
    and would move from worker to worker.
    """
    worker: Any = get_worker()

    async def fetch(key: str) -> Any:
        holders = await worker.scheduler.who_has(keys=[key])
        return (await gather_from_workers(holders, worker.rpc))[0]

    for key in names.split():
        if key in (held := worker.data) or (held := sync(worker.loop, fetch, key, callback_timeout=timeout)):
            return held[key]
    raise WorkerLost("both workers that held a part of this result are lost; compute it again")
