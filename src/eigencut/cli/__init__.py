"""The ``eigencut`` command. SciPy and Numba load only once a command has work to do."""

import sys
from collections.abc import Sequence

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line on `arguments`, by default the process's own, and exit with its status."""
    try:
        from eigencut.cli.commands import app

        app(arguments, prog_name="eigencut")
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
