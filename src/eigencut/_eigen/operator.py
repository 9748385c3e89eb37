"""An eigenproblem in the form that the kernels take: renumbered, scaled, and in one precision."""

from __future__ import annotations

import copy
import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import sparse

from eigencut._runtime.chunks import ChunkRange, Chunks
from eigencut._runtime.communicator import SERIAL, Communicator
from eigencut._runtime.jit import compiled
from eigencut._runtime.lazy import cached_property
from eigencut._typing import Array, Ints

if TYPE_CHECKING:
    from eigencut._eigen.problem import Eigenproblem

# Weights that are equal or keep their order are not copied, within this power of two of the best scale.
_FAIR_EXPONENT = 16
# A sweep is divided into at most this many runs of rows, of at least this length.
_MOST_RUNS, _SHORTEST_RUN = 64, 512


class Csr(NamedTuple):
    """A sparse matrix. Its indices are unsigned, which spares Numba a test on every access."""

    indptr: Ints
    indices: Ints
    data: Array

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Csr:
        """A view of SciPy's matrix."""
        return cls(unsigned(matrix.indptr), unsigned(matrix.indices), matrix.data)

    def to_scipy(self, columns: int) -> sparse.csr_array:
        """The reverse of `of`."""
        indptr, indices = (array.view(f"i{array.itemsize}") for array in self[:2])
        return sparse.csr_array((self.data, indices, indptr), (len(indptr) - 1, columns))


def unsigned(indices: Ints) -> Ints:
    """The same non-negative integers, seen as unsigned."""
    return indices.view(f"u{indices.itemsize}")


class OperatorArrays(NamedTuple):
    """What a kernel takes for an `Operator`. The potential is empty if there is none."""

    matrix: Csr
    diagonal: Array
    masses: Array
    potential: Array


