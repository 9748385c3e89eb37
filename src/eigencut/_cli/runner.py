"""The steps of every command: check the outputs, load, compute, write."""

import functools
import inspect
import sys
from collections.abc import Callable
from dataclasses import fields
from inspect import Parameter
from pathlib import Path
from typing import Any, get_type_hints

from eigencut._cli.inputs import Input
from eigencut._cli.options import SharedOptions
from eigencut._cli.terminal import is_terminal, plain_failures
from eigencut._runtime.context import session

#: How a command reads FILE.
Loader = Callable[[SharedOptions], Input]
_GROUPS = get_type_hints(SharedOptions)


def with_shared_options(
    compute: Callable[..., Any], load: Loader, without: tuple[str, ...]
) -> Callable[..., None]:
    """Make a command of a function from an `Input`, and options of its own, to a `CommandResult`.

    Typer reads a command's options from its signature, so the shared ones are spliced into that, `without`
    the named options and groups. FILE comes first, unless there is a MODEL.
    """

    @functools.wraps(compute, assigned=("__name__", "__doc__"))
    def command(**values: Any) -> None:
        groups = {
            name: group(**{field.name: values.pop(field.name, field.default) for field in fields(group)})
            for name, group in _GROUPS.items()
        }
        with plain_failures():
            _run(compute, load, SharedOptions(**groups), values)

    _, *own = inspect.signature(compute).parameters.values()
    file, *shared = (
        each for name, each in _shared_parameters() if name not in without and each.name not in without
    )
    own.insert(1 if own and own[0].name == "model" else 0, file)
    parameters = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in (*own, *shared)]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    vars(command)["__signature__"] = inspect.Signature(parameters)
    return command


@functools.cache
def _shared_parameters() -> list[tuple[str, Parameter]]:
    return [
        (name, each)
        for name, group in _GROUPS.items()
        for each in inspect.signature(group).parameters.values()
    ]


def _run(compute: Callable[..., Any], load: Loader, options: SharedOptions, own: dict[str, Any]) -> None:
    from eigencut._cli.outputs import OutputWriter

    inputs = [options.source.file, *(str(value) for value in own.values() if isinstance(value, Path))]
    inputs += filter(None, [options.image.mask])
    progress = is_terminal(sys.stderr) and not options.output.quiet
    if options.computing.scheduler is not None:
        from eigencut._cli.sharded import run_sharded

        return run_sharded(compute, options, own, inputs, progress)
    writer = OutputWriter(compute.__name__, options, inputs, own)
    with session(options.computing.threads, progress, options.computing.device):
        writer.check_input(data := load(options))
        outcome = compute(data, **own)
        writer.write_files(data, outcome)
    writer.print(data, outcome)
