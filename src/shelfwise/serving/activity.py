"""The traffic over time."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from shelfwise.core.durations import now, parse_duration, step_for
from shelfwise.engine.config import PLACEMENTS
from shelfwise.folder.folder import read_settings
from shelfwise.folder.journals import connected, open_store
from shelfwise.serving.traffic import OUTCOMES, attributed
from shelfwise.store.request_logs import RequestLogs

STEPS, SAMPLED = 60, 400  # the second is of a step's requests, whose times and fallbacks are read
SERVED = {
    "time": pl.Int64,
    "requests": pl.Int64,
    "median_ms": pl.Float64,
    "p99_ms": pl.Float64,
    "new_users": pl.Float64,  # this and the next are shares
    "other_fallbacks": pl.Float64,
}


def activity(workspace: Path, since: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row for each step from the first logged request on, and one for each step and placement."""
    store, end = open_store(workspace), now()
    with connected(store) as sql:
        first = (sql and sql.logs.first_since(since)) or end
        step = step_for(end - first, STEPS)
        starts = range(first - first % step, end, step) if first < end else ()
        served = pl.DataFrame(
            [_served(sql.logs, own, own + step) for own in starts if sql], SERVED, orient="row"
        )
    config, serving, *_ = read_settings(workspace)
    # Anyone can make up a request's id.
    is_real = pl.col("placement").is_in([*PLACEMENTS, *config.placements])
    events = attributed(store, first, parse_duration(serving.attribution)).filter(is_real)
    time = pl.col("timestamp") - pl.col("timestamp") % step
    placed = (
        events.group_by(time.alias("time"), "placement").agg(**OUTCOMES).join(served, on="time", how="semi")
    )
    totals = placed.drop("placement").group_by("time").sum()
    whole = served.join(totals, on="time", how="left", maintain_order="left").with_columns(
        pl.col(OUTCOMES).fill_null(0)
    )
    moment = pl.col("time").cast(pl.Datetime("us", "UTC"))
    return whole.with_columns(moment), placed.sort("time", "placement").with_columns(moment)


def _served(logs: RequestLogs, start: int, end: int) -> tuple[Any, ...]:
    count, sample = logs.sample(start, end, SAMPLED)
    if not sample:
        return start, count, None, None, None, None
    median, slow = 1000 * np.quantile([own.seconds for own in sample], [0.5, 0.99])
    new, whole = (np.mean([own.fallback == kind for own in sample]) for kind in ("unknown_user", None))
    return start, count, median, slow, new, max(1 - new - whole, 0)