class Operator:
    """This process's rows of A x = value M x (see `Eigenproblem`), in the precision of the weights `matrix`.

    Without a `potential` the graph is connected, and the constant vector is the only one of eigenvalue 0.
    `bound` is needed only if there are negative weights.
    """

    #: M, if `masses` is only its lumped form.
    mass_matrix: Csr | None = None
    #: The weight that all edges are known to have, or 0.
    common_weight = 0.0

    def __init__(
        self,
        matrix: Csr,
        diagonal: Array,
        masses: Array,
        potential: Array | None = None,
        comm: Communicator = SERIAL,
        bound: float = 0.0,
    ) -> None:
        self._store(matrix, diagonal, masses, potential)
        self.size, self.comm, self.chunks = len(masses), comm, Chunks(matrix.indptr)
        radii = self.diagonal if self.potential is None else self.diagonal - self.potential / 2
        self.bound = bound or 2 * float(comm.allreduce((radii / self.masses).max(initial=0), max))
        self.total_mass = float(comm.allreduce(self.masses.sum(dtype=np.float64)))
        #: 1' M 1 if the constant vector has eigenvalue 0, and otherwise 0.
        self.null_mass = self.total_mass if potential is None else 0.0

    def _store(self, matrix: Csr, diagonal: Array, masses: Array, potential: Array | None) -> None:
        self.matrix, self.dtype = matrix, matrix.data.dtype
        given = diagonal, masses, masses[:0] if potential is None else potential
        self.arrays = OperatorArrays(matrix, *(array.astype(self.dtype, copy=False) for array in given))
        self.diagonal, self.masses = self.arrays.diagonal, self.arrays.masses
        self.potential = None if potential is None else self.arrays.potential

    @cached_property
    def bandwidth(self) -> int:
        """The greatest difference between the numbers of two neighbours."""
        widths = np.zeros(self.chunks.count, np.int64)
        self.chunks.run(_find_widths, self.matrix, widths)
        return int(widths.max())

    def phases(self, reach: int = 1, shortest: int = _SHORTEST_RUN) -> list[Chunks]:
        """The even and the odd runs (start, stop) of at least `shortest` rows and `reach` bandwidths.

        Those of one phase are more than `reach` edges apart, so threads cannot change a sweep's result.
        """
        shortest = max(reach * self.bandwidth, shortest)
        runs = max(1, min(_MOST_RUNS, 4 * (self.size // (4 * shortest))))
        bounds = np.arange(runs + 1) * self.size // runs
        pairs = np.column_stack([bounds[:-1], bounds[1:]])
        return [Chunks.given(half.copy(), len(half)) for half in (pairs[::2], pairs[1::2])][:runs]

    @cached_property
    def float32(self) -> Operator:
        """The same operator with its arrays rounded."""
        rounded, matrix = copy.copy(self), self.matrix._replace(data=self.matrix.data.astype(np.float32))
        rounded._store(matrix, self.diagonal, self.masses, self.potential)
        if self.mass_matrix:
            rounded.mass_matrix = self.mass_matrix._replace(data=self.mass_matrix.data.astype(np.float32))
        return rounded


class ScaledProblem:
    """A problem's `operator`, scaled by powers of two, which change no digit.

    Its row i is vertex ``order[i]``; without an `order`, vertices keep their numbers. Its eigenvalues are of
    the order of 1 at most, and times `unit` they are the problem's. Its masses are centred on 1, so that
    their inverses are finite.
    """

    def __init__(self, problem: Eigenproblem, order: Ints | None = None) -> None:
        low, high = (math.frexp(mass)[1] for mass in problem.range_of(problem.masses))
        of_masses = of_matrix = -(low + high) // 2
        if not problem.normalized:
            of_masses, of_matrix = of_masses + 1, of_matrix + 1 - math.frexp(problem.bound / 2)[1]
        common_weight = _common_value(problem.rows.weights.data)
        is_copied = order is not None and not common_weight
        if not is_copied and max(abs(of_masses), abs(of_matrix)) <= _FAIR_EXPONENT:
            of_masses = of_matrix = 0
        mass_scale, scale = (math.ldexp(1.0, min(1000, exponent)) for exponent in (of_masses, of_matrix))

        matrix = Csr.of(problem.rows.weights)
        if order is not None:
            matrix = _renumbered(matrix, unsigned(order), scale, is_copied or scale != 1)
        elif scale != 1:
            matrix = matrix._replace(data=matrix.data * scale)
        self.order = np.arange(problem.rows.size, dtype=np.uint32) if order is None else unsigned(order)
        self.problem, self.unit = problem, mass_scale / scale
        diagonal = problem.diagonal.take(self.order) * scale
        masses = diagonal if problem.normalized else problem.masses.take(self.order) * mass_scale
        potential = None if problem.potential is None else problem.potential.take(self.order) * scale
        bound = problem.bound / self.unit if problem.signed or problem.consistent else 0.0
        self.operator = Operator(matrix, diagonal, masses, potential, problem.rows.comm, bound)
        self.operator.common_weight = common_weight * scale
        if problem.consistent:
            self.operator.mass_matrix = _renumbered(Csr.of(problem.consistent.matrix), self.order, mass_scale)


def _common_value(values: Array) -> float:
    is_common = len(values) and values[0] == values[len(values) // 2] and (values == values[0]).all()
    return float(values[0]) if is_common else 0.0


def _renumbered(old: Csr, order: Ints, scale: float, is_copied: bool = True) -> Csr:
    number, indptr = np.empty(len(order), np.uint32), np.empty_like(old.indptr)
    _lay_out(old.indptr, order, number, indptr)
    new = Csr(indptr, np.empty(len(old.data), np.uint32), np.empty(len(old.data) * is_copied))
    Chunks(indptr).run(_copy_rows, old, order, number, scale, new)
    return new if is_copied else new._replace(data=old.data)


@compiled
def _find_widths(matrix: Csr, widths: Ints, part: ChunkRange) -> None:
    (indptr, indices, _), (bounds, first, last), widest = matrix, part, 0
    for i in range(bounds[first], bounds[last]):
        for edge in range(indptr[i], indptr[i + 1]):
            widest = max(widest, abs(indices[edge] - i))
    widths[first] = widest


@compiled
def _lay_out(old_indptr: Ints, order: Ints, number: Ints, indptr: Ints) -> None:
    indptr[0] = 0
    for i in range(len(order)):
        number[order[i]] = i
        indptr[i + 1] = indptr[i] + old_indptr[order[i] + 1] - old_indptr[order[i]]


@compiled
def _copy_rows(old: Csr, order: Ints, number: Ints, scale: float, new: Csr, part: ChunkRange) -> None:
    bounds, first, last = part
    for i in range(bounds[first], bounds[last]):
        source = old.indptr[order[i]] - new.indptr[i]
        for edge in range(new.indptr[i], new.indptr[i + 1]):
            new.indices[edge] = number[old.indices[source + edge]]
            if len(new.data):
                new.data[edge] = scale * old.data[source + edge]
