"""Faults that need no experiment to be seen: errors, fallbacks, slowness, and a collapse of engagement."""

import math

import polars as pl

from shelfwise.core.durations import DAY, HOUR
from shelfwise.core.events import POSITIVE_TYPES
from shelfwise.folder.config_file import ReleaseConfig
from shelfwise.store.request_ids import moments_of
from shelfwise.store.request_logs import RequestLogs
from shelfwise.store.store import Store

BEFORE = 14 * DAY  # the past that the usual level is taken from
OWN_FALLBACKS = ("model_unavailable", "model_failed", "composer_failed", "composer_timeout")
FAULTS = {
    "errors": ["errors"],
    "fallbacks": [f"fallback:{own}" for own in OWN_FALLBACKS],
    "slow answers": ["slow"],
}
FEWEST_FAULTS, SURE = 20, 3  # the second in standard errors
COLLAPSE, FEWEST_EXPECTED = 0.5, 200


def is_engagement(plan: ReleaseConfig) -> pl.Expr:
    return pl.col("type").is_in(plan.engagement or POSITIVE_TYPES)


def operating_faults(ours: pl.DataFrame, theirs: pl.DataFrame, plan: ReleaseConfig) -> list[str]:
    """From two sets of rollups: what goes wrong more often in the first, by more than the margin."""
    asked, found = [max(_total(own, "requests", "errors"), 1) for own in (ours, theirs)], []
    for name, measures in FAULTS.items():
        count, usual = _total(ours, *measures), _total(theirs, *measures)
        shares, pooled = (count / asked[0], usual / asked[1]), (count + usual) / sum(asked)
        # With nothing to compare with, the margin alone is the limit.
        error = math.sqrt(pooled * (1 - pooled) * sum(1 / own for own in asked if own > 1))
        if count >= FEWEST_FAULTS and shares[0] - shares[1] > max(plan.fault_margin, SURE * error):
            found.append(f"Too many {name}: {shares[0]:.1%} of its requests, against {shares[1]:.1%}.")
    return found


def live_faults(
    store: Store, logs: RequestLogs, arm: str, since: int, plan: ReleaseConfig, now: int
) -> list[str]:
    """Against the days before. With no control, only a fall far beyond a day's swing counts."""
    counts, start = logs.rollups(since - BEFORE), since - BEFORE
    ours, before = counts.filter(arm=arm), counts.filter(pl.col("arm") != arm, pl.col("hour") <= since)
    settled = now - now % HOUR - HOUR  # Later requests may not have had their clicks yet.
    events = store.events(between=(start, now)).filter(is_engagement(plan))
    asked_at = events.select(moments_of(pl.col("request_id"))).collect().to_series()
    rate = int(asked_at.is_between(start + HOUR, since).sum()) / max(_total(before, "requests"), 1)
    expected = rate * _total(ours.filter(pl.col("hour") < settled), "requests")
    found, faults = asked_at.is_between(since, settled).sum(), operating_faults(ours, before, plan)
    if expected >= FEWEST_EXPECTED and found < COLLAPSE * expected:
        faults.append(
            f"Engagement has collapsed: {found:,} events, where {expected:,.0f} were to be expected."
        )
    return faults


def _total(rollups: pl.DataFrame, *measures: str) -> int:
    return int(rollups.filter(pl.col("measure").is_in(measures))["amount"].sum())
