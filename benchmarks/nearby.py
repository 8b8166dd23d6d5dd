"""How long ranking the venues near a place takes, over 100,000 simulated offers."""

import statistics
import time
from functools import partial

import numpy as np
import polars as pl

from benchmarks.harness import show
from shelfwise.core.durations import DAY
from shelfwise.store.schema import OFFER_SCHEMA
from shelfwise.venues.config import VenueConfig
from shelfwise.venues.offers import Offers
from shelfwise.venues.ranking import rank_venues

OFFERS, ITEMS, CALLS = 100_000, 500, 300
CENTRE = np.array([52.52, 13.40])
MOMENT = 20_000 * DAY
# The number of venues, and how many degrees north and east of the centre they reach.
LAYOUTS = {
    "country, 2,000 venues": (2_000, (4.0, 5.0)),
    "city, 2,000 venues": (2_000, (0.028, 0.046)),
    "city, a venue for each offer": (OFFERS, (0.028, 0.046)),
}
CONDITIONS = {"only": ["venue_type=bar|pub", "price<=18"], "prefer": ["atmosphere=quiet"]}


def simulated(rng, venues, spread):
    points = CENTRE + rng.uniform(-1, 1, (venues, 2)) * spread
    venue = np.arange(OFFERS) % venues
    item = (rng.integers(ITEMS, size=venues)[venue] + np.arange(OFFERS) // venues) % ITEMS
    frame = pl.DataFrame(
        {
            "item_id": item.astype(str),
            "venue_id": venue.astype(str),
            "latitude": points[venue, 0],
            "longitude": points[venue, 1],
            "price": rng.uniform(2, 20, OFFERS).round(1),
            "price_confidence": rng.random(OFFERS),
            "availability": rng.choice(["in_stock", "low", "sold_out"], OFFERS, p=[0.8, 0.15, 0.05]),
            "seen_at": MOMENT - rng.integers(32 * DAY, size=OFFERS),
            "venue_type": rng.choice(["bar", "pub", "cafe"], venues)[venue],
            "atmosphere": rng.choice(["quiet", "lively"], venues)[venue],
            "variant": item.astype(np.int32),
            "item": item.astype(np.int32),
        }
    ).with_columns(pl.concat_list(name) for name in ("venue_type", "atmosphere"))
    return pl.concat([OFFER_SCHEMA.to_frame(), frame], how="diagonal"), points


def milliseconds(call, *arguments):
    started = time.perf_counter()
    call(*arguments)
    return 1e3 * (time.perf_counter() - started)


def main():
    rng, config, rows = np.random.default_rng(0), VenueConfig(), []
    matches = {
        "one item": np.where(np.arange(ITEMS) == 0, 1, -1).astype(np.float32),
        "a user": rng.random(ITEMS, np.float32),
    }
    for layout, (venues, spread) in LAYOUTS.items():
        frame, points = simulated(rng, venues, spread)
        offers = Offers(frame)
        # In the country a place is at a venue; in the city it is near the middle, with all else in reach.
        is_city = layout.startswith("city")
        places = CENTRE + rng.uniform(-0.003, 0.003, (CALLS, 2)) if is_city else points[:CALLS]
        for asked_for, match in matches.items():
            for conditions in ({}, CONDITIONS):
                rank = partial(
                    rank_venues, offers, moment=MOMENT, config=config, match=match, budget=10.0, **conditions
                )
                rank(tuple(places[0]))  # Compiles the kernels, and evaluates the conditions.
                times = [milliseconds(rank, tuple(place)) for place in places]
                rows.append(
                    {
                        "offers": layout,
                        "for": asked_for,
                        "conditions": sum(map(len, conditions.values())),
                        "median ms": statistics.median(times),
                        "p95 ms": np.quantile(times, 0.95),
                    }
                )
    show(f"Ranking venues over {OFFERS:,} offers, {CALLS} calls each", pl.DataFrame(rows))


if __name__ == "__main__":
    main()
