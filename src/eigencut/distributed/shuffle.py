"""From batches of edge records, wherever they were read, to each shard's merged rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from eigencut._graph.edge_list import EdgeList, Merge, merge_records, pair_keys, tally_notes
from eigencut._graph.shards.halo import RowOwnership, distinct
from eigencut._graph.shards.rows import ShardRows
from eigencut._runtime.communicator import Communicator
from eigencut._runtime.context import report_progress
from eigencut._typing import Floats, Ints
from eigencut.distributed.sources import EdgeBatch, check_layouts
from eigencut.errors import InputError

# Records that a shard sends in one exchange, and entries that it merges at a time.
_EXCHANGE_RECORDS = 2**20
_BUCKET_ENTRIES = 2**20
_SAMPLES_A_BUCKET = 256
# Ids that span at most this many values each are found by a table, and others by bisection.
_DENSE_SPAN = 8


class Entries(NamedTuple):
    """Entries of the matrix, by id."""

    rows: Ints
    columns: Ints
    weights: Floats | None

    def take(self, places: Ints) -> Entries:
        weights = None if self.weights is None else self.weights.take(places)
        return Entries(self.rows.take(places), self.columns.take(places), weights)


def shuffled_rows(
    comm: Communicator, dealt: dict[int, EdgeBatch | None], merge: Merge | None
) -> tuple[ShardRows, tuple[str, ...]]:
    """This shard's rows and, on rank 0, the notes. `dealt` holds its batches by number, and is used up.

    This is a sample sort. Ids are cut into ranges, the buckets, of about equal numbers of entries, and each
    shard owns a run of them. A record goes to the buckets of both its ends, which meet the records of a
    pair in the same order and so merge them to the same bits.
    """
    batches = {at: batch for at in sorted(dealt) if (batch := dealt.pop(at))}
    layouts = comm.reduce({at: batch.layout for at, batch in batches.items()}, dict.__or__)
    comm.on_root(check_layouts, [layouts[at] for at in sorted(layouts)])
    n_records = comm.allreduce(sum(len(batch.sources) for batch in batches.values()))
    per_shard = -(-2 * n_records // (comm.size * _BUCKET_ENTRIES))
    cuts = _bucket_cuts(comm, batches, n_records, per_shard * comm.size)

    buckets: list[list[Entries]] = [[] for _ in range(per_shard)]
    turns = comm.allreduce(
        sum(-(-len(batch.sources) // _EXCHANGE_RECORDS) for batch in batches.values()), max
    )
    outgoing = _both_directions(batches)
    for turn in range(turns):
        report_progress("shuffling", turn / turns)
        _send(comm, next(outgoing, None), cuts, buckets)
    del outgoing
    report_progress("merging")
    rows, dropped = _merged_rows(comm, buckets, cuts[per_shard - 1 :: per_shard], merge)
    loops, zeros = (int(count) // 2 for count in comm.allreduce(dropped))
    notes = tally_notes(loops, n_records - loops - zeros - rows.total_entries // 2, zeros)
    return rows, () if comm.rank else (*layouts[min(layouts)].notes, *notes)


def _bucket_cuts(comm: Communicator, batches: dict[int, EdgeBatch], n_records: int, count: int) -> Ints:
    """The ids at which the buckets after the first start."""
    share, rng = min(1.0, count * _SAMPLES_A_BUCKET / n_records), np.random.default_rng(comm.rank)
    drawn = [rng.choice(ids, int(share * len(ids)) + 1) for batch in batches.values() for ids in batch[:2]]
    sample = np.sort(np.concatenate([ids for part in comm.allgather(drawn) for ids in part]))
    return sample[len(sample) * np.arange(1, count) // count].astype(np.int64)


def _send(comm: Communicator, entries: Entries | None, cuts: Ints, buckets: list[list[Entries]]) -> None:
    """Pass some entries on to their owners, and add those received to the `buckets`."""
    parcels: list[dict[int, Entries]] = [{} for _ in range(comm.size)]
    if entries is not None:
        numbers = np.searchsorted(cuts, entries.rows, side="right")
        order = np.argsort(numbers.astype(np.min_scalar_type(len(cuts))), kind="stable")
        for number, places in enumerate(np.split(order, np.cumsum(np.bincount(numbers))[:-1])):
            if len(places):
                parcels[number // len(buckets)][number % len(buckets)] = entries.take(places)
    for parcel in comm.all_to_all(parcels):
        for number, part in parcel.items():
            # Copies, because the arrays of one message share a buffer that would outlive them.
            buckets[number].append(Entries._make(a if a is None else a.copy() for a in part))


def _merged_rows(
    comm: Communicator, buckets: list[list[Entries]], splitters: Ints, merge: Merge | None
) -> tuple[ShardRows, Ints]:
    """Use up the buckets. Also counts the entries that were dropped as loops, and for a weight of 0."""
    empty = np.zeros(0, np.int32)
    known = own = np.concatenate(
        [distinct(np.concatenate([empty, *(e.rows for e in each)])) for each in buckets]
    )
    for bucket in buckets:
        known = distinct(np.concatenate([known, *(entries.columns for entries in bucket)]))
    if len(known) >= 2**31:
        raise InputError(f"one shard would refer to {len(known):,} vertices; use more workers")

    room = sum(len(entries.rows) for bucket in buckets for entries in bucket)
    columns, data, counts = np.empty(room, np.int32), np.empty(room), np.zeros(len(known), np.int64)
    place_of, used, dropped = _finder(known), 0, np.zeros(2, np.int64)
    while buckets:
        if bucket := buckets.pop(0):
            keys, weights, n_loops = _merged(bucket, known, place_of, merge)
            dropped += np.array([n_loops, np.count_nonzero(weights <= 0)])
            keys, weights = keys[weights > 0], weights[weights > 0]
            columns[used : used + len(keys)], data[used : used + len(keys)] = keys, weights
            np.add.at(counts, keys >> 32, 1)
            used += len(keys)
    indptr = np.append(0, np.cumsum(counts[place_of(own)]))
    ownership = RowOwnership(comm, own.astype(np.int64), splitters)
    return ShardRows.among(ownership, known.astype(np.int64), data[:used], columns[:used], indptr), dropped


def _merged(
    bucket: list[Entries], known: Ints, place_of: Callable[[Ints], Ints], merge: Merge | None
) -> tuple[Ints, Floats, int]:
    """A bucket's distinct entries, as ascending keys of places among `known`; weights; and its loops."""
    rows, columns = (place_of(np.concatenate([entries[end] for entries in bucket])) for end in (0, 1))
    given = [entries.weights for entries in bucket if entries.weights is not None]
    names: Any = known.data  # yields plain integers, for messages
    keys, loops = pair_keys(rows, columns), rows == columns
    keys[loops] = -1
    records = EdgeList(rows, columns, np.concatenate(given) if given else None, names)
    return *merge_records(records, keys, merge), int(np.count_nonzero(loops))


def _both_directions(batches: dict[int, EdgeBatch]) -> Iterator[Entries]:
    """Each record followed by its mirror image. The batches are used up."""
    for at in list(batches):
        sources, targets, weights, _ = batches.pop(at)
        for start in range(0, len(sources), _EXCHANGE_RECORDS):
            part = slice(start, start + _EXCHANGE_RECORDS)
            yield Entries(
                np.column_stack([sources[part], targets[part]]).ravel(),
                np.column_stack([targets[part], sources[part]]).ravel(),
                None if weights is None else weights[part].repeat(2),
            )


def _finder(known: Ints) -> Callable[[Ints], Ints]:
    """A function from ids to their places among the ascending `known` ones."""
    if not len(known) or int(known[-1]) - int(known[0]) > _DENSE_SPAN * len(known):
        return lambda ids: np.searchsorted(known, ids).astype(np.int32)
    low = np.int64(known[0])
    table = np.empty(known[-1] - low + 1, np.int32)
    table[known - low] = np.arange(len(known))
    return lambda ids: table.take(ids - low)
