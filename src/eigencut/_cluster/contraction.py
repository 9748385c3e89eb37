"""Running an in-memory routine on any graph: contract it until it fits one process, and carry labels back.

A contraction draws groups of vertices together. Cuts, volumes and sizes are all kept exactly, so what
improves the contracted graph improves the graph. A graph that fits one process is its own contraction.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from eigencut._cuts.scores import leaving_weights, overflow_scale
from eigencut._graph.graph import Graph
from eigencut._graph.shards.halo import Halo, RowOwnership, distinct
from eigencut._graph.shards.rows import ShardRows
from eigencut._multilevel.coarsen import GraphHierarchy, shuffled
from eigencut._multilevel.graph import WeightedGraph, contract, weighted_graph
from eigencut._multilevel.modularity import Moves, Parts, move_locally
from eigencut._runtime.context import report_progress
from eigencut._runtime.jit import kernel
from eigencut._runtime.lazy import cached_property
from eigencut._typing import Bools, Floats, Ints

Extra = TypeVar("Extra")

# The band around the cut is no wider than this many edges.
_MOST_HOPS = 64
# Shares of weight that leaves a cluster are told apart in this many grades.
_GRADES = 256
# Fitted: cells are formed at this resolution, so that they are finer than communities, in this many sweeps,
# in each of which this share of the vertices may move.
_CELL_RESOLUTION, _SWEEPS, _MOVING = 4.0, 6, 0.7
# Fitted: aggregation has stalled at a step that keeps more than this share of the graph.
_STALLED = 0.7
# Fitted: bands are made around the new cut this often, or until fewer than this share of their vertices move.
_MOST_BANDS, _SETTLED = 3, 0.005


class Contracted(NamedTuple):
    """What a routine gets. The routine may overwrite the labels."""

    #: The graph, whose masses are volumes. A routine may add coarser levels, which later routines find
    #: if the graph fits one process.
    cells: GraphHierarchy
    unit: float  #: what an edge of weight 1 weighs in the caller's graph
    squares: Floats  #: the sum of the squared edge weights at the vertices that each one stands for
    labels: list[Ints]

    @property
    def graph(self) -> WeightedGraph:
        return self.cells.levels[0]


class Contraction:
    """The way to run routines on one graph. All processes must call alike."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    @cached_property
    def _in_memory(self) -> tuple[Contracted, Ints | None]:
        """The graph as it is; or, if its own order would miss the cache, in this breadth-first one."""
        graph, unit = weighted_graph(self.graph.weights), float(self.graph.weights.data.max(initial=0))
        order = self.graph.traversal.order if graph.is_scattered(self.graph.traversal.widths.max()) else None
        graph = graph if order is None else graph.renumbered(order)
        return Contracted(GraphHierarchy([graph], []), unit, row_squares(graph.matrix, 1.0), []), order

    @cached_property
    def _on_root(self) -> Contraction | None:
        """A sharded graph that fits one process, on rank 0."""
        weights = self.graph.rows.gathered()
        return None if weights is None else Contraction(Graph.unchecked(weights))

    def run(
        self,
        routine: Callable[[Contracted], tuple[Ints, Extra]],
        labels: Sequence[Ints] = (),
        near_cut: bool = False,
    ) -> tuple[Ints, Extra]:
        """Run a routine on one process. Each vertex gets its group's label, and all processes get the extra.

        Where vertices must be drawn together, no group spans two parts of the first `labels`, which then
        stand in for the others too. Groups are even aggregates, so that parts can be split and merged.
        With `near_cut`, or if the edges do not dwindle, the vertices nearest to the cut stay alone instead,
        and the rest of each part becomes one vertex.
        """
        rows = self.graph.rows
        if not isinstance(rows, ShardRows):
            return self._run_in_memory(routine, list(labels))
        answer: tuple[Ints, Extra] | None = None
        if rows.fits_one_process:
            whole, gathered = self._on_root, [rows.gather(each) for each in labels]
            answer = whole.run(routine, gathered) if whole else None
            return rows.scatter(answer[0] if answer else None), rows.comm.broadcast(answer and answer[1])

        scale, parts = overflow_scale(self.graph), labels[0] if labels else np.zeros(rows.size, np.int32)
        heaviest = rows.comm.allreduce(rows.weights.data.max(initial=0), max)
        squares = row_squares(rows.weights, heaviest)
        table = np.column_stack([squares, self.graph.degrees * scale, np.ones(rows.size)])
        finest = _Level(rows, rows.weights.data * scale if scale < 1 else rows.weights.data, table, parts, [])
        aggregated = None if near_cut else _by_aggregates(finest, may_stall=bool(labels))
        coarsest = aggregated or _around_cut(finest, scale)
        if rows.comm.rank == 0:
            answer = routine(coarsest.for_routine(scale, heaviest, len(labels)))
        found = answer[0].astype(np.int32) if answer else np.zeros(0, np.int32)
        for halo, groups in reversed(coarsest.maps):
            found = halo.fetch(found)[groups]
        return found, rows.comm.broadcast(answer and answer[1])

    def refine(self, routine: Callable[[Contracted], Ints], labels: Sequence[Ints], is_mesh: bool) -> Ints:
        """`run` a routine that improves the first labels; on shards, several times over."""

        def improve(small: Contracted) -> tuple[Ints, float]:
            before, after = small.labels[0].copy(), routine(small)
            return after, np.count_nonzero(after != before) / len(before)

        if self.graph.rows.fits_one_process:
            return self.run(improve, labels)[0]
        for turn in range(0 if is_mesh else 1, _MOST_BANDS + 1):
            report_progress("refining", turn / (_MOST_BANDS + 1))
            found, moved = self.run(improve, labels, near_cut=turn > 0)
            labels = [found] * len(labels)
            if turn and moved < _SETTLED:
                break
        return labels[0]

    def _run_in_memory(
        self, routine: Callable[[Contracted], tuple[Ints, Extra]], labels: list[Ints]
    ) -> tuple[Ints, Extra]:
        whole, order = self._in_memory
        if order is None:
            return routine(whole._replace(labels=[each.copy() for each in labels]))
        found, extra = routine(whole._replace(labels=[each[order] for each in labels]))
        found[order] = found.copy()
        return found, extra


