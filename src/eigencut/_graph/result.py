"""What all results with one entry a vertex have in common."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eigencut._graph.graph import Graph
    from eigencut._typing import Array


@dataclass(frozen=True, eq=False, repr=False)
class VertexResult:
    """A result with one entry for each vertex of `graph`."""

    graph: Graph = field(kw_only=True)

    def _entries(self) -> Array:
        """The array whose rows belong to the vertices."""
        raise NotImplementedError

    def to_dict(self) -> dict[Hashable, Any]:
        """Map each vertex name to its entry."""
        return dict(zip(self.graph.names, self._entries().tolist(), strict=True))

    def plot(self, *, points: Any = None, image: Any = None) -> Any:
        """Draw the pictures of the command line's report. This needs Matplotlib.

        Parameters
        ----------
        points
            One row of coordinates a vertex, to draw the vertices at.
        image
            The image that the graph was built from, to draw the parts on.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import eigencut
        >>> path = eigencut.Graph.from_edges([0, 1, 2], [1, 2, 3])
        >>> [axes.get_title() for axes in eigencut.cluster(path, 2).plot().axes]
        ['The graph', 'The embedding', 'The eigenvalues and their gap', 'The adjacency matrix']
        """
        from eigencut._report.figure import plot

        return plot(self, points, image)
