"""The float64 check with which every iteration ends."""

from __future__ import annotations

import numpy as np

from eigencut.solvers.accuracy import Estimate, estimate
from eigencut.solvers.blocks import Blocks, Panels, Products, Residuals
from eigencut.solvers.ritz import Ritz, centred, rayleigh_ritz


def verify(
    blocks: Blocks, panels: Panels, into: Panels = (), stiffness: float | None = None
) -> tuple[Products, Ritz, Estimate, Residuals]:
    """Take a Rayleigh-Ritz step and measure residuals in float64, trusting nothing computed before.

    The panels are not changed, since that would round them again. They are all but Ritz vectors
    already, so each Ritz vector inherits the residuals of the columns that it is made of.
    """
    products = centred(blocks.products(panels, exact=True), blocks.null_mass)
    ritz = rayleigh_ritz(products, len(products.mass))
    lengths = products.mass.diagonal()
    residuals = blocks.residuals(panels, products.energy.diagonal() / lengths, into, exact=True)
    inherited = Residuals(*(np.abs(column) @ ritz.factor**2 for column in residuals))
    return products, ritz, estimate(ritz.values, inherited, stiffness), residuals
