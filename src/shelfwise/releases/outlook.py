"""Whether a site has the users for a canary."""

import numpy as np
import polars as pl

from shelfwise.core.durations import describe_duration
from shelfwise.core.events import POSITIVE_TYPES
from shelfwise.core.settings import require_one_of
from shelfwise.evaluation.sequential import users_to_narrow
from shelfwise.folder.config_file import ReleaseConfig
from shelfwise.releases.guardrails import BEFORE, is_engagement
from shelfwise.releases.verdicts import FEWEST_ACTIVE, FEWEST_USERS
from shelfwise.store.store import Store


def outlook(store: Store, plan: ReleaseConfig, share: float = 0.5) -> str:
    """From the last days of its log."""
    for name in plan.engagement:
        require_one_of(
            [*POSITIVE_TYPES, *store.events().select(pl.col("type").unique()).collect()["type"]],
            name,
            "type of event",
        )
    end = store.span[1] if store.span else 0
    recent = store.events(between=(end - BEFORE, end)).group_by(pl.coalesce("user_id", "session_id"))
    counts = recent.agg(events=is_engagement(plan).sum()).collect()["events"].to_numpy()
    if np.count_nonzero(counts) < FEWEST_ACTIVE:
        return "Too few users have been active to power a canary."
    needed = max(users_to_narrow(2 * counts.std() / counts.mean(), 1, plan.margin), 2 * FEWEST_USERS)
    enrolled, days = int(2 * share * len(counts)), describe_duration(BEFORE)
    verdict = "" if enrolled >= needed else " This site may never have enough."
    return f"A canary needs about {needed:,} users, and the last {days} had {enrolled:,} for it.{verdict}"
