"""Venues for an item, or for what a user would like."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from shelfwise.candidates.block import Requests
from shelfwise.candidates.slate import slate_of
from shelfwise.candidates.sources import SOURCES
from shelfwise.core.arrays import NONE, Floats
from shelfwise.core.errors import InputError
from shelfwise.engine.engine import Engine
from shelfwise.venues.ranking import rank_venues

MOST_ITEMS = 2000  # scored for a user


def nearby(
    engine: Engine,
    user: int | None,
    variant: int | None,
    only: Sequence[str],
    prefer: Sequence[str],
    order: str,
    top: int,
) -> pl.DataFrame:
    """With both a user and an item, the item is sought, with the user's budget and exclusions."""
    occasion, products = engine.occasion, engine.snapshot.catalog.availability.products
    if occasion.offers is None or occasion.place is None:
        raise InputError("Say where to look, with a latitude and a longitude.")
    block = engine.block(Requests.of(np.array([NONE if user is None else user], np.int32)))
    match: Floats = np.full(len(products), -1, np.float32)
    if variant is None:
        ranking = engine.score(slate_of(SOURCES["nearby"](block, MOST_ITEMS), block, MOST_ITEMS))
        order_of = ranking.order.values
        match[ranking.slate.items[order_of]] = ranking.values[order_of] / max(
            ranking.values.max(initial=0), 1e-9
        )
        match = match[products]
    elif products[variant] not in block.eligibility.barred:
        match[variant] = 1
    budget = float(block.wants.budgets[0])
    return rank_venues(
        occasion.offers,
        occasion.place,
        occasion.moment,
        occasion.venues,
        match=np.where(engine.stock.available, match, np.float32(-1)),
        budget=None if np.isnan(budget) else budget,
        only=only,
        prefer=prefer,
        order=order,
        top=top,
    )
