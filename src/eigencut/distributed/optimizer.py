"""The policy of `Optimizer`, carried out on shards. Vectors and labels are handles."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

from eigencut._cluster import choose_k as choice
from eigencut._cluster.degenerate_cuts import Survey, regularizer, survey_of
from eigencut._cluster.pipeline import Optimizer
from eigencut._cluster.rounding import roundings
from eigencut._multilevel.packing import onto_lightest
from eigencut._runtime.context import report_progress
from eigencut._spectral.spectrum import not_converged
from eigencut._typing import Floats, Ints
from eigencut._validation import Mode
from eigencut.distributed import digest
from eigencut.distributed.components import Components
from eigencut.distributed.crew import Handle
from eigencut.distributed.eigenpairs import sharded_regularized_pairs
from eigencut.distributed.link import LINK
from eigencut.distributed.rows import Rows
from eigencut.distributed.scores import totals
from eigencut.distributed.shards import Shards
from eigencut.distributed.spectrum import lowest_pairs

# Fine digests are made around the new cut this often, or until fewer than this share of their vertices move.
_MOST_DIGESTS, _SETTLED = 3, 0.005


class ShardedOptimizer(Optimizer):
    """Clusters a graph on shards that is all domain."""

    def __init__(self, shards: Shards, mode: Mode, guarded: bool) -> None:
        graph: Any = shards
        super().__init__(graph, mode, guarded)
        self.shards, self.crew = shards, shards.crew
        self._coarsens = False

    def labels(self, pairs: Any, k: int) -> Any:
        self._coarsens = pairs.solver == "multilevel"
        return super().labels(pairs, k)

    def pairs(self, count: int, tol: float) -> Any:
        found = lowest_pairs(self.shards, count, self.mode, tol)
        if not found.converged:
            raise not_converged(found.values, found.errors, tol)
        return found

    def _solve_regularized(self, count: int) -> tuple[Floats, Any]:
        tau = regularizer(self.crew.first(_mean_degree, self.shards.rows), self._frequencies())
        return sharded_regularized_pairs(self.shards, count, tau)

    def _ranked(self, values: Floats, vectors: Any, mode: Mode) -> list[choice.Candidate]:
        masses = self.crew.keep(Rows.masses, self.shards.rows, mode)
        return self.crew.first(choice.ranked_candidates, values, vectors, masses, LINK)

    def _roundings(self, vectors: Any, k: int, regularized: bool = False) -> list[Any]:
        both = self.crew.keep(roundings, vectors, k, regularized, LINK)
        return [self.crew.keep(itemgetter(at), both) for at in range(2)]

    def _frequencies(self) -> Ints:
        return self.crew.first(_frequencies, self.shards.rows)

    def _survey(self, labels: Any, k: int) -> Survey:
        sums = totals(self.shards, labels, k)
        return survey_of(sums.sizes, sums.ends, sums.cuts / np.maximum(sums.volumes, np.finfo(float).tiny))

    def _singletons(self) -> Any:
        return self.crew.keep(attrgetter("directory.positions"), self.shards.rows)

    def _whole_components(self, k: int) -> Any:
        sizes = np.concatenate(self.crew.each(attrgetter("sizes"), self.shards.components))
        return self.crew.keep(
            Components.looked_up, self.shards.components, onto_lightest(sizes.astype(float), np.zeros(k))
        )

    def _least_objective(self, starts: list[Any], values: Floats) -> Any:
        k = len(values)
        first, second = sorted(starts, key=lambda labels: totals(self.shards, labels, k).objective(self.mode))
        return self._refined(
            first, second, k, self.mode, partial(digest.lowered, values=values, mode=self.mode)
        )

    def _without_whiskers(self, start: Any, plain: Any, k: int) -> Any:
        return self._refined(start, plain, k, "normalized", partial(digest.freed_of_whiskers, k=k))

    def _refined(
        self, labels: Handle, hint: Handle, k: int, mode: Mode, improve: Callable[[digest.Digest], Ints]
    ) -> Handle:
        crew, shards = self.crew, self.shards
        groupings = [digest.around_cut]
        if not shards.fits_one_worker:
            groupings = [digest.by_aggregates] * self._coarsens + groupings * _MOST_DIGESTS
            hint = labels  # the other labels would not be constant on the groups
        for turn, grouping in enumerate(groupings):
            report_progress("refining", turn / len(groupings))
            groups = crew.keep(grouping, shards.rows, labels, k, shards.budget)
            outcome = crew.keep(
                digest.refine_in_digest,
                shards.rows,
                groups,
                labels,
                hint,
                mode,
                shards.overflow_scale,
                improve,
            )
            labels = hint = crew.keep(itemgetter(0), outcome)
            if crew.first(itemgetter(1), outcome) < _SETTLED and grouping is digest.around_cut:
                break
        return labels


def _mean_degree(rows: Rows) -> float:
    return float(rows.link.total((rows.degrees / rows.directory.size).sum()))


def _frequencies(rows: Rows) -> Ints:
    neighbours = np.diff(rows.weights.indptr)
    return rows.link.total(
        np.bincount(neighbours, minlength=max(rows.link.allgather(neighbours.max(initial=0))) + 1)
    )
