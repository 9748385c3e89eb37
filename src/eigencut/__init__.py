"""Spectral clustering, graph partitioning and Laplacian embeddings.

Public names load on first use, so that ``import eigencut`` costs nothing: NetworkX imports this
package whenever it is itself imported.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from eigencut.cuts.bisect import Bisection, bisect
    from eigencut.cuts.cluster import Clustering, cluster
    from eigencut.cuts.optimal import OptimalPartition, optimal_partition
    from eigencut.cuts.partition import Partition, partition
    from eigencut.cuts.scores import Score, score
    from eigencut.cuts.sweep import Cut, sweep
    from eigencut.errors import ConvergenceError, InputError
    from eigencut.graph.core import Graph
    from eigencut.graph.operators import energy, indicator_matrix, laplacian
    from eigencut.io.graphs import read_graph
    from eigencut.io.images import read_image
    from eigencut.io.labels import read_labels
    from eigencut.io.points import Points, read_points
    from eigencut.points.clustering import PointClustering, cluster_points
    from eigencut.points.fixed_scale import gaussian_graph, radius_graph
    from eigencut.points.image import image_graph
    from eigencut.points.knn import knn_graph
    from eigencut.points.saving.files import load
    from eigencut.points.saving.state import restore
    from eigencut.solvers.work import Work
    from eigencut.spectral.embedding import Embedding, Fiedler, algebraic_connectivity, embed, fiedler
    from eigencut.spectral.encodings import PositionalEncodings, positional_encodings
    from eigencut.spectral.null_space import null_space
    from eigencut.spectral.spectrum import Spectrum, spectrum
    from eigencut.spectral.walk import RandomWalk

_HOMES = {
    "cuts.bisect": ("Bisection", "bisect"),
    "cuts.cluster": ("Clustering", "cluster"),
    "cuts.optimal": ("OptimalPartition", "optimal_partition"),
    "cuts.partition": ("Partition", "partition"),
    "cuts.scores": ("Score", "score"),
    "cuts.sweep": ("Cut", "sweep"),
    "errors": ("ConvergenceError", "InputError"),
    "graph.core": ("Graph",),
    "io.graphs": ("read_graph",),
    "io.images": ("read_image",),
    "io.labels": ("read_labels",),
    "io.points": ("Points", "read_points"),
    "graph.operators": ("energy", "indicator_matrix", "laplacian"),
    "points.clustering": ("PointClustering", "cluster_points"),
    "points.fixed_scale": ("gaussian_graph", "radius_graph"),
    "points.image": ("image_graph",),
    "points.knn": ("knn_graph",),
    "points.saving.files": ("load",),
    "points.saving.state": ("restore",),
    "solvers.work": ("Work",),
    "spectral.embedding": ("Embedding", "Fiedler", "algebraic_connectivity", "embed", "fiedler"),
    "spectral.encodings": ("PositionalEncodings", "positional_encodings"),
    "spectral.null_space": ("null_space",),
    "spectral.spectrum": ("Spectrum", "spectrum"),
    "spectral.walk": ("RandomWalk",),
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'eigencut' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"eigencut.{_HOME_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
