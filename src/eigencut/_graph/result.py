"""What all results with one entry a vertex have in common."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from eigencut._graph.frames import FrameLibrary, frame_of, headed

if TYPE_CHECKING:
    from eigencut._graph.graph import Graph
    from eigencut._typing import Array


@dataclass(frozen=True, eq=False, repr=False)
class VertexResult:
    """A result with one entry for each vertex of `graph`."""

    graph: Graph = field(kw_only=True)
    #: The heading of `_entries` in a table. By default "cluster" for labels, else "x1", "x2" and so on.
    _heading: ClassVar[str] = ""

    def _entries(self) -> Array:
        """The array whose rows belong to the vertices."""
        raise NotImplementedError

    def _columns(self) -> dict[str, Array]:
        """The columns of `to_frame`. A result with more to say about each vertex adds to them."""
        entries = self._entries()
        if entries.dtype.kind != "f":
            return headed(self._heading or "cluster", entries.astype(int, copy=False))
        return headed(
            self._heading or "x", entries if entries.ndim > 1 or self._heading else entries[:, None]
        )

    def to_frame(self, library: FrameLibrary = "pandas") -> Any:
        """A ``"pandas"`` or ``"polars"`` data frame with a row for each vertex, in vertex order.

        The column ``vertex`` holds the names. In pandas they are also the index, so that a column can be
        assigned to the frame that the data came from. The clusters of an AnnData's cells are categorical.
        """
        return frame_of(self.graph.names, self._columns(), library)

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
        ['The graph', 'The adjacency matrix']
        """
        from eigencut._report.figure import plot

        return plot(self, points, image)
