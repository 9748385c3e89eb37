"""Loading what a command works on: a graph, points or an image."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import eigencut
from eigencut._cli.options import FileOptions, SharedOptions, flag, given, split_lists, split_numbers
from eigencut._runtime.lazy import cached_property
from eigencut._typing import Floats
from eigencut.errors import InputError

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")
_MESH_SUFFIXES = "mesh|meshb|msh|vtk|vtu|xdmf|xmf|inp|exo|med|cgns|bdf|nas|su2|ugrid|ele|obj|off|ply|stl"


@dataclass
class Input:
    """A loaded input. One of `edges`, `points` and `matrix` is set."""

    #: What a vertex is called in messages.
    member: str
    notes: tuple[str, ...] = ()
    edges: eigencut.Graph | None = None
    points: eigencut.Points | None = None
    matrix: Any = None
    #: What the `edges` were made from: a picture or volume with its channels last, or a meshio mesh.
    image: Floats | None = None
    mesh: Any = None
    #: How points are joined.
    neighborhood: dict[str, Any] = field(default_factory=dict)
    standardize: bool = False
    #: Set in place of the data for a command that reads FILE itself.
    options: Any = None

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


def is_image(source: FileOptions) -> bool:
    """Whether the input is to be read as an image."""
    return source.format == "image" if source.format else source.file.lower().endswith(_IMAGE_SUFFIXES)


def is_array(source: FileOptions) -> bool:
    """Whether the input is one of NumPy's arrays."""
    return source.format == "npy" or source.file.lower().endswith(".npy")


def load_input(options: SharedOptions) -> Input:
    """Read the input file. An option that does not apply to it is refused, never ignored."""
    source, edges, points = options.source, options.edges, options.points
    if source.format == "mesh" if source.format else re.search(rf"(?i)\.({_MESH_SUFFIXES})$", source.file):
        from eigencut._cli.meshes import load_mesh

        others = replace(source, format=None, encoding=None), edges, points, options.image
        refuse_given("does not apply to a mesh", *others)
        return load_mesh(source, options.mesh)
    refuse_given("applies to meshes; for a file of another name add --format mesh", options.mesh)
    if is_image(source) or options.image.volume:
        refuse_given("does not apply to an image", replace(source, format=None), edges, points)
        return _load_image(options)
    refuse_given("applies to images, and to arrays with --volume", options.image)
    if points.points or points.metric == "precomputed" or is_array(source):
        refuse_given("applies to graphs, not to points", edges)
        return _load_points(options)
    refuse_given("applies to tables of points, which need --points", points)
    graph = eigencut.read_graph(source.file, **graph_settings(options))
    return Input("vertex", graph.notes, graph)


def refuse_given(reason: str, *groups: Any) -> None:
    """Refuse any option of these groups that the user set."""
    if names := [name for group in groups for name in given(group)]:
        raise InputError(f"{flag(names[0])} {reason}")


def _column_or_none(name: str, column: str | None, switched_off: bool) -> Any:
    if switched_off and column is not None:
        raise InputError(f"give {flag(name)} or {flag('no_' + name)}, not both")
    return False if switched_off else column


def graph_settings(options: SharedOptions) -> dict[str, Any]:
    """The options as `read_graph` takes them."""
    settings = given(options.source) | given(options.edges)
    weight = _column_or_none("weight", options.edges.weight, settings.pop("no_weight", False))
    return settings | {"weight": weight}


def read_points(options: SharedOptions, columns: Sequence[Any] = ()) -> eigencut.Points:
    """Read a table of points: the columns that the options choose, or else these."""
    source, chosen = options.source, options.points
    return eigencut.read_points(
        source.file,
        name_column=_column_or_none("name_column", chosen.name_column, chosen.no_name_column),
        columns=split_lists(chosen.columns) or columns or None,
        exclude=split_lists(chosen.exclude),
        **given(source),
    )


def _load_points(options: SharedOptions) -> Input:
    chosen = options.points
    if chosen.standardize and chosen.metric == "precomputed":
        raise InputError("distances have no columns to scale; leave out --standardize")
    points = read_points(options)
    if not (chosen.points or chosen.metric) and _is_symmetric(points.values):
        raise InputError(
            f"{options.source.file}: a symmetric array may hold edge weights, distances or points; "
            "give --metric precomputed or --points, or save a graph with scipy.sparse.save_npz"
        )
    notes = points.notes + ("columns standardized to mean 0 and spread 1",) * chosen.standardize
    neighborhood = {"n_neighbors": chosen.neighbors, "metric": chosen.metric or "euclidean"}
    return Input("point", notes, points=points, neighborhood=neighborhood, standardize=chosen.standardize)


def _is_symmetric(values: Floats) -> bool:
    return len(values) == values.shape[1] and abs(values - values.T).max() <= 1e-6 * abs(values).max()


def _load_image(options: SharedOptions) -> Input:
    from eigencut.io.images import read_mask, read_volume

    file, chosen = options.source.file, options.image
    image = read_volume(file) if chosen.volume else eigencut.read_image(file)
    shape, spacing = image.shape[: 3 if chosen.volume else 2], split_numbers("spacing", chosen.spacing)
    mask, image = None if chosen.mask is None else read_mask(chosen.mask), image.reshape(*shape, -1)
    graph = eigencut.image_graph(image, mask=mask, channel_axis=-1, spacing=spacing)
    kind, member, layer = ("volume", "voxel", "slice") if chosen.volume else ("image", "pixel", "row")
    size = " x ".join(f"{length:,}" for length in shape[::-1])
    note = f"{kind}: {size} {member}s, numbered {layer} by {layer} from 0"
    return Input(member, (note,), graph, image=image)
