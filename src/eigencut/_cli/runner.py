"""The steps of every command: check the outputs, load, compute, write."""

import functools
import inspect
import sys
from collections.abc import Callable
from inspect import Parameter
from pathlib import Path
from typing import Any, get_type_hints

import typer

from eigencut._cli.inputs import Input, load_input
from eigencut._cli.options import SharedOptions
from eigencut._cli.terminal import is_terminal, plain_failures
from eigencut._runtime.context import session

#: How a command reads FILE.
Loader = Callable[[SharedOptions], Input]
#: A function from an `Input`, and options of its own, to a `CommandResult`.
Compute = Callable[..., Any]
_GROUPS = get_type_hints(SharedOptions)
_SHARED = {name: inspect.signature(group).parameters.values() for name, group in _GROUPS.items()}


def examples_text(*examples: str) -> str:
    """The end of a page of help."""
    return "\n\n".join(["Examples:", *(f"eigencut {example}" for example in examples)])


class CommandGroup(typer.Typer):
    """Commands that the help lists under one heading."""

    def __init__(self, heading: str) -> None:
        super().__init__()
        self.heading = heading

    def add(self, *examples: str, load: Loader = load_input, without: str = "") -> Callable[[Compute], Any]:
        """A decorator that makes a command, which lacks the shared options and groups listed in `without`."""
        register = self.command(epilog=examples_text(*examples), rich_help_panel=self.heading)
        return lambda compute: register(_with_shared_options(compute, load, without.split()))


def _with_shared_options(compute: Compute, load: Loader, without: list[str]) -> Callable[..., None]:
    """Typer reads a command's options from its signature, so the shared ones are spliced into that."""

    @functools.wraps(compute, assigned=("__name__", "__doc__"))
    def command(**values: Any) -> None:
        groups = {
            name: group(*(values.pop(each.name, each.default.default) for each in _SHARED[name]))
            for name, group in _GROUPS.items()
        }
        with plain_failures():
            _run(compute, load, SharedOptions(**groups), values)

    _, *own = inspect.signature(compute).parameters.values()
    kept = (each for name in _GROUPS if name not in without for each in _SHARED[name])
    file, *shared = (each for each in kept if each.name not in without)
    own.insert(1 if own and own[0].name == "model" else 0, file)  # FILE comes first, unless there is a MODEL
    parameters = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in (*own, *shared)]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    vars(command)["__signature__"] = inspect.Signature(parameters)
    return command


def _run(compute: Compute, load: Loader, options: SharedOptions, own: dict[str, Any]) -> None:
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
