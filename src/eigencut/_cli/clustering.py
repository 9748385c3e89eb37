"""The ``cluster``, ``hierarchy`` and ``predict`` commands."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import typer
from typer import Option

import eigencut
from eigencut._cli.inputs import Input, read_points
from eigencut._cli.options import ClusterCount, ModeOption, SharedOptions, split_lists
from eigencut._cli.runner import CommandGroup
from eigencut._cli.summaries import CommandResult, OutputTable, objective_line, pick, summary_of
from eigencut._report.data import ReportData
from eigencut._report.wording import counted, numbers
from eigencut.errors import InputError

commands = CommandGroup("Finding groups")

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


@commands.add(
    "cluster edges.csv -k 5 -o clusters.csv --report report.html",
    "cluster customers.csv --points --standardize --outliers --save model.npz",
    "cluster photo.png -k 12 -o segments.png",
)
def cluster(
    data: Input,
    k: ClusterCount = None,
    resolution: Resolution = 1,
    min_k: Annotated[int, Option(metavar="K", min=1, help="Choose no fewer clusters than this.")] = 1,
    max_k: Annotated[int | None, Option(metavar="K", min=1, help="Choose no more than this.")] = None,
    confidence: Confidence = False,
    outliers: Outliers = False,
    save: Annotated[str | None, Option(metavar="MODEL", help="Save a model of points, for predict.")] = None,
    bound: Annotated[
        bool | None, Option(help="Compute a lower bound on the normalized cut. Default: if quick.")
    ] = None,
    mode: ModeOption = "normalized",
    method: Annotated[
        Literal["auto", "refined", "lloyd", "recursive"],
        Option(help="auto seeks real groups, refined the lowest cut; lloyd is k-means, recursive halves."),
    ] = "auto",
    normalize_rows: Annotated[
        bool, Option("--normalize-rows", help="For lloyd: scale each vertex's coordinates to length 1.")
    ] = False,
) -> CommandResult:
    """Find the groups in a network, a table (with --points) or an image."""
    settings: dict[str, Any] = {"mode": mode, "method": method, "normalize_rows": normalize_rows}
    settings |= {"resolution": resolution, "min_k": min_k, "max_k": max_k}
    if data.points is not None:
        settings |= data.neighborhood
        result: Any = eigencut.cluster_points(data.points, k, standardize=data.standardize, **settings)
    elif outliers or save is not None:
        raise InputError(f"--{'outliers' if outliers else 'save'} applies to tables, which need --points")
    else:
        result = eigencut.cluster(data.graph, k, **settings)
    if bound is None:
        bound = result.has_spectrum or result.graph.n_edges * result.k <= _CHEAP_BOUND
    lines, least = [], result.lower_bound if bound else None
    if others := [candidate.k for candidate in result.candidates if candidate.k != result.k]:
        lines.append(("Other k", f"{numbers(others[:5])}  (best first; choose with -k)"))
    if result.k > 1:
        lines.append(objective_line("ncut" if mode == "normalized" else "ratio_cut", result.objective, least))
    headline = counted(result.k, "cluster") if result.k else "no edges, so nothing to cluster"
    summary = summary_of(result, headline, lines, "k", "evidence", "mode", "method", "status", "objective")
    summary.lines.insert(0, ("Evidence", _EVIDENCE[result.evidence]))
    summary.fields |= {
        "lower_bound": least,
        "solver": result.spectrum and result.spectrum.solver if bound else None,
        "n_isolates": len(result.isolates),
        "n_fragments": len(result.fragments),
        "candidates": [candidate._asdict() for candidate in result.candidates],
    }
    summary.with_bound = bound
    return _extended(summary, confidence and result.confidence, outliers and result.outliers)


def _extended(summary: CommandResult, confidence: Any, outliers: Any) -> CommandResult:
    """The summary with a further column for each of these that is not False."""
    if confidence is not False:
        summary.table.columns["confidence"] = confidence
    if outliers is not False:
        summary.table.columns["outlier"] = outliers
        summary.lines.append(("Outliers", f"{outliers.sum():,}"))
    return summary


@commands.add("hierarchy edges.csv -o levels.csv", "hierarchy edges.csv -k 3,6,10 --json")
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
    table = OutputTable("levels", data.graph.names, {f"k{level}": tree.cut(level) for level in levels})
    found = f"{tree.n_groups:,} groups have real boundaries" if tree.n_groups > 1 else "no groups were found"
    shown = min(levels, key=lambda level: abs(level - tree.n_groups))
    report = ReportData(data.graph, tree, tree.notes).divided(table.columns[f"k{shown}"], shown, "cluster")
    sizes = f"{numbers(report.sizes)}  (at k = {shown:,})"
    lines = [("Evidence", found), ("Levels", numbers(levels)), ("Sizes", sizes)]
    fields = pick(tree, "n_groups", "n_leaves", "linkage") | {"k": levels}
    return CommandResult(f"a tree of up to {counted(tree.n_leaves, 'cluster')}", lines, fields, table, report)


def _points_for(model: "eigencut.PointClustering", options: SharedOptions) -> "eigencut.Points":
    """The columns of FILE that the model was fitted on: by heading, or else by position."""
    fitted: list[Any] = list(model.extension.points.columns or ())
    places = [re.fullmatch(r"column (\d+)", str(name)) for name in fitted]
    wanted = [place[1] if place else name for place, name in zip(places, fitted, strict=True)]
    are_headings = all(isinstance(name, str) and not re.search(r"\[\d+\]$", name) for name in wanted)
    points = read_points(options, wanted if are_headings else [])
    if not set(fitted) <= set(points.columns) and len(fitted) == len(points.columns):
        points = replace(points, columns=fitted)
    return points


@commands.add(
    "predict model.npz new-customers.csv --outliers -o clusters.csv",
    load=lambda options: Input("point", options=options),  # the model says which columns to read
    without="edges image mesh standardize neighbors metric report device scheduler",
)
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
    headline = f"{counted(len(labels), 'point')} placed in the {counted(fitted.k, 'cluster')} of {model.name}"
    table = OutputTable("labels", points.names, {"cluster": labels})
    summary = CommandResult(headline, [("Sizes", numbers(sizes))], {"k": fitted.k, "sizes": sizes}, table)
    votes = confidence and fitted.predict_proba(points).max(axis=1, initial=0)
    return _extended(summary, votes, outliers and fitted.is_outlier(points))
