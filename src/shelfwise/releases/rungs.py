"""How far up the ladder one model has come, as its decisions tell it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from shelfwise.releases.decisions import Decision, Evidence
from shelfwise.releases.standing import SHADOW, Standing
from shelfwise.store.models import trained_id

State = Literal["waiting", "skipped", "running", "passed", "not passed", "live", "rolled back", "replaced"]
STEPS = ("gate", "shadow", "canary")


class Rung(NamedTuple):
    name: str
    state: State
    findings: Sequence[str] = ()


def rungs_of(model: str, decisions: Sequence[Decision], standing: Standing) -> list[Rung]:
    own = [decision for decision in decisions if trained_id(decision.release.model) == trained_id(model)]
    trial, rungs = standing.trial, []
    running = trial.kind if trial and trained_id(trial.release.model) == trained_id(model) else None
    # An A/B test is of a composer or of weights, so it is no rung of the model's.
    of_tests = [
        after
        for before, after in pairwise(decisions)
        if (test := before.standing.trial) and test.kind == "ab"
    ]
    climb = [decision for decision in own if decision not in of_tests]
    for name in STEPS:
        found = [one for decision in climb for one in decision.evidence if _step_of(decision, one) == name]
        if name == running:
            rungs.append(Rung(name, "running"))
        elif found:
            rungs.append(Rung(name, "passed" if found[-1].passed else "not passed", found[-1].findings))
        else:
            rungs.append(Rung(name, "waiting"))
    rungs.append(_last_rung(model, own, standing))
    reached = max((n for n, rung in enumerate(rungs) if rung.state != "waiting"), default=0)
    return [
        Rung(rung.name, "skipped") if rung.state == "waiting" and n < reached else rung
        for n, rung in enumerate(rungs)
    ]


def _step_of(decision: Decision, evidence: Evidence) -> str | None:
    if evidence.kind == "offline":
        return None if decision.action == "composer" else "gate"
    # The guardrails' evidence has no plan, as it comes from no trial.
    return SHADOW if evidence.kind == SHADOW else "canary" if evidence.plan else None


def _last_rung(model: str, own: Sequence[Decision], standing: Standing) -> Rung:
    promotions = [n for n, decision in enumerate(own) if decision.action == "promote"]
    if trained_id(standing.live.model) == trained_id(model):
        return Rung("live", "live", own[promotions[-1]].notes if promotions else ())
    if not promotions:
        return Rung("live", "waiting")
    reasons = [decision.why for decision in own[promotions[-1] :] if decision.action == "rollback"]
    return Rung("live", "rolled back", reasons[-1:]) if reasons else Rung("live", "replaced")
