"""For code that runs alike on a whole array, and at the same time on each of its shards."""

from __future__ import annotations

from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Peers(Protocol):
    """The processes that hold the rows of an array, in order."""

    rank: int  #: the place of this process among them

    def everyone(self, item: Item, /) -> list[Item]:
        """What each of them passes to this call."""


class _Alone:
    rank = 0

    def everyone(self, item: Item, /) -> list[Item]:
        return [item]


#: One process that holds all rows.
ALONE: Peers = _Alone()


def first_row(count: int, peers: Peers) -> int:
    """Where this process's `count` rows start among all."""
    return sum(peers.everyone(count)[: peers.rank])
