"""What happens by itself: a ramp's next step, and the fall back from harm."""

from msgspec.structs import replace

from shelfwise.core.durations import MINUTE, parse_duration
from shelfwise.folder.config_file import ReleaseConfig
from shelfwise.releases.decisions import Decision, Decisions, Evidence
from shelfwise.releases.guardrails import live_faults
from shelfwise.releases.history import keep_reading
from shelfwise.releases.readings import Reading, plan_of, read_canary
from shelfwise.releases.rollback import ending_live, ending_trial
from shelfwise.releases.standing import SHADOW, Standing, Trial
from shelfwise.store.request_logs import RequestLogs
from shelfwise.store.store import Store

WHO = "the guardrails"


def watch(
    decisions: Decisions, store: Store, logs: RequestLogs, config: ReleaseConfig, now: int
) -> Decision | None:
    standing, number = decisions.standing(), decisions.next_number
    decision = _for_live(standing, number, store, logs, config, now)
    if not decision and standing.trial and standing.trial.kind != SHADOW:
        reading = read_canary(store, logs, standing.trial, now)
        keep_reading(decisions.folder, standing.trial.number, reading.evidence, now)
        decision = _for_trial(standing, number, standing.trial, reading, now)
    if decision is None:
        return None
    with decisions.deciding():  # A person, or another replica, may have been quicker.
        return decisions.record(decision) if decisions.next_number == number else None


def _for_trial(standing: Standing, number: int, trial: Trial, reading: Reading, now: int) -> Decision | None:
    (verdict, evidence), plan = reading, plan_of(trial)
    if verdict.stops:
        return ending_trial(standing, "rollback", WHO, verdict.findings[0], evidence)
    if now - trial.step_began < plan.step_minutes * MINUTE:
        return None
    if trial.step + 1 < len(trial.shares) and verdict.allows(share := trial.shares[trial.step + 1]):
        after = replace(standing, trial=replace(trial, step=trial.step + 1, step_began=now))
        return Decision(
            "ramp",
            trial.release,
            WHO,
            f"On to {100 * share:g}%, as decision {trial.number} allowed.",
            now,
            after,
            (evidence,),
        )
    if trial.step + 1 == len(trial.shares) and trial.promotes_itself and verdict.passes:
        why = f"The canary has passed, and decision {trial.number} allowed it."
        return Decision(
            "promote",
            trial.release,
            WHO,
            why,
            now,
            standing.promoting(trial.release, number, now),
            (evidence,),
        )
    return None


def _for_live(
    standing: Standing, number: int, store: Store, logs: RequestLogs, config: ReleaseConfig, now: int
) -> Decision | None:
    if (since := standing.promoted_at) is None or now - since > parse_duration(config.watch):
        return None
    faults = live_faults(store, logs, standing, since, config, now)
    return (
        ending_live(standing, number, WHO, faults[0], Evidence("live", False, faults, is_harm=True))
        if faults
        else None
    )