def row_squares(weights: sparse.csr_array, unit: float) -> Floats:
    """The sum of (weight / unit)^2 in each row."""
    sums = np.empty(weights.shape[0])
    _add_squares(weights.indptr, weights.data, unit, sums)
    return sums


@kernel
def _add_squares(indptr: Ints, weights: Floats, unit: float, out: Floats) -> None:
    for vertex in range(len(out)):
        total = 0.0
        for edge in range(indptr[vertex], indptr[vertex + 1]):
            total += (weights[edge] / unit) * (weights[edge] / unit)
        out[vertex] = total


class _Level(NamedTuple):
    """A contraction that is still on the shards."""

    rows: ShardRows
    weights: Floats
    table: Floats  #: each vertex's squares, volume and size
    labels: Ints
    #: For each step so far: the groups to fetch, and each vertex's place among them.
    maps: list[tuple[Halo, Ints]]

    def contracted(self, ownership: RowOwnership, groups: Ints) -> _Level:
        """One step further, given the group of each own vertex and ghost."""
        rows, halo = self.rows, Halo(ownership, distinct(groups))
        places, padding = np.searchsorted(halo.wanted, groups).astype(np.int32), (0, len(groups) - rows.size)
        indptr, table = np.pad(rows.weights.indptr, padding, "edge"), np.pad(self.table, (padding, (0, 0)))
        square = WeightedGraph(indptr, rows.weights.indices, self.weights, table)  # ghosts have empty rows
        term = contract(square, places, len(halo.wanted))
        coarse, labels = ShardRows.assembled(halo, term.matrix), np.zeros(len(halo.wanted), np.int32)
        labels[places[: rows.size]] = self.labels
        table, labels = halo.deliver(term.vertex_weights), halo.deliver(labels, combine=np.maximum)
        return _Level(coarse, coarse.weights.data, table, labels, [*self.maps, (halo, places[: rows.size])])

    def gathered(self, count: int, groups: Ints) -> _Level:
        """The last step, to `count` groups on rank 0, given the group of each own vertex."""
        return self.contracted(RowOwnership.of_root(self.rows.comm, count), self.rows.with_ghosts(groups))

    def for_routine(self, scale: float, finest_unit: float, n_labels: int) -> Contracted:
        (squares, volumes, sizes), heaviest = self.table.T, float(self.weights.max(initial=0)) or 1.0
        graph, unit = (
            weighted_graph(self.rows.weights, np.maximum(volumes / heaviest, 1e-300)),
            heaviest / scale,
        )
        graph.sizes[:] = sizes
        labels = [self.labels.copy() for _ in range(n_labels)]
        return Contracted(GraphHierarchy([graph], []), unit, squares * (finest_unit / unit) ** 2, labels)


