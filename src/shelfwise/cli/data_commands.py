"""The commands that put data in, and learn from it."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

import shelfwise
from shelfwise.cli import options as o
from shelfwise.core.progress import notices

commands = Typer()


@commands.command()
@o.with_groups(files=o.files, reading=o.reading)
def init(folder: o.Folder, files: Any, reading: Any) -> None:
    """Make a workspace from your files."""
    report = shelfwise.Workspace.create(folder, *files, **reading).last_import
    print(*report.lines() if report else ["The workspace is empty."], sep="\n")
    notices.info(f"Next: shelfwise {'train' if report else 'import'} {folder}")


@commands.command("import")
@o.with_groups(files=o.files, reading=o.reading)
def import_data(folder: o.Folder, files: Any, reading: Any) -> None:
    """Add files to a workspace. Nothing is added twice."""
    print(*shelfwise.Workspace.open(folder).import_data(*files, **reading).lines(), sep="\n")


@commands.command()
def status(folder: o.Folder, as_json: o.Json = False) -> None:
    """Say what a workspace holds."""
    from shelfwise.cli import output

    output.show_status(shelfwise.Workspace.open(folder).status(), as_json)


@commands.command()
@o.on_an_engine
def train(folder: o.Folder, additions: o.With = None) -> None:
    """Fit a model to the workspace's events."""
    print(*shelfwise.Workspace.open(folder).train(additions or []).lines(), sep="\n")


@commands.command()
def profile(
    folder: o.Folder,
    user: Annotated[str, Option(metavar="ID")],
    answer: Annotated[o.Many, Option(metavar="QUESTION=ANSWER", help="From the questionnaire.")] = None,
    pick: Annotated[o.Many, Option(metavar="ITEM", help="An item that the user likes the look of.")] = None,
    avoid: Annotated[o.Many, Option(metavar="CONDITION", help="Never show this user what meets it.")] = None,
    reset: Annotated[bool, Option("--reset", help="Start afresh, dropping old exclusions too.")] = False,
) -> None:
    """Add to a user's profile, and print it."""
    answers: dict[str, list[str]] = {}
    for question, choice in o.pairs("--answer", answer):
        answers.setdefault(question, []).append(choice)
    workspace = shelfwise.Workspace.open(folder)
    print(json.dumps(workspace.profile(user, answers, picks=pick or [], avoid=avoid or [], reset=reset)))


@commands.command()
def demo(
    keep: Annotated[Path | None, Option(metavar="DIR", help="Keep the workspace here.")] = None,
    check: Annotated[bool, Option("--check", help="Check every screen, and exit.")] = False,
) -> None:
    """Train on a real grocery log, and open the dashboard and a shop, with virtual users in it."""
    from shelfwise.demo.tour import run_demo

    run_demo(keep, check)
