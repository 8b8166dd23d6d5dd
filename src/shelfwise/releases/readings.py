"""A trial as the logs and the events tell it."""

from typing import NamedTuple

import polars as pl

from shelfwise.core.durations import HOUR, describe_roughly
from shelfwise.core.settings import checked
from shelfwise.folder.config_file import ReleaseConfig
from shelfwise.releases.decisions import Evidence
from shelfwise.releases.guardrails import BEFORE, is_engagement, operating_faults, summed
from shelfwise.releases.standing import CANARY, CONTROL, Trial
from shelfwise.releases.verdicts import Enrolled, Verdict, verdict_of
from shelfwise.store.erasures import digest
from shelfwise.store.request_ids import moments_of
from shelfwise.store.request_logs import RequestLogs
from shelfwise.store.store import Store

DISMISSALS = ("dismiss", "thumbs_down")


class Reading(NamedTuple):
    verdict: Verdict
    evidence: Evidence


def plan_of(trial: Trial) -> ReleaseConfig:
    return checked(trial.plan, ReleaseConfig, "The trial's plan")


def read_canary(store: Store, logs: RequestLogs, trial: Trial, now: int) -> Reading:
    plan = plan_of(trial)
    arms = trial.logged(CANARY), trial.logged(CONTROL)
    first = logs.enrolled(trial.began).filter(pl.col("arm").is_in(arms))
    counts = logs.rollups(trial.began - HOUR)
    users, is_simulated = _enrolled(store, first, trial, plan)
    verdict = verdict_of(users, plan, trial.budget)
    if first["subject"].is_duplicated().any():
        verdict = verdict._replace(
            outcome="broken", findings=["The split is broken: some users were in both arms."]
        )
    if faults := operating_faults(
        summed(counts.filter(arm=arms[0])), summed(counts.filter(arm=arms[1])), plan
    ):
        verdict = verdict._replace(outcome="harm", findings=faults + verdict.findings)
    findings = [f"{verdict.outcome.capitalize()}, with {verdict.users:,} users.", *verdict.findings]
    if verdict.users_needed:
        # Those in neither arm will join at the last step.
        rate = verdict.users / max(now - trial.began, 1) * trial.shares[-1] / trial.shares[trial.step]
        wait = describe_roughly(max(verdict.users_needed - verdict.users, 1) / rate)
        findings.append(
            f"It needs about {verdict.users_needed:,} users: {wait} more at the last step, "
            "if new ones keep coming."
        )
    figures = {
        "outcome": verdict.outcome,
        "users": verdict.users,
        "engagement": verdict.engagement,
        "share": trial.shares[trial.step],
    }
    return Reading(
        verdict,
        Evidence(
            "simulated" if is_simulated else "live",
            verdict.passes,
            findings,
            trial.plan,
            figures,
            verdict.stops,
        ),
    )


def _enrolled(store: Store, first: pl.DataFrame, trial: Trial, plan: ReleaseConfig) -> tuple[Enrolled, bool]:
    """Each user's events count from their first request in the trial, whatever answered it."""
    events = store.owned_events(context=True).filter(pl.col("type") != "impression")
    is_simulated = (
        pl.col("context").str.contains('"simulated"')
        if "context" in events.collect_schema()
        else pl.lit(False)
    )
    who = ["user_id", "session_id"]
    events = events.with_columns(session_id=pl.when(pl.col("user_id").is_null()).then("session_id"))
    people = events.group_by(who).agg(oldest=pl.min("timestamp")).collect()
    subjects = [
        digest("user_id", user) if user else digest("session_id", session or "")
        for user, session in people[who].rows()
    ]
    # A guest who has signed in is one person, in the arm that they met first.
    owners = {
        digest("session_id", session): digest("user_id", user) for session, user, _ in store.merges().rows()
    }
    first = (
        first.with_columns(pl.col("subject").replace(owners))
        .sort("request_id")
        .unique("subject", keep="first")
    )
    enrolled = first.with_columns(entered=moments_of(pl.col("request_id"))).join(
        people.with_columns(subject=pl.Series(subjects, dtype=pl.String)), on="subject", how="left"
    )
    time, is_dismissal = pl.col("timestamp"), pl.col("type").is_in(DISMISSALS)
    periods = {"": time >= pl.col("entered"), "_before": time < trial.began}
    kinds = {"engagement": is_engagement(plan), "dismissals": is_dismissal}
    totals = (
        events.filter(time >= trial.began - BEFORE)
        .join(
            enrolled.lazy().drop_nulls("oldest").select(*who, "subject", "entered"), on=who, nulls_equal=True
        )
        .group_by("subject")
        .agg(
            simulated=is_simulated.any(),
            **{
                name + suffix: (kind & period).sum().cast(pl.Float64)
                for name, kind in kinds.items()
                for suffix, period in periods.items()
            },
        )
        .collect()
    )
    users = enrolled.join(totals, on="subject", how="left").select(
        pl.col(Enrolled._fields[2:]).fill_null(0),
        is_treated=pl.col("arm") == trial.logged(CANARY),
        is_new=(pl.col("oldest") >= trial.began).fill_null(True),
    )
    return Enrolled(**{column.name: column.to_numpy() for column in users}), totals["simulated"].any()
