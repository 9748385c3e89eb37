"""The collective operations, on threads."""

import numpy as np
import pytest
from support.ranks import on_ranks

from eigencut._runtime.communicator import SERIAL


def collectives(comm):
    rank, size = comm.rank, comm.size
    assert comm.allgather(rank) == list(range(size))
    assert comm.all_to_all([(rank, peer) for peer in range(size)]) == [(peer, rank) for peer in range(size)]
    assert comm.gather(-rank) == ([] if rank else [-peer for peer in range(size)])
    assert comm.scatter([] if rank else range(10, 10 + size)) == 10 + rank
    assert comm.broadcast(rank, size - 1) == comm.allreduce(rank, max) == size - 1
    assert comm.allreduce(np.array([1, rank])).tolist() == [size, sum(range(size))]
    assert comm.offset(rank) == sum(range(rank))
    return comm.on_root(lambda: f"on {rank}")


@pytest.mark.parametrize("size", [1, 3, 20])
def test_collectives_keep_the_order_of_the_ranks(size):
    assert on_ranks(size, collectives) == [collectives(SERIAL)] * size == ["on 0"] * size


def test_all_ranks_make_the_calls_that_the_leader_decides_on():
    def run(comm):
        def routine(calls):
            for step in range(2 + comm.rank):  # the ranks would disagree
                calls.append(step)
            return comm.rank

        return comm.lead(routine, calls := []), calls

    assert on_ranks(3, run) == [(0, [0, 1])] * 3
