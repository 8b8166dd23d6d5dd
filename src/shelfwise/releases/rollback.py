"""Going back. It needs neither the engine nor the database."""

from msgspec.structs import replace

from shelfwise.core.durations import now
from shelfwise.core.errors import ConflictError
from shelfwise.releases.decisions import Action, Decision, Decisions, Evidence
from shelfwise.releases.standing import PLAIN_RULES, SHADOW, Standing
from shelfwise.store.models import RULES


def roll_back(
    decisions: Decisions, who: str, why: str, model: str | None = None, seen: str | None = None
) -> Decision:
    """If users are in a canary, that is what goes. Otherwise the live release does.

    A `model` is `rules`, to go straight there. Any other must be the one that goes, or that comes back.
    """
    with decisions.deciding(despite_damage=model == RULES) as standing:
        standing.require_seen(seen)
        trial, target = standing.trial, PLAIN_RULES if model == RULES else standing.fallback
        if trial and (target == standing.live or (trial.kind != SHADOW and model != RULES)):
            decision = ending_trial(standing, "rollback", who, why)
        elif target != standing.live:
            decision = ending_live(standing, decisions.next_number, who, why, to_rules=model == RULES)
        else:
            raise ConflictError("The rules scorer is live already, and there is nothing before it.")
        if model not in (None, RULES, decision.release.model) and (model != target.model or trial):
            raise ConflictError(
                f"A rollback would end {decision.release.name}, for {decision.standing.live.name}."
            )
        return decisions.record(decision)


def stop_trial(
    decisions: Decisions, who: str, why: str, *evidence: Evidence, seen: str | None = None
) -> Decision:
    with decisions.deciding() as standing:
        standing.require_seen(seen)
        return decisions.record(ending_trial(standing, "stop", who, why, *evidence))


def ending_trial(standing: Standing, action: Action, who: str, why: str, *evidence: Evidence) -> Decision:
    if standing.trial is None:
        raise ConflictError("No trial is running.")
    decision = Decision(action, standing.trial.release, who, why, now(), standing, evidence)
    return replace(
        decision, standing=replace(standing, trial=None, is_held=standing.is_held or decision.refuses)
    )


def ending_live(
    standing: Standing, number: int, who: str, why: str, *evidence: Evidence, to_rules: bool = False
) -> Decision:
    target, earlier = (PLAIN_RULES, ()) if to_rules else (standing.fallback, standing.earlier[:-1])
    return Decision(
        "rollback",
        standing.live,
        who,
        why,
        now(),
        Standing(target, number, None, earlier, is_held=True),
        evidence,
    )
