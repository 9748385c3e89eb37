"""Kernels on panels, behind `ThreadedBlocks` and the multigrid levels. Most handle one `ChunkRange`.

They compute in the precision of the operator or of their scratch space, which may exceed the panels'.
`mass` is the operator's `mass_matrix`; Numba drops the branches on it when it compiles.
"""

from typing import NamedTuple

import numpy as np

from eigencut._eigen.backends.cpu.simd import (
    add_differences,
    add_entries,
    add_gram,
    add_neighbors,
    add_product,
    fma,
    load,
    load_as,
    store,
    times,
    zeros,
)
from eigencut._eigen.operator import Csr, OperatorArrays
from eigencut._runtime.chunks import ChunkRange
from eigencut._runtime.hashing import scrambled
from eigencut._runtime.jit import compiled, subroutine
from eigencut._typing import Array, Floats, Ints

#: Rows handled together by the dense kernels: few enough to stay in cache, and to sum in float32.
TILE = 128
# Fitted: how many entries ahead a product calls for the rows that it will need.
_AHEAD = 24


class GramSums(NamedTuple):
    """Each chunk's room for a tile of A x and of M x, and its sums S' A x, S' M x and 1' M x."""

    scratch: Array
    grams: Array
    means: Array


class Combination(NamedTuple):
    """Target t is offsets[t] plus the sum of panel sources[s] @ factor[t, s]."""

    sources: Ints
    factor: Array
    offsets: Array


class Export(NamedTuple):
    """Row i, times roots[i], goes to row order[i] of `out`. `plain` is the scratch space as float64."""

    roots: Floats
    order: Ints
    plain: Floats
    out: Floats


@subroutine
def _ahead(matrix: Csr, i: int) -> int:
    left = len(matrix.indices) - np.int64(matrix.indptr[i + 1])
    return _AHEAD if left > _AHEAD else 0


@compiled
def recurrence_step(
    operator: OperatorArrays, x: Array, z: Array, step: tuple[float, float, float, float], part: ChunkRange
) -> None:
    """z = a M^-1 A x + b x + c z. A `weight` other than 0 is that of every edge, and spares reading them."""
    (matrix, diagonal, masses, potential), (a, b, c, weight) = operator, step
    bounds, first, last = part
    for i in range(bounds[first], bounds[last]):
        own, ahead = load(x, i), _ahead(matrix, i)
        if weight:
            image = fma(-weight, add_neighbors(matrix, x, i, ahead, zeros(z)), times(diagonal[i], own))
        else:
            image = add_differences(
                matrix, x, i, ahead, times(potential[i], own) if len(potential) else zeros(z)
            )
        rest = fma(b, own, times(c, load(z, i)) if c else zeros(z))
        store(z, i, fma(a / masses[i], image, rest))


@compiled
def noise(masses: Array, first_counter: int, columns: Array, part: ChunkRange) -> None:
    """Uniform noise over the root of the mass. Each word of it fills two lanes."""
    (bounds, first, last), words = part, columns.shape[1] // 2
    for i in range(bounds[first], bounds[last]):
        scale = 2.0**-32 / np.sqrt(masses[i])
        for t in range(words):
            word = scrambled(np.uint64(first_counter + i * words + t) * np.uint64(0x9E3779B97F4A7C15))
            columns[i, t], columns[i, words + t] = scale * np.int32(word), scale * (np.int64(word) >> 32)


@compiled
def gram(
    operator: OperatorArrays,
    mass: Csr | None,
    storage: Array,
    panels: Ints,
    known: int,
    sums: GramSums,
    part: ChunkRange,
) -> None:
    """Add S_l' A S_r to grams[chunk, 0, r, l] and S_l' M S_r to grams[chunk, 1, r, l], for l <= r."""
    (matrix, _, masses, potential), (scratch, grams, means), (bounds, first, last) = operator, sums, part
    images, weighted = scratch[first, 0], scratch[first, 1]
    for chunk in range(first, last):
        for start in range(bounds[chunk], bounds[chunk + 1], TILE):
            count = min(TILE, bounds[chunk + 1] - start)
            for right in range(len(panels) - known):
                x, total = storage[panels[known + right]], zeros(images)
                for t in range(count):
                    own = load_as(x, start + t, masses)
                    image = times(potential[start + t], own) if len(potential) else times(0.0, own)
                    store(images, t, add_differences(matrix, x, start + t, _ahead(matrix, start + t), image))
                    if mass is None:
                        store(weighted, t, times(masses[start + t], own))
                        total = fma(masses[start + t], own, total)
                    else:
                        store(weighted, t, add_entries(mass, x, start + t, zeros(images)))
                        total = fma(1.0, load(weighted, t), total)
                store(means[chunk], right, fma(1.0, total, load(means[chunk], right)))
                for left in range(known + right + 1):
                    for kind in range(2):
                        out = grams[chunk, kind, right, left]
                        add_gram(storage[panels[left]], start, scratch[first, kind], count, out)


