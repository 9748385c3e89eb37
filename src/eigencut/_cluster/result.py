"""The result of `cluster`."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from eigencut._cluster.agglomeration import Merges
from eigencut._cluster.evidence import Candidate, Evidence
from eigencut._cluster.pipeline import lowest_pairs
from eigencut._cluster.tree import ClusterTree
from eigencut._eigen.solve import is_dense
from eigencut._graph.graph import Graph
from eigencut._graph.result import VertexResult
from eigencut._runtime.context import Device, session
from eigencut._runtime.lazy import cached_property
from eigencut._spectral.spectrum import Spectrum
from eigencut._typing import Array, Bools, Floats, Ints
from eigencut._validation import Mode

Method = Literal["auto", "refined", "lloyd", "recursive"]


class DeferredSolve(NamedTuple):
    """How to solve for eigenpairs that the labels did not need."""

    tol: float
    threads: int | None = None
    device: Device | None = None


class FoundGroups(NamedTuple):
    """The tree behind a clustering, kept for the report: see `ClusterPipeline`."""

    communities: Ints  #: of the vertices that were clustered
    tree: ClusterTree
    groups: Merges
    resolution: float


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(VertexResult):
    """Clusters, with the evidence for them.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        0 to k - 1 for the clusters. Isolates and then fragments follow, with a label each.
    k : int
    evidence : str
        ``"clear"``, ``"weak"`` or ``"none"``: how far the clusters beat those of a graph without groups.
    confidence : ndarray of shape (n,)
        From 0 to 1: the chance that a step of a short random walk from the vertex stays in its cluster.
        Wrongly placed vertices tend to be low.
    objective : float
        Ncut or RatioCut of the k clusters.
    isolates : ndarray
        The indices of the vertices without an edge that normalized mode leaves out.
    fragments : tuple of ndarray
        The vertex indices of each tiny component that was set aside.
    status : str
        ``"ok"``, or ``"no-positive-degree-vertices"`` if there was nothing to cluster.
    notes : tuple of str
        Whether the clusters are real, and what was done, in plain words.
    candidates : tuple of Candidate
        If k was chosen: pairs (k, strength), the chosen one first.
    """

    labels: Ints
    k: int
    evidence: Evidence
    confidence: Floats
    objective: float
    isolates: Ints
    fragments: tuple[Ints, ...]
    status: str
    notes: tuple[str, ...]
    candidates: tuple[Candidate, ...]
    mode: Mode
    method: Method
    _pairs: Spectrum | DeferredSolve | None = field(kw_only=True)
    _found: FoundGroups | None = field(default=None, kw_only=True)

    @cached_property
    def spectrum(self) -> Spectrum | None:
        """At least k eigenpairs, with zero rows at the vertices that were left out; None if k is 0.

        If the labels did not need them, they are computed when this is first read.
        """
        if not isinstance(solve := self._pairs, DeferredSolve):
            return solve
        with session(solve.threads, None, solve.device):
            clustered = np.bincount(self.graph.components, self.labels < self.k) > 0
            pairs = lowest_pairs(self.graph.on_components(clustered), self.k, self.mode, solve.tol)
        return on_whole_graph(pairs, self.graph, clustered)

    @property
    def lower_bound(self) -> float:
        """A value of the objective that no k clusters of these vertices can beat. It needs the `spectrum`."""
        return min(self.spectrum.lower_bound(self.k), self.objective) if self.spectrum else 0.0

    @property
    def has_spectrum(self) -> bool:
        """Internal: whether `spectrum` and `lower_bound` can be read without a solve."""
        return not isinstance(self._pairs, DeferredSolve) or "spectrum" in vars(self)

    def _entries(self) -> Array:
        return self.labels

    def _columns(self) -> dict[str, Array]:
        return {**super()._columns(), "confidence": self.confidence}

    def __repr__(self) -> str:
        n = len(self.labels)
        at_hand = self.has_spectrum or is_dense(n, 1)
        bound = f", lower_bound={self.lower_bound:.4g}" if at_hand else ""
        return f"Clustering({n:,} vertices, k={self.k}, objective={self.objective:.4g}{bound})"


def on_whole_graph(pairs: Spectrum, graph: Graph, chosen: Bools) -> Spectrum:
    """The eigenpairs of the chosen components, with zero rows at the others."""
    if chosen.all():
        return pairs
    vectors = np.zeros((graph.rows.size, len(pairs.values)))
    vectors[chosen[graph.components]] = pairs.vectors
    return replace(pairs, vectors=vectors, graph=graph)
