"""From rows of eigenvectors to labels."""

import numpy as np
from scipy import linalg

from eigencut.arrays import Floats, Ints


def pivoted_labels(rows: Floats, k: int) -> Ints:
    """Label each row by the nearest of k axes, chosen by pivoted QR. No label is left unused."""
    pivots = linalg.qr(rows.T, mode="r", pivoting=True)[1][:k]
    left, _, right = linalg.svd(rows[pivots].T, full_matrices=False)
    labels = np.abs(rows @ (left @ right)).argmax(axis=1)
    labels[pivots] = np.arange(k)
    return labels
