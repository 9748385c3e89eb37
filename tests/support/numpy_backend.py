"""The CUDA backend with plain NumPy in place of the device, so that its policy runs without a GPU.

It is also the oracle for the other backends' block operations.
"""

import numpy as np
from scipy import sparse

from eigencut._eigen.backends.backend import CudaBackend
from eigencut._eigen.backends.cpu.multigrid import CoarsestLevel
from eigencut._eigen.backends.cuda.workspace import CudaWorkspace
from eigencut._eigen.backends.protocol import Gram, Residuals, Storage
from eigencut._eigen.precond.cycle import JacobiLevel


def image_of(operator, x):
    """A x in float64, by differences along edges, which keep it accurate for smooth x."""
    weights, x = operator.matrix.to_scipy(operator.size), x.astype(float)
    slopes = np.repeat(x, np.diff(weights.indptr), axis=0) - x[weights.indices]
    sums = sparse.csr_array((weights.data, np.arange(weights.nnz), weights.indptr), (len(x), weights.nnz))
    return sums @ slopes + (0 if operator.potential is None else operator.potential[:, None] * x)


class NumpyBlocks(Storage):
    """Computes in float64, and rounds to `dtype` whatever it stores."""

    lanes = 16

    def __init__(self, operator, dtype, preconditioner=None):
        self.operator, self.dtype, self.preconditioner, self.panels = operator, dtype, preconditioner, {}
        self.eps, self.bound, self.null_mass = float(np.finfo(dtype).eps), operator.bound, operator.null_mass
        self.masses = operator.masses[:, None]

    def _read(self, panels):
        return np.hstack([self.panels[panel] for panel in panels], dtype=float)

    def _write(self, panels, columns):
        self.panels.update(zip(panels, np.hsplit(columns.astype(self.dtype), len(panels)), strict=True))

    def columns(self, panel):
        return self.panels[panel].copy()

    def assign(self, panel, columns):
        self._write([panel], columns)

    def randomize(self, panels, seed=0):
        for panel in panels:
            noise = np.random.default_rng((seed, panel)).uniform(-0.5, 0.5, (self.operator.size, self.lanes))
            self.assign(panel, noise / np.sqrt(self.masses))

    def chebyshev_steps(self, current, previous, steps):
        for a, b, c in steps:
            x = self._read(current)
            rest = c * self._read(previous) if c else 0
            self._write(previous, a * image_of(self.operator, x) / self.masses + b * x + rest)
            current, previous = previous, current

    def gram(self, panels, known=0, in_float64=False):
        x = self._read(panels)
        upper = np.array([x.T @ image_of(self.operator, x), x.T @ (self.masses * x)])
        return Gram.from_upper(upper, self.masses[:, 0] @ x / self.operator.total_mass)

    def combine(self, sources, factor, offsets, targets, plus=()):
        self._write(targets, self._read(sources) @ factor + offsets + (self._read(plus) if plus else 0))

    def residuals(self, panels, values, into=(), in_float64=False):
        x = self._read(panels)
        r, image = image_of(self.operator, x) - self.masses * x * values, np.zeros_like(x)
        if into:
            self.preconditioner.solve(r, image)
            self._write(into, image)
        terms = r * r / self.masses, self.operator.diagonal[:, None] * x * x, r * image
        return Residuals.from_sums(np.sum(terms, axis=1), self.bound)

    def export(self, sources, factor, offsets, order):
        out = np.empty((len(order), len(offsets)))
        out[order] = np.sqrt(self.masses) * (self._read(sources) @ factor + offsets)
        return out


class NumpyInverse:
    def __init__(self, level):
        self.inverse = level.inverse

    def solve(self, rhs, x):
        x[:] = self.inverse @ rhs


class NumpyLevel(JacobiLevel):
    """Takes blocks of any width."""

    def __init__(self, level):
        super().__init__(numpy_hierarchy(level.below), level.eliminates, level.revisited is not None)
        self.operator, self.scales = level.operator, level.scales[:, None]
        self.prolongation = level.maps.prolongation.to_scipy(level.maps.coarse.size)
        positive = level.operator.matrix.to_scipy(level.operator.size).copy().maximum(0).sum(axis=1)
        self.divisors = (positive + (0 if level.operator.potential is None else level.operator.potential))[
            :, None
        ]

    def solve(self, rhs, x, from_zero=True):
        self._scratch.clear()
        super().solve(rhs, x, from_zero)

    def allocate(self, like):
        return np.empty_like(like), *np.empty((2, self.prolongation.shape[1], like.shape[1]))

    def relax(self, rhs, x, step, out):
        out[:] = (
            step * rhs / self.divisors
            if x is None
            else x + step * (rhs - image_of(self.operator, x)) / self.divisors
        )

    def residual(self, rhs, x, out):
        out[:] = rhs - image_of(self.operator, x)

    def restrict(self, fine, out):
        out[:] = self.prolongation.T @ fine

    def prolong(self, coarse, base, out):
        out[:] = self.prolongation @ coarse + self.scales * base


def numpy_hierarchy(level):
    return NumpyInverse(level) if isinstance(level, CoarsestLevel) else NumpyLevel(level)


class NumpyWorkspace(CudaWorkspace):
    def device_blocks(self, stage):
        preconditioner = numpy_hierarchy(self.multigrid) if stage.method == "multilevel" else None
        return NumpyBlocks(self.operator, stage.dtype, preconditioner)


class NumpyBackend(CudaBackend):
    fewest_vertices = 0

    def load(self, problem, first):
        return NumpyWorkspace(problem, problem.graph.traversal.order)
