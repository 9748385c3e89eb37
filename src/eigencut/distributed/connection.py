"""Reaching a scheduler, or starting a cluster on this machine."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from distributed import Client, LocalCluster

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
        A scheduler's address, or ``"local"`` to start worker processes on this machine, which
        listen on the loopback interface only.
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


def _local_cluster(workers: int | None) -> LocalCluster:
    cores = thread_count()
    count = min(cores, _MOST_LOCAL_WORKERS) if workers is None else check_count("workers", workers, 1)
    return LocalCluster(
        n_workers=count,
        threads_per_worker=max(1, cores // count),
        host=_LOOPBACK,
        # Dask cannot spill a shard, so a limit for each worker could only end it early.
        memory_limit=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
        preload=[_IGNORE_INTERRUPTS],
        silence_logs=logging.CRITICAL,
    )
