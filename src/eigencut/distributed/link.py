"""The worker's side of a cluster: the actor that holds a shard, and its line to the other shards.

All shards run the same function at the same time, each on a thread of its own, and meet wherever
that function swaps parcels. Parcels are received on the worker's event loop, so that a shard
which is computing or waiting never holds up another.
"""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from distributed import get_worker
from distributed.protocol import to_serialize
from distributed.utils import sync
from distributed.utils_comm import gather_from_workers

from eigencut._runtime.context import session

Parcel = TypeVar("Parcel")


class WorkerLost(ConnectionError):
    """A shard cannot be reached."""


class Abandoned(Exception):
    """The client has given up the call that a shard was working on."""


class Post(NamedTuple):
    """Where a shard's actor lives."""

    address: str
    key: str


@dataclass(frozen=True)
class Envelope:
    """Makes Dask pickle its content in one go, with arrays out of band, and not item by item."""

    content: Any


async def invoke(rpc: Any, post: Post, method: str, *args: Any) -> Any:
    """Call a method of a `Resident`.

    This is the message that Dask's own handles send. They are not used because each copy of one
    opens a client on its worker and keeps the actor alive, so that peers would never be freed.
    """
    try:
        reply = await rpc.actor_execute(actor=post.key, function=method, args=[to_serialize(Envelope(args))])
    except (OSError, KeyError) as error:
        raise WorkerLost(f"the worker at {post.address} is lost") from error
    if reply["status"] != "OK":
        raise reply["exception"]
    return reply["result"] and reply["result"].content


class Link:
    """Collective operations. Every shard must make the same calls in the same order.

    Shards may share a process, so none may hold a lock meanwhile, such as that of a `cached_property`.
    """

    def __init__(self, rank: int, count: int, timeout: float) -> None:
        self.rank, self.count, self.timeout = rank, count, timeout
        self.posts: Sequence[Post] = ()
        #: What outlives a rebuild of the shard: checkpoints, and what tasks have handed in.
        self.shelf: dict[tuple[str, Any], Any] = {}
        #: The swaps made and the bytes of boundary rows sent, for the cost model.
        self.rounds = self.bytes_sent = 0
        self._worker: Any = get_worker()
        self._changed = threading.Condition()
        self._mail: dict[tuple[int, int, int], Any] = {}
        self._call = self._abandoned = -1
        self._turn = 0

    def begin(self, call: int) -> None:
        """Start on a call, and discard what was sent for earlier ones."""
        with self._changed:
            if call <= self._abandoned:
                raise Abandoned
            self._call, self._turn = call, 0
            self._mail = {tag: parcel for tag, parcel in self._mail.items() if tag[0] >= call}

    def abandon(self, call: int) -> None:
        """Make this call and all earlier ones end at their next swap."""
        with self._changed:
            self._abandoned = max(self._abandoned, call)
            self._changed.notify_all()

    def receive(self, tag: tuple[int, int, int], parcel: Any) -> None:
        """Take in a parcel, tagged with its call, its turn in that call, and its sender."""
        with self._changed:
            self._mail[tag] = parcel
            self._changed.notify_all()

    def unshelve(self, name: str) -> dict[Any, Any]:
        """Take all items shelved as (name, key), by key."""
        return {key: self.shelf.pop((name, key)) for label, key in list(self.shelf) if label == name}

    def swap(self, outgoing: Mapping[int, Parcel], senders: Collection[int]) -> dict[int, Parcel]:
        """Send parcels to some shards, and wait for one from each of the `senders`."""
        self._turn += 1
        self.rounds += 1
        own, tags = self._tag(self.rank), [self._tag(sender) for sender in senders]
        if self.rank in outgoing:
            self.receive(own, outgoing[self.rank])
        sends = [self._send(peer, own, parcel) for peer, parcel in outgoing.items() if peer != self.rank]

        def failed() -> bool:
            return self._abandoned >= self._call or any(send.done() and send.exception() for send in sends)

        def complete() -> bool:
            return all(send.done() for send in sends) and all(tag in self._mail for tag in tags)

        with self._changed:
            # The client's own, shorter timeout normally ends a wait first.
            in_time = self._changed.wait_for(lambda: failed() or complete(), 2 * self.timeout)
            if not in_time or self._abandoned >= self._call:
                raise Abandoned
            for send in sends:
                if send.done():
                    send.result()
            return {tag[2]: self._mail.pop(tag) for tag in tags}

    def _tag(self, sender: int) -> tuple[int, int, int]:
        return self._call, self._turn, sender

    def _send(self, peer: int, tag: tuple[int, int, int], parcel: Any) -> Any:
        post = self.posts[peer]
        message = invoke(self._worker.rpc(post.address), post, "receive", tag, parcel)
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

    def all_to_all(self, parcels: Sequence[Parcel]) -> list[Parcel]:
        """Send one parcel to each shard, and return those received, in the order of the shards."""
        return list(self.swap(dict(enumerate(parcels)), range(self.count)).values())

    def allgather(self, parcel: Parcel, /) -> list[Parcel]:
        """Each shard's parcel, on every shard."""
        return self.all_to_all([parcel] * self.count)

    def total(self, addend: Any) -> Any:
        """The sum over all shards, added in their order, so that all get the same bits."""
        return np.sum(self.allgather(addend), axis=0)

    def broadcast(self, parcel: Any, sender: int = 0) -> Any:
        """One shard's parcel, on every shard."""
        peers = range(self.count) if self.rank == sender else ()
        return self.swap(dict.fromkeys(peers, parcel), [sender])[sender]

    def gather(self, parcel: Parcel) -> list[Parcel]:
        """Each shard's parcel on the first shard, and an empty list on the others."""
        return list(self.swap({0: parcel}, range(self.count) if self.rank == 0 else ()).values())

    def scatter(self, parcels: Sequence[Parcel]) -> Parcel:
        """One each of the first shard's parcels. The other shards pass none."""
        return self.swap(dict(enumerate(parcels)), [0])[0]


