import random

import numpy as np
import polars as pl
import pytest

from shelfwise.core.bundles import parts_of
from shelfwise.folder.journals import open_store
from shelfwise.serving.upkeep import Upkeep
from tests.live import event, ids_in
from tests.servers import eventually
from tests.worlds import campers, catalog, log

BERLIN = [52.52, 13.4]


def everything_shown(worker):
    answers = [
        worker.post(route, user_id=user) for route in ("page", "recommendations") for user in ("u1", "?")
    ]
    picks = worker.http.get("/v1/onboarding").json()["picks"]
    return {
        item
        for own in (*answers, worker.post("similar", item_ids=["i1"]), {"items": picks})
        for item in ids_in(own)
    }


def test_hiding_reaches_every_row_list_and_fallback_of_every_worker_and_outlasts_a_fold(live):
    other = live.another_worker()
    hidden = everything_shown(other)
    assert live.put("items", [{"item_id": item, "hidden": True} for item in hidden])["accepted"] == len(
        hidden
    )
    assert not everything_shown(live) & hidden
    eventually(lambda: not everything_shown(other) & hidden)
    live.refresh()
    assert not (everything_shown(other) | set(live.workspace.pages("u1")["item_id"])) & hidden


@pytest.mark.parametrize("is_folded", [False, True])
def test_a_new_item_is_ranked_and_a_change_touches_only_its_own_fields(live, is_folded):
    live.put("items", [{"item_id": "kite", "title": "Kite", "category": ["Toys"], "Brand": "Sky"}])
    live.put(
        "items",
        [
            {"item_id": "i1", "price": 9.5},
            {"item_id": "i2", "title": None},
            {"item_id": "kite", "price": "3"},
        ],
    )
    live.send(event("ann", "kite"))
    if is_folded:
        live.refresh()
    items = live.post(
        "rerank", user_id="ann", item_ids=["i1", "i2", "kite"], fields=["title", "price", "brand"]
    )["items"]
    assert {item["item_id"]: item["fields"] for item in items} == {
        "kite": {"title": "Kite", "price": 3, "brand": ["Sky"]},
        "i1": {"title": "Dairy no. 1", "price": 9.5, "brand": ["brand 1"]},
        "i2": {"title": None, "price": None, "brand": ["brand 2"]},
    }
    assert ids_in(live.post("recommendations", user_id="u1", filters=["price>5"])) == ["i1"]
    assert "kite" in ids_in(live.post("page", user_id="u1", row_kinds=["new_arrivals"], cols=50))


def contents(view):
    parts = dict(parts_of(view.loaded.snapshot)) | {"items": view.loaded.items()}
    return {
        name: own.rows() if isinstance(own, pl.DataFrame) else np.asarray(own).tobytes()
        for name, own in parts.items()
    }


@pytest.mark.parametrize("seed", range(3))
def test_changes_of_stock_give_what_the_next_snapshot_does_and_leave_the_view_in_use_alone(
    make, grocer, serve, seed
):
    # The log describes i0 and i1, and nothing describes i2.
    brand = pl.when(pl.col("item_id").is_in(["i0", "i1"])).then(pl.lit("Own label"))
    live = serve(make(grocer.events.with_columns(title=brand), grocer.items[3:]))
    live.put("items", [{"item_id": "i2", "hidden": False}])
    live.refresh()
    values = {
        "hidden": [True, False],
        "in_stock": [True, False],
        "price": [2.5, 40],
        "url": ["https://shop.example/a"],
        "image_url": ["https://shop.example/a.png"],
        "published_at": ["2024-03-01", "2024-04-05"],
        "expires_at": ["2099-01-01"],
    }
    choose, first = random.Random(seed).choice, live.service.view
    before = contents(first)
    for name, own in list(values.items()) * 2:
        live.put("items", [{"item_id": f"i{choose(range(8))}", name: choose([*own, None])} for _ in range(4)])
    live.put("items", [{"item_id": "i0", "price": 3}, {"item_id": "i9", "title": grocer.items["title"][9]}])
    eventually(lambda: live.service.view.loaded.items().filter(item_id="i0")["price"][0] == 3)
    patched = live.service.view
    assert patched.loaded.snapshot.catalog.tokens is first.loaded.snapshot.catalog.tokens
    live.refresh()
    assert contents(first) == before != contents(patched) == contents(live.service.view)


def test_a_bad_change_is_rejected_alone(own_copy, serve):
    live = serve(own_copy)
    bad = [
        {"title": "no id"},
        {"item_id": "i1", "price": "dear"},
        {"item_id": "i1", "_product": 3},
        7,
        {"item_id": "i1", "x": {}},
    ]
    bad += [{"item_id": "mistyped", "price": 3}]
    changed = live.put("items", [*bad, {"item_id": "i2", "price": 2}])
    assert (changed["accepted"], [own["index"] for own in changed["rejected"]]) == (1, [0, 1, 2, 3, 4, 5])
    assert live.put("items", bad)["accepted"] == live.put("items", [])["accepted"] == 0
    assert open_store(own_copy.folder).items().drop_nulls("price")["item_id"].to_list() == ["i2"]


@pytest.mark.parametrize("is_folded", [False, True])
def test_a_profile_acts_at_once_and_its_exclusions_cover_items_that_come_later(
    database, bar, serve, is_folded
):
    live = serve(bar)
    other = live.another_worker()
    assert "avoid" in live.http.get("/v1/onboarding?top=3").json()["questions"]
    live.post("users/profile", user_id="ann", answers={"usual": "wine"}, picks=["wine-01"])
    profile = other.post("users/profile", user_id="ann", answers={"avoid": ["nuts"]}, picks=["wine-01"])
    assert (profile["categories"], profile["exclusions"]) == (["Wine"], ["allergens=nuts"])
    if is_folded:
        live.refresh()
    live.put(
        "items", [{"item_id": "amaretto", "Allergens": "Milk, Nuts"}, {"item_id": "water", "title": "Water"}]
    )
    listed = live.post("recommendations", user_id="ann", top=500)
    assert (listed["fallback"], ids_in(listed)[0][:4]) == (None, "wine")
    assert {"amaretto", "water"} & set(ids_in(listed)) == {"water"}
    assert (bar.profile("ann") | {"warnings": []}, bar.status().events) == (profile, 1)


