"""Eigenpairs of a connected graph on shards, in the canonical basis. Their vectors stay there."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from eigencut._eigen.canonical import canonical_rotation, group_ends, zero_length
from eigencut._eigen.convergence import Goal, Outcome, Verdict
from eigencut._eigen.fallback import Attempt, Ladder, Method, Rung
from eigencut._eigen.pairs import CanonicalPairs, Pairs, canonical_pairs
from eigencut._eigen.solve import Component, connected_pairs, is_dense
from eigencut._eigen.work import Tally
from eigencut._graph.graph import Graph
from eigencut._runtime.context import report_progress
from eigencut._spectral.regularized import regularized_pairs
from eigencut._typing import Floats, Ints
from eigencut._validation import Mode
from eigencut.distributed.blocks import RemoteBlocks, ShardBlocks, ShardLayout
from eigencut.distributed.crew import Crew, Handle
from eigencut.distributed.engine import ShardedEngine
from eigencut.distributed.halo import Directory
from eigencut.distributed.rows import Rows
from eigencut.distributed.shards import Shards
from eigencut.errors import ConvergenceError, Option, advice

_REPAIR_SWEEPS = 24


def sharded_pairs(shards: Shards, mode: Mode, count: int, tol: float, name: str) -> CanonicalPairs:
    """The `count` lowest non-trivial pairs. Their `vectors` are a handle, and their pivots are ids.

    One worker takes over, with the sturdier solvers that it has, where a graph that fits it is too
    small for a block, defeats the iterations, or has an eigenspace larger than the block.
    """
    crew, goal, tally = shards.crew, Goal(count, tol), Tally()
    engine = ShardedEngine(shards, mode, name)
    found = None
    if not (is_dense(shards.n_vertices, count) or (shards.fits_one_worker and not engine.narrow)):
        found = _iterate(shards, engine, goal, tally)
    if found is None:
        found = crew.keep(_on_one_worker, shards.rows, mode, count, tol)
    elif mode == "normalized":
        crew.later(_repair_light_rows, shards.rows, found)
    result = _with_vectors(crew.first(_with_vectors, found, None), crew.keep(_vectors, found))
    return result._replace(pairs=result.pairs._replace(work=tally.work + result.pairs.work))


def _iterate(shards: Shards, engine: ShardedEngine, goal: Goal, tally: Tally) -> Handle | None:
    ladder = Ladder(engine, goal, tally)
    # "factorized" is never offered: as the last of the list, it lets the others give up early.
    methods: list[Method] = ["filtered", "multilevel", "factorized"]
    attempt = ladder.climb(methods[methods.index(engine.resumed or "filtered") :])
    if not _meets(attempt, goal) and not shards.fits_one_worker:
        attempt = ladder.climb(["multilevel" if engine.offers(Rung("multilevel", False)) else "filtered"])
    converged, end = _meets(attempt, goal), goal.count
    if attempt and converged:
        found = attempt.outcome.estimate
        ends = group_ends(found.values, found.errors, found.scales)
        end = int(ends[np.searchsorted(ends, goal.count)])
    if shards.fits_one_worker and (
        not attempt or not converged or end == len(attempt.outcome.estimate.values)
    ):
        return None
    if attempt is None:
        raise ConvergenceError("every solver broke down in rounding error; narrow the range of the weights")
    pairs = _exported(shards.crew, engine, attempt, end, converged)
    return shards.crew.keep(_canonical, shards.rows, pairs, goal.count)


def _meets(attempt: Attempt[RemoteBlocks] | None, goal: Goal) -> bool:
    return attempt is not None and (
        attempt.outcome.verdict is Verdict.MET
        or goal.values_met(attempt.outcome.estimate, attempt.blocks.bound)
    )


def sharded_regularized_pairs(shards: Shards, k: int, tau: float, tol: float = 1e-3) -> tuple[Floats, Handle]:
    """As `regularized_pairs`, with the vectors left on the shards."""
    report_progress("regularising")
    crew = shards.crew
    if is_dense(shards.n_vertices, k):
        found = crew.keep(_regularized_on_one_worker, shards.rows, k, tau, tol)
    else:
        engine = ShardedEngine(shards, "normalized", "regularized", tau)
        attempt = Ladder(engine, Goal(k, tol, ties=False), Tally()).climb(["filtered"])
        if attempt is None or attempt.outcome.verdict is not Verdict.MET:
            raise ConvergenceError(
                advice("the regularised eigenvectors did not converge; use {}", Option("method", "refined"))
            )
        found = crew.keep(_without_trivial, _exported(crew, engine, attempt, k, True))
    return crew.first(tuple.__getitem__, found, 0), crew.keep(tuple.__getitem__, found, 1)


def _exported(
    crew: Crew, engine: ShardedEngine, attempt: Attempt[RemoteBlocks], count: int, converged: bool
) -> Handle:
    return crew.keep(
        _export, engine.layout, attempt.rung, attempt.blocks.handle, attempt.outcome, count, converged
    )


def _export(
    layout: ShardLayout, rung: Rung, blocks: ShardBlocks, outcome: Outcome, count: int, converged: bool
) -> Pairs:
    return layout.pairs(Attempt(rung, blocks, outcome), count, converged)


def _without_trivial(pairs: Pairs) -> tuple[Floats, Floats]:
    return pairs.values, np.ascontiguousarray(pairs.vectors[:, 1:])


def _vectors(found: CanonicalPairs) -> Floats:
    return found.pairs.vectors


def _with_vectors(found: CanonicalPairs, vectors: Any) -> CanonicalPairs:
    return found._replace(pairs=found.pairs._replace(vectors=vectors))


def _canonical(rows: Rows, pairs: Pairs, count: int) -> CanonicalPairs:
    return canonical_pairs(pairs, count, partial(_canonical_columns, rows.directory))


def _canonical_columns(directory: Directory, rows: Floats, count: int, noise: float) -> tuple[Floats, Ints]:
    """`canonical_columns` across shards: each in turn carries on from the pivot rows found so far."""
    link, zero = directory.link, zero_length(directory.size, noise)
    found = rows[:0], directory.ids[:0], np.zeros((count, rows.shape[1]))
    for rank in range(link.count):
        if rank == link.rank:
            rotation, places = np.zeros((count, rows.shape[1])), np.empty(count, np.int64)
            candidates = np.ascontiguousarray(np.vstack([found[0], rows]))
            places = places[: canonical_rotation(candidates, zero, rotation, places)]
            found = candidates[places], np.append(found[1], directory.ids)[places], rotation
        found = link.broadcast(found, rank)
        if len(found[1]) == count:
            break
    return found[2].T, found[1]


def _repair_light_rows(rows: Rows, found: CanonicalPairs) -> None:
    """Recompute, by Jacobi's method, the entries that are lost in a vector's error; see `light_rows`."""
    pairs, link = found.pairs, rows.link
    share = np.clip(1e4 * pairs.noise.max() ** 2, 1e-10, 1e-3)
    light = rows.degrees < share * link.total((rows.degrees / rows.directory.size).sum())
    if pairs.solver == "multilevel" or not link.total(np.count_nonzero(light)):
        return
    root, vectors = np.sqrt(rows.degrees), pairs.vectors
    steps = rows.weights[np.flatnonzero(light)]
    steps.data /= rows.degrees[light].repeat(np.diff(steps.indptr))
    noise, entries = np.maximum(100 * pairs.noise, 1e-7), vectors[light, 1:]
    lost, x = np.abs(entries) <= np.minimum(noise, 1e-2), vectors[:, 1:] / root[:, None]
    x[light] = np.where(lost, 0.0, x[light])
    with np.errstate(all="ignore"):
        for _ in range(_REPAIR_SWEEPS):
            x[light] = np.where(lost, steps @ rows.extended(x) / (1 - pairs.values), x[light])
        solved = x[light] * root[light, None]
    vectors[light, 1:] = np.where(np.abs(solved - entries) <= noise / 10, solved, entries)
    vectors[:] = vectors @ linalg.inv(linalg.cholesky(link.total(vectors.T @ vectors)))


def _on_one_worker(rows: Rows, mode: Mode, count: int, tol: float) -> CanonicalPairs:
    weights, ids, found, vectors = rows.gathered(), rows.link.gather(rows.directory.ids), None, None
    if weights is not None:
        graph = Graph.unchecked(weights)
        _, order, _, widths = graph.traversal
        whole = connected_pairs(
            Component(weights, graph.degrees, order, int(widths[0])), mode, count, tol, "auto"
        )
        found, vectors = (
            _with_vectors(whole._replace(pivots=np.concatenate(ids)[whole.pivots]), None),
            _vectors(whole),
        )
    return _with_vectors(rows.link.broadcast(found), rows.directory.shares(vectors))


def _regularized_on_one_worker(rows: Rows, k: int, tau: float, tol: float) -> tuple[Floats, Floats]:
    weights = rows.gathered()
    values, vectors = (
        (None, None) if weights is None else regularized_pairs(Graph.unchecked(weights), k, tau, tol)
    )
    return rows.link.broadcast(values), rows.directory.shares(vectors)
