"""From batches of edge records, wherever they were read, to each shard's merged rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from eigencut._graph.edge_list import EdgeList, Merge, merge_records, pair_keys, tally_notes
from eigencut._typing import Floats, Ints
from eigencut.distributed.halo import Directory, distinct
from eigencut.distributed.link import Link
from eigencut.distributed.rows import Rows
from eigencut.distributed.sources import EdgeBatch, PieceColumns
from eigencut.errors import InputError

# Records that a shard sends in one swap, and entries that it merges at a time.
_SWAP_RECORDS = 2**20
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


class Shuffle:
    """One shard's part in sorting the records into rows.

    Ids are cut into ranges, the buckets, of about equal numbers of entries, and each shard owns a
    run of them. A record goes to the buckets of both its ends, which meet the records of a pair
    in the same order and so merge them to the same bits.
    """

    def __init__(self, link: Link, shelved: dict[int, EdgeBatch | None]) -> None:
        self.link = link
        self.batches = {at: batch for at in sorted(shelved) if (batch := shelved.pop(at))}
        self.n_records = self.n_loops = 0

    def layouts(self) -> dict[int, PieceColumns]:
        """How each of this shard's pieces was read."""
        return {at: batch.layout for at, batch in self.batches.items()}

    def plan(self) -> int:
        """Choose the buckets from a sample of the ids. Returns how often `send` must be called."""
        link, batches = self.link, self.batches.values()
        self.n_records = int(link.total(sum(len(batch.sources) for batch in batches)))
        self.per_shard = -(-2 * self.n_records // (link.count * _BUCKET_ENTRIES))
        count = self.per_shard * link.count
        share = min(1.0, count * _SAMPLES_A_BUCKET / self.n_records)
        rng = np.random.default_rng(link.rank)
        drawn = [rng.choice(ids, int(share * len(ids)) + 1) for batch in batches for ids in batch[:2]]
        sample = np.sort(np.concatenate([ids for part in link.allgather(drawn) for ids in part]))
        self.cuts = sample[len(sample) * np.arange(1, count) // count].astype(np.int64)
        self.buckets: list[list[Entries]] = [[] for _ in range(self.per_shard)]
        self._outgoing = _both_directions(self.batches)
        return max(link.allgather(sum(-(-len(batch.sources) // _SWAP_RECORDS) for batch in batches)))

    def send(self) -> None:
        """Pass some records on to their owners."""
        parcels: list[dict[int, Entries]] = [{} for _ in range(self.link.count)]
        if (entries := next(self._outgoing, None)) is not None:
            buckets = np.searchsorted(self.cuts, entries.rows, side="right")
            order = np.argsort(buckets.astype(np.min_scalar_type(len(self.cuts))), kind="stable")
            for bucket, places in enumerate(np.split(order, np.cumsum(np.bincount(buckets))[:-1])):
                if len(places):
                    parcels[bucket // self.per_shard][bucket % self.per_shard] = entries.take(places)
        for parcel in self.link.all_to_all(parcels):
            for bucket, part in parcel.items():
                # Copies, because the arrays of one message share a buffer that would outlive them.
                self.buckets[bucket].append(Entries._make(a if a is None else a.copy() for a in part))

    def rows(self, merge: Merge | None) -> Rows:
        """Merge the records received."""
        del self._outgoing
        buckets, empty = self.buckets, np.zeros(0, np.int32)
        own = np.concatenate([distinct(np.concatenate([empty, *(e.rows for e in each)])) for each in buckets])
        known = own
        for bucket in buckets:
            known = distinct(np.concatenate([known, *(entries.columns for entries in bucket)]))
        if len(known) >= 2**31:
            raise InputError(f"one shard would refer to {len(known):,} vertices; use more workers")

        room = sum(len(entries.rows) for bucket in buckets for entries in bucket)
        columns, data, counts = np.empty(room, np.int32), np.empty(room), np.zeros(len(known), np.int64)
        place_of, used, self.n_zeros = _finder(known), 0, 0
        while buckets:
            if bucket := buckets.pop(0):
                keys, weights = self._merged(bucket, known, place_of, merge)
                columns[used : used + len(keys)], data[used : used + len(keys)] = keys, weights
                np.add.at(counts, keys >> 32, 1)
                used += len(keys)
        indptr = np.append(0, np.cumsum(counts[place_of(own)]))
        directory = Directory(
            self.link, self.cuts[self.per_shard - 1 :: self.per_shard], own.astype(np.int64)
        )
        return Rows.of_known(directory, known.astype(np.int64), data[:used], columns[:used], indptr)

    def _merged(
        self, bucket: list[Entries], known: Ints, place_of: Callable[[Ints], Ints], merge: Merge | None
    ) -> tuple[Ints, Floats]:
        """A bucket's distinct entries of positive weight, as ascending keys of places among `known`."""
        rows, columns = (place_of(np.concatenate([entries[end] for entries in bucket])) for end in (0, 1))
        given = [entries.weights for entries in bucket if entries.weights is not None]
        records = EdgeList(rows, columns, np.concatenate(given) if given else None, _Names(known))
        keys, loops = pair_keys(rows, columns), rows == columns
        keys[loops] = -1
        keys, weights = merge_records(records, keys, merge)
        positive = weights > 0
        self.n_loops += int(np.count_nonzero(loops))
        self.n_zeros += len(weights) - int(np.count_nonzero(positive))
        return keys[positive], weights[positive]

    def notes(self, rows: Rows) -> list[str]:
        """What was dropped or merged on all shards."""
        loops, zeros = (int(count) // 2 for count in self.link.total([self.n_loops, self.n_zeros]))
        return tally_notes(loops, self.n_records - loops - zeros - rows.n_entries // 2, zeros)


class _Names(list[int]):
    """Shows ids as plain integers in messages, without making a list of them all."""

    def __init__(self, ids: Ints) -> None:
        self.ids = ids

    def __getitem__(self, at: int) -> int:  # type: ignore[override]
        return int(self.ids[at])


def _both_directions(batches: dict[int, EdgeBatch]) -> Iterator[Entries]:
    """Each record followed by its mirror image. The batches are used up."""
    for at in list(batches):
        sources, targets, weights, _ = batches.pop(at)
        for start in range(0, len(sources), _SWAP_RECORDS):
            part = slice(start, start + _SWAP_RECORDS)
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
