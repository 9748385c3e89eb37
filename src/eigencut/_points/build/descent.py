"""Approximate neighbours of all rows, by faiss's deterministic NN-descent."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from eigencut._typing import Array, Ints
from eigencut._runtime.pool import free_threads
from eigencut._runtime.context import report_progress

_TREES, _MOST_ROUNDS = 6, 20
# Rounds end once fewer than this share of the lists change.
_SETTLED = 0.05


def descend(rows: Array, width: int) -> Iterator[tuple[Ints, Array]]:
    """After each round, lists of `width` other rows, nearest first, and their squared distances.

    faiss runs on a thread made for the purpose. OpenMP keeps its team and settings with the calling
    thread, so the caller's stay as they are, and a forked child inherits no dead team.
    """
    import faiss

    n, dim = rows.shape
    store, graph = faiss.IndexFlatL2(dim), faiss.DeterministicNNDescent()
    graph.K, graph.ntrees = width, _TREES
    with ThreadPoolExecutor(1, initializer=faiss.omp_set_num_threads, initargs=(free_threads(),)) as runner:
        runner.submit(store.add, rows).result()
        runner.submit(graph.init, store).result()
        for _ in range(_MOST_ROUNDS):
            report_progress("finding neighbours")
            changed = runner.submit(graph.round, store).result()
            indices, squares = (faiss.vector_to_array(found) for found in (graph.ids, graph.dis))
            yield indices.reshape(n, width), squares.reshape(n, width)
            if changed < _SETTLED * n:
                return
