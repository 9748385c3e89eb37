"""Reaching a scheduler, or starting a cluster on this machine."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from distributed import Client, Nanny, Scheduler, Security, SpecCluster, Worker

from eigencut._runtime.context import thread_count
from eigencut._validation import check_count
from eigencut.errors import InputError

_LOOPBACK = "127.0.0.1"
_MOST_LOCAL_WORKERS = 4
# Ctrl-C reaches all processes of a terminal, and is meant for the client alone.
_IGNORE_INTERRUPTS = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"


@contextmanager
def connect(scheduler: str, *, workers: int | None = None, timeout: float = 30.0) -> Iterator[Client]:
    """A Dask client for the length of a ``with`` block.

    Parameters
    ----------
    scheduler
        A scheduler's address, or ``"local"`` to start worker processes on this machine. These
        listen on the loopback interface, and admit only the holder of credentials that are made
        for the occasion. There is no dashboard.
    workers
        How many local workers to start. By default one for each core, up to four.
    timeout
        The seconds to wait for a scheduler that is given by its address.

    Examples
    --------
    See `read_graph`.
    """
    with ExitStack() as stack:
        if scheduler == "local":
            client = Client(stack.enter_context(_local_cluster(workers)), direct_to_workers=True)
        elif workers is not None:
            raise InputError('workers applies only to the scheduler "local"; leave it out')
        else:
            try:
                client = Client(scheduler, timeout=timeout)
            except (OSError, ValueError) as error:
                raise InputError(
                    f"cannot reach a Dask scheduler at {scheduler} ({error}); give its address as "
                    "tcp://HOST:PORT, or local to start a cluster on this machine"
                ) from None
        yield stack.enter_context(client)


class _WithoutHttp:
    """Dask opens an HTTP port on every node, even without a dashboard, and asks no credentials there."""

    def start_http_server(self, *args: Any, **kwargs: Any) -> None:
        pass


class _Scheduler(_WithoutHttp, Scheduler):
    pass


class _Worker(_WithoutHttp, Worker):
    peers_share_files = True  # see `DaskCommunicator`


def _local_cluster(workers: int | None) -> SpecCluster:
    cores = thread_count()
    count = min(cores, _MOST_LOCAL_WORKERS) if workers is None else check_count("workers", workers, 1)
    shared = {"host": _LOOPBACK, "protocol": "tls://", "security": Security.temporary(), "dashboard": False}
    worker = {
        "worker_class": _Worker,
        "nthreads": max(1, cores // count),
        # Dask cannot spill a shard, so a limit for each worker could only end it early.
        "memory_limit": 0,
        "preload": [_IGNORE_INTERRUPTS],
        "silence_logs": logging.CRITICAL,
    }
    return SpecCluster(
        scheduler={"cls": _Scheduler, "options": shared | {"port": 0}},
        workers={number: {"cls": Nanny, "options": shared | worker} for number in range(count)},
        security=shared["security"],
        silence_logs=logging.CRITICAL,
    )
