"""The progress bar behind ``progress=True``."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float | None], object]]:
    """Yield a listener that draws on standard error, and leaves nothing behind."""
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=1.0)
        # A full bar would stop the spinner and the clock, though later stages follow.
        yield lambda stage, fraction: bar.update(task, description=stage, completed=0.99 * (fraction or 0))
