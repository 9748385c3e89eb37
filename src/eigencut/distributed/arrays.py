"""Arrays with an entry for each vertex, on their way between the shards and Dask."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np
from distributed import Future

from eigencut.distributed.actor import any_copy
from eigencut.distributed.jobs import Parked
from eigencut.distributed.workers import WorkerGroup


def to_dask(group: WorkerGroup, parked: Parked) -> Any:
    """A Dask array that outlives the loss of any one worker."""
    (name, shape, dtype), ranks = parked, range(group.size)
    if not any(shape[0]):
        return da.zeros(tuple(map(sum, shape)), dtype=dtype)

    def fetched(shift: int, *sources: list[Future]) -> list[Future]:
        keys = [" ".join(str(source[rank].key) for source in sources) for rank in ranks]
        group.finish(sources[-1])
        return [group.submit(rank + shift, any_copy, keys[rank], group.timeout) for rank in ranks]

    # Each chunk shares the memory of its original, and can be made again from that or from the copy.
    originals = [group.visit(rank, "parcels.pop", name) for rank in ranks]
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
