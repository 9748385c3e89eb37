"""Results on a sharded graph: the usual ones, with Dask arrays wherever there is an entry a vertex."""

from __future__ import annotations

import os
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

import dask
import numpy as np

from eigencut.arguments import Mode
from eigencut.arrays import Array, Floats, Ints
from eigencut.cuts.cluster import Clustering
from eigencut.distributed.shards import Shards
from eigencut.distributed.spectrum import Solution, residual_lengths
from eigencut.errors import InputError
from eigencut.graph.sharded import Sharded, unavailable
from eigencut.spectral.embedding import Embedding, Fiedler
from eigencut.spectral.spectrum import Spectrum


class ShardedResult(Sharded):
    """Adds ways to get at a result that may be too large for the client."""

    graph: Any
    _entries: Any
    #: The heading of the result's column, or the stem of its columns' headings.
    _heading: str

    def to_frame(self) -> Any:
        """A Dask data frame with the column ``vertex`` and then the result's, in ascending order of id."""
        import dask.dataframe as dd

        names, entries = self.graph.names, self._entries()
        blocks = zip(names.to_delayed(), entries.to_delayed().ravel(), strict=True)
        empty = _frame(
            np.zeros(0, names.dtype), np.zeros((0, *entries.shape[1:]), entries.dtype), self._heading
        )
        return dd.from_delayed([dask.delayed(_frame)(*block, self._heading) for block in blocks], empty)

    def to_parquet(self, folder: str | os.PathLike[str]) -> None:
        """Have the workers write `to_frame` into a new or empty folder, one file a shard."""
        path = os.fspath(folder)
        if "://" not in path:
            path = os.path.abspath(os.path.expanduser(path))
            check_new_folder(path)
        with self.graph.client.as_current():
            self.to_frame().to_parquet(path, write_index=False)

    def to_dict(self) -> dict[Hashable, Any]:
        """Map each vertex id to its entry. This brings them all to the client."""
        names, entries = dask.compute(self.graph.names, self._entries(), scheduler=self.graph.client)
        return dict(zip(names.tolist(), entries.tolist(), strict=True))

    def plot(self, *, points: Any = None, image: Any = None) -> NoReturn:
        """Not available: the pictures need the edges."""
        raise unavailable("plot")


def check_new_folder(path: str) -> None:
    """Refuse a place where new parts would replace files, or be mixed up with old parts."""
    if os.path.exists(path) and (not os.path.isdir(path) or os.listdir(path)):
        raise InputError(f"{path} exists; Parquet parts go into a folder that is new or empty")


def _frame(names: Array, entries: Array, heading: str) -> Any:
    import pandas

    columns = (
        {heading: entries} if entries.ndim == 1 else {f"{heading}{t}": c for t, c in enumerate(entries.T, 1)}
    )
    return pandas.DataFrame({"vertex": names, **columns})


class ShardedSpectrum(ShardedResult, Spectrum):
    """A `Spectrum` whose `vectors` and `coordinates` are Dask arrays."""

    _heading = "v"

    @classmethod
    def of(cls, graph: Any, shards: Shards, found: Solution, mode: Mode) -> ShardedSpectrum:
        """Publish a solution."""
        vectors: Any = shards.published(found.vectors)
        return cls(found.values, vectors, found.errors, found.splits, found.solver, mode, graph=graph)

    @cached_property
    def residuals(self) -> Floats:
        """The length of ``A v - value v`` for each pair, computed on the workers."""
        return self.graph.work(
            lambda shards: shards.crew.first(
                residual_lengths, shards.rows, shards.dealt(self.vectors), self.values, self.mode
            )
        )


class ShardedEmbedding(ShardedResult, Embedding):
    """An `Embedding` whose `coordinates` are a Dask array."""

    _heading = "x"


class ShardedFiedler(ShardedResult, Fiedler):
    """A `Fiedler` result whose `vector` is a Dask array."""

    _heading = "x1"


@dataclass(frozen=True, eq=False, repr=False)
class ShardedClustering(ShardedResult, Clustering):
    """A `Clustering` whose `labels` and `isolates` are Dask arrays, with the clusters' `sizes`."""

    sizes: Ints = field(kw_only=True)
    graph: Any = field(kw_only=True)

    _heading = "cluster"
