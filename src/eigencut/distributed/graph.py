"""`read_graph`, and the sharded graph that it returns."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar

import dask
import dask.array as da
from distributed import Client, Future, KilledWorker, default_client

from eigencut._graph.edge_list import Merge, check_merge
from eigencut._graph.sharded import Sharded, unavailable
from eigencut._runtime.context import Progress, report_progress, session
from eigencut._typing import Array, Ints
from eigencut._validation import Mode, check_real
from eigencut.distributed.crew import Crew
from eigencut.distributed.link import LINK, Link, WorkerLost
from eigencut.distributed.rows import Rows
from eigencut.distributed.shards import Census, Shards
from eigencut.distributed.shuffle import Shuffle
from eigencut.distributed.sources import Piece, PieceReader, check_layouts, file_pieces
from eigencut.errors import InputError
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

    def __init__(self, crew: Crew, source: Any, reader: PieceReader, merge: Merge | None) -> None:
        self._crew, self._source, self._reader, self._merge = crew, source, reader, merge
        self.client = crew.client
        self._lock, self._closed, self._working = threading.RLock(), False, False
        self._arrays: dict[str, da.Array] = {}
        self._shards: Shards | None = None
        self._census: Census | None = None
        shards = self.work(lambda shards: shards)
        self.n_vertices, self.n_edges = shards.n_vertices, shards.census.n_entries // 2
        self.n_components, self.n_isolates = shards.n_components, shards.census.n_isolates

    @property
    def names(self) -> Any:
        """The id of each vertex."""
        return self._array("names", attrgetter("directory.ids"))

    @property
    def degrees(self) -> Any:
        """The total weight at each vertex."""
        return self._array("degrees", attrgetter("degrees"))

    @property
    def components(self) -> Any:
        """The component of each vertex. Components are numbered by their lowest vertex."""
        return self._array("components", attrgetter("labels"), of="components")

    @property
    def isolates(self) -> Any:
        """The indices of the vertices without an edge."""
        return self._array("isolates", _isolates)

    @property
    def weights(self) -> None:
        """Not available: no process holds all edges."""
        raise unavailable("the matrix of weights")

    def masses(self, mode: Mode) -> Any:
        """What each vertex counts for: its degree in normalized mode, and 1 in ratio mode."""
        return self.degrees if mode == "normalized" else da.ones_like(self.degrees)

    def traffic(self) -> tuple[int, int]:
        """The rounds of messages between shards so far, and the bytes of boundary rows sent in all."""
        counts = self.work(lambda shards: shards.crew.each(attrgetter("rounds", "bytes_sent"), LINK))
        return counts[0][0], sum(sent for _, sent in counts)

    def close(self) -> None:
        """Free the shards. Results that were returned stay valid for as long as the cluster runs."""
        with self._lock:
            self._closed, self._shards = True, None
            self._crew.dismiss()

    def __enter__(self) -> ShardedGraph:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return (
            f"ShardedGraph({self.n_vertices:,} vertices, {self.n_edges:,} edges, {self._crew.count} shards)"
        )

    def _array(self, name: str, part: Callable[[Any], Array], of: str = "rows") -> Any:
        with self._lock:
            if name not in self._arrays:
                self._arrays[name] = self.work(
                    lambda shards: shards.published(shards.crew.keep(part, getattr(shards, of)))
                )
            return self._arrays[name]

    def work(
        self, job: Callable[[Shards], Result], threads: int | None = None, progress: Progress = None
    ) -> Result:
        """Run one of the library's jobs on the shards. If a worker is lost, rebuild them and run it again."""
        with self._lock, session(threads, progress):
            if self._closed:
                raise InputError("this sharded graph is closed; read it again")
            if self._working:  # a job asks for more, and its own loop sees to any loss
                assert self._shards is not None
                return job(self._shards)
            self._crew.begin(threads)
            for _ in range(_MOST_LOSSES):
                try:
                    self._working = True
                    self._shards = self._shards or self._build()
                    result = job(self._shards)
                    self._crew.each(_clear_shelf, LINK)
                    return result
                except (WorkerLost, KilledWorker):
                    self._shards = None
                    self._arrays.clear()  # they may lack a spare copy now
                finally:
                    self._working = False
                report_progress("replacing a lost worker")
        raise ConnectionError(
            f"workers were lost {_MOST_LOSSES} times in one call; if they run out of memory, add more of them"
        )

    def _build(self) -> Shards:
        crew = self._crew
        crew.staff()
        crew.flush()
        shuffle = crew.keep(Shuffle, LINK, crew.shelve(self._batches(), partial(report_progress, "reading")))
        layouts = {at: layout for part in crew.each(Shuffle.layouts, shuffle) for at, layout in part.items()}
        check_layouts([layouts[at] for at in sorted(layouts)])
        turns = crew.first(Shuffle.plan, shuffle)
        for turn in range(turns):
            report_progress("shuffling", turn / turns)
            crew.each(Shuffle.send, shuffle)
        report_progress("merging")
        shards = Shards(crew, crew.keep(Shuffle.rows, shuffle, self._merge))
        self.notes = (*layouts[min(layouts)].notes, *crew.first(Shuffle.notes, shuffle, shards.rows))
        if self._census not in (None, shards.census):
            raise InputError("a worker was lost, and the input has changed since it was read; read it again")
        self._census = shards.census
        report_progress("finding components")
        shards.find_components()
        return shards

    def _batches(self) -> list[Future]:
        crew, reader = self._crew, self._reader
        if isinstance(self._source, list):
            return [crew.submit(at, reader.read_piece, piece) for at, piece in enumerate(self._source)]
        partitions = enumerate(self._source.to_delayed())
        return crew.client.compute([dask.delayed(reader.read_partition)(part, at) for at, part in partitions])


def _isolates(rows: Rows) -> Ints:
    """The indices of a shard's vertices that have no edge."""
    return rows.directory.positions[rows.degrees == 0]


def _clear_shelf(link: Link) -> None:
    link.shelf.clear()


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
        refuse_options(options.given() + ["format"] * (format is not None), "data frame")
    else:
        pieces = file_pieces(path)
    reader = PieceReader(EdgeChoice(source, target, weight, bipartite), options, format, encoding)
    with session(progress=progress):
        return ShardedGraph(Crew(_checked_client(client), timeout), pieces, reader, merge)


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
