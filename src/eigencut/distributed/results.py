"""Results on a sharded graph: the usual ones, with Dask arrays wherever there is an entry a vertex.

They are subclasses only because a frame, a dict or a file is made from Dask arrays in another way.
"""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Hashable
from typing import Any, NoReturn, cast

import dask
import numpy as np
from distributed import Client

from eigencut._cluster.result import Clustering
from eigencut._cuts.scores import NumberedLabels
from eigencut._graph.result import VertexResult
from eigencut._graph.sharded import Sharded, unavailable
from eigencut._spectral.embedding import Embedding, Fiedler
from eigencut._spectral.spectrum import Spectrum
from eigencut._validation import check_choice
from eigencut.errors import InputError

# The fields of results of which each shard holds its own vertices' part.
_BY_VERTEX = ("vectors", "coordinates", "vector", "labels", "isolates", "confidence")


class ShardedResult(Sharded):
    """Adds ways to get at a result that may be too large for the client."""

    graph: Any
    _entries: Any

    def call_on_shards(self, function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        return self.graph.call_on_shards(function, arguments)

    def _table(self) -> dict[str, Any]:
        return {"vertex": self.graph.names, **VertexResult._columns(cast(VertexResult, self))}

    def to_frame(self, library: str = "pandas") -> Any:
        """A Dask data frame with the column ``vertex`` and then the result's, in ascending order of id."""
        check_choice("library", library, ("pandas",))
        return _frame(self._table())

    def to_parquet(self, folder: str | os.PathLike[str]) -> None:
        """Have the workers write `to_frame` into a new or empty folder, one file a shard."""
        write_parquet(self._table(), os.fspath(folder), self.graph.client)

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


class _Partition:
    """Makes a partition of a frame. On the client it holds the `arrays`, which Dask would free otherwise."""

    def __init__(self, arrays: object = None) -> None:
        self.arrays = arrays

    def __call__(self, columns: dict[str, Any]) -> Any:
        import pandas

        return pandas.DataFrame(columns)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Partition, ()


def _frame(columns: dict[str, Any]) -> Any:
    import dask.dataframe
    import pandas

    chunks = zip(*(column.to_delayed(optimize_graph=False) for column in columns.values()), strict=True)
    parts = [dask.delayed(_Partition(columns))(dict(zip(columns, chunk, strict=True))) for chunk in chunks]
    empty = pandas.DataFrame({heading: np.zeros(0, column.dtype) for heading, column in columns.items()})
    return dask.dataframe.from_delayed(parts, empty)


class ShardedSpectrum(ShardedResult, Spectrum):
    """A `Spectrum` whose `vectors` and `coordinates` are Dask arrays."""


class ShardedEmbedding(ShardedResult, Embedding):
    """An `Embedding` whose `coordinates` are a Dask array."""


class ShardedFiedler(ShardedResult, Fiedler):
    """A `Fiedler` result whose `vector` is a Dask array."""


class ShardedClustering(ShardedResult, Clustering):
    """A `Clustering` whose `labels` and `isolates` are Dask arrays."""


_SHARDED = {
    Spectrum: ShardedSpectrum,
    Embedding: ShardedEmbedding,
    Fiedler: ShardedFiedler,
    Clustering: ShardedClustering,
}


def with_arrays(value: Any, convert: Callable[[Any], Any], graph: Any) -> Any:
    """An argument or result for another `graph`, with each array that has an entry a vertex converted.

    The graph is the client's, a worker's, or None on the way between them.
    """
    if isinstance(value, NumberedLabels):
        return value._replace(codes=convert(value.codes))
    if not isinstance(value, VertexResult):
        return value
    fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    for name, entry in fields.items():
        fields[name] = convert(entry) if name in _BY_VERTEX else with_arrays(entry, convert, graph)
    kind = next(kind for kind in _SHARDED if isinstance(value, kind))
    return (_SHARDED[kind] if isinstance(graph, Sharded) else kind)(**fields | {"graph": graph})
