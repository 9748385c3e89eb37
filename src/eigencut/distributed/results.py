"""Results on a sharded graph: the usual ones, with Dask arrays wherever there is an entry a vertex."""

from __future__ import annotations

import os
from collections.abc import Hashable
from functools import cached_property
from typing import Any, NoReturn

import dask
import numpy as np
from distributed import Client

from eigencut._cluster.cluster import Clustering
from eigencut._graph.sharded import Sharded, unavailable
from eigencut._spectral.embedding import Embedding, Fiedler
from eigencut._spectral.spectrum import Spectrum
from eigencut._typing import Floats
from eigencut._validation import Mode
from eigencut.distributed.shards import Shards
from eigencut.distributed.spectrum import Solution, residual_lengths
from eigencut.errors import InputError


class ShardedResult(Sharded):
    """Adds ways to get at a result that may be too large for the client."""

    graph: Any
    _entries: Any
    #: The heading of the result's column, or the stem of its columns' headings.
    _heading: str

    def _columns(self) -> dict[str, Any]:
        entries, heading = self._entries(), self._heading
        if entries.ndim == 1:
            return {"vertex": self.graph.names, heading: entries}
        return {
            "vertex": self.graph.names,
            **{f"{heading}{t}": column for t, column in enumerate(entries.T, 1)},
        }

    def to_frame(self) -> Any:
        """A Dask data frame with the column ``vertex`` and then the result's, in ascending order of id."""
        return _frame(self._columns())

    def to_parquet(self, folder: str | os.PathLike[str]) -> None:
        """Have the workers write `to_frame` into a new or empty folder, one file a shard."""
        write_parquet(self._columns(), os.fspath(folder), self.graph.client)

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


def write_parquet(columns: dict[str, Any], path: str, client: Client) -> None:
    """Write Dask arrays, one file for each of their chunks."""
    if "://" not in path:
        check_new_folder(path := os.path.abspath(os.path.expanduser(path)))
    _frame(columns).to_parquet(path, write_index=False, compute_kwargs={"scheduler": client})


def _frame(columns: dict[str, Any]) -> Any:
    import dask.dataframe
    import pandas

    chunks = zip(*(column.to_delayed(optimize_graph=False) for column in columns.values()), strict=True)
    parts = [dask.delayed(pandas.DataFrame)(dict(zip(columns, chunk, strict=True))) for chunk in chunks]
    empty = pandas.DataFrame({heading: np.zeros(0, column.dtype) for heading, column in columns.items()})
    return dask.dataframe.from_delayed(parts, empty)


class ShardedSpectrum(ShardedResult, Spectrum):
    """A `Spectrum` whose `vectors` and `coordinates` are Dask arrays."""

    _heading = "v"

    @classmethod
    def of(cls, graph: Any, shards: Shards, found: Solution, mode: Mode) -> ShardedSpectrum:
        """Publish a solution."""
        vectors = shards.published(found.vectors)
        _ = graph.names, graph.degrees  # results need these, even once the graph is closed
        return cls(
            found.values,
            vectors,
            found.errors,
            found.splits,
            found.solver,
            mode,
            graph=graph,
            work=found.work,
        )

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


class ShardedClustering(ShardedResult, Clustering):
    """A `Clustering` whose `labels` and `isolates` are Dask arrays."""

    _heading = "cluster"
