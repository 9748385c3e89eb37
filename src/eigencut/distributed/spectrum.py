"""The lowest eigenpairs of any graph on shards: null vectors written down, and components merged."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from eigencut._eigen.pairs import CanonicalPairs
from eigencut._eigen.solve import is_dense
from eigencut._eigen.work import Work
from eigencut._spectral.components import Column, merged_pairs
from eigencut._spectral.null_space import fill_null_vectors
from eigencut._spectral.spectrum import MAX_ENTRIES
from eigencut._typing import EPS, Bools, Floats, Ints
from eigencut._validation import Mode
from eigencut.distributed.components import Components
from eigencut.distributed.crew import Handle
from eigencut.distributed.eigenpairs import sharded_pairs
from eigencut.distributed.rows import Rows
from eigencut.distributed.shards import Shards
from eigencut.errors import InputError


class Solution(NamedTuple):
    """The fields of a `Spectrum`, with the vectors on the shards."""

    values: Floats
    vectors: Handle
    errors: Floats
    splits: bool
    solver: str
    converged: bool = True
    work: Work = Work()


def lowest_pairs(shards: Shards, k: int, mode: Mode, tol: float, include_isolates: bool = False) -> Solution:
    """The k lowest pairs, for a k that the graph has; see `spectrum`."""
    crew, values, errors = shards.crew, np.zeros(k), np.zeros(k)
    zeros = shards.n_components - (0 if include_isolates else shards.outside(mode))
    if max(shards.census.shares) * k > MAX_ENTRIES:
        raise InputError(
            f"k={k:,} eigenvectors are too many for shards this large; ask for fewer, or add workers"
        )
    vectors = crew.keep(
        _null_vectors,
        shards.rows,
        shards.components,
        mode,
        include_isolates,
        min(k, zeros),
        k,
        shards.overflow_scale,
    )
    if k <= zeros:
        return Solution(values, vectors, errors, 0 < k < zeros, "none")

    pieces = crew.keep(_pieces, shards.components)
    sizes = np.concatenate(crew.each(_piece_sizes, shards.components)).tolist()
    if is_dense(max(sizes), k - zeros) and max(sizes) ** 2 > MAX_ENTRIES:
        raise InputError(f"k={k:,} is most of the spectrum, which would take a dense matrix; ask for fewer")

    def solve(piece: int, count: int, tol: float) -> CanonicalPairs:
        whole = shards.n_components == 1
        part = shards if whole else shards.subset(crew.keep(np.equal, pieces, piece))
        return sharded_pairs(part, mode, count, tol, f"piece {piece}")

    def collect(columns: list[Column]) -> Any:
        for target, (piece, source, column) in enumerate(columns, zeros):
            crew.later(_copy_column, vectors, target, pieces, piece, source, column)
        return vectors

    merged = merged_pairs(sizes, solve, collect, k - zeros, tol)
    half_bound = 1.0 if mode == "normalized" else shards.census.greatest_degree
    values[zeros:], errors[zeros:] = (
        merged.values.clip(0, 2 * half_bound),
        merged.errors + 8 * EPS * half_bound,
    )
    return Solution(values, vectors, errors, merged.splits, merged.solver, merged.converged, merged.work)


def _pieces(components: Components) -> Ints:
    """The number of each vertex's component among those that have an edge, or -1."""
    return components.ranks(components.sizes > 1)


def _piece_sizes(components: Components) -> Ints:
    return components.sizes[components.sizes > 1]


def _copy_column(vectors: Floats, target: int, pieces: Ints, piece: int, source: Floats, column: int) -> None:
    members: Bools = pieces == piece
    vectors[members, target] = source[:, column]


def _null_vectors(
    rows: Rows,
    components: Components,
    mode: Mode,
    include_isolates: bool,
    count: int,
    width: int,
    scale: float,
) -> Floats:
    """A shard's rows of the first `count` null vectors, in a matrix of `width` columns.

    The components after those that get a vector count as one. Extra vertices, one for each
    component, carry the mass that it has on the other shards.
    """
    out = np.zeros((rows.size + count, width))
    if count:
        all_count = include_isolates or mode == "ratio"
        groups = components.ranks(all_count | (components.sizes > 1)).clip(0, count - 1)
        masses = rows.masses(mode)
        masses = (np.where(masses > 0, masses, 1.0) if include_isolates else masses) * scale
        shares = rows.link.allgather(np.bincount(groups, masses, count))
        elsewhere = np.delete(shares, rows.link.rank, axis=0).sum(axis=0)
        fill_null_vectors(np.append(groups, np.arange(count)), np.append(masses, elsewhere), out[:, :count])
    return out[: rows.size]


def residual_lengths(rows: Rows, vectors: Floats, values: Floats, mode: Mode) -> Floats:
    """See `Spectrum.residuals`."""
    masses = rows.masses(mode)
    roots, lengths = np.sqrt(np.where(masses > 0, masses, 1.0)), []
    for vector, value in zip(vectors.T, values, strict=True):
        x = vector / roots
        lengths.append(
            np.hypot.reduce(
                (rows.degrees * x - rows.weights @ rows.extended(x)) / roots - value * vector, initial=0
            )
        )
    return np.hypot.reduce(rows.link.allgather(lengths), axis=0, initial=0)
