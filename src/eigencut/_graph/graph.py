"""The checked graph that every other call works on."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from scipy import sparse

from eigencut._graph import foreign
from eigencut._graph.checks import checked_weights, compact
from eigencut._graph.edge_list import EdgeList, Merge, assemble, named_records
from eigencut._graph.local_rows import LocalRows
from eigencut._graph.numbered import adjacency_matrix
from eigencut._graph.sharded import Sharded, unavailable
from eigencut._graph.traversal import Traversal, row_sums, traverse
from eigencut._runtime.lazy import cached_property
from eigencut._typing import Bools, Floats, Ints
from eigencut._validation import Mode, check_choice, check_switches
from eigencut.errors import InputError

#: A `Graph`, or anything that its constructor accepts.
GraphLike: TypeAlias = Any


class Graph:
    """An undirected graph with non-negative weights, checked once.

    Parameters
    ----------
    data
        A square matrix of weights: any SciPy sparse format, an array or a data frame. It must be finite,
        non-negative and symmetric, with a zero diagonal; asymmetry at float32 rounding level is averaged.
        Or edges, which are merged as in `from_edges`: a data frame of them (see `from_frame`), a NetworkX
        or igraph graph, or a `Data` of PyTorch Geometric. Or pymetis's adjacency lists, or an AnnData
        with scanpy's neighbours.
    symmetrize
        How to combine the entries (i, j) and (j, i) of an asymmetric matrix, or the disagreeing
        edges of a graph object.
    drop_self_loops
        Ignore the diagonal of a matrix instead of refusing it.

    Attributes
    ----------
    weights : scipy.sparse.csr_array
        The graph's own float64 copy, with sorted indices and no stored zeros. Do not modify it.
    names
        One name a vertex; ``range(n)`` for a matrix, unless it is a labelled data frame.
    notes : tuple of str
        What was dropped or merged on the way in.
    vertex_weights : ndarray or None
        Vertex weights that came with a file, which `partition` balances.
    all_vertex_weights : ndarray of shape (n, kinds) or None
        Every kind of vertex weight in the file; `vertex_weights` is the first.

    Examples
    --------
    >>> g = Graph([[0, 2, 0], [2, 0, 0], [0, 0, 0]])
    >>> g
    Graph(3 vertices, 1 edge)
    >>> g.degrees, g.components.tolist(), g.isolates.tolist()
    (array([2., 2., 0.]), [0, 0, 1], [2])
    """

    weights: sparse.csr_array
    names: Sequence[Hashable]
    notes: tuple[str, ...] = ()
    vertex_weights: Floats | None = None
    all_vertex_weights: Floats | None = None
    #: Whether the vertices are a random sample of points, in which chance makes gaps and clumps.
    sampled: bool = False
    #: In a graph of points: for each, the lowest that is equal to it, on which it hangs by one edge.
    first_copy: Ints | None = None

    def __init__(
        self,
        data: GraphLike,
        *,
        symmetrize: Literal["mean", "max", "sum"] | None = None,
        drop_self_loops: bool = False,
    ) -> None:
        if isinstance(data, Graph):
            vars(self).update(vars(data))
        elif isinstance(data, Sharded):
            raise unavailable("this call")
        elif (records := _edge_records(data, symmetrize)) is not None:
            check_choice("symmetrize", symmetrize, (None, *get_args(Merge)))
            advice = 'Graph(data, symmetrize="sum"), "max" or "mean"'
            records = records._replace(merge_advice=advice, from_file=False)
            self.weights, self.names, self.notes = assemble(records, symmetrize)
        elif foreign.is_anndata(data):
            self.weights, self.notes = checked_weights(foreign.cell_neighbors(data), symmetrize, True)
            self.names, self.sampled = foreign.cell_names(data), True
        else:
            lists = adjacency_matrix(data, one_sided=symmetrize is not None)
            matrix, names = foreign.frame_matrix(data) if lists is None else (lists, None)
            self.weights, self.notes = checked_weights(matrix, symmetrize, drop_self_loops)
            self.names = names or range(self.n_vertices)

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        source: Any = None,
        target: Any = None,
        weight: Any = None,
        *,
        merge: Merge | None = None,
        bipartite: bool | None = None,
    ) -> Graph:
        """Build a graph from a pandas, Polars or Arrow table with one edge a row.

        Parameters
        ----------
        source, target, weight
            Labels of columns, or of a pandas index's levels. Those left at None are found by their headings
            as in `read_graph`, and `notes` says which. ``weight=False`` gives each edge the weight 1.
        merge
            As in `from_edges`.
        bipartite
            Whether source and target are two kinds of thing, so that user 1 is not item 1.

        Examples
        --------
        >>> import pandas as pd
        >>> calls = pd.DataFrame({"from": ["Ann", "Bo"], "to": ["Bo", "Cy"], "minutes": [3, 5]})
        >>> Graph.from_frame(calls, weight="minutes").degrees
        array([3., 8., 5.])
        """
        from eigencut.io.frames import EdgeChoice, frame_edges

        if not foreign.is_frame(frame):
            raise InputError(f"expected a pandas, Polars or Arrow table, not this {type(frame).__name__}")
        check_switches(bipartite=bipartite)
        return cls.unchecked(
            *assemble(frame_edges(frame, EdgeChoice(source, target, weight, bipartite)), merge)
        )

    @classmethod
    def from_edges(
        cls,
        source: Iterable[Hashable],
        target: Iterable[Hashable],
        weight: Iterable[float] | None = None,
        *,
        merge: Merge | None = None,
    ) -> Graph:
        """Build a graph from a list of edges between named vertices.

        Loops are dropped, and records of one pair, in either direction, are one edge when their
        weights agree; `notes` counts both. Records that disagree are an error unless `merge` is
        ``"sum"``, ``"max"`` or ``"mean"``. Integer names are sorted; other names keep the order in
        which they first appear.

        Examples
        --------
        >>> g = Graph.from_edges(["a", "b", "b"], ["b", "a", "c"])
        >>> g.n_edges, list(g.names)
        (2, ['a', 'b', 'c'])
        """
        return cls.unchecked(*assemble(named_records(source, target, weight), merge))

    @classmethod
    def unchecked(
        cls, weights: sparse.csr_array, names: Sequence[Hashable] | None = None, notes: Iterable[str] = ()
    ) -> Graph:
        """Internal: wrap float64 weights that are already valid, sorted and free of stored zeros."""
        graph = cls.__new__(cls)
        graph.weights, graph.notes = compact(weights), tuple(notes)
        graph.names = range(weights.shape[0]) if names is None else names
        return graph

    @property
    def n_vertices(self) -> int:
        """The number of vertices, isolates included."""
        return int(self.weights.shape[0])

    @property
    def n_edges(self) -> int:
        """The number of undirected edges."""
        return int(self.weights.nnz) // 2

    @cached_property
    def degrees(self) -> Floats:
        """The total weight at each vertex."""
        degrees = row_sums(self.weights)
        if not np.isfinite(degrees).all():
            name = self.names[int(np.isfinite(degrees).argmin())]
            raise InputError(f"the weights at vertex {name!r} overflow when added; scale all weights down")
        return degrees

    @cached_property
    def traversal(self) -> Traversal:
        """Internal: the breadth-first search that finds the components."""
        return traverse(self.weights)

    @property
    def components(self) -> Ints:
        """The component of each vertex. Components are numbered by their lowest vertex."""
        return self.traversal.labels

    @property
    def n_components(self) -> int:
        """The number of connected components, isolates included."""
        return len(self.traversal.starts) - 1

    @cached_property
    def component_sizes(self) -> Ints:
        """Internal: the number of vertices in each component."""
        return self.traversal.starts[1:] - self.traversal.starts[:-1]

    def on_components(self, chosen: Bools) -> Graph:
        """Internal: the graph on the chosen components, without names."""
        return self if chosen.all() else Graph.unchecked(self.rows.restricted(chosen[self.components]))

    @property
    def rows(self) -> LocalRows:
        """Internal: the rows that this process holds."""
        return LocalRows(self.weights)

    @cached_property
    def isolates(self) -> Ints:
        """The indices of the vertices without an edge."""
        return np.flatnonzero(self.weights.indptr[1:] == self.weights.indptr[:-1])

    @cached_property
    def indices(self) -> dict[Hashable, int]:
        """Internal: the index of each name."""
        return dict(zip(self.names, range(self.n_vertices), strict=True))

    def masses(self, mode: Mode) -> Floats:
        """What each vertex counts for: its degree in normalized mode, and 1 in ratio mode."""
        return self.degrees if mode == "normalized" else np.ones(self.weights.shape[0])

    def subgraph(self, vertices: Ints) -> Graph:
        """The graph induced on the given vertex indices, in ascending order, with names kept."""
        kept = np.unique(vertices).astype(np.intp)
        if len(kept) == self.n_vertices:
            return self
        names = kept.tolist()
        if self.names != range(self.n_vertices):
            names = [self.names[i] for i in names]
        graph = Graph.unchecked(self.weights[kept][:, kept], names)
        if self.vertex_weights is not None:
            graph.vertex_weights = self.vertex_weights[kept]
        if self.all_vertex_weights is not None:
            graph.all_vertex_weights = self.all_vertex_weights[kept]
        return graph

    def __repr__(self) -> str:
        n, m = self.n_vertices, self.n_edges
        return f"Graph({n:,} {'vertex' if n == 1 else 'vertices'}, {m:,} edge{'' if m == 1 else 's'})"


def _edge_records(data: Any, merge: Merge | None) -> EdgeList | None:
    """The edges of a graph object or a data frame; None for a matrix, and for anything else."""
    if not foreign.is_frame(data):
        return foreign.foreign_records(data, merge)
    from eigencut.io.frames import unannounced_edges

    return unannounced_edges(data)


def as_graph(data: GraphLike) -> Graph:
    """Return `data` itself if it is a `Graph`, and otherwise check it and make one."""
    return data if isinstance(data, Graph) else Graph(data)
