"""Multigrid levels across shards, down to a graph small enough for rank 0's own hierarchy."""

from __future__ import annotations

from contextlib import suppress

import numpy as np
from scipy import sparse

from eigencut._eigen.backends.backend import LANES
from eigencut._eigen.backends.cpu import kernels
from eigencut._eigen.backends.cpu.blocks import ThreadedBlocks
from eigencut._eigen.backends.cpu.coarse_start import coarser_request, seed_unresolved, solve_roughly
from eigencut._eigen.backends.cpu.multigrid import CoarsestLevel, CpuLevel, hierarchy
from eigencut._eigen.backends.cpu.panels import empty_panels
from eigencut._eigen.backends.shards.aggregation import form_aggregates
from eigencut._eigen.backends.workspace import Request
from eigencut._eigen.operator import Csr, Operator
from eigencut._eigen.precond.aggregation import (
    MOST_KEPT,
    STRONG,
    galerkin_product,
    most_entries,
    smoothed_prolongation,
    strong_weights,
)
from eigencut._eigen.precond.cycle import JacobiLevel
from eigencut._eigen.ritz import Breakdown
from eigencut._graph.shards.halo import Halo, RowOwnership, distinct
from eigencut._graph.shards.rows import ShardRows
from eigencut._runtime.chunks import Chunks
from eigencut._runtime.communicator import SERIAL
from eigencut._typing import Array

#: A coarse graph of at most this many vertices belongs to rank 0 alone.
GATHERED_VERTICES = 50_000
# Fitted: the shards' terms of a coarse matrix overlap, and may have this many times the entries of their sum.
_MOST_OVERLAP = 6


class ShardLevel(JacobiLevel[Array]):
    """A level whose rows are spread over the shards. Its panels have room for the ghosts.

    The columns of `prolongation` are the coarse vertices that `halo` fetches.
    """

    def __init__(
        self,
        rows: ShardRows,
        operator: Operator,
        prolongation: Csr,
        halo: Halo,
        coarser: ShardLevel | CpuLevel | CoarsestLevel,
    ) -> None:
        super().__init__(coarser)
        self.rows, self.halo, self.below, self.prolongation = rows, halo, coarser, prolongation
        self.operator: Operator = operator
        self.restriction = Csr.of(prolongation.to_scipy(len(halo.wanted)).T.tocsr())
        self.restriction_chunks, self.ones = Chunks(self.restriction.indptr), np.ones(rows.size, np.float32)
        positive = operator.matrix._replace(data=operator.matrix.data.clip(0)).to_scipy(rows.weights.shape[1])
        self.divisors = positive.sum(axis=1) + (0 if operator.potential is None else operator.potential)

    def allocate(self, like: Array) -> tuple[Array, Array, Array]:
        below = self.below
        size = below.rows.weights.shape[1] if isinstance(below, ShardLevel) else below.operator.size
        coarse = empty_panels((2, size), like.dtype)
        return empty_panels(like.shape, like.dtype), coarse[0], coarse[1]

    def relax(self, rhs: Array, x: Array | None, step: float, out: Array) -> None:
        own, scales = out["row"][: self.rows.size], step / self.divisors[:, None]
        if x is None:
            np.multiply(rhs["row"][: len(own)], scales, out=own)
        else:
            self.residual(rhs, x, out)
            own *= scales
            own += x["row"][: len(own)]

    def residual(self, rhs: Array, x: Array, out: Array) -> None:
        self.rows.fill_ghosts(x["row"])
        self.operator.chunks.run(kernels.linear_residual, self.operator.arrays, rhs, x, out)

    def restrict(self, fine: Array, out: Array) -> None:
        terms = empty_panels((len(self.halo.wanted),), fine.dtype)
        self.restriction_chunks.run(kernels.transfer, self.restriction, fine, self.ones[:0], terms, terms)
        out["row"] = 0
        self.halo.deliver(terms["row"], out["row"])

    def prolong(self, coarse: Array, base: Array, out: Array) -> None:
        fetched = empty_panels((len(self.halo.wanted),), coarse.dtype)
        self.halo.fetch(coarse["row"], fetched["row"])
        self.operator.chunks.run(kernels.transfer, self.prolongation, fetched, self.ones, base, out)

    def coarse_start(self, request: Request) -> tuple[list[Array], float]:
        """Panels interpolated from rank 0's rough eigenvectors, if any; and their greatest value.

        Unlike one machine's, it does not iterate on the levels between, where every step waits for messages.
        """
        below, top, count = self.below, 0.0, request.panels
        if isinstance(below, ShardLevel):
            coarse, top = below.coarse_start(request)
        else:
            blocks = ThreadedBlocks(below.operator, 3 * count, LANES, preconditioner=below)
            if below.operator.size >= 4 * count * LANES:
                with suppress(Breakdown):
                    top = float(solve_roughly(below, blocks, coarser_request(request)).values[-1])
            top = self.rows.comm.broadcast(top)
            coarse = [blocks.columns(panel) for panel in range(count if top else 0)]
        prolongation = self.prolongation.to_scipy(len(self.halo.wanted))
        panels = [prolongation @ self.halo.fetch(columns) for columns in coarse]
        coupling = strong_weights(self.operator) / STRONG
        seed_unresolved(panels, coupling, self.operator.masses, top, self.rows.comm.rank)
        return panels, top


