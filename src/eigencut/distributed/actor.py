"""The worker's side of a cluster: the Dask actor that holds a shard, and its `Communicator`.

All shards run the same function at the same time, each on a thread of its own. Messages are received
on the worker's event loop, so that a shard which is computing or waiting never holds up another.
"""

from __future__ import annotations

import asyncio
import os
import pickle
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

from dask.sizeof import sizeof
from distributed import get_worker
from distributed.protocol import to_serialize
from distributed.utils import sync
from distributed.utils_comm import gather_from_workers

from eigencut._runtime.communicator import Communicator, Item
from eigencut._runtime.context import session

#: A stage of a call, and the share of it that is done.
Report = tuple[str, float | None]
#: Seconds between the client's looks at a running call, and at the scheduler's list of workers.
WATCH = 0.25
# Seconds that a call waits for the client's listener, so that the listener can stop it where it stands.
_LISTENER_WAIT = 1.0
# Fitted: bytes from which a file is quicker than TLS, between workers of one user on one machine.
_FILE_BYTES = 2**16


class WorkerLost(ConnectionError):
    """A shard cannot be reached."""


class Abandoned(Exception):
    """The client has given up the call that a shard was working on."""


class ActorAddress(NamedTuple):
    """Where a shard's actor lives."""

    worker: str
    key: str


class Orders(NamedTuple):
    """One call from the client: every actor runs ``function(actor, *args)``."""

    call: int
    job: int  #: stays the same when a public call is started again
    addresses: Sequence[ActorAddress]
    threads: int | None
    is_listened_to: bool
    function: Callable[..., Any]
    args: tuple[Any, ...]


@dataclass(frozen=True)
class Envelope:
    """Makes Dask pickle its content in one go, with arrays out of band, and not item by item."""

    content: Any


@dataclass(frozen=True)
class _InFile:
    """Stands for an item that waits in a file which only this user can read."""

    path: str

    @classmethod
    def if_large(cls, item: Any, folder: str) -> Any:
        """The item itself if it is small, or if the disk is full."""
        if sizeof(item) >= _FILE_BYTES:
            with suppress(OSError):
                with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
                    pickle.dump(item, file, pickle.HIGHEST_PROTOCOL)
                return cls(file.name)
        return item

    def load(self) -> Any:
        try:
            with open(self.path, "rb") as file:
                item = pickle.load(file)
            os.remove(self.path)
        except FileNotFoundError as error:  # Dask removes a lost worker's folder
            raise WorkerLost(f"a worker is lost, with its file {self.path}") from error
        return item


async def invoke(rpc: Any, address: ActorAddress, method: str, *args: Any) -> Any:
    """Call a method of a `ShardActor`, through its `execute`.

    This is the message that Dask's own handles send. They are not used because each copy of one
    opens a client on its worker and keeps the actor alive, so that peers would never be freed.
    """
    request = to_serialize(Envelope((method, args)))
    try:
        reply = await rpc.actor_execute(actor=address.key, function="execute", args=[request])
    except (OSError, KeyError) as error:
        raise WorkerLost(f"the worker at {address.worker} is lost") from error
    if reply["status"] != "OK":
        raise reply["exception"]
    return reply["result"] and reply["result"].content


class DaskCommunicator(Communicator):
    """Messages between actors, each tagged with its call, its sender, and its place among that sender's."""

    def __init__(self, rank: int, size: int, timeout: float) -> None:
        super().__init__(rank, size)
        self.timeout, self.rounds, self.call = timeout, 0, -1
        self._worker: Any = get_worker()
        self._changed, self._abandoned = threading.Condition(), -1
        self._mail: dict[tuple[int, int, int], Any] = {}

    def begin(self, call: int, addresses: Sequence[ActorAddress]) -> None:
        """Start on a call, and discard what was sent for earlier ones."""
        with self._changed:
            if call <= self._abandoned:
                raise Abandoned
            self.call, self._addresses = call, addresses
            self._sent, self._received = Counter[int](), Counter[int]()
            self._mail = {tag: item for tag, item in self._mail.items() if tag[0] >= call}

    def abandon(self, call: int) -> None:
        """Make this call and all earlier ones end at their next exchange."""
        with self._changed:
            self._abandoned = max(self._abandoned, call)
            self._changed.notify_all()

    def receive(self, tag: tuple[int, int, int], item: Any) -> None:
        """Take in a message."""
        with self._changed:
            self._mail[tag] = item
            self._changed.notify_all()

    def exchange(self, outgoing: Mapping[int, Item], senders: Collection[int]) -> dict[int, Item]:
        self.rounds += 1
        self._sent.update(outgoing.keys())
        self._received.update(senders)
        tags = [(self.call, sender, self._received[sender]) for sender in senders]
        if self.rank in outgoing:
            self.receive((self.call, self.rank, self._sent[self.rank]), outgoing[self.rank])
        sends = [self._send(peer, item) for peer, item in outgoing.items() if peer != self.rank]

        def failed() -> bool:
            return self._abandoned >= self.call or any(send.done() and send.exception() for send in sends)

        def complete() -> bool:
            return all(send.done() for send in sends) and all(tag in self._mail for tag in tags)

        with self._changed:
            # The client's own, shorter timeout normally ends a wait first.
            in_time = self._changed.wait_for(lambda: failed() or complete(), 2 * self.timeout)
            if not in_time or self._abandoned >= self.call:
                raise Abandoned
            for send in sends:
                if send.done():
                    send.result()
            items = {tag[1]: self._mail.pop(tag) for tag in tags}
        return {rank: item.load() if isinstance(item, _InFile) else item for rank, item in items.items()}

    def _send(self, peer: int, item: Any) -> Any:
        address, tag = self._addresses[peer], (self.call, self.rank, self._sent[peer])
        if getattr(self._worker, "peers_share_files", False):
            item = _InFile.if_large(item, self._worker.local_directory)
        message = invoke(self._worker.rpc(address.worker), address, "comm.receive", tag, item)
        try:
            send = asyncio.run_coroutine_threadsafe(message, self._worker.loop.asyncio_loop)
        except RuntimeError:  # the worker is shutting down
            message.close()
            raise Abandoned from None
        send.add_done_callback(self._wake)
        return send

    def _wake(self, _: object) -> None:
        with self._changed:
            self._changed.notify_all()


