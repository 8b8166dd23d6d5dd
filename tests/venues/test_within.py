from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from shelfwise.venues.config import VenueConfig
from tests.venues.towns import CENTRES, KM, NOW, VARIANTS, in_reach, offer, offers_of, point_near, random_town

EVERYTHING = np.ones(VARIANTS, bool)


def within(offers, places, available=EVERYTHING, **config):
    starts, found = offers.within(
        np.array(places, float).reshape(-1, 2), NOW, VenueConfig(**config), available
    )
    return [found[starts[n] : starts[n + 1]].tolist() for n in range(len(places))]


def test_a_product_takes_the_best_of_each_from_its_usable_offers():
    offers = offers_of(
        offer("near", km=1, price=9, days=10),
        offer("cheap", km=2, variant=1, price=4, days=10),
        offer("fresh", km=3, days=5),
        offer("unpriced", km=0.5, variant=2),
        offer("stale", km=0.1, price=1, days=30),
        offer("gone", km=0.1, price=1, days=0, availability="sold_out"),
        offer("shut", km=0.1, price=1, days=0, open=False),
        offer("far", km=5.01, price=1, days=0),
    )

    here, nowhere, again = within(offers, [(0, 0), (np.nan, np.nan), (0, 0)])

    assert np.allclose(here, [(1, 0.5, 0, 0.5), (0, 1, 4, 0.75)])
    assert (nowhere, again) == ([], here)


@pytest.mark.parametrize(
    ("place", "venue", "km"),
    [
        ((0, 180 - KM), (0, KM - 180), 2),
        ((90 - KM, 10), (90 - KM, -170), 2),
        ((0, 0), (0, 90), 90 / KM),
        ((30, 20), (-30, -160), 180 / KM),
    ],
)
def test_distance_follows_the_great_circle(place, venue, km):
    offers = offers_of(offer("v", latitude=venue[0], longitude=venue[1]))

    assert within(offers, [place], radius_km=km * 1.001)[0][0][1] == pytest.approx(km, rel=1e-6)
    assert within(offers, [place], radius_km=km * 0.999) == [[]]


def test_a_time_far_ahead_is_not_fresh_for_ever():
    offers = offers_of(offer("zone", days=-0.4), offer("typo", km=2, variant=2, days=-900))

    assert [found[3] for found in within(offers, [(0, 0)])[0]] == [1, 0.5]


def test_no_offers_or_no_places_give_empty_lists():
    assert within(offers_of(), [(0, 0), (1, 1)]) == [[], []]
    assert within(offers_of(offer("v")), []) == []


def test_too_few_flags_are_refused_before_a_kernel_reads_past_them():
    with pytest.raises(ValueError, match="4 variants"):
        within(offers_of(offer("v", variant=3)), [(0, 0)], EVERYTHING[:3])


@pytest.mark.parametrize("centre", CENTRES)
def test_threads_agree_with_a_search_of_every_offer(centre):
    rng = np.random.default_rng(1)
    rows, available = random_town(rng, centre), rng.random(VARIANTS) < 0.7
    offers, places = offers_of(*rows), [point_near(rng, centre) for _ in range(8)] * 2

    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: within(offers, places, available), range(8))

    assert others == [first] * 7
    assert sum(map(len, first)) > 30
    for place, found in zip(places, first, strict=True):
        products = {}
        for row in in_reach(rows, place):
            if available[row["variant"]]:
                products.setdefault(row["item"], []).append(row)
        expected = [
            (
                item,
                min(row["distance"] for row in held),
                min((row["price"] for row in held if row["price"]), default=0),
                max(row["freshness"] for row in held),
            )
            for item, held in products.items()
        ]
        expected.sort(key=lambda product: (round(product[1], 6), product[0]))
        np.testing.assert_allclose(found, expected, atol=1e-5)
