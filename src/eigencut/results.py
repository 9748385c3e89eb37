"""What all results with one entry a vertex have in common."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eigencut.arrays import Array
    from eigencut.graph.core import Graph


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
