"""The shop's own lists: what sells best, what is trending, and what has just arrived."""

import numpy as np

from shelfwise.core.arrays import Flags, Floats, Ints, Longs, Table
from shelfwise.core.durations import DAY, WEEK
from shelfwise.core.kernels import best_first
from shelfwise.snapshot.catalog import ALWAYS, Catalog
from shelfwise.snapshot.item_stats import ItemStats
from shelfwise.snapshot.log import Log
from shelfwise.snapshot.plan import Plan

# Both are inside what the rows promise (500 places, 30 days), as the shop's clock may lag the calendar.
TRENDING_PLACES = 300
ARRIVAL_TIME = 28 * DAY
ARRIVAL_HORIZONS = 4


def published_ages(catalog: Catalog, times: Longs, ages: Floats, plan: Plan) -> Floats:
    """Each item's age on the shop's clock, or -1 where the catalog gives none."""
    published = catalog.availability.published
    result = np.full(len(published), -1, np.float32)
    dated = np.flatnonzero(published != ALWAYS)
    if len(dated):
        # With no events, the newest item sets the time.
        times, ages = (times, ages) if len(times) else (published.max(keepdims=True), np.zeros(1, np.float32))
        before_the_log = np.maximum(times[0] - published[dated], 0) / plan.horizon
        result[dated] = np.interp(published[dated], times, ages) + before_the_log
    return result


def popularity(stats: Table[ItemStats]) -> Ints:
    """Every item, best selling lately first. Unsold ones come last, with the newest at the very end."""
    wanted = stats["pace"] + 0.1 * stats["interest"] + 0.01 * stats["quarter"]
    return best_first(
        np.where(wanted > 0, wanted, np.where(stats["published"] < 0, 0, -1 / (2 + stats["published"])))
    )


def trending(log: Log, ages: Floats, stats: Table[ItemStats], plan: Plan) -> Flags:
    """The best sellers of the last seven days, or of the horizon where that is longer, that still sell."""
    week = log.events[int((ages >= max(WEEK / plan.horizon, 1)).sum()) :]
    sold = np.bincount(week["item"], week["grade"] > 0, len(stats))
    # The top third at most, or a small shop would call everything that it sold trending.
    places = min(TRENDING_PLACES, int(np.count_nonzero(sold)) // 3 + 1)
    # Items that tie with the first one left out are left out with it.
    left_out = np.sort(sold)[:-places].max(initial=0)
    return np.asarray((sold > left_out) & (stats["week"] > 0) & (stats["pace"] > 0))


def arrivals(stats: Table[ItemStats], plan: Plan) -> Flags:
    """Items published lately or, where the catalog doesn't say, first sold lately."""
    window = min(ARRIVAL_TIME / plan.horizon, ARRIVAL_HORIZONS)
    age = np.maximum(stats["first_sold"], stats["published"])
    # At the start of a log every sale is an item's first.
    sales_window = min(window, stats["first_sold"].max(initial=0) / 3)
    return np.asarray((age >= 0) & (age < np.where(stats["published"] < 0, sales_window, window)))
