"""The commands that move a candidate up to live, and back."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option, Typer

import shelfwise
from shelfwise.cli import options as o

if TYPE_CHECKING:
    from shelfwise.releases.decisions import Decision

commands, release = Typer(), Typer(no_args_is_help=True)
commands.add_typer(
    release, name="release", help="Move a candidate through gate, shadow and canary to live, or back."
)

Reason = Annotated[str, Option(metavar="TEXT", help="For the record.")]
Who = Annotated[str | None, Option(metavar="NAME", help="For the record; else your login.")]


def candidate(
    model: Annotated[str | None, Option(metavar="ID", help="Else the one on trial, or the newest.")] = None,
    compose: Annotated[str | None, Option(metavar="NAME", help="Else the config's.")] = None,
    reason: Reason = "",
    force: Annotated[
        bool, Option("--force", help="Override what has not passed. It needs a reason.")
    ] = False,
    who: Who = None,
) -> dict[str, Any]:
    return {"model": model, "compose": compose, "reason": reason, "force": force, "who": who}


@release.command()
def status(folder: o.Folder, as_json: o.Json = False) -> None:
    """Say what is live, and how a trial stands."""
    from shelfwise.cli import output

    found = shelfwise.Workspace.open(folder).releases.status()
    lines = [f"Live: {found['live']}. Before it: {found['previous']}."]
    if trial := found["trial"]:
        lines += [
            f"On trial: {trial['release']}, {trial['kind']} at {100 * trial['share']:g}%.",
            *trial["evidence"].findings,
        ]
    output.show_json(found) if as_json else output.show_lines([*lines, *found["reminders"]])


@release.command()
@o.with_groups(asking=candidate)
def gate(folder: o.Folder, asking: Any) -> None:
    """Run the offline gate, and change nothing."""
    _show(decision := shelfwise.Workspace.open(folder).releases.gate(**asking))
    raise Exit(0 if decision.evidence[0].passed else 1)


@release.command()
@o.with_groups(asking=candidate)
def shadow(
    folder: o.Folder, asking: Any, percent: Annotated[float, Option(help="Of the requests.")] = 10
) -> None:
    """Answer a sample of live requests with the candidate too, and show nobody."""
    _show(shelfwise.Workspace.open(folder).releases.shadow(percent / 100, **asking))


@release.command()
@o.with_groups(asking=candidate)
def canary(
    folder: o.Folder,
    asking: Any,
    ramp: Annotated[str, Option(metavar="PERCENTS", help="The steps that it may take.")] = "1,5,10,25,50",
    then_promote: Annotated[bool, Option("--then-promote", help="Go live if the last step passes.")] = False,
) -> None:
    """Show the candidate to a growing share of users. Harm rolls it back."""
    shares = [o.number("--ramp", own.strip().removesuffix("%")) / 100 for own in ramp.split(",")]
    _show(shelfwise.Workspace.open(folder).releases.canary(shares, then_promote=then_promote, **asking))


@release.command()
@o.with_groups(asking=candidate)
def ab(folder: o.Folder, asking: Any) -> None:
    """Split users evenly between the live release and its model under another composer or other weights."""
    _show(shelfwise.Workspace.open(folder).releases.ab(**asking))


@release.command()
@o.with_groups(asking=candidate)
def promote(folder: o.Folder, asking: Any) -> None:
    """Make the candidate live. It runs the gate, if that has not run."""
    _show(shelfwise.Workspace.open(folder).releases.promote(**asking))


@release.command()
def rollback(
    folder: o.Folder,
    model: Annotated[
        str | None, Option(metavar="ID", help="rules, to go straight there; or what must go.")
    ] = None,
    reason: Reason = "",
    who: Who = None,
    force: Annotated[bool, Option("--force", help="It changes nothing: a rollback has no gate.")] = False,
) -> None:
    """End a canary, or else go back to the previous release."""
    _show(shelfwise.Workspace.open(folder).releases.rollback(model, reason=reason, who=who))


@release.command()
def stop(folder: o.Folder, reason: Reason = "", who: Who = None) -> None:
    """End a trial, with no verdict."""
    _show(shelfwise.Workspace.open(folder).releases.stop(reason, who))


@release.command()
def log(folder: o.Folder) -> None:
    """Print the decision records, as Markdown."""
    from shelfwise.cli import output

    for number, decision in enumerate(shelfwise.Workspace.open(folder).releases.decisions(), 1):
        output.show_lines([*decision.as_markdown(number).splitlines(), ""])


@commands.command()
def reproduce(folder: o.Folder, model: str) -> None:
    """Build a model again from its manifest, and say whether it is identical."""
    is_identical, finding = shelfwise.Workspace.open(folder).releases.reproduce(model)
    print(finding)
    raise Exit(0 if is_identical else 1)


def _show(decision: "Decision") -> None:
    from shelfwise.cli import output

    findings = [line for own in decision.evidence for line in own.findings]
    done = f"Recorded: {decision.action} of {decision.release.name}. Live: {decision.standing.live.name}."
    output.show_lines([*findings, *decision.notes, done])
