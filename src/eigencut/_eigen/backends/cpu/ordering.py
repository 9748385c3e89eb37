"""Vertex orders that speed up the filter on networks, where a breadth-first one gives little locality."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from eigencut._eigen.backends.cpu.blocks import ThreadedBlocks
from eigencut._eigen.chebyshev import chebyshev_coefficients
from eigencut._eigen.operator import Csr, Operator
from eigencut._typing import Ints

# Rows within which `_by_length` sorts: few enough that neighbours stay close in memory.
_RUN = 1024
# With more vertices than this, a panel no longer fits a processor's cache.
_CACHED_VERTICES = 400_000
# Fitted: columns of noise, the bits taken from each, and the degree and cutoff of their filter.
_LANES, _BITS, _STEPS, _CUTOFF = 4, 4, 12, 0.4


def filter_order(weights: sparse.csr_array, order: Ints) -> Ints:
    """Improve on a breadth-first order."""
    lengths = np.diff(weights.indptr)
    if len(order) > _CACHED_VERTICES:
        order = order.take(np.argsort(_community_keys(weights, lengths).take(order), kind="stable"))
    return _by_length(order, lengths)


def _community_keys(weights: sparse.csr_array, lengths: Ints) -> Ints:
    """Numbers that are close within a community: the interleaved bits of a few columns of diffused noise."""
    pattern = Csr.of(weights)._replace(data=np.ones(weights.nnz, np.float32))
    operator = Operator(pattern, lengths, np.maximum(lengths, 1))
    operator.common_weight = 1.0
    blocks = ThreadedBlocks(operator, 2, _LANES)
    blocks.randomize([0])
    blocks.chebyshev_steps([0], [1], chebyshev_coefficients(_CUTOFF, 2.0, _STEPS))
    spread = sum(((np.arange(2**_BITS) >> bit) & 1) << _LANES * bit for bit in range(_BITS))
    keys = np.zeros(len(lengths), np.uint16)
    for lane, column in enumerate(blocks.columns(_STEPS % 2).T):
        low, high = np.quantile(column[:: len(column) // 10_000 + 1], [0.02, 0.98])
        cells = ((column - low) * (2**_BITS / max(high - low, 1e-20))).clip(0, 2**_BITS - 1)
        keys |= np.asarray(spread << lane, np.uint16).take(cells.astype(np.uint8))
    return keys


def _by_length(order: Ints, lengths: Ints) -> Ints:
    """Sort short runs of an order by the length of their rows, so that the end of a row can be predicted."""
    runs = np.full((-(-len(order) // _RUN), _RUN), 255, np.uint8)
    runs.ravel()[: len(order)] = np.minimum(lengths, 255).astype(np.uint8).take(order)
    places = np.argsort(runs, axis=1, kind="stable") + _RUN * np.arange(len(runs))[:, None]
    return order.take(places.ravel()[: len(order)])
