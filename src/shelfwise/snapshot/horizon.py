"""How far ahead to predict. Every window and decay is a multiple of it."""

import polars as pl

from shelfwise.core.durations import DAY, HOUR, WEEK

SHORTER = (3 * DAY, 2 * DAY, DAY, 12 * HOUR, 6 * HOUR, 3 * HOUR, HOUR)
LONGER = (2 * WEEK, 4 * WEEK, 13 * WEEK, 26 * WEEK)
FEWEST_PERIODS = 8
THIN_PERIOD = 400  # events, below which a longer horizon is better
FEWEST_EVENTS = 50  # in a period, below which a shorter one is of no use
HORIZONS_IN_A_LIFE = 6
SAMPLE = 100_000


def fit_horizon(events: pl.DataFrame) -> int:
    """A week; shorter for a short log or short-lived items, longer where a week holds too few events."""
    hours = (events["time"] // HOUR).unique() * HOUR

    def periods(horizon: int) -> int:
        # Periods with events rather than the span, which one stray date would stretch.
        return (hours // horizon).n_unique()

    days = periods(DAY)
    # A log of dates can't tell one hour from another, and has an hour a day.
    finest = DAY if len(hours) == days else HOUR
    life = _item_life(events)
    longest = max(life / HORIZONS_IN_A_LIFE, finest) if life < days * DAY / 4 else LONGER[-1]
    possible = [WEEK] + [
        shorter
        for shorter in SHORTER
        if shorter >= finest and events.height >= FEWEST_EVENTS * periods(shorter)
    ]
    brief_enough = [horizon for horizon in possible if horizon <= longest] or possible[-1:]
    horizon = next(
        (horizon for horizon in brief_enough if periods(horizon) >= FEWEST_PERIODS), brief_enough[-1]
    )
    for longer in LONGER:
        thin = events.height < THIN_PERIOD * periods(horizon)
        if thin and longer <= longest and periods(longer) >= 1.5 * FEWEST_PERIODS:
            horizon = longer
    return horizon


def _item_life(events: pl.DataFrame) -> float:
    """How long after an item's first event nine in ten of the later ones have come."""
    time = pl.col("time")
    since_first = events.gather_every(events.height // SAMPLE + 1).select(time - time.min().over("item"))
    return since_first.filter(time > 0)["time"].quantile(0.9) or float("inf")