@dataclass(frozen=True)
class Slot:
    """Stands, among a step's arguments, for what each shard keeps under this number."""

    number: int


#: The slot that holds a shard's `Link`.
LINK = Slot(0)


class Step(NamedTuple):
    """A function for every shard to run, and where to keep its result."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    into: Slot | None


class Orders(NamedTuple):
    """One call from the client."""

    call: int
    posts: Sequence[Post]
    steps: Sequence[Step]
    #: The numbers of the slots that are no longer needed after these steps.
    expired: Sequence[int]
    threads: int | None


class Resident:
    """The actor. It keeps a shard's objects in numbered slots from one call to the next."""

    def __init__(self, rank: int, count: int, timeout: float) -> None:
        self.link = Link(rank, count, timeout)
        self.slots: dict[int, Any] = {LINK.number: self.link}
        self._threads = get_worker().state.nthreads
        # A worker has one thread for all its actors, on which two shards would wait for each other.
        self._thread = ThreadPoolExecutor(1, "eigencut-shard")

    async def run(self, envelope: Envelope) -> Envelope:
        """Carry out `Orders`, and return the last step's result unless it is kept."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._run, *envelope.content)

    def _run(self, orders: Orders) -> Envelope:
        result, self.link.posts = None, orders.posts
        try:
            self.link.begin(orders.call)
            with session(orders.threads or self._threads):
                for function, args, into in orders.steps:
                    result = function(*map(self._resolved, args))
                    if into is not None:
                        self.slots[into.number], result = result, None
        finally:
            for number in orders.expired:
                self.slots.pop(number, None)
        return Envelope(result)

    def _resolved(self, argument: Any) -> Any:
        return self.slots[argument.number] if isinstance(argument, Slot) else argument

    async def receive(self, envelope: Envelope) -> None:
        """See `Link.receive`."""
        self.link.receive(*envelope.content)

    async def abandon(self, envelope: Envelope) -> None:
        """See `Link.abandon`. An answer also shows that the worker is alive."""
        self.link.abandon(*envelope.content)

    async def shelve(self, envelope: Envelope) -> None:
        """Put a named item on the shelf."""
        name, item = envelope.content
        self.link.shelf[name] = item

    async def unshelve(self, envelope: Envelope) -> Envelope:
        """Take a named item off the shelf."""
        return Envelope(self.link.shelf.pop(*envelope.content))


def visit(post: Post, timeout: float, method: str, *args: Any) -> Any:
    """As an ordinary Dask task, which had best run on the same worker: call a method of a `Resident`."""
    worker: Any = get_worker()

    async def call() -> Any:
        if (resident := worker.state.actors.get(post.key)) is not None:
            reply = await getattr(resident, method)(Envelope(args))
            return reply and reply.content
        # Dask runs the task again when its worker is lost, and would keep a thread trying to connect.
        if post.address == worker.address or post.address not in await worker.scheduler.ncores():
            raise WorkerLost(f"the worker at {post.address} is lost")
        return await invoke(worker.rpc(post.address), post, method, *args)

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
