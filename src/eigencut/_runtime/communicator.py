"""For code that runs alike on a whole array, and at the same time on each of its shards."""

from __future__ import annotations

from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Communicator(Protocol):
    """The processes that hold the rows of an array, in order."""

    rank: int  #: the place of this process among them

    def allgather(self, item: Item, /) -> list[Item]:
        """What each of them passes to this call."""


class _Serial:
    rank = 0

    def allgather(self, item: Item, /) -> list[Item]:
        return [item]


#: One process that holds all rows.
SERIAL: Communicator = _Serial()


def first_row(count: int, comm: Communicator) -> int:
    """Where this process's `count` rows start among all."""
    return sum(comm.allgather(count)[: comm.rank])
