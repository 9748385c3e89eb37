"""The client's view of a graph on the workers, and arrays passing between shards and Dask."""

from __future__ import annotations

import uuid
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from distributed import Future

from eigencut._cuts.scores import overflow_scale_for
from eigencut._typing import Array
from eigencut._validation import Mode
from eigencut.distributed.components import Components
from eigencut.distributed.crew import Crew, Handle
from eigencut.distributed.link import LINK, Link, any_copy
from eigencut.distributed.rows import Rows
from eigencut.errors import InputError

#: The most vertices plus entries, two for each edge, that are handed to one worker as a whole graph.
ONE_WORKER_ENTRIES = 2**22


class Census(NamedTuple):
    """What the client knows of a graph."""

    #: The number of vertices on each shard.
    shares: tuple[int, ...]
    n_entries: int
    n_isolates: int
    least_degree: float
    greatest_degree: float


def _census(rows: Rows) -> Census:
    degrees, link = rows.degrees, rows.link
    if not np.isfinite(degrees).all():
        name = rows.directory.ids[np.isfinite(degrees).argmin()]
        raise InputError(f"the weights at vertex {name} overflow when added; scale all weights down")
    lows, highs = zip(*link.allgather((degrees.min(initial=np.inf), degrees.max(initial=0))), strict=True)
    shares, isolates = np.diff(rows.directory.starts).tolist(), link.total(np.count_nonzero(degrees == 0))
    return Census(tuple(shares), rows.n_entries, int(isolates), float(min(lows)), float(max(highs)))


class Shards:
    """A graph whose `rows` are on a crew's shards, until a worker is lost."""

    def __init__(self, crew: Crew, rows: Handle) -> None:
        self.crew, self.rows = crew, rows
        self.census = crew.first(_census, rows)
        self.n_vertices = sum(self.census.shares)
        self.budget = ONE_WORKER_ENTRIES
        #: See `eigencut._cuts.scores.overflow_scale`.
        self.overflow_scale = overflow_scale_for(self.census.greatest_degree)

    def find_components(self) -> None:
        """Set `components`, which is each shard's `Components`, and `n_components`."""
        self.components = self.crew.keep(Components, self.rows)
        self.n_components = self.crew.first(Components.count, self.components)

    @property
    def fits_one_worker(self) -> bool:
        """Whether the whole graph is small enough to be handed to one worker."""
        return self.census.n_entries + self.n_vertices <= self.budget

    def outside(self, mode: Mode) -> int:
        """How many vertices the mode leaves out."""
        return self.census.n_isolates if mode == "normalized" else 0

    def subset(self, kept: Handle) -> Shards:
        """The graph on some whole components, given as a mask of each shard's vertices."""
        return Shards(self.crew, self.crew.keep(Rows.subset, self.rows, kept))

    def published(self, parts: Handle) -> Any:
        """The shards' arrays, stacked, as a Dask array that outlives the loss of any one worker."""
        crew, name = self.crew, f"eigencut-{uuid.uuid4().hex}"
        forms = crew.each(_put_on_shelf, LINK, name, parts)
        ranks = range(crew.count)

        def fetched(shift: int, *sources: list[Future]) -> list[Future]:
            keys = [" ".join(str(source[rank].key) for source in sources) for rank in ranks]
            crew.finish(sources[-1])
            return [crew.submit(rank + shift, any_copy, keys[rank], crew.timeout) for rank in ranks]

        # Each chunk shares the memory of its original, and can be made again from that or from the copy.
        originals = [crew.visit(rank, "unshelve", (name, None)) for rank in ranks]
        copies = fetched(1, originals)
        crew.finish(chunks := fetched(0, originals, copies))
        (_, *trailing), dtype = forms[0]
        tasks = {(name, rank, *[0] * len(trailing)): chunk for rank, chunk in enumerate(chunks)}
        tasks |= {(f"spare-{name}", at): spare for at, spare in enumerate(originals + copies)}
        return da.Array(tasks, name, (tuple(shape[0] for shape, _ in forms), *zip(trailing)), dtype)

    def dealt(self, array: Any) -> Handle:
        """The reverse of `published`, for any array with one row for each vertex."""
        shares = self.census.shares
        if isinstance(array, da.Array):
            blocks = array.rechunk((shares, *array.shape[1:])).to_delayed().ravel().tolist()
            parts = self.crew.client.compute(blocks)
        else:
            pieces = np.split(array, np.cumsum(shares)[:-1])
            parts = self.crew.client.scatter(pieces, hash=False, timeout=self.crew.timeout)
        return self.crew.keep(_only, self.crew.shelve(parts))


def _put_on_shelf(link: Link, name: str, array: Array) -> tuple[tuple[int, ...], np.dtype[Any]]:
    link.shelf[name, None] = array
    return array.shape, array.dtype


def _only(shelved: dict[int, Array]) -> Array:
    return shelved.popitem()[1]
