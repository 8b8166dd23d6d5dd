"""The commands that ask for pages, lists and venues."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

import shelfwise
from shelfwise.cli import options as o
from shelfwise.core.errors import InputError

if TYPE_CHECKING:
    from shelfwise.workspace.workspace import Workspace

commands = Typer()

OneUser = Annotated[str | None, Option(metavar="ID", help="Fit the answer to this user.")]


@commands.command()
@o.on_an_engine
@o.with_groups(who=o.who, asking=o.asking)
def pages(
    folder: o.Folder,
    who: Any,
    asking: Any,
    rows: Annotated[int | None, Option(help="Rows on a page.")] = None,
    cols: Annotated[int | None, Option(help="Items in a row.")] = None,
    compose: Annotated[
        str | None, Option(metavar="NAME", help="expected, rule, hybrid or generator.")
    ] = None,
    row_kinds: Annotated[str | None, Option(metavar="A,B", help="Use only these kinds of row.")] = None,
    pin: Annotated[o.Many, Option(metavar="KIND", help="A first row: a kind or category:NAME.")] = None,
    page: Annotated[int, Option(help="A later page leaves out the earlier ones.")] = 1,
    explain: o.Explain = False,
    why: o.Why = None,
    out: o.ManyOut = None,
) -> None:
    """Compose whole pages."""
    from shelfwise.cli import output

    workspace = shelfwise.Workspace.open(folder)
    kinds = None if row_kinds is None else row_kinds.replace(" ", "").split(",")
    asking |= {
        "rows": rows,
        "cols": cols,
        "compose": compose,
        "row_kinds": kinds,
        "pinned": pin,
        "page": page,
    }
    explanation = _explanation(workspace, who, why, asking) if explain or why else []
    if out:
        output.say_written(workspace.write_pages(out, who, **asking), out)
    else:
        output.show_pages(workspace.pages(who, **asking), workspace)
    output.show_lines(explanation)


@commands.command()
@o.on_an_engine
@o.with_groups(who=o.who, asking=o.asking)
def recommend(
    folder: o.Folder,
    who: Any,
    asking: Any,
    top: o.Top = 12,
    explain: o.Explain = False,
    why: o.Why = None,
    out: o.ManyOut = None,
) -> None:
    """Rank one list for each user."""
    from shelfwise.cli import output

    workspace = shelfwise.Workspace.open(folder)
    explanation = _explanation(workspace, who, why, asking | {"top": top}) if explain or why else []
    if out:
        output.say_written(workspace.write_lists(out, who, top, **asking), out)
    else:
        output.show_lists(workspace.recommend(who, top, **asking), workspace)
    output.show_lines(explanation)


@commands.command()
@o.with_groups(asking=o.asking)
def similar(
    folder: o.Folder,
    items: Annotated[list[str], Argument(metavar="ITEM...", help="A product, or a cart's items.")],
    asking: Any,
    kind: Annotated[str, Option(metavar="alike|together", help="Substitutes, or complements.")] = "alike",
    user: OneUser = None,
    top: o.Top = 12,
    out: o.Out = None,
) -> None:
    """Find items like the given ones, or that go with them."""
    from shelfwise.cli import output

    workspace = shelfwise.Workspace.open(folder)
    output.destination(out, workspace, output.show_lists)(
        workspace.similar(items, kind, user=user, top=top, **asking)
    )


@commands.command()
def nearby(
    folder: o.Folder,
    at: Annotated[str, Option(metavar="LAT,LON", help="Where the user is.")],
    user: OneUser = None,
    item: Annotated[str | None, Option(metavar="ID", help="Find venues that have this item.")] = None,
    radius: Annotated[float | None, Option(metavar="KM")] = None,
    order: Annotated[str, Option(metavar="NAME", help="balanced, nearest or cheapest.")] = "balanced",
    only: Annotated[o.Many, Option("--filter", metavar="CONDITION", help="On the offers' columns.")] = None,
    prefer: Annotated[o.Many, Option(metavar="CONDITION", help="Favour offers that meet it.")] = None,
    item_filter: Annotated[o.Many, Option(metavar="CONDITION", help="On the catalog's columns.")] = None,
    when: o.Moment = None,
    top: o.Top = 12,
    model: o.ModelId = None,
    out: o.Out = None,
) -> None:
    """Rank venues for an item, or for what a user would like."""
    from shelfwise.cli import output

    workspace = shelfwise.Workspace.open(folder)
    choosing: dict[str, Any] = {
        "radius": radius,
        "order": order,
        "only": only or [],
        "prefer": prefer or [],
        "top": top,
    }
    rules = {"only": item_filter or []}
    deliver = output.destination(out, workspace, output.show_venues)
    deliver(
        workspace.nearby(
            o.place("--at", at), user=user, item=item, model=model, at=when, rules=rules, **choosing
        )
    )


@commands.command()
@o.with_groups(asking=o.asking)
def onboarding(folder: o.Folder, asking: Any, top: o.Top = 24, as_json: o.Json = False) -> None:
    """Show what a new user may pick from, and the questionnaire."""
    from shelfwise.cli import output

    workspace = shelfwise.Workspace.open(folder)
    output.show_onboarding(workspace.onboarding(top, **asking), workspace, as_json)


def _explanation(workspace: "Workspace", who: Any, item: str | None, asking: Any) -> list[str]:
    if not isinstance(who, list) or len(who) != 1:
        raise InputError("--explain and --why are for one --user.")
    return workspace.explain(who[0], item, **asking).lines()
