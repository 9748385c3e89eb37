"""Kernels on panels, behind `ThreadedBlocks` and the multigrid levels. Most handle one `ChunkRange`.

They compute in the precision of the operator or of their scratch space, which may exceed the panels'.
`mass` is the operator's `mass_matrix`; Numba drops the branches on it when it compiles.
"""

from typing import Any, NamedTuple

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
def _rows(part: ChunkRange) -> range:
    """All rows of some chunks. Being unsigned, they spare Numba a test on every access."""
    bounds, first, last = part
    return range(np.uint64(bounds[first]), np.uint64(bounds[last]))


@subroutine
def _image(operator: OperatorArrays, x: Array, i: int | np.uint64) -> Any:
    """Row i of A x."""
    matrix, _, masses, potential = operator
    share = potential[i] if len(potential) else masses.dtype.type(0)
    return add_differences(matrix, x, i, times(share, load_as(x, i, masses)))


@subroutine
def _combined(storage: Array, terms: Combination, target: int, start: int, count: int, tile: Array) -> None:
    """Add the sources' part of `count` rows of a target to a tile."""
    sources, factor, _ = terms
    for source in range(len(sources)):
        add_product(storage[sources[source]], start, factor[target, source], (count + 3) & -4, tile)


@compiled
def recurrence_step(
    operator: OperatorArrays, x: Array, z: Array, step: tuple[float, float, float, float], part: ChunkRange
) -> None:
    """z = a M^-1 A x + b x + c z. A `weight` other than 0 is that of every edge, and spares reading them."""
    (matrix, diagonal, masses, _), (a, b, c, weight) = operator, step
    for i in _rows(part):
        own = load(x, i)
        if weight:
            image = fma(-weight, add_neighbors(matrix, x, i, zeros(z)), times(diagonal[i], own))
        else:
            image = _image(operator, x, i)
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
    masses, (scratch, grams, means), (bounds, first, last) = operator.masses, sums, part
    images, weighted = scratch[first, 0], scratch[first, 1]
    for chunk in range(first, last):
        for start in range(bounds[chunk], bounds[chunk + 1], TILE):
            count = min(TILE, bounds[chunk + 1] - start)
            for right in range(len(panels) - known):
                x, total = storage[panels[known + right]], zeros(images)
                for t in range(count):
                    own = load_as(x, start + t, masses)
                    store(images, t, _image(operator, x, start + t))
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
    bounds, first, last = part
    for start in range(bounds[first], bounds[last], TILE):
        count = min(TILE, bounds[last] - start)
        for target in range(len(targets)):
            tile, offset = scratch[first, target], load(terms.offsets, target)
            for t in range(count):
                added = load(storage[plus[target]], start + t) if len(plus) else zeros(tile)
                store(tile, t, fma(1.0, added, offset))
            _combined(storage, terms, target, start, count, tile)
        for target in range(len(targets)):
            tile, out = scratch[first, target], storage[targets[target]]
            for t in range(count):
                store(out, start + t, load(tile, t))


@compiled
def export(storage: Array, terms: Combination, scratch: Array, to: Export, part: ChunkRange) -> None:
    """Write the targets of a combination side by side."""
    offsets, (roots, order, plain, out), (bounds, first, last) = terms.offsets, to, part
    tile, lanes = scratch[first], plain.shape[2]
    for start in range(bounds[first], bounds[last], TILE):
        count = min(TILE, bounds[last] - start)
        for target in range(len(offsets)):
            for t in range(count):
                store(tile, t, load(offsets, target))
            _combined(storage, terms, target, start, count, tile)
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
    (_, diagonal, masses, _), value, (bounds, first, last) = operator, load(values, 0), part
    for chunk in range(first, last):
        square = scale = zeros(values)
        for i in _rows((bounds, chunk, chunk + 1)):
            own, image = load_as(x, i, masses), _image(operator, x, i)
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
def linear_residual(operator: OperatorArrays, rhs: Array, x: Array, out: Array, part: ChunkRange) -> None:
    """out = rhs - A x."""
    for i in _rows(part):
        store(out, i, fma(-1.0, _image(operator, x, i), load(rhs, i)))


@compiled
def gauss_seidel(
    operator: OperatorArrays, how: tuple[Array, int, int], rhs: Array, x: Array, part: ChunkRange
) -> None:
    """Solve each row of A x = rhs in turn, in the `direction` 1 or -1. An empty `rhs` stands for 0.

    A chunk is a run of rows (start, stop), which gets all its `sweeps` while it is in the cache.
    """
    (inverse_diagonal, direction, sweeps), (runs, first, last) = how, part
    for run in range(first, last):
        for _ in range(sweeps):
            begin = runs[run, 0] if direction > 0 else runs[run, 1] - 1
            for t in range(runs[run, 1] - runs[run, 0]):
                i = np.uint64(begin + direction * t)
                residual = fma(-1.0, _image(operator, x, i), load(rhs, i) if len(rhs) else zeros(x))
                store(x, i, fma(inverse_diagonal[i], residual, load(x, i)))


@compiled
def clear(x: Array, part: ChunkRange) -> None:
    """x = 0."""
    for i in _rows(part):
        store(x, i, zeros(x))


@compiled
def transfer(matrix: Csr, x: Array, scales: Array, base: Array, out: Array, part: ChunkRange) -> None:
    """out = matrix @ x, plus diag(scales) base if there are scales."""
    for i in _rows(part):
        start = times(scales[i], load(base, i)) if len(scales) else zeros(out)
        store(out, i, add_entries(matrix, x, i, start))


@compiled
def lift(inverse_pivots: Array, masses: Array, values: Array, x: Array, part: ChunkRange) -> None:
    """At an eliminated vertex, an eigenvector is its neighbours' mean times 1 + value * mass / degree."""
    for i in _rows(part):
        store(x, i, fma(times(inverse_pivots[i] * masses[i], load(values, 0)), load(x, i), load(x, i)))
