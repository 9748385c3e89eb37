"""The ``eigencut`` command. SciPy and Numba load only once a command has work to do."""

import atexit
import gc
import sys
from collections.abc import Sequence

_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line on `arguments`, by default the process's own, and exit with its status."""
    # Imports make many objects and little garbage; searching them takes a sixth of a small job's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        from eigencut._cli.commands import app

        app(arguments, prog_name="eigencut")
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
