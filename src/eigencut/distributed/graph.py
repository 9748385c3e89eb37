"""`read_graph`, and the sharded graph that it returns."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import dask
import dask.array as da
from distributed import Client, Future, KilledWorker, default_client

from eigencut._graph.edge_list import Merge, check_merge
from eigencut._graph.sharded import Sharded, unavailable
from eigencut._runtime.context import Progress, report_progress, session
from eigencut._validation import Mode, check_real
from eigencut.distributed import jobs
from eigencut.distributed.actor import WorkerLost
from eigencut.distributed.arrays import from_dask, to_dask
from eigencut.distributed.labels import numbered_labels
from eigencut.distributed.results import with_arrays
from eigencut.distributed.sources import Piece, PieceReader, file_pieces
from eigencut.distributed.workers import WorkerGroup
from eigencut.errors import ConvergenceError, InputError, Option
from eigencut.io.edge_columns import EdgeChoice
from eigencut.io.formats import refuse_options
from eigencut.io.sniff import TextOptions
from eigencut.io.table import Column

Result = TypeVar("Result")

# A call is given up when it has lost workers this often.
_MOST_LOSSES = 4


class ShardedGraph(Sharded):
    """A graph whose rows live on Dask workers. `read_graph` makes one.

    Vertices are in ascending order of id. Arrays with one entry a vertex are Dask arrays. The
    workers' memory is freed by `close`, at the end of a ``with`` block, or with the object.

    Attributes
    ----------
    n_vertices, n_edges, n_components, n_isolates : int
    client : distributed.Client
    notes : tuple of str
        How the input was read, and what was dropped or merged.
    """

    def __init__(self, group: WorkerGroup, source: Any, reader: PieceReader, merge: Merge | None) -> None:
        self._group, self._source, self._reader, self._merge = group, source, reader, merge
        self.client, self._lock, self._closed, self._built = group.client, threading.RLock(), False, False
        self._arrays: dict[str, da.Array] = {}
        self._stats: jobs.GraphStats | None = None
        stats = self._with_restarts(self._ensure_shards)
        self._shares, self.n_vertices, self.n_edges = stats.shares, sum(stats.shares), stats.n_edges
        self.n_components, self.n_isolates, self.notes = stats.n_components, stats.n_isolates, stats.notes

    @property
    def names(self) -> Any:
        """The id of each vertex."""
        return self._array("names")

    @property
    def degrees(self) -> Any:
        """The total weight at each vertex."""
        return self._array("degrees")

    @property
    def components(self) -> Any:
        """The component of each vertex. Components are numbered by their lowest vertex."""
        return self._array("components")

    @property
    def isolates(self) -> Any:
        """The indices of the vertices without an edge."""
        return self._array("isolates")

    @property
    def weights(self) -> None:
        """Not available: no process holds all edges."""
        raise unavailable("the matrix of weights")

    def masses(self, mode: Mode) -> Any:
        """What each vertex counts for: its degree in normalized mode, and 1 in ratio mode."""
        return self.degrees if mode == "normalized" else da.ones_like(self.degrees)

    def traffic(self) -> tuple[int, int]:
        """The rounds of messages between shards so far, and the bytes of boundary rows sent in all."""
        return self._with_restarts(lambda: self._group.run(jobs.traffic))

    def close(self) -> None:
        """Free the shards. Results that were returned stay valid for as long as the cluster runs."""
        with self._lock:
            self._closed = True
            self._group.close()

    def __enter__(self) -> ShardedGraph:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return (
            f"ShardedGraph({self.n_vertices:,} vertices, {self.n_edges:,} edges, {self._group.size} shards)"
        )

    def call_on_shards(self, function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        for name, usual in (("solver", "auto"), ("device", "cpu")):
            if (value := arguments.pop(name, None)) not in (None, usual):
                raise unavailable(Option(name, value))
        if arguments.get("method") == "recursive":
            raise unavailable(Option("method", "recursive"))
        threads = arguments.pop("threads", None)
        progress = arguments.pop("progress", None)
        group = self._group
        if arguments["g"] is self:
            del arguments["g"]

        def job() -> tuple[Any, ConvergenceError | None]:
            deal = partial(from_dask, group, self._shares)
            sent = {name: with_arrays(value, deal, None) for name, value in arguments.items()}
            result, error = group.run(jobs.call, function, sent)
            return with_arrays(result, partial(to_dask, group), self), error

        with session(threads, progress):
            if "labels" in arguments:
                arguments["labels"] = numbered_labels(self, arguments["labels"])
            result, error = self._with_restarts(job, threads)
            if isinstance(result, Sharded):
                _ = self.names, self.degrees  # results need these, even once the graph is closed
        if error:
            error.partial = result
            raise error
        return result

    def _array(self, name: str) -> Any:
        with self._lock:
            if name not in self._arrays:
                self._arrays[name] = self._with_restarts(
                    lambda: to_dask(self._group, self._group.run(jobs.vertex_array, name))
                )
            return self._arrays[name]

    def _with_restarts(self, job: Callable[[], Result], threads: int | None = None) -> Result:
        """Run a job on the shards. If a worker is lost, rebuild them and run it again."""
        with self._lock:
            if self._closed:
                raise InputError("this sharded graph is closed; read it again")
            self._group.begin_job(threads)
            for _ in range(_MOST_LOSSES):
                try:
                    self._ensure_shards()
                    return job()
                except (WorkerLost, KilledWorker):
                    self._built = False
                    self._arrays.clear()  # they may lack a spare copy now
                report_progress("replacing a lost worker")
        raise ConnectionError(
            f"workers were lost {_MOST_LOSSES} times in one call; if they run out of memory, add more of them"
        )

    def _ensure_shards(self) -> jobs.GraphStats:
        if self._stats and self._built:
            return self._stats
        group = self._group
        group.ensure_actors()
        group.run(jobs.drop_shard)
        stats = group.run(jobs.build_shard, group.deal(self._batches(), "reading"), self._merge)
        if self._stats not in (None, stats):
            raise InputError("a worker was lost, and the input has changed since it was read; read it again")
        self._stats, self._built = stats, True
        return stats

    def _batches(self) -> list[Future]:
        group, reader = self._group, self._reader
        if isinstance(self._source, list):
            return [group.submit(at, reader.read_piece, piece) for at, piece in enumerate(self._source)]
        partitions = enumerate(self._source.to_delayed())
        return group.client.compute(
            [dask.delayed(reader.read_partition)(part, at) for at, part in partitions]
        )


def read_graph(
    path: Any,
    client: Client | None = None,
    *,
    merge: Merge | None = None,
    format: str | None = None,
    source: Column | None = None,
    target: Column | None = None,
    weight: Column | bool | None = None,
    bipartite: bool | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    comments: bool | None = None,
    skip_rows: int = 0,
    encoding: str | None = None,
    timeout: float = 600.0,
    progress: Progress = None,
) -> ShardedGraph:
    """Have the workers of a Dask cluster read a list of edges between integer ids, one shard each.

    Parameters
    ----------
    path
        Parquet or text files at paths that the client and all workers see: a file, a folder, a glob,
        or a list of those. Or a Dask data frame. The input is read again if a worker is lost.
    client
        A `distributed.Client`; by default the current one.
    merge, format, source, target, weight, separator, header, decimal, comments, skip_rows, encoding
        As for `eigencut.read_graph`, applied to each file. `format` is ``"edgelist"`` or ``"parquet"``.
    bipartite
        False confirms that both ends are numbered alike, where their headings leave a doubt.
    timeout
        The seconds that any one step on the workers may take, now and in later calls on this graph.

    Returns
    -------
    ShardedGraph
        `spectrum`, `embed`, `fiedler`, `cluster` and `score` accept it.

    Examples
    --------
    >>> import dask.dataframe, eigencut
    >>> from eigencut.distributed import connect
    >>> edges = dask.dataframe.from_dict({"from": [1, 2, 3, 3, 4, 5, 6], "to": [2, 3, 1, 4, 5, 6, 4]}, 2)
    >>> with connect("local", workers=2) as client:
    ...     g = read_graph(edges, client)
    ...     g, eigencut.cluster(g, 2).labels.compute()
    (ShardedGraph(6 vertices, 7 edges, 2 shards), array([0, 0, 0, 1, 1, 1]))
    """
    check_merge(merge)
    timeout = check_real("timeout", timeout, 1)
    options = TextOptions(separator, header, decimal, comments, skip_rows)
    pieces: list[Piece] | Any = path
    if dask.is_dask_collection(path) and hasattr(path, "columns"):
        refuse_options(options.given() + (["format"] if format else []), "data frame")
    else:
        pieces = file_pieces(path)
    reader = PieceReader(EdgeChoice(source, target, weight, bipartite), options, format, encoding)
    with session(progress=progress):
        return ShardedGraph(WorkerGroup(_checked_client(client), timeout), pieces, reader, merge)


def _checked_client(client: Any) -> Client:
    if client is None:
        with suppress(ValueError):
            client = default_client()
    if not isinstance(client, Client) or client.asynchronous:
        raise InputError(
            f"client must be a synchronous distributed.Client, not {type(client).__name__}; "
            'to try things out, use: with eigencut.distributed.connect("local") as client'
        )
    return client
