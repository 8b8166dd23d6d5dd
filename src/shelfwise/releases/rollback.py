"""Going back. It needs neither the engine nor the database."""

from msgspec.structs import replace

from shelfwise.core.durations import now
from shelfwise.core.errors import ConflictError
from shelfwise.releases.decisions import Decision, Decisions, Evidence
from shelfwise.releases.standing import PLAIN_RULES, SHADOW, Standing


def roll_back(decisions: Decisions, who: str, why: str, *, to_rules: bool = False) -> Decision:
    with decisions.deciding() as standing:
        return decisions.record(rollback_of(standing, decisions.next_number, who, why, to_rules))


def rollback_of(
    standing: Standing, number: int, who: str, why: str, to_rules: bool = False, *evidence: Evidence
) -> Decision:
    """If users are in a canary, that is what goes. Otherwise the live release does."""
    trial, target = standing.trial, PLAIN_RULES if to_rules else standing.fallback
    if trial and (target == standing.live or (trial.kind != SHADOW and not to_rules)):
        return Decision("rollback", trial.release, who, why, now(), replace(standing, trial=None), evidence)
    if target == standing.live:
        raise ConflictError("The rules scorer is live already, and there is nothing before it.")
    after = Standing(target, number, None, () if to_rules else standing.earlier[:-1])
    return Decision("rollback", standing.live, who, why, now(), after, evidence)


def stop_trial(decisions: Decisions, who: str, why: str) -> Decision:
    with decisions.deciding() as standing:
        if standing.trial is None:
            raise ConflictError("No trial is running.")
        return decisions.record(
            Decision("stop", standing.trial.release, who, why, now(), replace(standing, trial=None))
        )
