"""The templates, which escape all that they are given, and what is shown outside the dashboard."""

import zlib
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Any

import msgspec
import polars as pl
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from shelfwise.core.durations import iso
from shelfwise.display import charts
from shelfwise.display.figures import figure

TINTS = 10


@cache
def templates(*packages: str) -> Environment:
    loader = ChoiceLoader([PackageLoader(own) for own in (*packages, "shelfwise.display")])
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"charts": charts}
    environment.filters |= {
        "figure": figure,
        "when": _when,
        "tint": _tint,
        "markdown": _markdown,
        "with_code": _with_code,
        "columns": _columns,
    }
    environment.tests["image"] = lambda url: bool(
        url and url.lower().startswith(("https://", "http://", "data:image/"))
    )
    return environment


@cache
def style(*names: str) -> str:
    return "\n".join((files("shelfwise.display") / f"{name}.css").read_text("utf-8") for name in names)


def report_page(report: Mapping[str, Any]) -> str:
    """A backtest or an evaluation, from its JSON, as one file that needs no other."""
    plain = msgspec.json.decode(msgspec.json.encode(report))
    return (
        templates().get_template("report.html").render(report=plain, style=Markup(style("shelves", "pages")))
    )


class Shelves:
    """A notebook shows it as shelves. `slots` is the page, with what a card shows of each item."""

    def __init__(self, slots: pl.DataFrame) -> None:
        self.slots = slots

    def _repr_html_(self) -> str:
        return (
            templates()
            .get_template("notebook.html")
            .render(slots=self.slots.to_dicts(), style=Markup(style("shelves")))
        )

    def __repr__(self) -> str:
        return repr(self.slots)


def _when(moment: int | str) -> str:
    return (
        f"{datetime.fromisoformat(moment if isinstance(moment, str) else iso(moment)):%Y-%m-%d %H:%M:%S} UTC"
    )


def _tint(name: object) -> int:
    return zlib.crc32(str(name).encode()) % TINTS


def _markdown(text: str) -> Markup:
    return Markup(MarkdownIt("zero").enable(["heading", "list", "backticks", "escape"]).render(text))


def _with_code(text: str) -> Markup:
    return Markup(MarkdownIt("zero").enable("backticks").renderInline(text))


def _columns(rows: list[Mapping[str, Any]], *names: str) -> list[tuple[Any, ...]]:
    return [tuple(row[name] for name in names) for row in rows]
