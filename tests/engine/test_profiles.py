from datetime import datetime

import numpy as np
import polars as pl
import pytest

from shelfwise import InputError
from shelfwise.core.durations import microseconds
from tests.conftest import ROOT
from tests.worlds import catalog, configure, day, engine_of, log, requests_for, shown

DRINKS = pl.read_csv(ROOT / "examples/drinks/drinks.csv")
HERE, THEN = (52.52, 13.40), datetime(2025, 6, 1)


def about(frame):
    return frame.join(DRINKS, on="item_id", maintain_order="left")


def test_with_no_events_two_profiles_get_full_and_plainly_different_pages(bar):
    configure(bar, (bar.folder / "shelfwise.toml").read_text().replace("brand = 6", ""))
    bar.profile("ana", {"flavour": "smoky", "usual": "spirits", "experience": "expert"})
    bar.profile("ben", {"flavour": "sweet", "budget": "low", "experience": "new"})
    ana, ben, stranger = (about(bar.pages(user)) for user in ("ana", "ben", "a stranger"))
    assert ana.height == ben.height == stranger.height == 30
    assert not set(shown(ana.filter(row=0))) & set(shown(ben.filter(row=0)))
    assert ana.filter(row=0)["taste_smoky"].mean() > 3 < ben.filter(row=0)["taste_sweet"].mean()
    assert "From the catalog" not in pl.concat([ana, ben, stranger])["reason"]
    assert bar.pages("ana", 6, 8).height > 40


def test_the_picker_is_varied_and_popular(trained, grocer):
    picks = trained.onboarding(20).picks.join(grocer.items, on="item_id")
    sales = grocer.events["item_id"].value_counts()
    assert picks["category"].value_counts()["count"].to_list() == [2] * 10
    assert sales.join(picks, on="item_id")["count"].min() > sales["count"].median()


def test_the_answers_themselves_are_never_stored(bar):
    bar.profile("ana", {"flavour": ["smoky", "bitter"], "experience": "expert", "usual": "spirits"})
    stored = " ".join(
        str(pl.read_parquet(path).rows()) for path in bar.folder.glob("store/segments/000002-*")
    )
    assert "Whisky" in stored
    assert not any(word in stored for word in ("flavour", "spirits", "expert", "usual"))


def test_exclusions_add_up_until_a_reset(bar):
    bar.profile("ben", {"avoid": "nuts", "budget": "low"})
    assert (
        bar.profile("ben", {"budget": "high"}, avoid="abv>0").items()
        >= {"budget": 25, "exclusions": ["abv>0", "allergens=nuts"]}.items()
    )
    assert bar.profile("ben")["budget"] == 25
    assert bar.profile("ben", reset=True)["exclusions"] == []


def test_an_exclusion_binds_everything_and_items_that_come_later(bar):
    bar.profile("ben", {"avoid": "alcohol"})
    bar.import_data(items=catalog([("new-gin", "Cocktail", "40 %")], "category", "abv"))
    sober, pins = set(DRINKS.filter(abv=0)["item_id"]), {"pins": ["beer-01", "new-gin"]}
    answers = [
        bar.recommend("ben", top=99, rules=pins),
        bar.pages("ben", rules=pins, near=HERE, at=THEN),
        bar.similar("beer-04", user="ben"),
        bar.nearby(HERE, user="ben", at=THEN),
    ]
    assert all(set() < set(shown(answer)) <= sober for answer in answers)
    assert bar.nearby(HERE, user="ben", item="beer-04", at=THEN).is_empty()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"answers": {"flavor": "sweet"}}, "no question 'flavor'"),
        ({"answers": {"flavour": "salty"}}, "salty"),
        ({"answers": {"budget": ["low", "high"]}}, "number of answers"),
        ({"avoid": ["alergens=nuts"]}, "no column 'alergens'"),
        ({"picks": ["beer-99"]}, "no item 'beer-99'"),
    ],
)
def test_a_mistake_stores_nothing(bar, given, message):
    with pytest.raises(InputError, match=message):
        bar.profile("ana", **given)
    assert bar.status().users == 0


