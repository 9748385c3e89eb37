"""Putting columns on one scale, and telling when that is needed."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from eigencut._points.build.geometry import with_entries
from eigencut._points.build.point_set import PointRows, PointSet
from eigencut._typing import Floats
from eigencut.errors import Message, Option

# Fitted: a column swamps the others if it varies this many times as much as their median one, and if
# neighbours then differ in those by this share of what any two points do. This many edges are sampled.
_SWAMPING, _IGNORED, _SAMPLE = 20.0, 0.5, 1000
# Derived: a column whose deviation is below this share of its largest entry varies by rounding alone.
_CONSTANT = 1e-14


class Scaling(NamedTuple):
    """Each column is standardised as (x - mean) / deviation."""

    means: Floats  #: zeros for sparse points, which centring would fill
    deviations: Floats  #: 1 for a constant column

    @classmethod
    def of(cls, rows: PointRows) -> Scaling:
        """The scaling that standardises these rows."""
        peaks = abs(rows).max(axis=0)
        peaks = (peaks.toarray() if sparse.issparse(rows) else peaks).astype(np.float64)
        peaks[peaks == 0] = 1
        small = cls(np.zeros(len(peaks)), peaks).applied(rows)  # its squares cannot overflow
        means = small.mean(axis=0)
        if sparse.issparse(rows):
            means, deviations = 0 * means, np.sqrt(((small * small).mean(axis=0) - means**2).clip(0))
        else:
            deviations = small.std(axis=0)
        return cls(means * peaks, np.where(deviations > _CONSTANT, deviations * peaks, 1.0))

    def applied(self, rows: PointRows) -> PointRows:
        """New rows, standardised."""
        if sparse.issparse(rows) and not self.means.any():
            return with_entries(rows, rows.data / self.deviations[rows.indices])
        return ((rows.toarray() if sparse.issparse(rows) else rows) - self.means) / self.deviations


def swamping_note(points: PointSet, weights: sparse.csr_array) -> Message | None:
    """Advice to standardise, if one column makes the graph with these weights ignore most of the others."""
    rows = points.rows
    if sparse.issparse(rows) or rows.shape[1] < 2 or not weights.nnz:
        return None
    edges = np.random.default_rng(0).integers(weights.nnz, size=_SAMPLE)
    ends = np.searchsorted(weights.indptr, edges, side="right") - 1, weights.indices[edges]
    first, second = (rows[each].astype(np.float64) for each in ends)
    near, far = np.abs(first - second).mean(axis=0), np.abs(first - np.roll(second, 1, axis=0)).mean(axis=0)
    widest = int(far.argmax())
    others = np.setdiff1d(np.flatnonzero(far), widest)
    if not len(others) or far[widest] < _SWAMPING * np.median(far[others]):
        return None
    if np.median(near[others] / far[others]) < _IGNORED:
        return None
    name = widest if points.columns is None else points.columns[widest]
    return Message(
        f"column {name!r} varies so much more than most others that they hardly count; "
        "if their units differ, standardise them with ",
        Option("standardize", True),
    )
