"""The ``cluster``, ``hierarchy`` and ``predict`` commands."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import typer
from typer import Option

import eigencut
from eigencut._cli.inputs import Input, load_points, split_lists
from eigencut._cli.options import ModeOption, SharedOptions, in_flags
from eigencut._cli.summaries import CommandResult, OutputTable, bound_lines, label_table, pick
from eigencut._report.data import data_of, data_of_labels
from eigencut._report.wording import counted, number, numbers
from eigencut._typing import Array
from eigencut.errors import InputError

CLUSTER_EXAMPLES = (
    "cluster edges.csv -k 5 -o clusters.csv --report report.html",
    "cluster measurements.csv --points --standardize --outliers --save model.npz",
    "cluster photo.png -k 12 -o segments.png",
)
HIERARCHY_EXAMPLES = ("hierarchy edges.csv -o levels.csv", "hierarchy edges.csv -k 3,10,30 --json")
PREDICT_EXAMPLES = ("predict model.npz new.csv --outliers -o clusters.csv",)
#: The shared options that make no sense for points that a model places.
NOT_FOR_PREDICT = (
    "edges",
    "image",
    "mesh",
    "standardize",
    "neighbors",
    "metric",
    "report",
    "device",
    "scheduler",
)

# Fitted: up to this many edges times clusters, the eigenvalues behind the bound take a fraction of a second.
_CHEAP_BOUND = 10**6
_EVIDENCE = {
    "clear": "clear: these are real groups",
    "weak": "weak: some of these clusters may not be real groups",
    "none": "none: there is no sign that the data fall into these groups",
}

Resolution = Annotated[float, Option(metavar="R", help="Above 1 finds more groups, and below 1 fewer.")]
Confidence = Annotated[bool, Option("--confidence", help="Add a column: how surely each is placed, 0 to 1.")]
Outliers = Annotated[
    bool, Option("--outliers", help="Add a column: whether a point is far from its cluster.")
]


def cluster(
    data: Input,
    k: Annotated[
        int | None,
        Option("-k", metavar="K", min=1, help="The number of clusters. Default: chosen from the data."),
    ] = None,
    resolution: Resolution = 1,
    min_k: Annotated[int, Option(metavar="K", min=1, help="Choose no fewer clusters than this.")] = 1,
    max_k: Annotated[int | None, Option(metavar="K", min=1, help="Choose no more than this.")] = None,
    confidence: Confidence = False,
    outliers: Outliers = False,
    save: Annotated[str | None, Option(metavar="MODEL", help="Save a model of points, for predict.")] = None,
    bound: Annotated[
        bool | None, Option(help="Compute what no clusters can beat. Default: where that is quick.")
    ] = None,
    mode: ModeOption = "normalized",
    method: Annotated[
        Literal["auto", "refined", "lloyd", "recursive"],
        Option(help="auto looks for real groups; refined for the lowest cut, however lopsided."),
    ] = "auto",
    normalize_rows: Annotated[
        bool, Option("--normalize-rows", help="For lloyd: scale each vertex's coordinates to length 1.")
    ] = False,
) -> CommandResult:
    """Find groups that are closely tied within, and loosely tied to one another."""
    if data.points is None and (outliers or save is not None):
        raise InputError(
            f"{'--outliers' if outliers else '--save'} applies to tables of points, which need --points"
        )
    choosing = {"resolution": resolution, "min_k": min_k, "max_k": max_k}
    result: Any = data.cluster(k, mode=mode, method=method, normalize_rows=normalize_rows, **choosing)
    if bound is None:
        bound = result.has_spectrum or result.graph.n_edges * result.k <= _CHEAP_BOUND
    summary = _of_clustering(result, bound)
    extras = {"confidence": result.confidence} if confidence else {}
    if outliers:
        extras["outlier"] = result.outliers
        summary.lines.append(("Outliers", f"{result.outliers.sum():,}"))
    return replace(summary, table=summary.table.with_columns(extras), model=result)


def _of_clustering(result: "eigencut.Clustering", with_bound: bool) -> CommandResult:
    report = replace(data_of(result), notes=[in_flags(note) for note in result.notes])
    lines = [("Sizes", numbers(report.sizes))] if result.k else []
    if others := [candidate.k for candidate in result.candidates if candidate.k != result.k]:
        lines.append(("Other k", f"{numbers(others[:5])}  (best first; choose with -k)"))
    gap = report.bound_gap if with_bound else None
    if result.k > 1 and not with_bound:
        name = "Ncut" if result.mode == "normalized" else "RatioCut"
        lines.append((name, f"{number(result.objective)}  (--bound computes its lower bound)"))
    fields = pick(result, "k", "evidence", "mode", "method", "status", "objective") | {
        "lower_bound": result.lower_bound if with_bound else None,
        "sizes": report.sizes,
        "solver": result.spectrum and result.spectrum.solver if with_bound else None,
        "n_isolates": len(result.isolates),
        "n_fragments": len(result.fragments),
        "candidates": [candidate._asdict() for candidate in result.candidates],
    }
    headline = counted(result.k, "cluster") if result.k else "no edges, so nothing to cluster"
    table, lead = label_table(result.graph, result.labels), [("Evidence", _EVIDENCE[result.evidence])]
    lines += bound_lines(gap)
    return CommandResult(headline, report, lines, fields, table, report.notes, lead=lead, gap=gap)


def hierarchy(
    data: Input,
    k: Annotated[
        list[str] | None,
        Option("-k", metavar="LIST", help="Numbers of clusters, such as 3,10. Default: from 2 to the most."),
    ] = None,
    resolution: Resolution = 1,
) -> CommandResult:
    """Find clusters within clusters, and give a column of labels for each level."""
    if not all(map(str.isdecimal, asked := split_lists(k))):
        raise InputError(f"-k takes whole numbers, such as 3,10,30, not {','.join(asked)}")
    tree = eigencut.hierarchy(data.graph, resolution=resolution)
    doublings = [2**power for power in range(1, tree.n_leaves.bit_length())]
    levels = sorted(set(map(int, asked)) or {*doublings, tree.n_groups, tree.n_leaves})
    columns = [tree.cut(level) for level in levels]
    table = OutputTable("levels", ("vertex", *(f"k{level}" for level in levels)), data.graph.names, columns)
    found = f"{tree.n_groups:,} groups have real boundaries" if tree.n_groups > 1 else "no groups were found"
    shown = min(levels, key=lambda level: abs(level - tree.n_groups))
    report = data_of_labels(data.graph, columns[levels.index(shown)])
    lines = [("Levels", numbers(levels)), ("Sizes", f"{numbers(report.sizes)}  (at k = {shown:,})")]
    fields = pick(tree, "n_groups", "n_leaves", "linkage") | {"k": levels}
    headline = f"a tree of up to {counted(tree.n_leaves, 'cluster')}"
    return CommandResult(headline, report, lines, fields, table, tree.notes, lead=[("Evidence", found)])


def unread(options: SharedOptions) -> Input:
    """Put off reading FILE, since the model says which of its columns count."""
    return Input("point", options=options)


def _points_for(model: "eigencut.PointClustering", options: Any) -> "eigencut.Points":
    """The columns of FILE that the model was fitted on: by heading, or else by position."""
    fitted: list[Any] = list(model.extension.points.columns or ())
    places = [re.fullmatch(r"column (\d+)", str(name)) for name in fitted]
    wanted = [place[1] if place else name for place, name in zip(places, fitted, strict=True)]
    are_headings = all(isinstance(name, str) and not re.search(r"\[\d+\]$", name) for name in wanted)
    points = load_points(options.source, options.points, wanted if are_headings else [])
    if not set(fitted) <= set(points.columns) and len(fitted) == len(points.columns):
        points = replace(points, columns=fitted)
    return points


def predict(
    data: Input,
    model: Annotated[Path, typer.Argument(metavar="MODEL", readable=False, help="From cluster --save.")],
    confidence: Confidence = False,
    outliers: Outliers = False,
) -> CommandResult:
    """Put new points into the clusters of a saved model."""
    if not isinstance(fitted := eigencut.load(model), eigencut.PointClustering):
        raise InputError(f"{model} holds a scikit-learn estimator; use it from Python")
    points = _points_for(fitted, data.options)
    data.notes = points.notes
    labels = fitted.predict(points)
    sizes = np.bincount(labels, minlength=fitted.k).tolist()
    lines = [("Sizes", numbers(sizes))]
    extras: dict[str, Array] = {}
    if confidence:
        extras["confidence"] = fitted.predict_proba(points).max(axis=1, initial=0)
    if outliers:
        extras["outlier"] = fitted.is_outlier(points)
        lines.append(("Outliers", f"{extras['outlier'].sum():,}"))
    table = OutputTable("labels", ("vertex", "cluster"), points.names, [labels]).with_columns(extras)
    headline = f"{counted(len(labels), 'point')} placed in the {counted(fitted.k, 'cluster')} of {model.name}"
    return CommandResult(headline, None, lines, {"k": fitted.k, "sizes": sizes}, table)
