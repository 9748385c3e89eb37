"""The client's side of a cluster: it launches a call on all actors, watches it, and forwards its progress."""

from __future__ import annotations

import asyncio
import itertools
import time
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent import futures
from functools import partial
from typing import Any, TypeVar

from distributed import Client, Future, SchedulerPlugin
from distributed.actor import ProxyRPC

from eigencut._runtime.context import is_listened_to, report_progress
from eigencut.distributed.actor import (
    WATCH,
    Abandoned,
    ActorAddress,
    Orders,
    ShardActor,
    WorkerLost,
    invoke,
    visit,
)

Result = TypeVar("Result")

# Seconds for a worker to show that it is alive, and for a lost one to be restarted.
_GRACE = 10.0
_ACTOR_PREFIX = "eigencut-shard-"


class _KeepShards(SchedulerPlugin):
    """Keeps an adaptive cluster from retiring a worker that holds a shard, which Dask cannot move."""

    name, idempotent = "eigencut-keep-shards", True

    def valid_workers_downscaling(self, scheduler: Any, workers: list[Any]) -> list[Any]:
        return [each for each in workers if not any(_ACTOR_PREFIX in str(task.key) for task in each.actors)]


class WorkerGroup:
    """As many actors as the cluster had workers at the start. No step lasts beyond `timeout` seconds."""

    def __init__(self, client: Client, timeout: float) -> None:
        self.client: Any = client
        self.timeout, self._numbers = timeout, itertools.count(1)
        self._silent: set[str] = set()
        self._actors: dict[int, tuple[ActorAddress, Future]] = {}
        self._heartbeat: tuple[float, Future | None] = -WATCH, None
        self.begin_job(None)
        client.register_plugin(_KeepShards())
        self.size = len(self._any_workers())

    @property
    def addresses(self) -> list[ActorAddress]:
        """Where each shard lives."""
        return [self._actors[rank][0] for rank in range(self.size)]

    def begin_job(self, threads: int | None) -> None:
        """Start on a public call. Each shard may use `threads`, or else as many as its worker has."""
        self._job, self._threads = next(self._numbers), threads

    def ensure_actors(self) -> None:
        """Give an actor to each shard that has none, or whose worker is gone."""
        self._shun_silent()
        workers = self._await_workers(self.size, _GRACE) or self._any_workers()
        self._actors = {rank: actor for rank, actor in self._actors.items() if actor[0].worker in workers}
        loads = Counter(address.worker for address, _ in self._actors.values())
        for rank in sorted(set(range(self.size)) - set(self._actors)):
            worker, key = min(workers, key=loads.__getitem__), _ACTOR_PREFIX + uuid.uuid4().hex
            loads[worker] += 1
            actor = self.client.submit(
                ShardActor, rank, self.size, self.timeout, actor=True, key=key, workers=[worker]
            )
            self._actors[rank] = ActorAddress(worker, key), actor
        self.finish([actor for _, actor in self._actors.values()])

    def close(self) -> None:
        """Release the actors, and all that they hold."""
        self._actors.clear()

    def run(self, function: Callable[..., Result], *args: Any) -> Result:
        """Have every actor run ``function(actor, *args)``, and return rank 0's result."""
        number, addresses = next(self._numbers), self.addresses
        orders = Orders(number, self._job, addresses, self._threads, is_listened_to(), function, args)
        calls = [self._call(address, "run", orders) for address in addresses]
        try:
            self._follow(orders, calls)
            if not _has_failed(calls):
                return calls[0].result()
            # The others may be waiting for the shard that failed, or be about to fail as well.
            self._abandon(number)
            self._watch(lambda: not futures.wait(calls, WATCH).not_done)
        except BaseException:
            self._abandon(number)
            for call in calls:
                call.cancel()
            raise
        failures = [failure for call in calls if (failure := call.exception())]
        # The cause, rather than what it brought about on other shards.
        raise min(failures, key=lambda each: (isinstance(each, Abandoned), isinstance(each, WorkerLost)))

    def _follow(self, orders: Orders, calls: list[futures.Future[Any]]) -> None:
        """Forward rank 0's progress until all calls have ended, or one has failed."""
        heard, rounds, poll = 0, -1, self._call(orders.addresses[0], "poll", orders.call, 0)

        def step_has_ended() -> bool:
            nonlocal heard, rounds, poll
            done = futures.wait([poll, *running], WATCH, futures.FIRST_COMPLETED).done
            if done != {poll}:
                return bool(done)
            (reports, rounds), before = poll.result(), rounds
            for report in reports:
                report_progress(*report)
            heard += len(reports)
            poll = self._call(orders.addresses[0], "poll", orders.call, heard)
            return bool(reports) or rounds != before

        while (running := [call for call in calls if not call.done()]) and not _has_failed(calls):
            self._watch(step_has_ended)

    def deal(self, items: Sequence[Any], stage: str | None = None) -> str:
        """Deal items, which may be futures, to the actors in turn. Returns the name of their parcels."""
        name = uuid.uuid4().hex
        puts = [self.visit(at % self.size, "put", name, at, item) for at, item in enumerate(items)]
        self.finish(puts, stage)
        return name

    def visit(self, rank: int, method: str, *args: Any) -> Future:
        """Call a method of a shard's actor from a task, which can take futures and gives one."""
        return self.submit(rank, visit, self.addresses[rank], self.timeout, method, *args)

    def submit(self, rank: int, function: Callable[..., Any], *args: Any) -> Future:
        """Start an ordinary Dask task, by preference on a shard's worker."""
        workers = [self.addresses[rank % self.size].worker]
        return self.client.submit(function, *args, workers=workers, allow_other_workers=True, pure=False)

    def finish(self, tasks: Sequence[Future], stage: str | None = None) -> None:
        """Wait for Dask tasks, as a `stage` of progress, and raise the error of the first that failed."""
        for at, task in enumerate(tasks):
            self._watch(partial(_ends_soon, task))
            if task.status != "finished":
                self._check_workers()
                task.result(self.timeout)
            if stage:
                report_progress(stage, (at + 1) / len(tasks))

    def _call(self, address: ActorAddress, method: str, *args: Any) -> futures.Future[Any]:
        client, worker = self.client, address.worker
        rpc = client.rpc(worker) if client.direct_to_workers else ProxyRPC(client.scheduler, worker)
        return self._start(invoke(rpc, address, method, *args))

    def _start(self, coroutine: Any) -> futures.Future[Any]:
        if self.client.status != "running":
            coroutine.close()
            raise ConnectionError("the Dask client of this graph is closed; read it again with an open one")
        return asyncio.run_coroutine_threadsafe(coroutine, self.client.loop.asyncio_loop)

    def _watch(self, has_ended: Callable[[], bool]) -> None:
        """Wait until `has_ended`, which blocks for up to `WATCH` seconds, unless a worker is lost."""
        waited = 0.0
        while waited < self.timeout:
            start = self._keep_awake()
            if has_ended():
                return
            self._check_workers()
            waited += min(time.monotonic() - start, 2 * WATCH)  # a client that was suspended blames no worker
        if self._shun_silent():
            raise WorkerLost
        if paused := len(set(self._workers()) - set(self._ask(self.client.scheduler.ncores_running()))):
            raise TimeoutError(
                f"workers paused by Dask at their memory limit: {paused}; Dask cannot spill a shard, "
                "so give them more memory or --memory-limit 0, or add workers"
            )
        raise TimeoutError(
            f"the workers are alive, but one step took more than {self.timeout:g} s; "
            "add workers, or pass a longer timeout to eigencut.distributed.read_graph"
        )

    def _keep_awake(self) -> float:
        """Submit an empty task now and then, and return the time.

        Dask sees only tasks as work. Without any, a scheduler may shut down as idle in the middle of a
        call, and an adaptive cluster starts no first worker.
        """
        if (now := time.monotonic()) > self._heartbeat[0] + WATCH and self.client.status == "running":
            self._heartbeat = now, self.client.submit(int, key=f"eigencut-heartbeat-{uuid.uuid4().hex}")
        return now

    def _check_workers(self) -> None:
        workers = self._workers()
        if any(address.worker not in workers for address, _ in self._actors.values()):
            raise WorkerLost

    def _abandon(self, call: int) -> dict[futures.Future[Any], str]:
        """Start to end all calls up to this one. Returns the answers to come, and from which worker."""
        actors = self._actors.values() if self.client.status == "running" else []
        return {self._call(address, "comm.abandon", call): address.worker for address, _ in actors}

    def _shun_silent(self) -> bool:
        """End all calls, and say whether a worker failed to answer. Such a worker is used no more."""
        answers, workers = self._abandon(next(self._numbers)), self._workers()
        futures.wait([answer for answer, worker in answers.items() if worker in workers], _GRACE)
        silent = {worker for answer, worker in answers.items() if _is_unreachable(answer)}
        self._silent |= silent
        return bool(silent)

    def _ask(self, question: Any) -> Any:
        try:
            return self._start(question).result(self.timeout)
        except TimeoutError:
            raise TimeoutError(f"the Dask scheduler did not answer within {self.timeout:g} s") from None

    def _workers(self) -> list[str]:
        return sorted(set(self._ask(self.client.scheduler.ncores())) - self._silent)

    def _await_workers(self, count: int, seconds: float) -> list[str]:
        """The workers, as soon as there are `count` or after so many seconds."""
        deadline = time.monotonic() + seconds
        while len(workers := self._workers()) < count and self._keep_awake() < deadline:
            time.sleep(WATCH)
        return workers

    def _any_workers(self) -> list[str]:
        if workers := self._await_workers(1, self.timeout):
            return workers
        raise ConnectionError(
            f"the cluster had no worker for {self.timeout:g} s; start one with: dask worker"
        )


def _has_failed(calls: list[futures.Future[Any]]) -> bool:
    return any(call.done() and call.exception() for call in calls)


def _is_unreachable(answer: futures.Future[Any]) -> bool:
    """A worker that has not yet made its actor does answer, though with an error."""
    return answer.cancel() or isinstance(getattr(answer.exception(), "__cause__", None), OSError)


def _ends_soon(task: Future) -> bool:
    deadline = time.monotonic() + WATCH
    while task.status in ("pending", "lost") and time.monotonic() < deadline:
        time.sleep(0.002)
    return task.status not in ("pending", "lost")
