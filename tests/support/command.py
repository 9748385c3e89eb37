"""Running the command line, in this process or in one of its own, on small files."""

import csv
import io
import json
import subprocess
import sys
from itertools import combinations
from pathlib import Path

from typer.testing import CliRunner

from eigencut._cli.commands import app

EXAMPLE = Path(__file__).parents[2] / "examples" / "les-miserables.csv"
COMMAND = [sys.executable, "-m", "eigencut"]
#: Names that a page, a terminal, a spreadsheet or a careless reader would take for something else.
AWKWARD_NAMES = [
    *("<script>", "<script>alert(1)</script>", '"><img src=x onerror=alert(1)>', "</svg>&amp;"),
    *("=1+1", "'=1+1", "+49", "-x", "@home", "a;=1+1", "'tis"),
    *("\x1b[2Jgone", "[bold]x[/bold]", "$x^$", "two\nlines", "a, b"),
    *("NA", "007", "7", "#tag", "# not a comment", "%", "vertex", "Zoë 東京"),
]


def run(*arguments, status=0, stdin=None):
    """Run a command in this process, and check its exit status."""
    result = CliRunner().invoke(app, [str(each) for each in arguments], input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def run_json(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def refusal(*arguments):
    """The one line with which a command refuses its input."""
    result = run(*arguments, status=2)
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    return line


def spawn(*arguments, **settings):
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **settings)


def rows_of(text, separator=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))


def write_two_cliques(path, names):
    """An edge list of two cliques, one on each half of the names, with one edge between them."""
    half = len(names) // 2
    edges = [*combinations(names[:half], 2), *combinations(names[half:], 2), (names[0], names[-1])]
    with path.open("w", newline="", encoding="utf-8") as stream:
        rows = [("source", "target", "kind"), *((*edge, "x") for edge in edges)]
        # A first column that starts no line with a name keeps "#" from being a comment.
        csv.writer(stream).writerows((kind, source, target) for source, target, kind in rows)
    return path
