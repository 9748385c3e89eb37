"""Approximate neighbours of all rows: an inverted file, and then a beam search of the graph that it gives.

Rows are grouped in k-means cells, and each is scored against the few cells nearest to it, by matrix
products. That finds most neighbours. The rest are nearly always neighbours' neighbours, which a best-first
search reaches, as in HNSW's bottom layer (Malkov and Yashunin 2020). A sample of rows with known neighbours
sets the effort of both stages. No list depends on the order of the work, so threads change nothing.
"""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from scipy import sparse

from eigencut._graph.checks import compact
from eigencut._points.build.distance_bounds import DistanceBounds, members_of
from eigencut._points.build.exact import (
    Neighbors,
    ProductSearch,
    empty_lists,
    insert,
    merge_cell,
    merge_products,
)
from eigencut._points.build.geometry import DISTANCE_TIE, STAGE, distances_between, map_blocks
from eigencut._runtime.jit import compiled
from eigencut._typing import Array, Floats, Ints

# The share of the sample's true neighbours that must be found.
_SAMPLE_RECALL = 0.99
# The rest are fitted, on images, and on generated sheets and topics of 9 to 64 latent dimensions.
# A cell has about this many rows, or more where there would be over this many times sqrt(n) cells.
_CELL_ROWS, _CELLS_PER_ROOT = 256, 3
# The first probes are to cover this share of the neighbours.
_FIRST_RECALL = 0.94
# The graph joins a row to this many of its nearest, and to at most this many rows that list it.
_DEGREE, _REVERSE_DEGREE = 16, 32
# Costs count rows scored in a product. A distance measured by itself costs as much as this many, and the
# narrowest beam measures about this many distances for each of its places.
_DISTANCE_COST, _DISTANCES_PER_PLACE = 30, 5
# While too few are found, the beam or else the number of probes grows by this factor.
_GROWTH = 1.4
# A thread takes this many cells at a time. The beam search has this many blocks, with marks for all rows.
_CELLS_AT_ONCE, _BLOCKS = 4, 128


class _Index(NamedTuple):
    """What the beam search works on."""

    rows: Array
    cells: Ints  #: each row's own cell
    probes: Ints  #: the cells that each row was scored against
    lists: Ints  #: its nearest rows in those cells, itself among them
    indptr: Ints  #: with `listers`, in CSR form, the rows that list each row
    listers: Ints


def approximate_neighbors(exact: ProductSearch, sample: Ints, truth: Neighbors) -> Neighbors | None:
    """As many neighbours of each row as `truth` has for the sample; None if `exact` is the cheaper."""
    n, k = len(exact.rows), truth.indices.shape[1]
    bounds, queries = exact.in_float32, exact.rows[sample]
    radii, narrowest = truth.distances[:, -1:] * (1 + DISTANCE_TIE), max(k, _DEGREE)
    beam_cost = _DISTANCE_COST * _DISTANCES_PER_PLACE * narrowest
    budget = exact.rows_visited(queries, radii) - beam_cost
    if budget <= 0:
        return None
    centres, costs, recalls = _plan(bounds, sample, truth.indices)
    probed, n_probes = 0, int(np.searchsorted(recalls, _FIRST_RECALL)) + 1
    lists, scores = empty_lists(n, narrowest + 1)
    while n_probes < len(centres) and _GROWTH * costs[n_probes - 1] < budget:
        probes = _nearest_cells(bounds, centres, n_probes)
        if not probed:  # number the rows cell by cell, for the cache
            order = np.concatenate(members_of(probes[:, 0], len(centres)))
            rows, half_squares = bounds.rows.take(order, axis=0), bounds.half_squares[order]
            asked = order.argsort()[sample]
        probes = probes[order]
        _score_cells(rows, half_squares, probes[:, 0], probes.T[probed:], lists, scores)
        index, width = _Index(rows, probes[:, 0].copy(), probes, lists, *_listers(lists)), narrowest
        while width < n:
            indices, _, measured = _beam_search(index, asked, width)
            distances = distances_between(queries, exact.rows, order[indices[:, :k]])
            if (distances <= radii).mean() >= _SAMPLE_RECALL:
                return _search_all(index, order, k, width, bounds.unit)
            if _DISTANCE_COST * measured / len(sample) > costs[n_probes - 1]:  # more probes are the cheaper
                break
            width = int(_GROWTH * width)
        probed, n_probes = n_probes, math.ceil(_GROWTH * n_probes)
    return None


