"""Spectral clustering, graph partitioning and Laplacian embeddings.

Public names load on first use, so that ``import eigencut`` costs nothing: NetworkX imports this
package whenever it is itself imported.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eigencut._cluster.cluster import cluster
    from eigencut._cluster.hierarchy import Hierarchy, hierarchy
    from eigencut._cluster.result import Clustering
    from eigencut._cuts.bisect import Bisection, bisect
    from eigencut._cuts.exhaustive import OptimalPartition, optimal_partition
    from eigencut._cuts.scores import Score, score
    from eigencut._cuts.sweep import Cut, sweep
    from eigencut._eigen.work import Work
    from eigencut._graph.graph import Graph
    from eigencut._graph.operators import energy, indicator_matrix, laplacian
    from eigencut._networks.layout import Layout, layout
    from eigencut._networks.local import LocalCluster, local_cluster
    from eigencut._networks.ordering import Ordering, ordering
    from eigencut._networks.signed import SignedClustering, cluster_signed
    from eigencut._networks.two_sided import (
        BipartiteClustering,
        DirectedClustering,
        cluster_bipartite,
        cluster_directed,
    )
    from eigencut._partition.mesh import mesh_graph
    from eigencut._partition.partition import Partition, partition
    from eigencut._points.build.fixed_scale import gaussian_graph, radius_graph
    from eigencut._points.build.image import image_graph
    from eigencut._points.build.knn import knn_graph
    from eigencut._points.cluster.clustering import PointClustering, cluster_points
    from eigencut._points.saving.files import load
    from eigencut._points.saving.state import restore
    from eigencut._spectral.diffusion import DiffusionMap, diffusion_map
    from eigencut._spectral.eigenpairs import Eigenpairs, eigenpairs
    from eigencut._spectral.embedding import Embedding, Fiedler, algebraic_connectivity, embed, fiedler
    from eigencut._spectral.encodings import PositionalEncodings, positional_encodings
    from eigencut._spectral.null_space import null_space
    from eigencut._spectral.spectrum import Spectrum, spectrum
    from eigencut._spectral.walk import RandomWalk
    from eigencut._version import __version__
    from eigencut.errors import ConvergenceError, InputError
    from eigencut.io.graphs import read_graph
    from eigencut.io.images import read_image
    from eigencut.io.labels import read_labels
    from eigencut.io.points import Points, read_points

_HOMES = {
    "_cuts.bisect": ("Bisection", "bisect"),
    "_cluster.cluster": ("cluster",),
    "_cluster.hierarchy": ("Hierarchy", "hierarchy"),
    "_cluster.result": ("Clustering",),
    "_cuts.exhaustive": ("OptimalPartition", "optimal_partition"),
    "_networks.layout": ("Layout", "layout"),
    "_networks.local": ("LocalCluster", "local_cluster"),
    "_networks.ordering": ("Ordering", "ordering"),
    "_networks.signed": ("SignedClustering", "cluster_signed"),
    "_networks.two_sided": (
        "BipartiteClustering",
        "DirectedClustering",
        "cluster_bipartite",
        "cluster_directed",
    ),
    "_partition.mesh": ("mesh_graph",),
    "_partition.partition": ("Partition", "partition"),
    "_cuts.scores": ("Score", "score"),
    "_cuts.sweep": ("Cut", "sweep"),
    "_version": ("__version__",),
    "errors": ("ConvergenceError", "InputError"),
    "_graph.graph": ("Graph",),
    "io.graphs": ("read_graph",),
    "io.images": ("read_image",),
    "io.labels": ("read_labels",),
    "io.points": ("Points", "read_points"),
    "_graph.operators": ("energy", "indicator_matrix", "laplacian"),
    "_points.cluster.clustering": ("PointClustering", "cluster_points"),
    "_points.build.fixed_scale": ("gaussian_graph", "radius_graph"),
    "_points.build.image": ("image_graph",),
    "_points.build.knn": ("knn_graph",),
    "_points.saving.files": ("load",),
    "_points.saving.state": ("restore",),
    "_eigen.work": ("Work",),
    "_spectral.diffusion": ("DiffusionMap", "diffusion_map"),
    "_spectral.eigenpairs": ("Eigenpairs", "eigenpairs"),
    "_spectral.embedding": ("Embedding", "Fiedler", "algebraic_connectivity", "embed", "fiedler"),
    "_spectral.encodings": ("PositionalEncodings", "positional_encodings"),
    "_spectral.null_space": ("null_space",),
    "_spectral.spectrum": ("Spectrum", "spectrum"),
    "_spectral.walk": ("RandomWalk",),
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF.keys() - {"__version__"})


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'eigencut' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"eigencut.{_HOME_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(_HOME_OF)
