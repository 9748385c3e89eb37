"""Approximate neighbours of all rows, by faiss's deterministic NN-descent."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from eigencut.arrays import Array, Floats, Ints
from eigencut.runtime.pool import free_threads
from eigencut.runtime.session import report

_MOST_ROUNDS = 20
# Rounds end once fewer than this share of the lists change.
_SETTLED = 0.1


def descend(rows: Array, width: int) -> tuple[Ints, Floats]:
    """Lists of `width` other rows, nearest first, with their distances. Rows are float32.

    faiss runs on a thread made for the purpose. OpenMP keeps its team and settings with the calling
    thread, so the caller's stay as they are, and a forked child inherits no dead team.
    """
    import faiss

    n, dim = rows.shape
    store, graph = faiss.IndexFlatL2(dim), faiss.DeterministicNNDescent()
    graph.K = width
    with ThreadPoolExecutor(1, initializer=faiss.omp_set_num_threads, initargs=(free_threads(),)) as runner:
        runner.submit(store.add, rows).result()
        runner.submit(graph.init, store).result()
        for _ in range(_MOST_ROUNDS):
            report("finding neighbours")
            if runner.submit(graph.round, store).result() < _SETTLED * n:
                break
    indices, squares = (faiss.vector_to_array(found).reshape(n, width) for found in (graph.ids, graph.dis))
    return indices, np.sqrt(squares.clip(0), dtype=np.float64)
