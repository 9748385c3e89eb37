"""The client's side of a cluster: one actor for each shard, called all at once and watched."""

from __future__ import annotations

import asyncio
import itertools
import math
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent import futures
from typing import Any, TypeVar

from distributed import Client, Future
from distributed.actor import ProxyRPC

from eigencut.distributed.link import (
    LINK,
    Abandoned,
    Link,
    Orders,
    Post,
    Resident,
    Slot,
    Step,
    WorkerLost,
    invoke,
    visit,
)

Result = TypeVar("Result")

# Seconds between looks at the scheduler's list of workers, while waiting for them.
_WATCH = 0.25
# Seconds for a worker to show that it is alive, and for a lost one to be restarted.
_GRACE = 10.0


class Handle:
    """The client's name for an object of which every shard has its own part. Both expire together."""

    def __init__(self, slot: Slot, expired: deque[int]) -> None:
        self.slot, self._expired = slot, expired

    def __del__(self) -> None:
        self._expired.append(self.slot.number)


class Crew:
    """As many actors as the cluster had workers at the start. No wait lasts beyond `timeout` seconds."""

    def __init__(self, client: Client, timeout: float) -> None:
        self.client: Any = client
        self.timeout = timeout
        #: The threads that each shard may use; None for as many as its worker has.
        self.threads: int | None = None
        #: The method of each problem that the shards have a checkpoint for.
        self.checkpoints: dict[str, Any] = {}
        self._numbers = itertools.count(1)
        self._pending: list[Step] = []
        self._expired: deque[int] = deque()
        self._silent: set[str] = set()
        self._actors: dict[int, tuple[Post, Future]] = {}
        self.count = len(self._await_workers(1, timeout))

    @property
    def posts(self) -> list[Post]:
        """Where each shard lives."""
        return [self._actors[rank][0] for rank in range(self.count)]

    def begin(self, threads: int | None) -> None:
        """Start on a public call, and forget what an interrupted one left undone."""
        self.threads = threads
        self._pending.clear()
        self.checkpoints.clear()

    def staff(self) -> None:
        """Give an actor to each shard that has none, or whose worker is gone."""
        self._pending.clear()
        self._shun_silent()
        if not (workers := self._await_workers(self.count, _GRACE, insist=False)):
            workers = self._await_workers(1, self.timeout)
        self._actors = {rank: actor for rank, actor in self._actors.items() if actor[0].address in workers}
        loads = Counter(post.address for post, _ in self._actors.values())
        for rank in sorted(set(range(self.count)) - set(self._actors)):
            post = Post(min(workers, key=loads.__getitem__), f"eigencut-shard-{uuid.uuid4().hex}")
            loads[post.address] += 1
            settings = rank, self.count, self.timeout
            actor = self.client.submit(Resident, *settings, actor=True, key=post.key, workers=[post.address])
            self._actors[rank] = post, actor
        self.finish([actor for _, actor in self._actors.values()])

    def dismiss(self) -> None:
        """Release the actors, and all that they hold."""
        self._actors.clear()

    def keep(self, function: Callable[..., Any], *args: Any) -> Handle:
        """Like `later`, but each shard keeps its result."""
        handle = Handle(Slot(next(self._numbers)), self._expired)
        self._pending.append(Step(function, _slots(args), handle.slot))
        return handle

    def later(self, function: Callable[..., Any], *args: Any) -> None:
        """Have every shard run a function with the next call, which saves a round trip."""
        self._pending.append(Step(function, _slots(args), None))

    def each(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        """Run a function on every shard. Handles among the arguments stand for their objects."""
        self.later(function, *args)
        return self.flush()

    def first(self, function: Callable[..., Result], *args: Any) -> Result:
        """Like `each`, for a result on which all shards agree."""
        return self.each(function, *args)[0]

    def flush(self) -> list[Any]:
        """Run the waiting steps and free what has expired. Returns each shard's last result."""
        steps, self._pending = self._pending, []
        expired = [self._expired.popleft() for _ in range(len(self._expired))]
        orders = Orders(next(self._numbers), self.posts, steps, expired, self.threads)
        calls = [self._call(post, "run", orders) for post in orders.posts]

        def ended(seconds: float) -> bool:
            done, running = futures.wait(calls, seconds, futures.FIRST_EXCEPTION)
            return not running or any(call.exception() for call in done)

        try:
            self._watch(ended)
            if not any(call.done() and call.exception() for call in calls):
                return [call.result() for call in calls]
            # The others may be waiting for the shard that failed, or be about to fail as well.
            self._abandon(orders.call)
            self._watch(lambda seconds: not futures.wait(calls, seconds).not_done)
        except BaseException:
            self._abandon(orders.call)
            for call in calls:
                call.cancel()
            raise
        failures = [failure for call in calls if (failure := call.exception())]
        raise min(
            failures, key=lambda failure: (isinstance(failure, Abandoned), isinstance(failure, WorkerLost))
        )

    def shelve(self, items: Sequence[Any], on_step: Callable[[float], None] | None = None) -> Handle:
        """Deal items, which may be futures, to the shards in turn. Each keeps its own in a dict by index."""
        name = uuid.uuid4().hex
        tasks = [self.visit(at % self.count, "shelve", (name, at), item) for at, item in enumerate(items)]
        self.finish(tasks, on_step)
        return self.keep(Link.unshelve, LINK, name)

    def visit(self, rank: int, method: str, *args: Any) -> Future:
        """Call a method of a shard's actor from a task, which can take futures and gives one."""
        return self.submit(rank, visit, self.posts[rank], self.timeout, method, *args)

    def submit(self, rank: int, function: Callable[..., Any], *args: Any) -> Future:
        """Start an ordinary Dask task, by preference on a shard's worker."""
        workers = [self.posts[rank % self.count].address]
        return self.client.submit(function, *args, workers=workers, allow_other_workers=True, pure=False)

    def finish(self, tasks: Sequence[Future], on_step: Callable[[float], None] | None = None) -> None:
        """Wait for Dask tasks, and raise the error of the first that failed."""
        for at, task in enumerate(tasks):
            self._watch(lambda seconds, task=task: _ends_within(task, seconds))  # type: ignore[misc]
            if task.status != "finished":
                self._check_workers()
                task.result(self.timeout)
            if on_step:
                on_step((at + 1) / len(tasks))

    def _call(self, post: Post, method: str, *args: Any) -> futures.Future[Any]:
        client = self.client
        rpc = (
            client.rpc(post.address) if client.direct_to_workers else ProxyRPC(client.scheduler, post.address)
        )
        return self._start(invoke(rpc, post, method, *args))

    def _start(self, coroutine: Any) -> futures.Future[Any]:
        if self.client.status != "running":
            coroutine.close()
            raise ConnectionError(
                "the Dask client of this graph is closed; read the graph again with an open one"
            )
        return asyncio.run_coroutine_threadsafe(coroutine, self.client.loop.asyncio_loop)

    def _watch(self, ended: Callable[[float], bool]) -> None:
        """Wait until `ended`, which may block for the seconds it is given, unless a worker is lost."""
        # Waits are counted, and not clocked, so that a client that was suspended blames no worker.
        for _ in range(math.ceil(self.timeout / _WATCH)):
            if ended(_WATCH):
                return
            self._check_workers()
        if self._shun_silent():
            raise WorkerLost
        raise TimeoutError(
            f"the workers are alive, but one step took more than {self.timeout:g} s; "
            "add workers, or pass a longer timeout to eigencut.distributed.read_graph"
        )

    def _check_workers(self) -> None:
        workers = self._workers()
        if any(post.address not in workers for post, _ in self._actors.values()):
            raise WorkerLost

    def _abandon(self, call: int) -> dict[futures.Future[Any], str]:
        """Start to end all calls up to this one. Returns the answers to come, and from which worker."""
        posts = [post for post, _ in self._actors.values()] if self.client.status == "running" else []
        return {self._call(post, "abandon", call): post.address for post in posts}

    def _shun_silent(self) -> bool:
        """End all calls, and say whether a worker failed to answer. Such a worker is used no more."""
        answers, workers = self._abandon(next(self._numbers)), self._workers()
        futures.wait([answer for answer, address in answers.items() if address in workers], _GRACE)
        silent = {address for answer, address in answers.items() if answer.cancel() or answer.exception()}
        self._silent |= silent
        return bool(silent)

    def _workers(self) -> list[str]:
        try:
            listed = self._start(self.client.scheduler.ncores()).result(self.timeout)
        except TimeoutError:
            raise TimeoutError(f"the Dask scheduler did not answer within {self.timeout:g} s") from None
        return sorted(set(listed) - self._silent)

    def _await_workers(self, count: int, seconds: float, insist: bool = True) -> list[str]:
        deadline = time.monotonic() + seconds
        while len(workers := self._workers()) < count and time.monotonic() < deadline:
            time.sleep(_WATCH)
        if insist and not workers:
            raise ConnectionError(
                f"the cluster has had no worker for {seconds:g} s; start one with: dask worker"
            )
        return workers


def _slots(args: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(argument.slot if isinstance(argument, Handle) else argument for argument in args)


def _ends_within(task: Future, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while task.status in ("pending", "lost") and time.monotonic() < deadline:
        time.sleep(0.002)
    return task.status not in ("pending", "lost")
