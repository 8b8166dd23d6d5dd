"""Progress bars on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from shelfwise.core.progress import SILENT, Advance, Progress


class Bars(Progress):
    @contextmanager
    def task(self, description: str, total: int | None = None) -> Iterator[Advance]:
        from rich import console, progress  # Slow to import, and of no use without a screen.

        columns = (
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.TimeElapsedColumn(),
        )
        with progress.Progress(
            *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
        ) as bars:
            task = bars.add_task(description, total=total)
            yield lambda units: bars.advance(task, units)


def default_progress() -> Progress:
    """Bars on a terminal or in a notebook, and nothing in a log."""
    return Bars() if sys.stderr.isatty() or "ipykernel" in sys.modules else SILENT
