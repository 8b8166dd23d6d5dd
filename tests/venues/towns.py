"""Offers to test with, and the slow, plain way to find those in reach."""

import math

import polars as pl

from shelfwise.core.durations import DAY
from shelfwise.store.schema import LABELS, OFFER_SCHEMA
from shelfwise.venues.offers import Offers

NOW = 20_000 * DAY
KM = 1 / 111.19508  # degrees of latitude
VARIANTS = 12
CENTRES = [(52.52, 13.4), (-16.8, 179.99), (0.0, -180.0), (89.99, 40.0), (-90.0, 0.0)]
SCHEMA = {**OFFER_SCHEMA, "mood": LABELS, "variant": pl.Int32, "item": pl.Int32}


def offer(venue, km=1.0, variant=0, days=None, **stated):
    """An offer `km` north of 0, 0, seen `days` ago. Each product has two variants."""
    return {
        **dict.fromkeys(SCHEMA),
        "venue_id": venue,
        "item_id": f"i{variant:02}",
        "latitude": km * KM,
        "longitude": 0.0,
        "seen_at": None if days is None else NOW - round(days * DAY),
        "variant": variant,
        "item": variant // 2,
        **stated,
    }


def offers_of(*rows):
    return Offers(pl.DataFrame(list(rows), schema=SCHEMA))


def point_near(rng, centre):
    # The sine folds a step past a pole back onto the globe.
    latitude = math.degrees(math.asin(math.sin(math.radians(centre[0] + rng.uniform(-6, 6) * KM))))
    spread = 180 if abs(centre[0]) > 89 else 6 * KM
    return latitude, (centre[1] + rng.uniform(-spread, spread) + 180) % 360 - 180


def random_town(rng, centre):
    def one_of(*values):
        return values[rng.integers(len(values))]

    rows = []
    for venue in range(25):
        points = [point_near(rng, centre) for _ in range(one_of(1, 1, 2))]
        for variant in rng.choice(VARIANTS, 5, replace=False):
            latitude, longitude = one_of(*points)
            rows.append(
                offer(
                    f"v{venue}",
                    variant=int(variant),
                    days=one_of(None, 0, 3, 5, 7, 20, 30, 45),
                    latitude=latitude,
                    longitude=longitude,
                    price=one_of(None, 2.5, 4.2, 6.0, 80.0),
                    price_confidence=one_of(None, 0.2, 1.0),
                    availability=one_of(None, "in_stock", "in_stock", "low", "sold_out"),
                    open=one_of(None, True, True, False),
                    mood=one_of(None, ["quiet"], ["quiet", "dark"], ["loud"]),
                )
            )
    return rows


def haversine(place, row):
    north, east, their_north, their_east = map(math.radians, (*place, row["latitude"], row["longitude"]))
    across = math.cos(north) * math.cos(their_north) * math.sin((east - their_east) / 2) ** 2
    return 2 * 6371.0088 * math.asin(math.sqrt(math.sin((north - their_north) / 2) ** 2 + across))


def in_reach(rows, place, radius=5.0):
    for row in rows:
        days = None if row["seen_at"] is None else (NOW - row["seen_at"]) / DAY
        usable = row["availability"] != "sold_out" and row["open"] is not False and (days or 0) < 30
        if usable and (distance := haversine(place, row)) <= radius:
            freshness = 0.5 if days is None else 1 if days <= 3 else 0.75 if days <= 7 else 0.55
            yield row | {"distance": distance, "freshness": freshness}
