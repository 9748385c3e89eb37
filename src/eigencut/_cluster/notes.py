"""What a clustering tells its user in words."""

from __future__ import annotations

import numpy as np

from eigencut._cluster.evidence import Candidate, Evidence
from eigencut._graph.graph import Graph

# Fitted: weights are taken for distances if, on a sample of this many edges, they have a correlation below
# this with the likeness of the two ends' rows. Fewer edges than the last number say nothing.
_SAMPLED_EDGES, _OPPOSED, _FEWEST_EDGES = 200, -0.4, 45

DISTANCES_NOTE = (
    "the heaviest edges join the least alike vertices, as if the weights were distances; "
    "weights must be similarities, such as exp(-(distance / scale)**2)"
)


def evidence_note(evidence: Evidence, k: int, n_groups: int) -> str:
    """Whether the clusters are real."""
    if evidence == "clear":
        return "the clusters are clear: far fewer ties run between them than chance would give"
    if n_groups == 1:
        arbitrary = (
            f", so the {k:,} clusters are an arbitrary division, or groups that overlap" if k > 1 else ""
        )
        return f"no groups were found: no cut is much cheaper than it would be without them{arbitrary}"
    if k == 1:
        return f"one cluster was asked for, but {n_groups:,} groups were found"
    if k > n_groups:
        return f"the evidence is weak: only {n_groups:,} groups were found, so some clusters divide a group"
    if evidence == "none":
        return f"the clusters follow none of the {n_groups:,} groups that were found"
    return "the evidence is weak: the clusters are not much better separated than their own halves"


def choice_note(candidates: list[Candidate], n_groups: int) -> str:
    """Why k was chosen, and what else to try if that is in doubt."""
    best, rivals = candidates[0], ", ".join(str(candidate.k) for candidate in candidates[1:4])
    reason = (
        "the number of groups with real boundaries"
        if best.k == n_groups
        else f"the nearest allowed to the {n_groups:,} groups"
    )
    doubt = f"; the choice is close, so consider k = {rivals} too" if rivals and best.strength < 1 else ""
    return f"chose k = {best.k:,}: {reason}{doubt}"


def looks_like_distances(graph: Graph) -> bool:
    """Whether heavy edges join vertices with unlike rows. With similarities it is the other way round."""
    weights = graph.weights
    if graph.rows.is_shard or graph.n_edges < _FEWEST_EDGES:
        return False
    edges = np.random.default_rng(0).integers(weights.nnz, size=_SAMPLED_EDGES)
    if np.ptp(sampled := weights.data[edges] / weights.data[edges].max()) < 1e-6:
        return False
    first, second = (
        weights[np.searchsorted(weights.indptr, edges, side="right") - 1],
        weights[weights.indices[edges]],
    )
    with np.errstate(all="ignore"):
        first.data, second.data = (rows.data / weights.data[edges].max() for rows in (first, second))
        # The cosine of the two rows, without the edge itself.
        lengths = [np.sqrt((rows * rows).sum(axis=1) - sampled**2) for rows in (first, second)]
        likeness = np.nan_to_num((first * second).sum(axis=1) / (lengths[0] * lengths[1]), posinf=0)
        return bool(np.corrcoef(sampled, likeness)[0, 1] < _OPPOSED)
