"""The shop's own lists: what sells best, what is trending, and what has just arrived."""

from typing import NamedTuple

import numpy as np

from shelfwise.core.arrays import Flags, Floats, Ints, Ragged, Table, owners_of
from shelfwise.core.durations import DAY, WEEK
from shelfwise.core.kernels import best_first, grouped
from shelfwise.core.lists import lists_at
from shelfwise.snapshot.catalog import ALWAYS, Catalog
from shelfwise.snapshot.clock import Clock
from shelfwise.snapshot.item_stats import ItemStats, item_stats
from shelfwise.snapshot.log import Log
from shelfwise.snapshot.plan import Plan
from shelfwise.snapshot.sales import Sales

# Both are inside what the rows promise (500 places, 30 days), as the shop's clock may lag the calendar.
TRENDING_PLACES = 300
ARRIVAL_TIME = 28 * DAY
ARRIVAL_HORIZONS = 4


class Charts(NamedTuple):
    """What follows from the sales and the catalog together, and so changes with either."""

    stats: Table[ItemStats]
    popular: Ints  # every item, best selling first
    trending: Flags
    arrived: Flags
    token_items: Ragged[Ints]  # in the order of `popular`
    token_pace: Floats  # the share of sales that each token's items take


def charts_of(catalog: Catalog, sales: Table[Sales], week_sales: Floats, clock: Clock, plan: Plan) -> Charts:
    stats = item_stats(sales, catalog.kin, _published_ages(catalog, clock, plan))
    popular = _popularity(stats)
    tokens = lists_at(catalog.item_tokens, popular)
    owners = popular.take(owners_of(tokens.starts))
    starts, places = grouped(tokens.values, len(catalog.tokens))
    token_pace = np.bincount(tokens.values, stats["pace"].copy().take(owners), len(catalog.tokens))
    return Charts(
        stats=stats,
        popular=popular,
        trending=_trending(week_sales, stats),
        arrived=_arrivals(stats, plan),
        token_items=Ragged(starts, owners.take(places)),
        token_pace=token_pace.astype(np.float32),
    )


def sold_this_week(log: Log, ages: Floats, items: int, plan: Plan) -> Floats:
    """By item: its sales of the last seven days, or of the horizon where that is longer."""
    week = log.events[int((ages >= max(WEEK / plan.horizon, 1)).sum()) :]
    return np.bincount(week["item"], week["grade"] > 0, items).astype(np.float32)


def _published_ages(catalog: Catalog, clock: Clock, plan: Plan) -> Floats:
    """Each item's age on the shop's clock, or -1 where the catalog gives none."""
    published = catalog.availability.published
    result = np.full(len(published), -1, np.float32)
    dated = np.flatnonzero(published != ALWAYS)
    if len(dated):
        # With no events, the newest item sets the time.
        start = clock.times[0] if len(clock.times) else published.max()
        result[dated] = (
            clock.ages_at(published[dated]) + np.maximum(start - published[dated], 0) / plan.horizon
        )
    return result


def _popularity(stats: Table[ItemStats]) -> Ints:
    """Every item, best selling lately first. Unsold ones come last, with the newest at the very end."""
    wanted = stats["pace"] + 0.1 * stats["interest"] + 0.01 * stats["quarter"]
    return best_first(
        np.where(wanted > 0, wanted, np.where(stats["published"] < 0, 0, -1 / (2 + stats["published"])))
    )


def _trending(sold: Floats, stats: Table[ItemStats]) -> Flags:
    """The week's best sellers that still sell."""
    # The top third at most, or a small shop would call everything that it sold trending.
    places = min(TRENDING_PLACES, int(np.count_nonzero(sold)) // 3 + 1)
    # Items that tie with the first one left out are left out with it.
    left_out = np.sort(sold)[:-places].max(initial=0)
    return np.asarray((sold > left_out) & (stats["week"] > 0) & (stats["pace"] > 0))


def _arrivals(stats: Table[ItemStats], plan: Plan) -> Flags:
    """Items published lately or, where the catalog doesn't say, first sold lately."""
    window = min(ARRIVAL_TIME / plan.horizon, ARRIVAL_HORIZONS)
    age = np.maximum(stats["first_sold"], stats["published"])
    # At the start of a log every sale is an item's first.
    sales_window = min(window, stats["first_sold"].max(initial=0) / 3)
    return np.asarray((age >= 0) & (age < np.where(stats["published"] < 0, sales_window, window)))
