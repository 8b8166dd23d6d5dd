"""The slices of users and of items, as they stood when a period began."""

import numpy as np
import polars as pl

from shelfwise.core.arrays import lengths_of
from shelfwise.engine.engine import Engine
from shelfwise.snapshot.ledger import Ledger

HEAVY = 0.8  # the quantile of history from which a user is heavy
YOUNG = 4  # horizons
MOST_CATEGORIES = 12


def user_slices(engine: Engine, ledger: Ledger) -> pl.DataFrame:
    """`user`, and a column of labels for each way to slice."""
    events = lengths_of(engine.snapshot.histories.starts)[:-1]
    heavy = np.quantile(events[events > 0], HEAVY) if events.any() else 0
    history = np.select([events == 0, events > heavy], ["new", "heavy"], "light")
    attributes = (
        pl.col(name).list.first().alias(f"user {name}") for name in engine.model.recipe.plan.user_attributes
    )
    return ledger.users.select(*attributes, **{"users": pl.Series(history)}, user=pl.int_range(pl.len()))


def item_slices(engine: Engine, ledger: Ledger) -> pl.DataFrame:
    """`item`, and the same."""
    stats, popular = engine.snapshot.charts.stats, engine.snapshot.charts.popular
    age, sold = stats["first_sold"], int((stats["first_sold"] >= 0).sum()) or 1
    share = np.argsort(popular) / sold
    first = ledger.items["category"].list.first()
    leading = (
        first.to_frame()
        .with_columns(pace=stats["pace"])
        .group_by("category")
        .sum()
        .top_k(MOST_CATEGORIES, by=["pace", "category"])
    )
    return pl.DataFrame(
        {
            "item age": np.select([age < 0, age < YOUNG], ["never taken", "young"], "old"),
            "item popularity": np.select([share < 0.01, share < 0.1], ["top 1%", "top 10%"], "the tail"),
            "category": first.set(~first.is_in(leading["category"].implode()).fill_null(False), None),
            "item": np.arange(len(age)),
        }
    )
