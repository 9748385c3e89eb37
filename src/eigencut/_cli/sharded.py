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
from eigencut._cli.summaries import CommandResult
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
    pieces = {piece.path for piece in file_pieces(options.source.file)}
    writer = OutputWriter(command, unwritten, [*inputs, *pieces], own)
    if writer.format == "graphml":
        raise InputError("graphml needs the whole graph on one machine; write parquet or csv")
    with session(options.computing.threads, progress), ExitStack() as stack:
        report_progress("connecting")
        client = stack.enter_context(distributed.connect(str(options.computing.scheduler)))
        graph: Any = distributed.read_graph(options.source.file, client, **graph_settings(options))
        data = Input("vertex", graph.notes, edges=graph)
        outcome = compute(data, **own)
        if in_parts:
            from eigencut.distributed.results import write_parquet

            report_progress("writing")
            write_parquet(outcome.table.whole, str(output.output), client)
            writer.file = output.output
        else:
            import dask

            names, columns = dask.compute(outcome.table.names, outcome.table.columns)
            outcome.table = outcome.table._replace(names=names, columns=columns)
            writer.write_files(data, outcome)
    writer.print(data, outcome)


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
        raise InputError(f"-o names a Parquet folder, but --to asks for {options.output.to}; give only one")
    if command == "score" or not own.get("vectors", True):
        raise InputError("only tables with a row for each vertex go to Parquet; write this one as csv")
    check_new_folder(str(options.output.output))
