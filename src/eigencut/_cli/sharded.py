"""The course of a command with ``--scheduler``: the workers hold the edges, and only the table comes here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from eigencut import distributed
from eigencut._cli.inputs import Input, graph_settings
from eigencut._cli.options import SharedOptions, flag, given
from eigencut._cli.outputs import OutputWriter
from eigencut._cli.summaries import CommandResult, OutputTable
from eigencut._runtime.context import report_progress, session
from eigencut.distributed.sources import file_pieces
from eigencut.errors import InputError

_COMMANDS = ("cluster", "embed", "spectrum", "score")


def run_sharded(
    compute: Callable[..., CommandResult],
    options: SharedOptions,
    own: dict[str, Any],
    inputs: Sequence[str],
    progress: bool,
) -> None:
    """Run a command on a Dask cluster. ``-o OUT.parquet`` names a folder that the workers fill."""
    command, output = compute.__name__, options.output
    _check_options(command, options)
    in_parts = output.output is not None and output.output.suffix.lower() == ".parquet"
    if in_parts:
        _check_parts(command, options, own)
    unwritten = replace(options, output=replace(output, output=None, to=None)) if in_parts else options
    delivery = OutputWriter(
        command, unwritten, [*inputs, *{piece.path for piece in file_pieces(options.source.file)}], own
    )
    if delivery.format == "graphml":
        raise InputError(
            "graphml needs the whole graph on one machine; with --scheduler write parquet or csv"
        )
    with session(options.computing.threads, progress), ExitStack() as stack:
        report_progress("connecting")
        client = stack.enter_context(distributed.connect(str(options.computing.scheduler)))
        graph: Any = distributed.read_graph(
            options.source.file, client, **graph_settings(options.source, options.edges)
        )
        subject = Input("vertex", graph.notes, edges=graph)
        answer = compute(subject, **own)
        if in_parts:
            from eigencut.distributed.results import write_parquet

            report_progress("writing")
            columns = dict(
                zip(answer.table.headings, [answer.table.names, *answer.table.columns], strict=True)
            )
            write_parquet(columns, str(output.output), client)
            delivery.file = output.output
        else:
            answer = replace(answer, table=_fetched(answer.table))
            delivery.write_files(subject, answer)
    delivery.print(subject, answer)


def _fetched(table: OutputTable) -> OutputTable:
    import dask

    names, *columns = dask.compute(table.names, *table.columns, traverse=False)
    return replace(table, names=names, columns=columns)


def _check_options(command: str, options: SharedOptions) -> None:
    if command not in _COMMANDS:
        raise InputError(
            f"{command} needs the whole graph on one machine; --scheduler serves {', '.join(_COMMANDS)}"
        )
    chosen = [*given(options.points), *given(options.image), *given(options.mesh), *given(options.computing)]
    if options.output.report:
        chosen.append("report")
    chosen += sorted({"ids", "sheet"} & {*given(options.edges), *given(options.source)})
    if refused := [name for name in chosen if name not in ("scheduler", "threads")]:
        raise InputError(f"{flag(refused[0])} does not go with --scheduler; leave one of them out")
    if not distributed.is_installed():
        raise InputError(distributed.NEEDS_DASK)


def _check_parts(command: str, options: SharedOptions, own: dict[str, Any]) -> None:
    from eigencut.distributed.results import check_new_folder

    if options.output.to not in (None, "parquet"):
        raise InputError(
            f"-o names a Parquet folder, but --to asks for {options.output.to}; leave one of them out"
        )
    if command == "score" or not own.get("vectors", True):
        raise InputError("only tables with a row for each vertex go to Parquet; write this one as csv")
    check_new_folder(str(options.output.output))
