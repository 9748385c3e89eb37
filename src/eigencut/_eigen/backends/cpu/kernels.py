"""Kernels behind `ThreadedBlocks`. Each handles chunks first..last - 1 of the rows.

They compute in the precision of `masses` or of their scratch space, which may exceed the panels'.
"""

from eigencut._eigen.backends.cpu.simd import (
    add_differences,
    add_gram,
    add_product,
    fma,
    load,
    load_as,
    store,
    times,
    zeros,
)
from eigencut._runtime.jit import compiled
from eigencut._typing import Array, Floats, Ints

#: Rows handled together by the dense kernels: few enough to stay in cache, and to sum in float32.
TILE = 128


@compiled
def advance(
    indptr: Ints, indices: Ints, weights: Array, masses: Array, ground: float, x: Array, z: Array,
    a: float, b: float, c: float, bounds: Ints, first: int, last: int,
) -> None:  # fmt: skip
    """z = a M^-1 L x + b x + c z."""
    for i in range(bounds[first], bounds[last]):
        own = load(x, i)
        image = add_differences(indptr, indices, weights, x, i, times(ground, own))
        rest = fma(b, own, times(c, load(z, i)) if c else zeros(z))
        store(z, i, fma(a / masses[i], image, rest))


@compiled
def products(
    indptr: Ints, indices: Ints, weights: Array, masses: Array, ground: float, storage: Array,
    panels: Ints, known: int, scratch: Array, grams: Array, sums: Array, bounds: Ints, first: int, last: int,
) -> None:  # fmt: skip
    """Add S_l' L S_r to grams[chunk, 0, r, l] and S_l' M S_r to grams[chunk, 1, r, l], for l <= r."""
    images, weighted = scratch[first, 0], scratch[first, 1]
    for chunk in range(first, last):
        for start in range(bounds[chunk], bounds[chunk + 1], TILE):
            count = min(TILE, bounds[chunk + 1] - start)
            for right in range(len(panels) - known):
                x, total = storage[panels[known + right]], zeros(images)
                for t in range(count):
                    own = load_as(x, start + t, masses)
                    store(
                        images, t, add_differences(indptr, indices, weights, x, start + t, times(ground, own))
                    )
                    store(weighted, t, times(masses[start + t], own))
                    total = fma(masses[start + t], own, total)
                store(sums[chunk], right, fma(1.0, total, load(sums[chunk], right)))
                for left in range(known + right + 1):
                    for kind in range(2):
                        out = grams[chunk, kind, right, left]
                        add_gram(storage[panels[left]], start, scratch[first, kind], count, out)


@compiled
def combine(
    storage: Array, sources: Ints, factor: Array, offsets: Array, plus: Ints, targets: Ints, scratch: Array,
    bounds: Ints, first: int, last: int,
) -> None:  # fmt: skip
    """Panel targets[t] = offsets[t] + panel plus[t] + the sum of panel sources[s] @ factor[t, s]."""
    for start in range(bounds[first], bounds[last], TILE):
        count = min(TILE, bounds[last] - start)
        for target in range(len(targets)):
            tile, offset = scratch[first, target], load(offsets, target)
            for t in range(count):
                store(
                    tile, t, fma(1.0, load(storage[plus[target]], start + t), offset) if len(plus) else offset
                )
            for source in range(len(sources)):
                add_product(storage[sources[source]], start, factor[target, source], (count + 3) & -4, tile)
        for target in range(len(targets)):
            tile, out = scratch[first, target], storage[targets[target]]
            for t in range(count):
                store(out, start + t, load(tile, t))


@compiled
def residual(
    indptr: Ints, indices: Ints, weights: Array, masses: Array, degrees: Array, ground: float, x: Array,
    values: Array, out: Array, sums: Array, bounds: Ints, first: int, last: int,
) -> None:  # fmt: skip
    """r = L x - M x diag(values) into `out`, if that has rows; r' M^-1 r and x' D x into sums[chunk]."""
    value = load(values, 0)
    for chunk in range(first, last):
        square = scale = zeros(values)
        for i in range(bounds[chunk], bounds[chunk + 1]):
            own = load_as(x, i, masses)
            image = add_differences(indptr, indices, weights, x, i, times(ground, own))
            row = fma(value, times(-masses[i], own), image)
            square = fma(row, times(1 / masses[i], row), square)
            scale = fma(own, times(degrees[i], own), scale)
            if len(out):
                store(out, i, row)
        store(sums[chunk], 0, square)
        store(sums[chunk], 1, scale)


@compiled
def dots(x: Array, y: Array, sums: Array, bounds: Ints, first: int, last: int) -> None:
    """The inner product of each column of x with that of y, into sums[chunk]."""
    for chunk in range(first, last):
        total = zeros(sums)
        for i in range(bounds[chunk], bounds[chunk + 1]):
            total = fma(load(x, i), load(y, i), total)
        store(sums, chunk, total)


@compiled
def export(
    storage: Array, sources: Ints, factor: Array, offsets: Array, roots: Floats, order: Ints,
    scratch: Array, plain: Floats, out: Floats, bounds: Ints, first: int, last: int,
) -> None:  # fmt: skip
    """Row order[i] of `out` = roots[i] times row i of the combination; `plain` is the view of `scratch`."""
    tile, lanes = scratch[first], plain.shape[2]
    for start in range(bounds[first], bounds[last], TILE):
        count = min(TILE, bounds[last] - start)
        for target in range(len(offsets)):
            for t in range(count):
                store(tile, t, load(offsets, target))
            for source in range(len(sources)):
                add_product(storage[sources[source]], start, factor[target, source], (count + 3) & -4, tile)
            for t in range(count):
                row, root = out[order[start + t], target * lanes :], roots[start + t]
                for lane in range(min(lanes, len(row))):
                    row[lane] = root * plain[first, t, lane]
