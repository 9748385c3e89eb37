"""Collective operations, for code that all processes run at once, each on its own rows (SPMD).

The operations and their names are MPI's. Every process must call the same ones in the same order, so all
must take the same branches. Sums, products, quotients and square roots round alike on every processor,
but BLAS, LAPACK and functions such as ``exp`` do not. So whatever rests on those, and steers the run,
is computed by rank 0 alone, through `on_root` or `lead`.

Several ranks may share a process, so none may hold a lock during an operation. See `lazy`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar, cast

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")

# The children of a rank in the tree along which `reduce` combines values. It bounds a rank's buffers.
_CHILDREN = 8


class Communicator:
    """Process number `rank` among `size`. A subclass that has more than one supplies `exchange`."""

    def __init__(self, rank: int = 0, size: int = 1) -> None:
        self.rank, self.size = rank, size
        #: What outlives a restart of the current call, such as checkpoints.
        self.store: dict[Any, Any] = {}
        #: The bytes of boundary rows that this process has sent.
        self.halo_bytes = 0

    def exchange(self, outgoing: Mapping[int, Item], senders: Collection[int]) -> dict[int, Item]:
        """Send items to some ranks, and wait for one from each of the `senders`, in their order."""
        return dict(outgoing)

    def all_to_all(self, items: Sequence[Item]) -> list[Item]:
        """Send one item to each rank, and return those received."""
        return list(self.exchange(dict(enumerate(items)), range(self.size)).values())

    def allgather(self, item: Item) -> list[Item]:
        """Each rank's item, on every rank."""
        return self.all_to_all([item] * self.size)

    def gather(self, item: Item) -> list[Item]:
        """Each rank's item on rank 0, and an empty list on the others."""
        return list(self.exchange({0: item}, range(0 if self.rank else self.size)).values())

    def scatter(self, items: Sequence[Item]) -> Item:
        """One each of rank 0's items. The other ranks pass none."""
        return self.exchange(dict(enumerate(items)), [0])[0]

    def broadcast(self, item: Any, root: int = 0) -> Any:
        """One rank's item, on every rank."""
        return self.exchange(dict.fromkeys(range(self.size * (self.rank == root)), item), [root])[root]

    def reduce(self, value: Item, combine: Callable[[Any, Any], Any] = np.add) -> Item:
        """All ranks' values combined in a fixed order. Only rank 0 gets the whole result."""
        children = range(self.size)[_CHILDREN * self.rank + 1 :][:_CHILDREN]
        value = functools.reduce(combine, self.exchange({}, children).values(), value)
        if self.rank:
            self.exchange({(self.rank - 1) // _CHILDREN: value}, ())
        return value

    def allreduce(self, value: Item, combine: Callable[[Any, Any], Any] = np.add) -> Item:
        """`reduce`, with the same bits on every rank."""
        return value if self.size == 1 else self.broadcast(self.reduce(value, combine))

    def offset(self, count: int) -> int:
        """Where this rank's `count` items start among those of all ranks."""
        return sum(self.allgather(count)[: self.rank])

    def on_root(self, function: Callable[..., Result], *args: Any) -> Result:
        """Call a function on rank 0 alone, and give every rank its result."""
        return self.broadcast(None if self.rank else function(*args))

    def lead(self, routine: Callable[[Item], Result], collective: Item) -> Result:
        """`on_root` for a routine that calls an object's collective methods: all ranks make those calls."""
        if self.size == 1:
            return routine(collective)
        if self.rank == 0:
            return self.broadcast((None, routine(cast(Item, _Relay(self, collective)))))[1]
        while (call := self.broadcast(None))[0]:
            getattr(collective, call[0])(*call[1], **call[2])
        return call[1]


class _Relay:
    """Stands for an object on rank 0, and tells the other ranks of each call of its methods."""

    def __init__(self, comm: Communicator, target: Any) -> None:
        self._comm, self._target = comm, target

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._target, name)

        def relayed(*args: Any, **kwargs: Any) -> Any:
            self._comm.broadcast((name, args, kwargs))
            return member(*args, **kwargs)

        return relayed if callable(member) else member


#: One process that holds all rows.
SERIAL = Communicator()
