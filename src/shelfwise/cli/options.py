"""Options that several commands share."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from shelfwise.core.errors import InputError

Folder = Annotated[Path, Argument(metavar="DIR", help="The workspace's folder.", show_default=False)]

Events = Annotated[
    list[Path] | None, Option(metavar="FILE", help="Events: a file, folder or pattern. Repeatable.")
]
Items = Annotated[list[Path] | None, Option(metavar="FILE", help="The catalog.")]
Users = Annotated[list[Path] | None, Option(metavar="FILE", help="Users and their attributes.")]
Map = Annotated[list[str] | None, Option("--map", metavar="ROLE=COLUMN", help="Name a role's column.")]
Type = Annotated[str | None, Option("--type", metavar="TYPE", help="The event type of rows that state none.")]
MapType = Annotated[list[str] | None, Option(metavar="THEIRS=OURS", help="Rename an event type.")]
DateOrder = Annotated[str | None, Option(metavar="dmy|mdy", help="How to read 03/04/2024.")]
Timezone = Annotated[str | None, Option(metavar="ZONE", help="The zone of times that state none; else UTC.")]
Decimal = Annotated[str | None, Option(metavar=".|,", help="The decimal mark, where 1,234 is ambiguous.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Of text files; else UTF-8.")]

User = Annotated[list[str] | None, Option(metavar="ID", help="A user. Repeatable.")]
UserFile = Annotated[Path | None, Option(metavar="FILE", help="A file with a user_id column.")]
Everyone = Annotated[bool, Option("--all", help="Every user in the workspace.")]
Top = Annotated[int, Option(help="The length of a list.")]
ModelId = Annotated[str | None, Option(metavar="ID", help="A model other than the newest.")]
Out = Annotated[
    Path | None, Option(metavar="FILE", help="Write .csv, .parquet or .jsonl, and print no table.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
At = Annotated[
    datetime | None,
    Option(
        metavar="TIME",
        parser=datetime.fromisoformat,
        help="The ISO time that decides what is published and unexpired; else now.",
    ),
]


def pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    for text in texts or []:
        if "=" not in text:
            raise InputError(f"{option} {text} has no '='. See --help for its form.")
    return dict(text.split("=", 1) for text in texts or [])


def who(user: list[str] | None, users: Path | None, everyone: bool) -> list[str] | Path | None:
    if bool(user) + bool(users) + everyone != 1:
        raise InputError("Say who it is for, with one of --user ID, --users FILE and --all.")
    return user or users
