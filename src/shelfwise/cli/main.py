"""The `shelfwise` command. Heavy modules load inside the commands, so that --help is quick."""

import gc
import logging
import sys

import typer

from shelfwise.cli import (
    answer_commands,
    data_commands,
    evidence_commands,
    model_commands,
    release_commands,
    service_commands,
    simulation_commands,
)
from shelfwise.core.errors import InputError, ShelfwiseError
from shelfwise.core.progress import notices

app = typer.Typer(
    help="An event log and a catalog go in; whole home pages come out, explained.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(data_commands.commands)
app.add_typer(answer_commands.commands)
app.add_typer(evidence_commands.commands)
app.add_typer(model_commands.commands)
app.add_typer(release_commands.commands)
app.add_typer(service_commands.commands)
app.add_typer(simulation_commands.commands)


class _Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._said:
            self._said.add(message)
            # Looked up each time, since a progress bar swaps it to keep notices above itself.
            print(message, file=sys.stderr)


def main() -> None:
    # A command makes few cycles, and looking for them while numba loads takes a tenth of a second.
    gc.set_threshold(1_000_000)
    notices.addHandler(_Notices())
    notices.setLevel(logging.INFO)
    try:
        app()
    except (ShelfwiseError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError | OSError) else 1)
    finally:
        gc.freeze()
