"""Choosing the number of clusters from the lowest eigenpairs.

k clusters show in two ways: a gap after eigenvalue k that is wider than the gaps that follow, and k
eigenvectors that are nearly constant on each cluster. Either can mislead alone. A round cloud in d
dimensions has a gap after d + 1, and a path has fairly flat eigenvectors.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eigencut._cluster.degenerate_cuts import regularizer
from eigencut._cluster.rounding import Sample, furthest_axes, orthogonal_axes, pivot_rows, sample_rows
from eigencut._graph.local_rows import LocalRows
from eigencut._typing import Floats, Ints

# All the constants here are fitted.
#: The strength from which evidence is clear, and that below which it is no evidence at all.
CLEAR, FAINT = 1.0, 0.6
#: Beyond this many components, they are the clusters; and a choice needs this many more eigenpairs.
MOST_COMPONENTS, FEWEST_PAIRS = 40, 5
# A gap is compared with at least and at most this many later ones.
_FEWEST_LATER, _MOST_LATER = 3, 6
# Neither a gap's prominence nor the odds of a fit count beyond these; and their product at strength 1.
_MOST_PROMINENCE, _MOST_ODDS, _CLEAR_PRODUCT = 8.0, 1000.0, 11.0
_SHORTLIST = 5
# The eigenpairs in the first window, beyond the components: up to this size, and beyond it.
_WINDOW_SIZE, _SMALL_WINDOW, _LARGE_WINDOW = 10_000, 44, 28
#: The numbers of eigenpairs to try next, in turn, where groups may be too many for the first window.
WIDER_WINDOWS = (130, 400)
#: The strength from which a wider window is believed, since more gaps give chance more tries.
DECISIVE = 2.0
# A wider window needs this many vertices for each pair, and vectors of no more entries than this.
_FEWEST_PER_PAIR, _MOST_ENTRIES = 3, 5_000_000
# Up to this size a wider window costs too little to need a hint from the shape of the spectrum.
_CHEAP_SIZE = 2000
# The eigenvalues of a window full of groups rise less than this many times, and those of a surface more.
_LEVEL_RISE = 8.0


class Candidate(NamedTuple):
    """A possible number of clusters, and the evidence for it: 1 or more counts as clear."""

    k: int
    strength: float


def window(size: int, components: int) -> int:
    """How many eigenpairs to choose from: fewer where they are dear."""
    return min(size, components + (_SMALL_WINDOW if size <= _WINDOW_SIZE else _LARGE_WINDOW))


def may_hide_groups(values: Floats, degree_histogram: Ints, wider: int) -> bool:
    """Whether normalized eigenvalues may all belong to groups, and `wider` of them are worth computing.

    They are then all lower than random edges would make them, and do not climb as those of a mesh do.
    """
    size = int(degree_histogram.sum())
    if not (len(values) < wider <= min(size // _FEWEST_PER_PAIR, _MOST_ENTRIES // size)):
        return False
    level = values[-1] < _LEVEL_RISE * values[values > 0].min(initial=np.inf)
    return bool(level or size <= _CHEAP_SIZE) and _beyond_chance(values[-1], degree_histogram, 0.0)


def ranked_candidates(values: Floats, vectors: Floats, masses: Floats, rows: LocalRows) -> list[Candidate]:
    """Possible values of k, best first: the clear ones by the width of their gap, the rest by strength.

    One cluster is the stronger, the weaker the best case for more.
    """
    sample = sample_rows(vectors, rows.comm)
    return rows.comm.on_root(_rank, values, sample, rows.take(masses, sample.vertices), rows.total_rows)


def _rank(values: Floats, sample: Sample, masses: Floats, size: int) -> list[Candidate]:
    gaps, candidates = np.diff(values), []
    last = len(gaps) if len(values) == size else len(gaps) - _FEWEST_LATER
    counts = np.arange(2, min(last, size // 2) + 1)
    counts = counts[gaps[counts - 1] > 1e-9 * values[counts]]
    by_width, by_share = np.argsort(-gaps[counts - 1]), np.argsort(values[counts - 1] / values[counts])
    for k in np.union1d(counts[by_width[:_SHORTLIST]], counts[by_share[:_SHORTLIST]]).tolist():
        later = gaps[k : k + _MOST_LATER].max(initial=gaps[k - 1] / _MOST_PROMINENCE)
        strength = gaps[k - 1] / later * _odds_of_fit(sample, masses, k) / _CLEAR_PRODUCT
        candidates.append(Candidate(k, float(max(strength, CLEAR * (values[k - 1] == 0)))))
    strongest = max((candidate.strength for candidate in candidates), default=0.0)
    candidates.append(Candidate(1, FAINT**2 / max(strongest, FAINT**2 / _MOST_PROMINENCE)))
    return sorted(candidates, key=lambda c: (-gaps[c.k - 1] * (c.k > 1 and c.strength >= CLEAR), -c.strength))


def _odds_of_fit(sample: Sample, masses: Floats, k: int) -> float:
    """cos^2 / sin^2 of the widest angle between the first k eigenvectors and their clusters' indicators."""
    rows, weights = sample.rows[:, :k], np.sqrt(sample.counts)
    labels = furthest_axes(rows, orthogonal_axes(rows[pivot_rows(rows, k)]))
    indicators = np.zeros(rows.shape)
    indicators[np.arange(len(rows)), labels] = weights * np.sqrt(masses / masses.max())
    indicators /= np.maximum(np.linalg.norm(indicators, axis=0), 1e-150)
    basis = np.linalg.qr(rows * weights[:, None])[0]
    fit = np.linalg.svd(indicators.T @ basis, compute_uv=False)[-1] ** 2
    return float(fit / max(1 - fit, 1 / _MOST_ODDS))


def has_communities(regularized_values: Floats, degree_histogram: Ints) -> bool:
    """Whether the second regularised eigenvalue is well below what random edges would give it.

    `degree_histogram` counts the vertices that have each number of neighbours.
    """
    mean = float(np.average(np.arange(len(degree_histogram)), weights=degree_histogram))
    return _beyond_chance(regularized_values[1], degree_histogram, regularizer(mean, degree_histogram))


def _beyond_chance(value: float, degree_histogram: Ints, added: float) -> bool:
    """Whether an eigenvalue lies below the spectrum of a random graph with `added` on these degrees."""
    neighbours = np.arange(len(degree_histogram))
    mean = np.average(neighbours, weights=degree_histogram)
    kept = neighbours / np.maximum(neighbours + added, 1)
    edge = 2 * np.sqrt(np.average(kept**2, weights=degree_histogram) / mean)
    return bool(1 - value > 1.1 * edge)


def describe_choice(candidates: list[Candidate], pairs: int, regularized: bool) -> str:
    """A note on the choice, which says so if the evidence is weak."""
    best, rivals = candidates[0], [str(candidate.k) for candidate in candidates[1:4]]
    spectrum = " of the regularised spectrum" if regularized else ""
    if best.k == 1:
        reason = f"the lowest {pairs} eigenvalues{spectrum} show no clear groups"
    else:
        reason = f"the gap after eigenvalue {best.k}{spectrum} marks the clearest groups"
    doubt = f"; the evidence is weak, so consider k = {', '.join(rivals)} too" if rivals else ""
    return f"chose k = {best.k}: {reason}{doubt if best.strength < CLEAR else ''}"
