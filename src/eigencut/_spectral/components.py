"""The non-zero eigenvalues of a graph in several pieces: solve each, then merge."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from eigencut._eigen.canonical import TIE_WIDTH, group_ends
from eigencut._eigen.pairs import CanonicalPairs
from eigencut._eigen.solve import Component, Solver, connected_pairs
from eigencut._eigen.work import Work
from eigencut._graph.graph import Graph
from eigencut._typing import EPS, Floats, Ints
from eigencut._validation import Mode


class Merged(NamedTuple):
    """The lowest non-zero eigenvalues of a whole graph."""

    values: Floats
    errors: Floats
    vectors: Floats  #: the first columns are left for the null vectors
    splits: bool
    solver: str
    converged: bool
    work: Work


class Column(NamedTuple):
    """Where an eigenvector of the whole graph is found among its pieces' own."""

    piece: int
    vectors: Floats
    column: int


def nonzero_pairs(graph: Graph, mode: Mode, zeros: int, count: int, tol: float, solver: Solver) -> Merged:
    """The `count` lowest pairs after the `zeros` null ones, in the canonical basis."""
    if graph.n_components == 1:
        whole = Component(graph.weights, graph.degrees, graph.traversal.order, int(graph.traversal.widths[0]))
        pairs, _, splits = connected_pairs(whole, mode, count, tol, solver)
        return Merged(
            pairs.values, pairs.errors, pairs.vectors, splits, pairs.solver, pairs.converged, pairs.work
        )

    members, pieces = zip(*_pieces(graph), strict=True)

    def solve(piece: int, count: int, tol: float) -> CanonicalPairs:
        found = connected_pairs(pieces[piece], mode, count, tol, solver)
        return found._replace(pivots=members[piece][found.pivots])

    def collect(columns: list[Column]) -> Floats:
        vectors = np.zeros((graph.n_vertices, zeros + count))
        for target, (piece, source, column) in enumerate(columns, zeros):
            vectors[members[piece], target] = source[:, column]
        return vectors

    return merged_pairs([len(vertices) for vertices in members], solve, collect, count, tol)


def merged_pairs(
    sizes: Sequence[int],
    solve: Callable[[int, int, float], CanonicalPairs],
    collect: Callable[[list[Column]], Floats],
    count: int,
    tol: float,
) -> Merged:
    """The `count` lowest non-trivial pairs among components of these sizes.

    ``solve(piece, count, tol)`` gives one component's pairs, with pivots in the whole graph's
    numbering, and `collect` puts the chosen vectors side by side.
    """
    counts = [min(count, size - 1) for size in sizes]
    solved = [solve(piece, wanted, tol) for piece, wanted in enumerate(counts)]
    work = sum((piece.pairs.work for piece in solved), Work())
    if tol > EPS:
        for piece in _Ranking(solved, count).doubtful():
            solved[piece] = solve(piece, counts[piece], EPS)
            work += solved[piece].pairs.work
    ranking = _Ranking(solved, count)

    chosen = ranking.canonical_order()[:count]
    places = zip(ranking.pieces[chosen].tolist(), ranking.columns[chosen].tolist(), strict=True)
    vectors = collect([Column(piece, solved[piece].pairs.vectors, column + 1) for piece, column in places])
    largest = solved[int(np.argmax(sizes))].pairs
    splits = ranking.end > count or any(
        solved[piece].splits and column == count - 1
        for piece, column in zip(ranking.pieces, ranking.columns, strict=True)
    )
    converged = all(piece.pairs.converged for piece in solved)
    values, errors = ranking.values[:count], ranking.errors[:count]
    return Merged(values, errors, vectors, splits, largest.solver, converged, work)


def _pieces(graph: Graph) -> Iterator[tuple[Ints, Component]]:
    """Each component that has an edge: its vertices in ascending order, and the graph on them."""
    labels, order, starts, widths = graph.traversal
    grouped = np.argsort(labels, kind="stable")
    local = np.empty(graph.n_vertices, np.int32)
    local[grouped] = np.arange(graph.n_vertices) - np.repeat(starts[:-1], np.diff(starts))
    rows = graph.weights[grouped]
    for piece in np.flatnonzero(np.diff(starts) > 1):
        first, last = starts[piece : piece + 2].tolist()
        indptr = rows.indptr[first : last + 1]
        entries = slice(indptr[0], indptr[-1])
        parts = rows.data[entries], local[rows.indices[entries]], indptr - indptr[0]
        weights, vertices = sparse.csr_array(parts, shape=(last - first,) * 2), grouped[first:last]
        yield (
            vertices,
            Component(weights, graph.degrees[vertices], local[order[first:last]], int(widths[piece])),
        )


class _Ranking:
    """All pieces' eigenvalues, ascending, up to the `end` of the eigenspace that holds number `count`."""

    def __init__(self, solved: list[CanonicalPairs], count: int) -> None:
        table = [
            (*pairs[:3], np.full(len(pivots), piece), np.arange(len(pivots)), pivots)
            for piece, (pairs, pivots, _) in enumerate(solved)
        ]
        joined = [np.concatenate(column) for column in zip(*table, strict=True)]
        order = np.argsort(joined[0], kind="stable")
        ends = group_ends(*(column[order] for column in joined[:3]))
        self.end = int(ends[np.searchsorted(ends, count)])
        self.groups = np.searchsorted(ends, np.arange(self.end), side="right")
        kept = (column[order[: self.end]] for column in joined)
        self.values, self.errors, self.scales, self.pieces, self.columns, self.pivots = kept

    def doubtful(self) -> list[int]:
        """The pieces that must be solved more accurately to tell whether they share an eigenvalue."""
        linked = (np.diff(self.groups) == 0) & (np.diff(self.pieces) != 0)
        shared = np.isin(self.groups, self.groups[1:][linked])
        return np.unique(self.pieces[shared & (self.errors > TIE_WIDTH / 4 * self.scales)]).tolist()

    def canonical_order(self) -> Ints:
        """An eigenspace's canonical basis is that of its parts in each piece, in order of pivot."""
        return np.lexsort((self.pivots, self.groups))
