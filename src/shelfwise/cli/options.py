"""Options that several commands share."""

import inspect
import re
from collections.abc import Callable
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from shelfwise.core.errors import InputError

if TYPE_CHECKING:
    from shelfwise.folder.config_file import Reading
    from shelfwise.workspace.asking import Asking

WHOLE, DECIMAL = r"\d{1,9}", r"[-+]?(\d+\.?\d*|\.\d+)"

Command = Callable[..., None]
Many = list[str] | None
Files = list[Path] | None

Folder = Annotated[Path, Argument(metavar="DIR", help="The workspace's folder.", show_default=False)]
Top = Annotated[int, Option(help="The length of a list.")]
ModelId = Annotated[
    str | None, Option(metavar="ID", help="A model's id, or rules; else the live or newest one.")
]
Out = Annotated[
    Path | None, Option(metavar="FILE", help="Write .csv, .parquet or .jsonl, and print no table.")
]
ManyOut = Annotated[
    Path | None,
    Option(metavar="PATH", help="Write .csv, .parquet or .jsonl; or a folder of parts, which resumes."),
]
Engine = Annotated[str, Option(metavar="local|ray", help="Where the work runs.")]
With = Annotated[
    Many, Option("--with", metavar="NAME", help="A model to add: als, ease, sasrec, deepfm, generator, ...")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Moment = Annotated[
    datetime | None,
    Option(metavar="TIME", parser=datetime.fromisoformat, help="The ISO time to answer for; else now."),
]
Explain = Annotated[bool, Option("--explain", help="Say how many items each filter removed.")]
Why = Annotated[str | None, Option(metavar="ITEM", help="Say why this item is or is not shown.")]


def on_an_engine(command: Command) -> Command:
    """Give a command --engine."""

    @wraps(command)
    def run(engine: str, **given: Any) -> None:
        from shelfwise.core.spreading import running_on

        with running_on(engine):
            command(**given)

    option = inspect.Parameter("engine", inspect.Parameter.KEYWORD_ONLY, default="local", annotation=Engine)
    run.__signature__ = inspect.Signature([*inspect.signature(command).parameters.values(), option])  # type: ignore[attr-defined]
    return run


def with_groups(**groups: Callable[..., Any]) -> Callable[[Command], Command]:
    """Give a command each group's options. The parameter of the group's name gets what they come to."""
    options = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            made = {
                name: groups[name](**{key: given.pop(key) for key in own}) for name, own in options.items()
            }
            command(**given, **made)

        parameters = [
            parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for name, own in inspect.signature(command).parameters.items()
            for parameter in (options[name].values() if name in options else [own])
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def files(
    events: Annotated[Files, Option(metavar="FILE", help="A file, folder or pattern. Repeatable.")] = None,
    items: Annotated[Files, Option(metavar="FILE", help="The catalog.")] = None,
    users: Annotated[Files, Option(metavar="FILE", help="Users and their attributes.")] = None,
    offers: Annotated[Files, Option(metavar="FILE", help="Which venue has which item.")] = None,
    surveys: Annotated[Files, Option(metavar="FILE", help="Survey prompts and their answers.")] = None,
) -> list[Files]:
    return [events, items, users, offers, surveys]


def reading(
    columns: Annotated[Many, Option("--map", metavar="ROLE=COLUMN", help="Name a role's column.")] = None,
    kind: Annotated[str | None, Option("--type", metavar="TYPE", help="For events that state none.")] = None,
    map_type: Annotated[
        Many, Option(metavar="THEIRS=OURS", help="Rename a type, or an outcome column.")
    ] = None,
    date_order: Annotated[str | None, Option(metavar="dmy|mdy", help="How to read 03/04/2024.")] = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="For times that state none; else UTC.")
    ] = None,
    decimal: Annotated[str | None, Option(metavar=".|,", help="How to read 1,234.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="Of text files; else UTF-8.")] = None,
) -> "Reading":
    return {
        "columns": dict(pairs("--map", columns)),
        "type": kind,
        "type_names": dict(pairs("--map-type", map_type)),
        "date_order": date_order,
        "timezone": timezone,
        "decimal": decimal,
        "encoding": encoding,
    }


def who(
    user: Annotated[Many, Option(metavar="ID", help="A user. Repeatable.")] = None,
    users: Annotated[Path | None, Option(metavar="FILE", help="A file with a user_id column.")] = None,
    everyone: Annotated[bool, Option("--all", help="Every user in the workspace.")] = False,
) -> list[str] | Path | None:
    if bool(user) + bool(users) + everyone != 1:
        raise InputError("Say who it is for, with one of --user ID, --users FILE and --all.")
    return user or users


def asking(
    model: ModelId = None,
    only: Annotated[
        Many, Option("--filter", metavar="CONDITION", help="Such as 'price<=20'. Repeatable.")
    ] = None,
    hide: Annotated[Many, Option(metavar="CONDITION", help="Leave out what meets it.")] = None,
    exclude: Annotated[Many, Option(metavar="ITEM", help="Leave out an item.")] = None,
    pin_item: Annotated[Many, Option(metavar="ITEM", help="Show an item first.")] = None,
    boost: Annotated[Many, Option(metavar="FACTOR:CONDITION", help="Such as 1.5:brand=Own.")] = None,
    cap: Annotated[Many, Option(metavar="COLUMN=N", help="At most N items with one value.")] = None,
    near: Annotated[str | None, Option(metavar="LAT,LON", help="Where the user is.")] = None,
    at: Moment = None,
    placement: Annotated[str | None, Option(metavar="NAME", help="Use its settings and rules.")] = None,
) -> "Asking":
    rules = {
        "only": only or [],
        "hide": hide or [],
        "exclude": exclude or [],
        "pins": pin_item or [],
        "boosts": [
            {"factor": number("--boost", factor), "where": [where]}
            for factor, where in pairs("--boost", boost, ":")
        ],
        "caps": {column: int(number("--cap", most, WHOLE)) for column, most in pairs("--cap", cap)},
    }
    where = None if near is None else place("--near", near)
    return {"model": model, "at": at, "rules": rules, "near": where, "placement": placement}


def pairs(option: str, texts: Many, sign: str = "=") -> list[tuple[str, str]]:
    for text in texts or []:
        if sign not in text:
            raise InputError(f"{option} {text} has no {sign!r}. See --help for its form.")
    return [(text.partition(sign)[0], text.partition(sign)[2]) for text in texts or []]


def number(option: str, text: str, form: str = DECIMAL) -> float:
    if not re.fullmatch(form, text.strip()):
        raise InputError(f"{option}: {text!r} is not a number that fits here. See --help for its form.")
    return float(text)


def place(option: str, text: str) -> tuple[float, float]:
    [(latitude, longitude)] = pairs(option, [text], ",")
    return number(option, latitude), number(option, longitude)