def shard_hierarchy(rows: ShardRows, operator: Operator) -> ShardLevel | None:
    """The finest level over a float32 operator; None if the graph does not shrink, or fills in."""
    comm = rows.comm
    ownership, aggregates = form_aggregates(rows, operator)
    if ownership.size > MOST_KEPT * rows.total_rows:
        return None
    gathered = ownership.size <= GATHERED_VERTICES
    ownership = RowOwnership.of_root(comm, ownership.size) if gathered else ownership

    # The one-machine kernels take the coarse vertices that this shard meets, numbered through from 0.
    met = distinct(aggregates)
    own = smoothed_prolongation(operator.matrix, np.searchsorted(met, aggregates).astype(np.int32), len(met))
    by_id = sparse.csr_array((own.data, met[own.indices], own.indptr), (rows.size, ownership.size))
    extended = sparse.vstack([by_id, *rows.halo.fetch_sparse(by_id)], format="csr")
    halo = Halo(ownership, distinct(extended.indices))
    columns = np.searchsorted(halo.wanted, extended.indices).astype(np.uint32)
    whole = Csr(extended.indptr.astype(own.indptr.dtype), columns, extended.data)
    prolongation = Csr(whole.indptr[: rows.size + 1], whole.indices[: len(own.data)], own.data)
    restriction = prolongation.to_scipy(len(halo.wanted)).T.tocsr()
    most = _MOST_OVERLAP * most_entries(len(operator.matrix.data))
    term = galerkin_product(Csr.of(restriction), operator, whole, most)
    if comm.allreduce(term is None, max) or term is None:
        return None
    coarse = ShardRows.assembled(halo, term[0].to_scipy(len(halo.wanted)))

    masses = halo.deliver(restriction @ operator.masses)
    potential = None if operator.potential is None else halo.deliver(restriction @ operator.potential)
    diagonal = coarse.weights.sum(axis=1) + (0 if potential is None else potential)
    if coarse.total_entries > most_entries(rows.total_entries) or comm.allreduce((diagonal <= 0).any(), max):
        return None
    matrix = Csr.of(coarse.weights.astype(np.float32))
    below = Operator(matrix, diagonal, masses, potential, SERIAL if gathered else comm)
    coarser = hierarchy(below, eliminating=False) if gathered else shard_hierarchy(coarse, below)
    if comm.allreduce(coarser is None, max) or coarser is None:
        return None
    return ShardLevel(rows, operator, prolongation, halo, coarser)