def test_later_events_move_the_profile(bar):
    bar.profile("ben", {"flavour": "sweet", "budget": "low", "experience": "new"})
    before = about(bar.recommend("ben", top=6))
    smoky = DRINKS.sort("taste_smoky", "item_id").tail(4)["item_id"]
    bar.import_data(log([("ben", item, when) for item in smoky for when in range(4)]))
    after = about(bar.recommend("ben", top=6, rules={"exclude": smoky.to_list()}))
    assert after["taste_smoky"].mean() > before["taste_smoky"].mean() + 1
    wants = (engine := engine_of(bar)).block(requests_for(engine, "ben")).wants
    assert wants.budgets[0] > 6
    assert wants.experience[0] > 0.4


def test_a_profile_does_not_reach_back_in_time(bar):
    bar.profile("ben", {"budget": "low"})
    engine = engine_of(bar, before=microseconds(THEN))
    assert np.isnan(engine.block(requests_for(engine, "ben")).wants.budgets[0])


def test_a_learned_model_uses_picks_and_categories_with_no_retraining(own_copy, grocer):
    configure(own_copy, '[questionnaire.aisle]\ntext = "?"\nanswers.pets.categories = ["Pets"]')
    own_copy.profile("chooser", {"aisle": "pets"})
    own_copy.profile("picker", picks=["i6", "i16", "i26"])
    pets = (
        own_copy.recommend(["chooser", "picker", "skipper"])
        .join(grocer.items, on="item_id")
        .filter(category="Pets")
    )
    counts = [pets.filter(user_id=user).height for user in ("chooser", "picker", "skipper")]
    assert min(counts[:2]) >= counts[2] + 2


@pytest.mark.parametrize("model", [None, "rules"])
def test_thumbs_move_an_items_neighbours(own_copy, model):
    verdicts = ["dismiss", "thumbs_down", "view", "thumbs_up", "two_thumbs_up"]
    own_copy.import_data(log([(verdict, "i6", 97, verdict) for verdict in verdicts], "type"))
    lists = own_copy.recommend(verdicts, top=400, model=model)
    assert lists.filter(item_id="i6")["user_id"].to_list() == verdicts[2:]
    # It has the same category and brand.
    dismissed, down, viewed, up, up_twice = lists.filter(item_id="i136")["rank"]
    assert dismissed == down > viewed > up
    scores = lists.filter(item_id="i136")["score"]
    assert up >= up_twice
    assert scores[4] > 1.2 * scores[3]


def test_the_nearby_row_holds_what_is_on_offer_in_reach(bar):
    offers = pl.read_csv(ROOT / "examples/drinks/offers.csv").filter(venue_id="far-gull")
    there = offers.select("latitude", "longitude").row(0)
    row = bar.pages("ana", near=there, at=THEN).filter(row_kind="nearby")
    assert set(row["row"]) == {1}
    assert set(shown(row)) <= set(offers["item_id"])
    assert "nearby" not in bar.pages("ana", near=(0, 0), at=THEN)["row_kind"]
    assert set(bar.nearby(there, user="ana", at=THEN)["venue_id"]) == {"far-gull"}
    assert bar.nearby(there, user="ana", at=THEN, radius=5000).height > 5


def test_a_learned_model_prefers_what_is_on_offer_where_the_user_was_last(make):
    """Each town has its own range, and people move between towns."""
    random, rows = np.random.default_rng(0), []
    for user in range(300):
        town = random.integers(6)
        for week in range(12):
            rows.append(
                (f"u{user}", f"t{town}-{random.integers(20)}", 7 * week + 1, "purchase", f"town{town}")
            )
            town = random.integers(6)
            rows.append((f"u{user}", "map", 7 * week + 1.01, "view", f"town{town}"))
    offers = [(f"t{town}-{n}", f"town{town}", 10.0 * town, 0.0) for town in range(6) for n in range(20)]
    events = log([*rows, ("u0", "map", 78.02, "view", "town3")], "type", "venue_id")
    workspace = make(events, None, None, catalog(offers, "venue_id", "latitude", "longitude"))
    assert workspace.train().learned
    assert all(item.startswith("t3-") for item in shown(workspace.recommend("u0", at=day(80))))
    assert all(item.startswith("t5-") for item in shown(workspace.recommend("u0", near=(50, 0))))
