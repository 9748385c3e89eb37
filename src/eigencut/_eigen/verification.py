"""The float64 check with which every iteration ends."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eigencut._eigen.backends.protocol import Blocks, Panels, Products, Residuals
from eigencut._eigen.ritz import Ritz, centred, rayleigh_ritz


class Verified(NamedTuple):
    """Float64 facts about some panels."""

    products: Products
    ritz: Ritz
    residuals: Residuals  #: of the columns
    inherited: Residuals  #: of the Ritz vectors


def verify(blocks: Blocks, panels: Panels, into: Panels = ()) -> Verified:
    """Take a Rayleigh-Ritz step and measure residuals in float64, trusting nothing computed before.

    The panels are not changed, since that would round them again. They are all but Ritz vectors
    already, so each Ritz vector inherits the residuals of the columns that it is made of.
    """
    products = centred(blocks.products(panels, exact=True), blocks.null_mass)
    ritz = rayleigh_ritz(products, len(products.mass))
    residuals = blocks.residuals(
        panels, products.energy.diagonal() / products.mass.diagonal(), into, exact=True
    )
    return Verified(products, ritz, residuals, Residuals._make(np.abs(residuals) @ ritz.factor**2))
