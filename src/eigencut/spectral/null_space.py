"""The eigenvectors of eigenvalue 0, written down from the components."""

import numpy as np

from eigencut.arrays import Floats, Ints


def fill_null_vectors(components: Ints, masses: Floats, out: Floats) -> None:
    """Write the first canonical null vectors into the columns of `out`.

    The first is the trivial vector, and each later one sets one component against those after it.
    Vertices of zero mass lie outside the domain, and get zero rows.
    """
    root = np.sqrt(masses)
    # Norms come from `hypot`, because sums of masses may overflow or underflow where their roots do not.
    peak = np.zeros(int(components.max()) + 1)
    np.maximum.at(peak, components, root)
    present = np.flatnonzero(peak)
    peak[peak == 0] = 1.0
    norms = (peak * np.sqrt(np.bincount(components, (root / peak[components]) ** 2)))[present]
    tails = np.hypot.accumulate(norms[::-1])[::-1]
    out[:, 0] = root / tails[0]
    for t in range(out.shape[1] - 1):
        own, later = components == present[t], components > present[t]
        column = np.zeros(len(root))
        column[own] = root[own] / norms[t] * (tails[t + 1] / tails[t])
        column[later] = root[later] / tails[t + 1] * -(norms[t] / tails[t])
        out[:, t + 1] = column
