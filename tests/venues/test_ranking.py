import math

import numpy as np
import polars as pl
import pytest

from shelfwise.core.errors import InputError
from shelfwise.core.settings import checked
from shelfwise.venues.config import VenueConfig, VenueWeights
from shelfwise.venues.ranking import rank_venues
from tests.venues.towns import CENTRES, NOW, VARIANTS, in_reach, offer, offers_of, point_near, random_town

ORDERS = ("nearest", "cheapest", "balanced")
DEFAULTS = VenueConfig()


def rank(offers, place=(0, 0), config=DEFAULTS, **request):
    return rank_venues(
        offers, place, NOW, config, **{"match": np.ones(VARIANTS, np.float32), "budget": None} | request
    )


@pytest.fixture(scope="module")
def town():
    return offers_of(
        offer("corner", km=0.35, price=30, days=20, availability="low"),
        offer("depot", km=4.8, price=2, days=20, availability="low"),
        *(offer(f"pub{n}", km=1 + n / 10, price=4.2, days=0.1, availability="in_stock") for n in range(4)),
    )


@pytest.mark.parametrize(
    ("order", "first"), [("nearest", "corner"), ("cheapest", "depot"), ("balanced", "pub0")]
)
def test_each_order_leads_with_its_own_choice_and_keeps_the_other_two(town, order, first):
    ranked = rank(town, order=order, budget=4.2, top=3)

    assert ranked.row(0)[:2] == (1, first)
    assert dict(ranked["venue_id", "choice"].rows()) == {
        "corner": "nearest",
        "depot": "cheapest",
        "pub0": "balanced",
    }


def test_a_list_too_short_for_all_choices_is_simply_the_best(town):
    assert rank(town, top=2)["venue_id"].to_list() == ["pub0", "pub1"]


def test_reasons_say_what_is_so(town):
    reasons = dict(
        rank(town, budget=4.2, prefer=["price<3", "availability=low"])["venue_id", "reason"].rows()
    )

    assert reasons["pub0"] == "1.0 km away, within your budget, seen 2 hours ago"
    assert reasons["depot"] == "4.8 km away, as you prefer, within your budget, few left, seen 20 days ago"
    assert reasons["corner"].startswith("350 m away, meets 1 of your 2 preferences, over your budget")


def test_parts_without_data_drop_out_and_ties_go_by_id():
    offers = offers_of(offer("b", km=1), offer("a", km=1, variant=3), offer("a", km=1, variant=2))

    ranked = rank(offers, budget=5)

    assert ranked["venue_id", "item_id", "choice", "reason"].rows() == [
        ("a", "i02", "nearest|balanced", "1.0 km away"),
        ("b", "i00", "", "1.0 km away"),
    ]
    assert ranked["score"].to_list() == pytest.approx([(0.35 + 0.2 * 0.8) / 0.55] * 2)


def test_weights_only_on_missing_data_give_finite_scores():
    config = VenueConfig(VenueWeights(item_match=0, distance=0))

    ranked = rank(offers_of(offer("a", km=2), offer("b", km=1)), config=config)

    assert ranked["venue_id", "score"].rows() == [("b", 0), ("a", 0)]


def test_nothing_in_reach_gives_the_same_columns_and_no_rows(town):
    for empty in (rank(town, (10, 10)), rank(offers_of()), rank(town, only=["price>99"])):
        assert (empty.height, empty.schema) == (0, rank(town).schema)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"place": (91, 0)}, "latitude is 91"),
        ({"place": (0, math.nan)}, "longitude is nan"),
        ({"place": (1, 2, 3)}, "not a place"),
        ({"place": "12"}, "not a place"),
        ({"order": "best"}, "nearest, cheapest, balanced"),
        ({"top": 0}, "top is 0"),
        ({"budget": -1}, "budget is -1"),
        ({"only": ["variant=0"]}, "no column 'variant'"),
        ({"prefer": ["quiet"]}, "not a condition"),
    ],
)
def test_a_bad_request_says_what_is_wrong(town, request_, message):
    with pytest.raises(InputError, match=message):
        rank(town, **request_)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"radius_km": 0}, "radius is 0"),
        ({"radius_km": math.nan}, "radius is nan"),
        ({"stale_days": math.inf}, "stale_days is inf"),
        ({"fresh_days": 8}, "at most recent_days"),
        ({"weights": {"distance": -1}}, "distance is -1"),
        ({"weights": {"distanse": 1}}, "distanse"),
        ({"weights": dict.fromkeys(VenueWeights.__struct_fields__, 0)}, "Every weight"),
    ],
)
def test_a_bad_setting_is_named(values, message):
    with pytest.raises(InputError, match=message):
        checked(values, VenueConfig, "config")


def plainly_scored(row, match, budget):
    price, moods = row["price"], row["mood"] or []
    fit = 0.5 if price is None else 1 if price <= budget else min(max(budget / price, 0.1), 0.9)
    return (
        0.35 * float(match[row["variant"]])
        + 0.20 * (1 - row["distance"] / 5)
        + 0.15 * {"in_stock": 1, "low": 0.6, None: 0.5}[row["availability"]]
        + 0.10 * fit
        + 0.10 * (0 if price is None else row["price_confidence"] or 0.5)
        + 0.10 * row["freshness"]
        + 0.15 * (("quiet" in moods) + ("dark" in moods)) / 2
    ) / 1.15


def standing(order):
    def key(row):
        distance, price, score = round(row["distance"], 6), row["price"] or math.inf, -row["score"]
        keys = {"nearest": (distance, score, price), "cheapest": (price, distance, score)}
        return (*keys.get(order, (score, distance, price)), row["venue_id"], row["item_id"])

    return key


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("centre", CENTRES)
def test_the_ranking_agrees_with_scoring_every_offer(centre, order):
    rng = np.random.default_rng(2)
    rows = random_town(rng, centre)
    offers, compared = offers_of(*rows), 0
    for top in (3, 4, 6, 50) * 2:
        place, match = point_near(rng, centre), rng.uniform(-0.3, 1, VARIANTS).astype(np.float32)
        scored = [
            row | {"score": plainly_scored(row, match, 4.2)}
            for row in in_reach(rows, place)
            if match[row["variant"]] >= 0 and row["mood"] != ["loud"]
        ]
        venues = {}
        for row in sorted(scored, key=standing(order)):
            venues.setdefault(row["venue_id"], row)
        choices = {name: min(venues.values(), key=standing(name))["venue_id"] for name in ORDERS if venues}
        shown = list(dict.fromkeys([*choices.values(), *venues]))[:top]
        expected = [row for venue, row in venues.items() if venue in shown]

        conditions = {"only": ["mood!=loud"], "prefer": ["mood=quiet", "mood=dark"]}
        ranked = rank(offers, place, match=match, budget=4.2, order=order, top=top, **conditions)

        assert ranked["venue_id", "item_id"].rows() == [(row["venue_id"], row["item_id"]) for row in expected]
        scores = pytest.approx([row["score"] for row in expected], abs=1e-6)
        assert ranked["score"].to_list() == scores
        assert ranked.select(pl.selectors.starts_with("part_")).sum_horizontal().to_list() == scores
        for row, choice in zip(expected, ranked["choice"], strict=True):
            firsts = [name for name in choices if choices[name] == row["venue_id"]]
            assert choice == "|".join(name for name in firsts if row["price"] or name != "cheapest")
        compared += len(expected)
    assert compared > 15
