"""The commands. Heavy modules load inside them, so that --help is quick."""

import gc
import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import shelfwise
from shelfwise.cli import options as o
from shelfwise.core.errors import InputError, ShelfwiseError
from shelfwise.core.progress import notices

app = typer.Typer(
    help="An event log and a catalog go in; whole home pages come out, explained.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _importing(is_first: bool) -> Callable[..., None]:
    def command(
        folder: o.Folder,
        events: o.Events = None,
        items: o.Items = None,
        users: o.Users = None,
        columns: o.Map = None,
        event_type: o.Type = None,
        map_type: o.MapType = None,
        date_order: o.DateOrder = None,
        timezone: o.Timezone = None,
        decimal: o.Decimal = None,
        encoding: o.Encoding = None,
    ) -> None:
        from shelfwise.workspace.config_file import Reading

        reading = Reading(
            columns=o.pairs("--map", columns),
            type=event_type,
            type_names=o.pairs("--map-type", map_type),
            date_order=date_order,
            timezone=timezone,
            decimal=decimal,
            encoding=encoding,
        )
        if is_first:
            report = shelfwise.Workspace.create(folder, events, items, users, **reading).last_import
        else:
            report = shelfwise.Workspace.open(folder).import_data(events, items, users, **reading)
        print(*report.lines() if report else ["The workspace is empty."], sep="\n")
        notices.info(f"Next: shelfwise {'train' if report else 'import'} {folder}")

    return command


app.command("init", help="Make a workspace from your files.")(_importing(is_first=True))
app.command("import", help="Add files to a workspace. Nothing is added twice.")(_importing(is_first=False))


@app.command()
def status(folder: o.Folder, as_json: o.Json = False) -> None:
    """Say what a workspace holds."""
    from shelfwise.cli import output

    output.show_status(shelfwise.Workspace.open(folder).status(), as_json)


@app.command()
def train(folder: o.Folder) -> None:
    """Fit a model to the workspace's events."""
    print(*shelfwise.Workspace.open(folder).train().lines(), sep="\n")


@app.command()
def pages(
    folder: o.Folder,
    user: o.User = None,
    users: o.UserFile = None,
    everyone: o.Everyone = False,
    rows: Annotated[int | None, Option(help="Rows on a page.")] = None,
    cols: Annotated[int | None, Option(help="Items in a row.")] = None,
    compose: Annotated[str | None, Option(metavar="NAME", help="expected or rule.")] = None,
    row_kinds: Annotated[str | None, Option(metavar="A,B", help="Use only these kinds of row.")] = None,
    pin: Annotated[
        list[str] | None, Option(metavar="KIND", help="A first row: a kind or category:NAME.")
    ] = None,
    page: Annotated[int, Option(help="A later page leaves out the earlier ones.")] = 1,
    model: o.ModelId = None,
    at: o.At = None,
    out: o.Out = None,
) -> None:
    """Compose whole pages."""
    from shelfwise.cli import output

    workspace, kinds = (
        shelfwise.Workspace.open(folder),
        None if row_kinds is None else row_kinds.replace(" ", "").split(","),
    )
    deliver = output.destination(out, workspace, output.show_pages)
    who = o.who(user, users, everyone)
    deliver(
        workspace.pages(
            who, rows, cols, compose=compose, row_kinds=kinds, pinned=pin, page=page, model=model, at=at
        )
    )


@app.command()
def recommend(
    folder: o.Folder,
    user: o.User = None,
    users: o.UserFile = None,
    everyone: o.Everyone = False,
    top: o.Top = 12,
    model: o.ModelId = None,
    at: o.At = None,
    out: o.Out = None,
) -> None:
    """Rank one list for each user."""
    from shelfwise.cli import output

    workspace = shelfwise.Workspace.open(folder)
    deliver = output.destination(out, workspace, output.show_lists)
    deliver(workspace.recommend(o.who(user, users, everyone), top, model=model, at=at))


@app.command()
def similar(
    folder: o.Folder,
    items: Annotated[list[str], Argument(metavar="ITEM...", help="A product, or a cart's items.")],
    kind: Annotated[str, Option(metavar="alike|together", help="Substitutes, or complements.")] = "alike",
    user: Annotated[str | None, Option(metavar="ID", help="Fit the list to this user.")] = None,
    top: o.Top = 12,
    model: o.ModelId = None,
    at: o.At = None,
    out: o.Out = None,
) -> None:
    """Find items like the given ones, or that go with them."""
    from shelfwise.cli import output

    workspace = shelfwise.Workspace.open(folder)
    deliver = output.destination(out, workspace, output.show_lists)
    deliver(workspace.similar(items, kind, user=user, top=top, model=model, at=at))


@app.command()
def evaluate(
    folder: o.Folder,
    periods: Annotated[
        int, Option(help="Held-out periods: weeks, unless the log needs another horizon.")
    ] = 3,
    top: o.Top = 12,
    as_json: o.Json = False,
) -> None:
    """Backtest on the end of your own log, beside simple baselines."""
    from shelfwise.cli import output

    output.show_backtest(shelfwise.Workspace.open(folder).evaluate(periods, top), as_json)


@app.command()
def demo(
    folder: Annotated[
        Path | None, Option("--keep", metavar="DIR", help="Keep the workspace in this folder.")
    ] = None,
) -> None:
    """Train on a real grocery log, and show a page and the backtest."""
    from shelfwise.cli.demo import run_demo

    run_demo(folder)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar swaps it to keep notices above itself.
        print(record.getMessage(), file=sys.stderr)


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
