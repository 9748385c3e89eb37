"""Numbering millions of byte strings without making a Python object for each."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy import uint64

from eigencut._runtime.jit import compiled
from eigencut._typing import Array, Ints

# Varies between processes, so that no file can be built to collide. The numbers do not depend on it.
_SEED = uint64(hash("eigencut") % 2**63)
_LOW, _HALF = uint64(0xFFFFFFFF), uint64(32)
_LOOK_AHEAD = 512


class Packed(NamedTuple):
    """Byte strings in 64-bit words: for each its length, then its bytes padded with zeros."""

    words: Array
    hashes: Array


def pack(data: Array, starts: Ints, ends: Ints) -> Packed:
    """Pack the strings ``data[start:end]`` of a byte array."""
    starts, lengths = starts.astype(np.uint32, copy=False), (ends - starts).astype(np.uint32, copy=False)
    # A word starts at every byte of this view.
    windows: Array = np.ndarray(len(data) + 1, "<u8", np.pad(data, (0, 8)), strides=(1,))
    packed = Packed(
        np.empty(len(starts) + int(((lengths + 7) // 8).sum()), uint64), np.empty(len(starts), np.uint32)
    )
    _pack(windows, starts, lengths, _SEED, *packed)
    return packed


class Interner:
    """Gives byte strings consecutive numbers, in order of first appearance.

    The pool holds each distinct string as `Packed` does, with its number above its length. A slot
    of the open-addressed table holds a hash above a place in the pool, or 0 when it is free.
    """

    def __init__(self) -> None:
        self._count, self._used = 0, 1
        self._slots = np.zeros(1, uint64)
        self._pool = np.zeros(1, uint64)

    def number(self, strings: Packed) -> Ints:
        """The number of each string."""
        if self._used + len(strings.words) > len(self._pool):
            self._pool = np.pad(self._pool[: self._used], (0, self._used + 2 * len(strings.words)))
        if 2 * (most := self._count + len(strings.hashes)) >= len(self._slots):
            taken, self._slots = self._slots[self._slots > 0], np.zeros(2 << most.bit_length(), uint64)
            _rehash(taken, self._slots)
        codes = np.empty(len(strings.hashes), np.int32)
        self._count, self._used = _intern(*strings, self._slots, self._pool, self._count, self._used, codes)
        return codes

    def distinct_items(self, dtype: np.dtype) -> Array:
        """The distinct strings, which must all be items of the given type."""
        padded = self._pool[1 : self._used].reshape(self._count, -1)[:, 1:].view(np.uint8)
        return padded[:, : dtype.itemsize].copy().view(dtype).ravel()

    def distinct_texts(self) -> list[str]:
        """The distinct strings, which must be UTF-8 without NUL characters."""
        words = self._pool[: self._used].copy()
        words[self._slots[self._slots > 0] & _LOW] = 0xFF  # a byte that UTF-8 never uses
        return words.tobytes().translate(bytes.maketrans(b"\xff", b"\0"), b"\0").decode().split("\0")[1:]


@compiled
def _pack(windows: Array, starts: Array, lengths: Array, seed: uint64, words: Array, hashes: Array) -> None:
    one, filled = uint64(1), uint64(0)
    for at in range(len(starts)):
        position, left = uint64(starts[at]), np.int64(lengths[at])
        words[filled], state = left, seed
        filled += one
        while left > 0:
            word = windows[position] & (~uint64(0) >> uint64(64 - 8 * min(int(left), 8)))
            state = (state ^ word) * uint64(0x9E3779B97F4A7C15)
            state ^= state >> _HALF
            words[filled] = word
            filled, position, left = filled + one, position + uint64(8), left - 8
        hashes[at] = (state * uint64(0xBF58476D1CE4E5B9)) >> _HALF


@compiled
def _rehash(taken: Array, slots: Array) -> None:
    mask = uint64(len(slots) - 1)
    for entry in taken:
        slot = (entry >> _HALF) & mask
        while slots[slot]:
            slot = (slot + uint64(1)) & mask
        slots[slot] = entry


@compiled
def _intern(
    words: Array, hashes: Array, slots: Array, pool: Array, count: int, used: int, codes: Ints
) -> tuple[int, int]:
    mask, one, start = uint64(len(slots) - 1), uint64(1), uint64(0)
    for at in range(len(hashes)):
        if at % _LOOK_AHEAD == 0:
            # Touch what the next strings will need, in short loops whose cache misses overlap.
            ahead = range(uint64(at), uint64(min(at + _LOOK_AHEAD, len(hashes))))
            for soon in ahead:
                slot = hashes[soon] & mask
                slot += uint64(slots[slot] >> _HALF != hashes[soon])
                codes[soon] = slots[slot & mask]
            for soon in ahead:
                codes[soon] = pool[np.uint32(codes[soon])]
        hashed, size = uint64(hashes[at]), (words[start] + uint64(15)) >> uint64(3)
        slot = hashed & mask
        while True:
            if not slots[slot]:
                slots[slot] = (hashed << _HALF) | uint64(used)
                for step in range(size):
                    pool[uint64(used) + step] = words[start + step]
                pool[used] |= uint64(count) << _HALF
                count, used = count + 1, used + int(np.int64(size))
            stored = slots[slot] & _LOW
            if slots[slot] >> _HALF == hashed and pool[stored] & _LOW == words[start]:
                difference = uint64(0)
                for step in range(one, size):
                    difference |= pool[stored + step] ^ words[start + step]
                if not difference:
                    break
            slot = (slot + one) & mask
        codes[at] = pool[stored] >> _HALF
        start += size
    return count, used
