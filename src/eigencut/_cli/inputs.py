"""Loading what a command works on: a graph, points or an image."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import eigencut
from eigencut._cli.options import (
    EdgeOptions,
    FileOptions,
    ImageOptions,
    PointOptions,
    SharedOptions,
    flag,
    given,
)
from eigencut.errors import InputError

if TYPE_CHECKING:
    from eigencut._typing import Floats
    from eigencut.io.points import Points

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")
_MESH_SUFFIXES = "mesh|meshb|msh|vtk|vtu|xdmf|xmf|inp|exo|med|cgns|bdf|nas|su2|ugrid|ele|obj|off|ply|stl"


@dataclass
class Input:
    """A loaded input. One of `edges`, `points` and `matrix` is set."""

    #: What a vertex is called in messages.
    member: str
    notes: tuple[str, ...] = ()
    edges: eigencut.Graph | None = None
    points: Points | None = None
    matrix: Any = None
    #: The picture or volume behind the `edges`, and its shape in space.
    image: Floats | None = None
    shape: tuple[int, ...] = ()
    #: The meshio mesh behind the `edges`.
    mesh: Any = None
    #: How points are joined.
    neighborhood: dict[str, Any] = field(default_factory=dict)
    standardize: bool = False
    #: Set in place of the data for a command that reads FILE itself.
    options: SharedOptions | None = None

    @cached_property
    def graph(self) -> eigencut.Graph:
        """The graph that was read, or that of the points or pixels."""
        if self.points is not None:
            from eigencut._points.build.scaling import Scaling

            rows = self.points.values
            rows = Scaling.of(rows).applied(rows) if self.standardize else rows
            return eigencut.knn_graph(replace(self.points, values=rows), **self.neighborhood)
        assert self.edges is not None
        return self.edges

    @property
    def names(self) -> Sequence[Hashable]:
        """The names of the vertices, fetched from the workers if that is where they are."""
        names: Any = self.graph.names
        return names.compute().tolist() if hasattr(names, "compute") else names

    def cluster(self, k: int | None, **settings: Any) -> eigencut.Clustering:
        """Cluster by the call that suits the input."""
        if self.points is not None:
            return eigencut.cluster_points(
                self.points, k, standardize=self.standardize, **settings, **self.neighborhood
            )
        return eigencut.cluster(self.graph, k, **settings)


def is_image(source: FileOptions) -> bool:
    """Whether the input is to be read as an image."""
    if source.format is not None:
        return source.format == "image"
    return PurePath(source.file).suffix.lower() in _IMAGE_SUFFIXES


def load_input(options: SharedOptions) -> Input:
    """Read the input file. An option that does not apply to it is refused, never ignored."""
    source = options.source
    if source.format == "mesh" or (
        not source.format and re.search(rf"(?i)\.({_MESH_SUFFIXES})$", source.file)
    ):
        from eigencut._cli.meshes import load_mesh

        others = replace(source, format=None, encoding=None), options.edges, options.points, options.image
        refuse_given("does not apply to a mesh", *others)
        return load_mesh(source, options.mesh)
    refuse_given("applies to meshes; for a file of another name add --format mesh", options.mesh)
    if is_image(source) or options.image.volume:
        refuse_given(
            "does not apply to an image", replace(source, format=None), options.edges, options.points
        )
        return _load_image(source, options.image)
    refuse_given("applies to images, and to arrays with --volume", options.image)
    if (
        options.points.points
        or options.points.metric == "precomputed"
        or source.format == "npy"
        or source.file.lower().endswith(".npy")
    ):
        refuse_given("applies to graphs, not to points", options.edges)
        return _load_points(source, options.points)
    refuse_given("applies to tables of points, which need --points", options.points)
    return _load_graph(source, options.edges)


def refuse_given(reason: str, *groups: Any) -> None:
    """Refuse any option of these groups that the user set."""
    if names := [name for group in groups for name in given(group)]:
        raise InputError(f"{flag(names[0])} {reason}")


def _column_or_none(name: str, column: str | None, switched_off: bool) -> Any:
    if switched_off and column is not None:
        raise InputError(f"give {flag(name)} or {flag('no_' + name)}, not both")
    return False if switched_off else column


def graph_settings(source: FileOptions, edges: EdgeOptions) -> dict[str, Any]:
    """The options as `read_graph` takes them."""
    settings = given(source) | given(edges)
    weight = _column_or_none("weight", edges.weight, settings.pop("no_weight", False))
    return settings | {"weight": weight}


def _load_graph(source: FileOptions, edges: EdgeOptions) -> Input:
    graph = eigencut.read_graph(source.file, **graph_settings(source, edges))
    return Input("vertex", graph.notes, edges=graph)


def split_lists(lists: list[str] | None) -> list[str]:
    """The entries of an option that may be repeated, and may hold commas."""
    return [column.strip() for listed in lists or () for column in listed.split(",") if column.strip()]


def load_points(source: FileOptions, chosen: PointOptions, columns: Sequence[Any] = ()) -> Points:
    """Read a table of points: the columns that the options choose, or else these."""
    return eigencut.read_points(
        source.file,
        name_column=_column_or_none("name_column", chosen.name_column, chosen.no_name_column),
        columns=split_lists(chosen.columns) or columns or None,
        exclude=split_lists(chosen.exclude),
        **given(source),
    )


def _load_points(source: FileOptions, chosen: PointOptions) -> Input:
    if chosen.standardize and chosen.metric == "precomputed":
        raise InputError("distances have no columns to scale; leave out --standardize")
    points = load_points(source, chosen)
    if not (chosen.points or chosen.metric) and _is_symmetric(points.values):
        raise InputError(
            f"{source.file}: a symmetric array may hold edge weights, distances or points; "
            "give --metric precomputed or --points, or save a graph with scipy.sparse.save_npz"
        )
    notes = points.notes + ("columns standardized to mean 0 and spread 1",) * chosen.standardize
    neighborhood = {"n_neighbors": chosen.neighbors, "metric": chosen.metric or "euclidean"}
    return Input("point", notes, points=points, neighborhood=neighborhood, standardize=chosen.standardize)


def _is_symmetric(values: Floats) -> bool:
    return len(values) == values.shape[1] and abs(values - values.T).max() <= 1e-6 * abs(values).max()


def _load_image(source: FileOptions, chosen: ImageOptions) -> Input:
    from eigencut.io.images import read_mask, read_volume

    image, axes = (read_volume(source.file), 3) if chosen.volume else (eigencut.read_image(source.file), 2)
    try:
        spacing = None if chosen.spacing is None else list(map(float, chosen.spacing.split(",")))
    except ValueError:
        raise InputError(f"--spacing takes numbers between commas, not {chosen.spacing!r}") from None
    mask, shape = None if chosen.mask is None else read_mask(chosen.mask), image.shape[:axes]
    graph = eigencut.image_graph(
        image, mask=mask, channel_axis=-1 if image.ndim > axes else None, spacing=spacing
    )
    size = " x ".join(f"{length:,}" for length in shape[::-1])
    if chosen.volume:
        note = f"volume: {size} voxels, numbered slice by slice from 0"
        return Input("voxel", (note,), graph, image=image.reshape(*shape, -1), shape=shape)
    return Input(
        "pixel", (f"image: {size} pixels, numbered row by row from 0",), graph, image=image, shape=shape
    )
