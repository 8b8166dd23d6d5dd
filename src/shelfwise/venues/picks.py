"""The kernels of the ranking: score the offers in reach, keep each venue's best, and put those in order."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shelfwise.core.arrays import NONE, Flags, Floats, Ints, Table
from shelfwise.core.kernels import kernel, slot_of, step
from shelfwise.venues.freshness import STALE, UNKNOWN, Cutoffs, freshness_of
from shelfwise.venues.offers import Columns
from shelfwise.venues.sites import Near

ORDERS = ("nearest", "cheapest", "balanced")
NEAREST, CHEAPEST, BALANCED = range(len(ORDERS))
_LEAST_OVER_BUDGET, _MOST_OVER_BUDGET = 0.1, 0.9


class Parts(NamedTuple):
    item_match: float
    distance: float
    availability: float
    budget: float
    price_confidence: float
    freshness: float
    preference: float
    venue_match: float


class Query(NamedTuple):
    match: Floats  # by variant; negative where it may not be shown
    venue_match: Floats  # by venue; or one number for all of them
    allowed: Flags  # by offer
    preferences_met: NDArray[np.uint8]  # by offer
    preferences: int
    budget: np.float32  # rounded as the prices are, so that a price equal to it is within it
    radius_km: float
    cutoffs: Cutoffs
    weights: Parts
    order: int


class Pick:
    """A venue's best offer."""

    key: int  # the venue
    offer: int
    distance: float
    price: float
    score: float


Standing = tuple[float, float, float]


@step
def _contributions(offers: Columns, venue: int, offer: int, distance: float, query: Query) -> Parts:
    price, weights = offers.price[offer], query.weights
    over_budget = min(max(query.budget / price, _LEAST_OVER_BUDGET), _MOST_OVER_BUDGET)
    budget = 1.0 if price <= query.budget else over_budget
    return Parts(
        weights.item_match * min(query.match[offers.variant[offer]], 1.0),
        weights.distance * max(1 - distance / query.radius_km, 0.0),
        weights.availability * offers.availability[offer],
        weights.budget * (UNKNOWN if price == np.inf else budget),
        weights.price_confidence * offers.price_confidence[offer],
        weights.freshness * freshness_of(offers.seen_at[offer], query.cutoffs),
        weights.preference / max(query.preferences, 1) * query.preferences_met[offer],
        weights.venue_match * query.venue_match[min(venue, len(query.venue_match) - 1)],
    )


@step
def _standing(order: int, distance: float, price: float, score: float) -> Standing:
    """Lower is better."""
    if order == NEAREST:
        return distance, -score, price
    if order == CHEAPEST:
        return price, distance, -score
    return -score, distance, price


@step
def _beats(order: int, pick: Pick, other: Pick) -> bool:
    ours = _standing(order, pick.distance, pick.price, pick.score)
    theirs = _standing(order, other.distance, other.price, other.score)
    return ours < theirs or (ours == theirs and pick.key < other.key)


@kernel
def pick_per_venue(offers: Columns, near: Near, query: Query, slots: Ints, picks: Table[Pick]) -> int:
    """Fill `picks`, and return how many there are. A site's offers are in the order of their items' ids."""
    count = 0
    for place in range(len(near.sites)):
        site, distance = near.sites[place], near.distances[place]
        venue = offers.venue[site]
        for offer in range(offers.starts[site], offers.starts[site + 1]):
            if not query.match[offers.variant[offer]] >= 0:
                continue
            is_fresh = freshness_of(offers.seen_at[offer], query.cutoffs) != STALE
            if not (is_fresh & query.allowed[offer]):
                continue
            total = 0.0
            for part in _contributions(offers, venue, offer, distance, query):
                total += part
            price, score = offers.price[offer], float(np.float32(total))
            slot = slot_of(venue, slots, picks, 0, count)
            if slot == NONE:
                slots[venue] = slot = count
                count += 1
            else:
                held = picks[slot]
                if _standing(query.order, held.distance, held.price, held.score) <= _standing(
                    query.order, distance, price, score
                ):
                    continue
            pick = picks[slot]
            pick.key, pick.offer, pick.distance, pick.price, pick.score = venue, offer, distance, price, score
    return count


@kernel
def best_picks(picks: Table[Pick], order: int, best: Ints) -> None:
    """Fill `best`, which is no longer than `picks`, with the places of the best of them, in order."""
    held = 0
    for slot in range(len(picks)):
        if held == len(best):
            if not _beats(order, picks[slot], picks[best[held - 1]]):
                continue
            held -= 1
        place = held
        while place > 0 and _beats(order, picks[slot], picks[best[place - 1]]):
            best[place] = best[place - 1]
            place -= 1
        best[place] = slot
        held += 1


@kernel
def explain_picks(offers: Columns, picks: Table[Pick], query: Query, contributions: Floats) -> None:
    for row in range(len(picks)):
        parts = _contributions(offers, picks[row].key, picks[row].offer, picks[row].distance, query)
        for part in range(len(parts)):
            contributions[part, row] = parts[part]