@pytest.mark.parametrize("is_folded", [False, True])
def test_offers_change_one_by_one(database, bar, serve, is_folded):
    live = serve(bar)
    offers = [
        {"item_id": "beer-01", "venue_id": "tilted-heron", "price": 1},
        {"item_id": "beer-01", "venue_id": "kiosk", "latitude": 52.52, "longitude": 13.4, "price": 2},
        {"item_id": "beer-01", "venue_id": "nowhere"},
    ]
    before = open_store(bar.folder).offers().height
    assert [own["index"] for own in live.put("offers", offers)["rejected"]] == [2]
    if is_folded:
        live.refresh()
    found = live.post("nearby", item_id="beer-01", location=BERLIN, order="cheapest")["venues"]
    assert [(own["venue_name"], own["price"]) for own in found] == [("The Tilted Heron", 1), (None, 2)]
    assert open_store(bar.folder).offers().height == before + 1


def test_a_new_offer_is_given_what_is_known_of_its_venue(bar, serve):
    live = serve(bar)
    live.put("offers", [{"item_id": "tea-01", "venue_id": "tilted-heron"}])
    [venue] = live.post("nearby", item_id="tea-01", location=BERLIN, filters=["venue_type=pub"])["venues"]
    assert (venue["venue_name"], venue["price"]) == ("The Tilted Heron", None)


def test_offers_follow_their_items_as_those_come_and_go(bar, serve):
    live = serve(bar)

    def venues():
        return [own["venue_id"] for own in live.post("nearby", item_id="mead", location=BERLIN)["venues"]]

    live.put("offers", [{"item_id": "mead", "venue_id": "tilted-heron"}])
    live.put("items", [{"item_id": "mead", "title": "Mead"}])
    assert venues() == ["tilted-heron"]
    live.put("items", [{"item_id": "mead", "hidden": True}])
    assert venues() == []
    live.put("items", [{"item_id": "mead", "hidden": False}])
    assert venues() == ["tilted-heron"]


def test_the_config_is_followed_and_a_broken_one_is_not(own_copy, serve):
    live = serve(own_copy)
    best = ids_in(live.post("page", user_id="u1"))[0]
    live.configure(f'[business]\nexclude = ["{best}"]')
    assert best not in ids_in(live.post("page", user_id="u1"))
    live.configure('only = ["no_such_column=1"]')
    assert len(set(ids_in(live.post("page", user_id="u1"))) - {best}) == 48


def test_an_import_is_taken_up_at_once(own_copy, serve):
    live = serve(own_copy)
    best = ids_in(live.post("page", user_id="u1"))[0]
    own_copy.import_data(items=catalog([(best, True)], "hidden"))
    live.tick()
    assert best not in ids_in(live.post("page", user_id="u1"))


def test_a_refused_config_is_taken_up_once_the_catalog_fits_it_and_a_restart_keeps_the_last_good_one(
    own_copy, serve
):
    live = serve(own_copy)
    best = ids_in(live.post("page", user_id="u1"))[0]
    live.configure('[business]\nhide = ["colour=red"]')
    Upkeep(own_copy.folder, live._edition_path, "rules").stop()
    live.put("items", [{"item_id": best, "colour": "red"}])
    live.refresh()
    live.tick()
    assert best not in ids_in(live.post("page", user_id="u1"))


def test_an_id_that_only_live_events_name_is_shown_to_nobody_where_there_is_a_catalog(bar, make, serve):
    for workspace, is_shown in (bar, False), (make(log(campers())), True):
        live = serve(workspace)
        live.send(event("ann", "undefined"))
        live.refresh()
        assert ("undefined" in ids_in(live.post("recommendations", user_id="bob", top=100))) == is_shown


def test_groups_can_be_excluded_and_are_not_mistaken_for_items(make, serve):
    live = serve(
        make(log(campers()), catalog([("tent", None), ("tin", "box"), ("crate", "box")], "group_id"))
    )
    assert not {"tin", "crate", "tent"} & set(
        ids_in(live.post("recommendations", user_id="?", exclude=["box", " tent "]))
    )
    assert "group" in live.put("items", [{"item_id": "box", "title": "Box"}])["rejected"][0]["reason"]


def test_a_page_is_replayed_after_a_new_item_has_changed_its_group(bar, serve):
    live = serve(bar)
    live.put("items", [{"item_id": own, "group_id": "G"} for own in ("n2", "beer-02")])
    live.put("items", [{"item_id": "n2", "group_id": "H"}])
    assert live.replay(live.post("recommendations", user_id="ann", top=100)).is_exact


def test_a_profile_tells_its_caller_and_not_the_log_what_excludes_nothing(bar, serve, caplog):
    live = serve(bar)
    assert (
        "coeliac"
        in live.post("users/profile", user_id="ann", avoid=["allergens=coeliac", "abv>0"])["warnings"][0]
    )
    assert "coeliac" not in caplog.text
    many = "allergens=" + "|".join(map(str, range(101)))
    assert live.http.post("/v1/users/profile", json={"user_id": "ann", "avoid": [many]}).status_code == 422
    assert not [
        own
        for own in live.http.get("/v1/onboarding?user_id=ann").json()["picks"]
        if "whisky" in own["item_id"]
    ]
