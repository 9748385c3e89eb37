"""Spectral clustering."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from eigencut.arguments import Mode, check_choice, check_count, check_mode
from eigencut.arrays import Array, Ints
from eigencut.cuts.rounding import pivoted_labels
from eigencut.errors import InputError
from eigencut.graph.core import GraphLike, as_graph
from eigencut.results import VertexResult
from eigencut.runtime.session import Progress, session
from eigencut.spectral.spectrum import Spectrum, spectrum

Method = Literal["auto", "refined", "lloyd", "recursive"]


class Candidate(NamedTuple):
    """A possible number of clusters, and the evidence for it: 1 or more counts as clear."""

    k: int
    strength: float


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(VertexResult):
    """Clusters, with the evidence for them.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        0 to k - 1 for the clusters. Fragments and then isolates follow, with a label each.
    k : int
    objective, lower_bound : float
        Ncut or RatioCut of the k clusters, and a value that no k clusters of those vertices can beat.
    isolates : ndarray
        The indices of the vertices without an edge that were left out.
    fragments : tuple of ndarray
        The vertex indices of each tiny component that was set aside.
    status : str
        ``"ok"``, or ``"no-positive-degree-vertices"`` if there was nothing to cluster.
    spectrum : Spectrum or None
        The eigenpairs behind the bound, with one row for each vertex of `graph`.
    notes : tuple of str
        What was done, in plain words.
    candidates : tuple of Candidate
        If k was chosen: pairs (k, strength), best first.
    """

    labels: Ints
    k: int
    objective: float
    lower_bound: float
    isolates: Ints
    fragments: tuple[Ints, ...]
    status: str
    spectrum: Spectrum | None
    notes: tuple[str, ...]
    candidates: tuple[Candidate, ...]
    mode: Mode
    method: Method

    def _entries(self) -> Array:
        return self.labels

    def __repr__(self) -> str:
        return (
            f"Clustering({len(self.labels):,} vertices, k={self.k}, "
            f"objective={self.objective:.4g}, lower_bound={self.lower_bound:.4g})"
        )


def cluster(
    g: GraphLike | Spectrum,
    k: int | None = None,
    *,
    mode: Mode = "normalized",
    method: Method = "auto",
    normalize_rows: bool = False,
    threads: int | None = None,
    progress: Progress = None,
) -> Clustering:
    """Divide a graph into k clusters."""
    check_mode(mode)
    check_choice("method", method, get_args(Method))
    with session(threads, progress):
        graph = g.graph if isinstance(g, Spectrum) else as_graph(g)
        if graph.n_vertices == 0:
            raise InputError("the graph has no vertices, so there is nothing to cluster")
        masses = graph.masses(mode)
        domain, isolates = np.flatnonzero(masses), np.flatnonzero(masses == 0)
        m, labels = len(domain), np.arange(graph.n_vertices)
        if m == 0:
            status = "no-positive-degree-vertices"
            return Clustering(
                labels, 0, 0.0, 0.0, isolates, (), status, None, (), (), mode, method, graph=graph
            )
        if k is None:
            k = 1 + int(np.diff(spectrum(graph, min(m, 24), mode=mode).values, append=0).argmax())
        k = check_count("k", k, 1, m, f"there are only {m} vertices to cluster")
        pairs = spectrum(graph, k, mode=mode)
        labels[domain], labels[isolates] = (
            pivoted_labels(pairs.vectors[domain], k),
            k + np.arange(len(isolates)),
        )
        edges = graph.weights.tocoo()
        cuts = np.bincount(labels[edges.row], edges.data * (labels[edges.row] != labels[edges.col]), k)
        objective = float((cuts[:k] / np.bincount(labels, masses)[:k]).sum())
        bound = float((pairs.values - pairs.errors).clip(0).sum())
        return Clustering(
            labels, k, objective, bound, isolates, (), "ok", pairs, (), (), mode, method, graph=graph
        )
