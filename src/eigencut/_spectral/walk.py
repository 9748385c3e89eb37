"""The random walk on a graph: its transitions, stationary laws and periods."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from eigencut._graph.graph import Graph, GraphLike, as_graph
from eigencut._graph.operators import transitions, unit_by_group
from eigencut._graph.vertex_data import vertex_numbers
from eigencut._runtime.context import Progress, session
from eigencut._runtime.lazy import cached_property
from eigencut._spectral.powers import Powers
from eigencut._typing import Floats, Ints
from eigencut._validation import check_count
from eigencut.errors import InputError

# How far from 1 the sum of a float64 law may be, and how far apart two equal masses.
_MASS_SLACK = 1e-9


class Laws(Sequence[Floats]):
    """Laws with disjoint supports, each made dense only when it is asked for."""

    def __init__(self, rows: sparse.csr_array) -> None:
        self._rows = rows
        self.shape = rows.shape

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, index: Any) -> Any:
        picked = self._rows[index]
        return picked.toarray() if sparse.issparse(picked) else picked

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.asarray(self._rows.toarray(), dtype)

    def tocsr(self) -> sparse.csr_array:
        """All the laws, as the rows of a sparse matrix."""
        return self._rows.copy()

    def __repr__(self) -> str:
        return f"Laws({len(self):,} of length {self.shape[1]:,})"


class RandomWalk:
    """The walk that leaves a vertex along an edge chosen in proportion to its weight.

    It lives on the vertices with edges, so a graph without any is refused. A law is one probability
    for each of the graph's n vertices, with nothing on isolates. Laws and functions are given in
    vertex order or as dicts by name; a law may leave out its zeros.

    Attributes
    ----------
    graph : Graph
    domain : ndarray of int
        The indices of the vertices with edges.

    Examples
    --------
    >>> walk = RandomWalk(Graph.from_edges([0, 1], [1, 2]))
    >>> walk.stationary.round(6), walk.periods.tolist()
    (array([0.25, 0.5 , 0.25]), [2])
    >>> walk.evolve([1, 0, 0], 10**18).round(6), walk.converges([1, 0, 0])
    (array([0.5, 0. , 0.5]), False)
    """

    def __init__(self, g: GraphLike) -> None:
        self.graph = as_graph(g)
        if self.graph.n_edges == 0:
            raise InputError("the graph has no edges, so it has no random walk")
        self.domain = np.flatnonzero(self.graph.degrees)
        self._active = Graph.unchecked(self.graph.weights).subgraph(self.domain)

    @cached_property
    def _powers(self) -> Powers:
        return Powers(self._active)

    @cached_property
    def transition(self) -> sparse.csr_array:
        """The chance of each step: a square matrix over `domain`, whose rows sum to 1."""
        return transitions(self._active).copy()

    @cached_property
    def stationary(self) -> Floats:
        """The stationary law that is proportional to degree; the only one if `domain` is connected."""
        return unit_by_group(np.zeros(self.graph.n_vertices, np.intp), self.graph.degrees)[0] ** 2

    @cached_property
    def stationary_laws(self) -> Laws:
        """A sequence of the one stationary law of each component with edges. All others are mixtures.

        ``.tocsr()`` gives them as the rows of a sparse matrix.
        """
        components, shape = self._active.components, (self._active.n_components, self.graph.n_vertices)
        shares = unit_by_group(components, self._active.degrees)[0] ** 2
        return Laws(sparse.csr_array((shares, (components, self.domain)), shape=shape))

    @cached_property
    def periods(self) -> Ints:
        """For each component with edges, 2 if it is bipartite and otherwise 1."""
        periods = np.ones(self._active.n_components, np.intp)
        periods[self._active.components[self._powers.classes != self._powers.opposites]] = 2
        return periods

    def evolve(
        self, law: Any, steps: int = 1, *, threads: int | None = None, progress: Progress = None
    ) -> Floats:
        """The law of the walker's position after `steps` steps from `law`.

        Huge counts are not taken one step at a time: the walk's limit, repeated squaring, its slowest
        modes or a short polynomial stand in for them. If none is accurate, `ConvergenceError` is raised.
        """
        start, steps = self._law(law), check_count("steps", steps, 0)
        result = np.zeros(self.graph.n_vertices)
        with session(threads, progress):
            result[self.domain] = self._powers.apply(start, steps, transposed=True).clip(0)
        return result

    def expect(
        self, f: Any, steps: int = 1, *, threads: int | None = None, progress: Progress = None
    ) -> Floats:
        """For each starting vertex, the expected value of `f` after `steps` steps; 0 at isolates."""
        values, steps = vertex_numbers(self.graph, f, "f").astype(np.float64), check_count("steps", steps, 0)
        result = np.zeros(self.graph.n_vertices)
        with session(threads, progress):
            result[self.domain] = self._powers.apply(values[self.domain], steps, transposed=False)
        return result

    def converges(self, law: Any) -> bool:
        """Whether the laws that follow `law` have a limit.

        They do if it gives equal mass to the two colour classes of every bipartite component.
        """
        classes, opposites = self._powers.classes, self._powers.opposites
        masses = np.bincount(classes, self._law(law))
        return bool(np.allclose(masses[classes], masses[opposites], rtol=_slack(law), atol=0))

    def _law(self, law: Any) -> Floats:
        """A checked law, on the domain."""
        entries = defaultdict(float, law) if isinstance(law, Mapping) else law
        chances = vertex_numbers(self.graph, entries, "law").astype(np.float64)
        for wrong, fault in (
            (chances < 0, "but probabilities cannot be negative"),
            ((chances > 0) & (self.graph.degrees == 0), "which has no edge to walk along; it must have 0"),
        ):
            if wrong.any():
                vertex = int(wrong.argmax())
                raise InputError(
                    f"law gives {chances[vertex]:g} to vertex {self.graph.names[vertex]!r}, {fault}"
                )
        if abs(chances.sum() - 1) > _slack(law):
            raise InputError(f"law sums to {chances.sum():.12g} and not to 1; divide it by its sum")
        return chances[self.domain]

    def __repr__(self) -> str:
        return f"RandomWalk(on {len(self.domain):,} of {self.graph.n_vertices:,} vertices)"


def _slack(law: Any) -> float:
    return 1e-5 if getattr(law, "dtype", None) == np.float32 else _MASS_SLACK