def _by_aggregates(level: _Level, may_stall: bool) -> _Level | None:
    """Aggregate inside the parts until the graph fits rank 0, or no cells merge; None if it stalls."""
    resolution = _CELL_RESOLUTION
    while not (rows := level.rows).fits_one_process:
        level = level.contracted(*_cells(level, resolution))
        work = level.rows.total_rows + level.rows.total_entries
        if may_stall and work > _STALLED * (rows.total_rows + rows.total_entries):
            return None
        if level.rows.total_rows == rows.total_rows and (resolution := resolution / 2) < 1 / _CELL_RESOLUTION:
            break
    return level.gathered(level.rows.total_rows, level.rows.positions)


def _cells(level: _Level, resolution: float) -> tuple[RowOwnership, Ints]:
    """Cells of high modularity inside the parts: their owners, and the cell of each own vertex and ghost.

    Each process moves its own vertices, and learns of the others' moves between sweeps.
    """
    rows, volumes, regions = level.rows, level.table[:, 1], level.rows.with_ghosts(level.labels)
    graph = WeightedGraph(rows.weights.indptr, rows.weights.indices, level.weights, level.table)
    prices = np.full(regions.max(initial=0) + 1, resolution / rows.comm.allreduce(volumes.sum()))
    owners, cells = RowOwnership.numbered(rows.comm, rows.size), rows.positions
    rng = np.random.default_rng(rows.comm.rank)
    for _ in range(_SWEEPS):
        halo = Halo(owners, distinct(seen := rows.with_ghosts(cells)))
        labels = np.searchsorted(halo.wanted, seen).astype(np.int32)
        masses = halo.fetch(halo.deliver(np.bincount(labels[: rows.size], volumes, len(halo.wanted))))
        queue = shuffled(rows.size, rng)  # if all moved, neighbours on two shards would only swap cells
        queue = queue[rng.random(rows.size) < _MOVING]
        move_locally(graph, labels, Parts.of(masses), Moves(regions, prices), queue)
        cells = halo.wanted[labels[: rows.size]]
    halo = Halo(owners, distinct(cells))
    used = halo.deliver(np.ones(len(halo.wanted), np.int32), combine=np.maximum)
    numbered = RowOwnership.numbered(rows.comm, int(used.sum()))
    return numbered, rows.with_ghosts(
        owners.look_up(rows.comm.offset(int(used.sum())) + used.cumsum() - 1, cells)
    )


def _around_cut(level: _Level, scale: float) -> _Level:
    rows, band = level.rows, _band(level, scale)
    alone = RowOwnership.numbered(rows.comm, int(band.sum()))
    merged = rows.totals(level.labels, ~band) > 0
    groups = (alone.size + np.cumsum(merged) - 1)[level.labels]
    groups[band] = alone.ids
    return level.gathered(alone.size + int(merged.sum()), groups)


def _band(level: _Level, scale: float) -> Bools:
    """The vertices nearest to the cut, as many as fit one process.

    If even the boundary is too large, those come first that have most of their weight outside.
    """
    rows, degrees = level.rows, level.table[:, 1]
    band, budget = np.zeros(rows.size, np.bool_), rows.budget
    sides: Ints | Bools = level.labels
    for _ in range(_MOST_HOPS):
        leaving = leaving_weights(rows.weights, rows.with_ghosts(sides)) * scale
        layer = np.flatnonzero((leaving > 0) & ~band)
        grades = ((1 - leaving[layer] / degrees[layer]).clip(0) * _GRADES).astype(np.intp)
        spent = np.cumsum(
            rows.comm.allreduce(np.bincount(grades, rows.neighbor_counts[layer] + 1, _GRADES + 1))
        )
        # The grade that does not fit is thinned out evenly.
        shares = np.clip(1 - (spent - budget) / np.maximum(np.diff(spent, prepend=0), 1), 0, 1)
        band[layer] = (rows.first + layer) * (np.sqrt(5) - 1) / 2 % 1 < shares[grades]
        budget, sides = budget - spent[-1], band
        if budget <= 0 or not spent[-1]:
            break
    return band