class ShardActor:
    """Keeps a `shard` from call to call, and in `parcels` the arrays on their way from or to tasks."""

    def __init__(self, rank: int, size: int, timeout: float) -> None:
        self.comm, self._threads = DaskCommunicator(rank, size, timeout), get_worker().state.nthreads
        self.shard: Any = None
        self.parcels: dict[Any, Any] = {}
        # A worker has one thread for all its actors, on which two shards would wait for each other.
        self._executors = {name: ThreadPoolExecutor(1, f"eigencut-{name}") for name in ("run", "poll")}
        self._job = self._ended = -1
        #: The current call's reports of progress, and how many of them the client has dealt with.
        self._news, self._reports, self._heard = threading.Condition(), list[Report](), 0

    async def execute(self, request: Envelope) -> Envelope | None:
        """Call a method by its dotted name: on the event loop, or on a thread of its own if it waits."""
        name, args = request.content
        method = attrgetter(name)(self)
        if name in self._executors:
            result = await asyncio.wrap_future(self._executors[name].submit(method, *args))
        else:
            result = method(*args)
        return None if result is None else Envelope(result)

    def run(self, orders: Orders) -> Any:
        """Carry out `Orders`. Only rank 0 returns its result."""
        if orders.job != self._job:
            self._job, self.comm.store = orders.job, {}
        try:
            with self._news:
                self._reports, self._heard = [], 0
                self.comm.begin(orders.call, orders.addresses)
            listener = self._report if orders.is_listened_to and self.comm.rank == 0 else None
            with session(orders.threads or self._threads, listener):
                result = orders.function(self, *orders.args)
            return None if self.comm.rank else result
        finally:
            with self._news:
                self._ended = orders.call
                self._news.notify_all()

    def _report(self, stage: str, fraction: float | None) -> None:
        with self._news:
            self._reports.append((stage, fraction))
            self._news.notify_all()
            self._news.wait_for(lambda: self._heard == len(self._reports), _LISTENER_WAIT)

    def poll(self, call: int, heard: int) -> tuple[list[Report], int]:
        """Given a call and the number of its reports heard, return any further ones and the rounds so far."""

        def unheard() -> list[Report]:
            return self._reports[heard:] if call == self.comm.call else []

        with self._news:
            self._heard = heard if call == self.comm.call else self._heard
            self._news.notify_all()
            self._news.wait_for(lambda: unheard() or self._ended >= call, WATCH)
            return unheard(), self.comm.rounds

    def put(self, name: str, number: int, item: Any) -> None:
        """Add one numbered item to a named parcel."""
        self.parcels.setdefault(name, {})[number] = item


def visit(address: ActorAddress, timeout: float, method: str, *args: Any) -> Any:
    """As an ordinary Dask task, which had best run on the same worker: call a method of a `ShardActor`."""
    worker: Any = get_worker()

    async def call() -> Any:
        if (actor := worker.state.actors.get(address.key)) is not None:
            reply = await actor.execute(Envelope((method, args)))
            return reply and reply.content
        # Dask runs the task again when its worker is lost, and would keep a thread trying to connect.
        if address.worker == worker.address or address.worker not in await worker.scheduler.ncores():
            raise WorkerLost(f"the worker at {address.worker} is lost")
        return await invoke(worker.rpc(address.worker), address, method, *args)

    return sync(worker.loop, call, callback_timeout=timeout)


def any_copy(names: str, timeout: float) -> Any:
    """As an ordinary Dask task: the result of the first of some other tasks that a worker still holds.

    Their keys come in one string, so that they are not its dependencies, which Dask would need all of,
    and would move from worker to worker.
    """
    worker: Any = get_worker()

    async def fetch(key: str) -> Any:
        holders = await worker.scheduler.who_has(keys=[key])
        return (await gather_from_workers(holders, worker.rpc))[0]

    for key in names.split():
        if key in (held := worker.data) or (held := sync(worker.loop, fetch, key, callback_timeout=timeout)):
            return held[key]
    raise WorkerLost("both workers that held a part of this result are lost; compute it again")
