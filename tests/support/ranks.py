"""Shards on threads of this process, which run the library's SPMD code without Dask."""

import pickle
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from queue import Empty, SimpleQueue

import numpy as np

from eigencut._graph.shards.halo import RowOwnership, distinct
from eigencut._graph.shards.rows import ShardRows
from eigencut._graph.shards.shard import Shard, find_components
from eigencut._runtime.communicator import Communicator
from eigencut._runtime.context import session

#: `current.rank` is the rank of the thread that reads it.
current = threading.local()


class PeerFailed(Exception):
    pass


class ThreadCommunicator(Communicator):
    """Messages are pickled, so that ranks share no memory."""

    def __init__(self, rank, size, queues, failed):
        super().__init__(rank, size)
        self.queues, self.failed, self.rounds = queues, failed, 0

    def exchange(self, outgoing, senders):
        self.rounds += 1
        for peer, item in outgoing.items():
            self.queues[self.rank, peer].put(pickle.dumps(item))
        return {sender: pickle.loads(self._receive(sender)) for sender in senders}

    def _receive(self, sender):
        for _ in range(3000):
            try:
                return self.queues[sender, self.rank].get(timeout=0.1)
            except Empty:
                if self.failed.is_set():
                    raise PeerFailed from None
        raise TimeoutError(f"rank {self.rank} waits for {sender}")


def on_ranks(size, function):
    """The results of ``function(comm)`` on each of `size` ranks. Every message must have been received."""
    queues, failed = defaultdict(SimpleQueue), threading.Event()
    queues.update({(a, b): SimpleQueue() for a in range(size) for b in range(size)})

    def run(rank):
        current.rank = rank
        try:
            with session(1):
                return function(ThreadCommunicator(rank, size, queues, failed))
        except PeerFailed:
            return None
        except BaseException:
            failed.set()
            raise

    with ThreadPoolExecutor(size) as pool:
        results = list(pool.map(run, range(size)))
    assert all(queue.empty() for queue in queues.values())
    return results


def on_shards(graph, function, size=3):
    """The results of ``function(shard)``, where each rank has about as many of a graph's rows."""

    def run(comm):
        ids = np.array_split(np.arange(graph.n_vertices), size)[comm.rank]
        part = graph.weights[ids]
        known = distinct(np.append(ids, part.indices))
        columns = np.searchsorted(known, part.indices).astype(np.int32)
        rows = ShardRows.among(RowOwnership(comm, ids), known, part.data, columns, part.indptr)
        return function(Shard(rows, find_components(rows)))

    return on_ranks(size, run)


def joined_result(results, field):
    """A field with an entry for each vertex, from all ranks' results."""
    return np.concatenate([getattr(result, field) for result in results])
