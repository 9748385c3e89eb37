"""The program: its groups of commands, and the options that come before a command."""

from typing import Annotated

import typer

import eigencut
from eigencut._cli import clustering, eigenvectors, inspection, networks, partition
from eigencut._cli.runner import examples_text


def _with_hyphens(name: str) -> str:
    return name.replace("_", "-")


app = typer.Typer(
    help="Find the groups in a network, a table or an image; split a graph or mesh evenly; get eigenvectors.",
    epilog=examples_text("cluster edges.csv -o clusters.csv --report report.html", "cluster --help"),
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    # Messages from the library spell names as Python does, so cluster_signed is taken for cluster-signed.
    context_settings={"help_option_names": ["-h", "--help"], "token_normalize_func": _with_hyphens},
)
for _module in clustering, partition, eigenvectors, networks, inspection:
    app.add_typer(_module.commands)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"eigencut {eigencut.__version__}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")


@app.callback()
def _root(version: Annotated[bool, _VERSION] = False) -> None:
    """Holds the options that come before a command."""