def _plan(bounds: DistanceBounds, sample: Ints, truth: Ints) -> tuple[Array, Floats, Floats]:
    """The cells' centres; and for 1, 2, ... probes, the cost for a row and the share of neighbours met."""
    n = len(bounds.rows)
    centres, shares = bounds.kmeans(min(n // _CELL_ROWS + 1, _CELLS_PER_ROOT * math.isqrt(n)))
    together = bounds.nearest(centres, bounds.cells.centres).argsort(kind="stable")  # for the cache
    centres, sizes = centres[together], n * shares[together]
    ranked = (bounds.half_squares_of(centres) - bounds.rows[sample] @ centres.T).argsort(axis=1)
    homes = bounds.nearest(bounds.rows[truth.ravel()], centres).reshape(truth.shape)
    ranks = np.take_along_axis(ranked.argsort(axis=1), homes, axis=1)
    recalls = np.bincount(ranks.ravel(), minlength=len(centres)).cumsum() / ranks.size
    return centres, len(centres) + sizes[ranked].mean(axis=0).cumsum(), recalls


def _nearest_cells(bounds: DistanceBounds, centres: Array, count: int) -> Ints:
    half_squares, numbers = bounds.half_squares_of(centres), np.arange(len(centres), dtype=np.int32)
    probes, scores = empty_lists(len(bounds.rows), count)

    def choose(block: slice) -> None:
        asking = np.arange(block.start, block.stop)
        merge_products(bounds.rows[block] @ centres.T, half_squares, numbers, asking, probes, scores)

    map_blocks(choose, len(probes), _CELL_ROWS, STAGE)
    return probes


def _score_cells(
    rows: Array, half_squares: Array, cells: Ints, ranks: Ints, lists: Ints, scores: Array
) -> None:
    """Merge into the list of row i the rows of the cells ranks[:, i].

    A row has one probe of each rank, so the cells of one rank can be worked on side by side.
    """
    members = members_of(cells, count := int(max(cells.max(), ranks.max())) + 1)

    def score(askers: list[Ints], block: slice) -> None:
        for cell, asking in zip(members[block], askers[block], strict=True):
            queries = rows.take(asking, axis=0)
            merge_cell(rows, half_squares, cell, queries, asking.astype(np.intp), lists, scores)

    for probed in ranks:
        map_blocks(partial(score, members_of(probed, count)), count, _CELLS_AT_ONCE, STAGE)


def _listers(lists: Ints) -> tuple[Ints, Ints]:
    n, nearest = len(lists), lists[:, 1 : _DEGREE + 1].ravel()
    forward = sparse.csr_array((np.ones(len(nearest), bool), nearest, _DEGREE * np.arange(n + 1)), (n, n))
    reverse = compact(forward).tocsc()
    return reverse.indptr, reverse.indices


def _search_all(index: _Index, order: Ints, k: int, width: int, unit: float) -> Neighbors | None:
    """The neighbours of all rows, in the caller's numbering and unit. None if one reaches fewer than k."""
    found = Neighbors(np.empty((len(order), k), np.int32), np.empty((len(order), k)))

    def search(block: slice) -> None:
        indices, squares, _ = _beam_search(index, np.arange(block.start, block.stop), width)
        found.indices[order[block]] = order[indices[:, :k]]
        found.distances[order[block]] = unit * np.sqrt(squares[:, :k], dtype=float)

    map_blocks(search, len(order), len(order) // _BLOCKS, STAGE)
    return found if np.isfinite(found.distances[:, -1]).all() else None


def _beam_search(index: _Index, asked: Ints, width: int) -> tuple[Ints, Array, int]:
    """The `width` nearest others found for some rows, their squared distances, and the number measured."""
    indices, squares = empty_lists(len(asked), width)
    row_marks, cell_marks = np.zeros((2, len(index.rows)), np.int32)
    queue = np.empty(index.lists.shape[1] + _DEGREE + _REVERSE_DEGREE, np.int32)
    return indices, squares, _search(index, asked, row_marks, cell_marks, queue, indices, squares)


@register_jitable(fastmath={"reassoc", "contract"}, _nrt=False)  # a sum in any order can be vectorised
def _squared_distance(rows: Array, first: int, second: int) -> float:
    total = np.float32(0)
    for column in range(rows.shape[1]):
        gap = rows[first, column] - rows[second, column]
        total += gap * gap
    return float(total)


@compiled
def _search(
    index: _Index, asked: Ints, row_marks: Ints, cell_marks: Ints, queue: Ints, indices: Ints, squares: Array
) -> int:
    """Measure a row's list anew, then the graph neighbours of each entry that stays in it, nearest first.

    Rows of the probed cells are passed over, since they lost to the list already.
    """
    rows, cells, probes, lists, indptr, listers = index
    measured = 0
    for at in range(len(asked)):
        row, seen, expanded, queued = asked[at], 2 * at + 1, 2 * at + 2, 0
        row_marks[row] = seen
        for cell in probes[row]:
            cell_marks[cell] = seen
        for other in lists[row]:
            queue[queued] = other
            queued += row_marks[other] < seen
            row_marks[other] = seen
        while True:
            for place in range(queued):
                square = _squared_distance(rows, row, queue[place])
                if square < squares[at, -1]:
                    insert(indices, squares, at, queue[place], square)
            measured, queued, rank = measured + queued, 0, 0
            while rank < indices.shape[1] and row_marks[indices[at, rank]] == expanded:
                rank += 1
            if rank == indices.shape[1] or squares[at, rank] == np.inf:
                break
            entry = indices[at, rank]
            row_marks[entry] = expanded
            # First the rows that the entry lists, then those that list it. The queue grows without a branch.
            for edge in range(-_DEGREE, min(indptr[entry + 1] - indptr[entry], _REVERSE_DEGREE)):
                other = np.uint32(lists[entry, -edge] if edge < 0 else listers[indptr[entry] + edge])
                queue[queued], mark = other, row_marks[other]
                queued += (mark < seen) & (cell_marks[np.uint32(cells[other])] != seen)
                row_marks[other] = mark if mark > seen else seen
    return measured
