"""The venues near a place, ranked for one item or for a user."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from shelfwise.core.arrays import Floats, Ints, Table, blank_table
from shelfwise.core.errors import InputError
from shelfwise.core.settings import require_between, require_one_of
from shelfwise.store.schema import LOW
from shelfwise.venues.config import VenueConfig, VenueWeights
from shelfwise.venues.freshness import cutoffs_at
from shelfwise.venues.offers import Offers
from shelfwise.venues.picks import (
    CHEAPEST,
    ORDERS,
    Parts,
    Pick,
    Query,
    best_picks,
    explain_picks,
    pick_per_venue,
)
from shelfwise.venues.reasons import describe_age, describe_distance, describe_preferences
from shelfwise.venues.sites import Place

MOST_VENUES = 1_000
MOST_PREFERENCES = 100


def rank_venues(
    offers: Offers,
    place: Place,
    moment: int,
    config: VenueConfig,
    *,
    match: Floats,
    budget: float | None,
    venue_match: Floats | None = None,
    only: Sequence[str] = (),
    prefer: Sequence[str] = (),
    order: str = "balanced",
    top: int = 12,
) -> pl.DataFrame:
    """One row for each venue, with its best offer under `order`.

    `match` is by variant: from 0 to 1, or negative where it may not be shown. Offers must meet every
    condition in `only`, and score higher for each one in `prefer`. `venue_match` is by venue, from 0 to 1.
    """
    require_one_of(ORDERS, order, "order")
    require_between(1, MOST_VENUES, top, "top")
    require_between(0, MOST_PREFERENCES, len(prefer), "The number of preferences")
    if budget is not None and not budget >= 0:
        raise InputError(f"The budget is {budget}. It must be 0 or more.")
    offers.require_every_variant(len(match))

    query = Query(
        match=np.require(match, np.float32, ["C", "W"]),
        venue_match=np.zeros(1, np.float32) if venue_match is None else venue_match,
        allowed=np.ones(len(offers), np.bool_),
        preferences_met=np.zeros(len(offers), np.uint8),
        preferences=len(prefer),
        budget=np.float32(np.inf if budget is None else budget),
        radius_km=float(config.radius_km),
        cutoffs=cutoffs_at(moment, config),
        weights=_shares(config.weights, offers, budget is not None, bool(prefer), venue_match is not None),
        order=ORDERS.index(order),
    )
    for condition in only:
        np.logical_and(query.allowed, offers.meeting(condition), out=query.allowed)
    for condition in prefer:
        np.add(query.preferences_met, offers.meeting(condition).view(np.uint8), out=query.preferences_met)

    near = offers.sites.near(place, config.radius_km)
    picks = blank_table(Pick, len(near.sites))
    picks = picks[
        : pick_per_venue(offers.columns, near, query, np.empty(offers.venue_count, np.int32), picks)
    ]
    slots, choices = _shortlist(picks, query.order, top)
    return _table(offers, picks.take(slots), choices, query, moment)


def _shares(
    weights: VenueWeights, offers: Offers, has_budget: bool, has_preferences: bool, has_venue_match: bool
) -> Parts:
    has_data = {
        "availability": "availability" in offers.stated,
        "budget": has_budget and "price" in offers.stated,
        "price_confidence": {"price", "price_confidence"} <= offers.stated,
        "freshness": "seen_at" in offers.stated,
        "preference": has_preferences,
        "venue_match": has_venue_match,
    }
    kept = [getattr(weights, part) * has_data.get(part, True) for part in Parts._fields]
    total = float(sum(kept)) or 1.0
    return Parts(*(weight / total for weight in kept))


def _best(picks: Table[Pick], order: int, count: int) -> list[int]:
    best = np.empty(min(count, len(picks)), np.int32)
    best_picks(picks, order, best)
    return [int(slot) for slot in best]


def _shortlist(picks: Table[Pick], order: int, top: int) -> tuple[Ints, list[str]]:
    """The picks to show, in order, and for each the orders under which it comes first."""
    leading = _best(picks, order, top)
    choices: dict[int, list[str]] = {}
    for other, name in enumerate(ORDERS):
        for slot in leading[:1] if other == order else _best(picks, other, 1):
            if other != CHEAPEST or picks["price"][slot] < np.inf:
                choices.setdefault(slot, []).append(name)
    slots = np.array(
        list(dict.fromkeys([*choices, *leading]))[:top] if top >= len(ORDERS) else leading, np.int32
    )
    slots = slots.take(_best(picks.take(slots), order, top))
    return slots, ["|".join(choices.get(slot, ())) for slot in slots.tolist()]


def _table(offers: Offers, picks: Table[Pick], choices: list[str], query: Query, moment: int) -> pl.DataFrame:
    rows = pl.Series(picks["offer"], dtype=pl.UInt32)
    stated = {
        name: offers.frame[name].gather(rows)
        for name in ("venue_id", "venue_name", "item_id", "price", "availability")
    }
    contributions = np.empty((len(Parts._fields), len(picks)), np.float32)
    explain_picks(offers.columns, picks, query, contributions)
    reasons = [
        _reason(offers, offer, distance, availability == LOW, query, moment)
        for offer, distance, availability in zip(
            picks["offer"].tolist(), picks["distance"].tolist(), stated["availability"].to_list(), strict=True
        )
    ]
    return pl.DataFrame(
        [
            pl.Series("rank", np.arange(1, len(picks) + 1, dtype=np.int32)),
            stated["venue_id"],
            stated["venue_name"],
            stated["item_id"],
            pl.Series("distance_km", picks["distance"]),
            stated["price"],
            stated["availability"],
            pl.Series("score", picks["score"]),
            pl.Series("choice", choices, pl.String),
            pl.Series("reason", reasons, pl.String),
            *(
                pl.Series(f"part_{name}", part)
                for name, part in zip(Parts._fields, contributions, strict=True)
            ),
        ]
    )


def _reason(offers: Offers, offer: int, distance: float, is_low: bool, query: Query, moment: int) -> str:
    price = offers.columns.price[offer]
    phrases = [
        describe_distance(distance),
        describe_preferences(int(query.preferences_met[offer]), query.preferences),
    ]
    if max(price, query.budget) < np.inf:
        phrases.append("within your budget" if price <= query.budget else "over your budget")
    phrases += [
        "few left" if is_low else None,
        describe_age(int(moment) - int(offers.columns.seen_at[offer])),
    ]
    return ", ".join(filter(None, phrases))