@compiled
def combine(
    storage: Array, terms: Combination, plus: Ints, targets: Ints, scratch: Array, part: ChunkRange
) -> None:
    """Panel targets[t] = target t of the combination + panel plus[t]."""
    (sources, factor, offsets), (bounds, first, last) = terms, part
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
def export(storage: Array, terms: Combination, scratch: Array, to: Export, part: ChunkRange) -> None:
    """Write the targets of a combination side by side."""
    (sources, factor, offsets), (roots, order, plain, out), (bounds, first, last) = terms, to, part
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


@compiled
def eigen_residual(
    operator: OperatorArrays,
    mass: Csr | None,
    x: Array,
    values: Array,
    out: Array,
    sums: Array,
    part: ChunkRange,
) -> None:
    """r = A x - M x diag(values) into `out`, if that has rows; r' M^-1 r and x' diag(A) x into `sums`."""
    (matrix, diagonal, masses, potential), value = operator, load(values, 0)
    bounds, first, last = part
    for chunk in range(first, last):
        square = scale = zeros(values)
        for i in range(bounds[chunk], bounds[chunk + 1]):
            own = load_as(x, i, masses)
            image = add_differences(
                matrix,
                x,
                i,
                _ahead(matrix, i),
                times(potential[i], own) if len(potential) else times(0.0, own),
            )
            if mass is None:
                row = fma(value, times(-masses[i], own), image)
            else:
                row = fma(times(-1.0, value), add_entries(mass, x, i, zeros(values)), image)
            square = fma(row, times(1 / masses[i], row), square)
            scale = fma(own, times(diagonal[i], own), scale)
            if len(out):
                store(out, i, row)
        store(sums[chunk], 0, square)
        store(sums[chunk], 1, scale)


@compiled
def dots(x: Array, y: Array, sums: Array, part: ChunkRange) -> None:
    """The inner product of each column of x with that of y, into sums[chunk]."""
    bounds, first, last = part
    for chunk in range(first, last):
        total = zeros(sums)
        for i in range(bounds[chunk], bounds[chunk + 1]):
            total = fma(load(x, i), load(y, i), total)
        store(sums, chunk, total)


@compiled
def linear_residual(
    matrix: Csr, potential: Array, rhs: Array, x: Array, out: Array, part: ChunkRange
) -> None:
    """out = rhs - A x."""
    bounds, first, last = part
    for i in range(bounds[first], bounds[last]):
        start = times(-1.0, load(rhs, i))
        start = fma(potential[i], load(x, i), start) if len(potential) else start
        store(out, i, times(-1.0, add_differences(matrix, x, i, None, start)))


@compiled
def gauss_seidel(
    matrix: Csr, sweep: tuple[Array, Array, int], rhs: Array, x: Array, part: ChunkRange
) -> None:
    """Solve each row of A x = rhs in turn, in the `direction` 1 or -1. A chunk is a run (start, stop)."""
    (potential, inverse_diagonal, direction), (runs, first, last) = sweep, part
    for run in range(first, last):
        i = runs[run, 0] if direction > 0 else runs[run, 1] - 1
        for _ in range(runs[run, 1] - runs[run, 0]):
            start = times(-1.0, load(rhs, i))
            start = fma(potential[i], load(x, i), start) if len(potential) else start
            store(x, i, fma(-inverse_diagonal[i], add_differences(matrix, x, i, None, start), load(x, i)))
            i += direction


@compiled
def clear(x: Array, part: ChunkRange) -> None:
    """x = 0."""
    bounds, first, last = part
    for i in range(bounds[first], bounds[last]):
        store(x, i, zeros(x))


@compiled
def transfer(matrix: Csr, x: Array, scales: Array, base: Array, out: Array, part: ChunkRange) -> None:
    """out = matrix @ x, plus diag(scales) base if there are scales."""
    bounds, first, last = part
    for i in range(bounds[first], bounds[last]):
        start = times(scales[i], load(base, i)) if len(scales) else zeros(out)
        store(out, i, add_entries(matrix, x, i, start))
