"""Carrying labels and coordinates to new samples that come as rows of a precomputed matrix."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from eigencut._typing import Floats, Ints
from eigencut.sklearn.affinities import picks_matrix, precomputed_picks

# Derived from rounding: rows are the same when their fingerprints agree to this relative precision.
_SAME_ROW = 1e-13
# Derived: dividing by 1 - eigenvalue below this would magnify rounding errors beyond half the digits.
_NO_GAIN = 1e-8


@dataclass(frozen=True, eq=False, repr=False)
class RowExtension:
    """The counterpart of `Extension` for affinities, or distances, from new samples to the fitted ones.

    A row that repeats a fitted one stands for that sample, and gets its values back.
    """

    fingerprints: Floats  #: one for each distinct fitted row, ascending
    vertices: Ints  #: the first sample with each fingerprint
    eigenvalues: Floats  #: those of the coordinates that will be extended
    n_neighbors: int | None  #: None if rows are affinities; if they are distances, how many count

    @classmethod
    def of(cls, fitted: Any, eigenvalues: Floats, n_neighbors: int | None) -> RowExtension:
        """Remember the rows of the square matrix that was fitted."""
        fingerprints, vertices = np.unique(_fingerprints(fitted), return_index=True)
        return cls(fingerprints, vertices, eigenvalues, n_neighbors)

    def interpolate(self, rows: Any, coordinates: Floats) -> Floats:
        """Nystrom's extension: the eigen-equation gives x(new) = (weighted mean of x) / (1 - eigenvalue)."""
        damping = 1 - self.eigenvalues
        gains = np.divide(1, damping, out=np.zeros(len(damping)), where=np.abs(damping) > _NO_GAIN)
        return self._put_back_fitted(rows, (self._shares(rows) @ coordinates) * gains, coordinates)

    def vote(self, rows: Any, labels: Ints) -> Ints:
        """The cluster with the most affinity to each row; the largest one for a row without any."""
        votes = self._shares(rows) @ picks_matrix(labels[:, None], labels.max() + 1)
        votes.sum_duplicates()
        winners = np.where(np.diff(votes.indptr) > 0, votes.argmax(axis=1), np.bincount(labels).argmax())
        return self._put_back_fitted(rows, winners.astype(labels.dtype), labels)

    def _shares(self, rows: Any) -> sparse.csr_array:
        if self.n_neighbors is not None:
            rows = precomputed_picks(rows, self.n_neighbors)
        shares = sparse.csr_array(rows, dtype=np.float64, copy=True)
        np.maximum(shares.data, 0, out=shares.data)
        shares.eliminate_zeros()
        shares.data /= np.repeat(shares.sum(axis=1), np.diff(shares.indptr))
        return shares

    def _put_back_fitted(self, rows: Any, extended: Any, fitted: Any) -> Any:
        prints, known = _fingerprints(rows), self.fingerprints
        nearest = np.searchsorted(known, prints - _SAME_ROW * abs(prints)).clip(max=len(known) - 1)
        same = abs(known[nearest] - prints) <= _SAME_ROW * abs(prints)
        extended[same] = fitted[self.vertices[nearest[same]]]
        return extended


def _fingerprints(rows: Any) -> Floats:
    return rows @ np.random.default_rng(0).uniform(1, 2, rows.shape[1])
