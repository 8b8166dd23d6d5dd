"""Planted answers for logs that are not groceries."""

import numpy as np
import polars as pl
import pytest

from shelfwise import InputError
from tests.conftest import ROOT
from tests.news import news, news_trial
from tests.worlds import campers, catalog, day, log, shown


def titles(page):
    return set(page["row_title"])


def test_a_view_leads_to_the_purchase(make):
    """People buy what they looked at a few days before, and nothing else says what that will be."""
    random, rows = np.random.default_rng(0), []
    for user in range(300):
        for week, item in enumerate(random.permutation(300)[:10]):
            rows += [
                (f"u{user}", f"i{item}", 7 * week + 6.5, "view"),
                (f"u{user}", f"i{item}", 7 * week + 9, "purchase"),
            ]
    events = log([*rows, ("u0", "i299", 69, "view")], "type").filter(pl.col("timestamp") < day(70))
    workspace = make(events)
    assert workspace.train().weaker == ("view",)
    best = workspace.recommend("u7", top=1).row(0, named=True)
    assert (best["item_id"], best["reason"]) == (
        events.filter(user_id="u7")["item_id"][-1],
        "You showed interest in this",
    )


@pytest.mark.parametrize(
    ("kind", "column", "poor", "good"), [("rating", "rating", 1.5, 5), ("watch", "watch_share", 0.03, 0.95)]
)
def test_what_everyone_tries_and_nobody_enjoys_ranks_below_what_few_love(make, kind, column, poor, good):
    random, rows = np.random.default_rng(0), []
    for user in range(600):
        tried = [(f"hyped{n}", poor) for n in range(20) if random.random() < 0.6]
        tried += [(f"gem{n}", good) for n in range(20) if random.random() < 0.3]
        rows += [(f"u{user}", item, random.uniform(0, 70), value) for item, value in tried]
    workspace = make(log(rows, column), type=kind)
    training = workspace.train()
    assert (training.target, training.learned, training.repeats) == (kind, True, False)
    assert all(item.startswith("gem") for item in shown(workspace.recommend("a stranger", top=15)))


def test_a_low_rating_is_not_followed(make):
    rows = [(*row, 5) for row in campers()[:-2]] + [("novice", "tent", 10, 5), ("novice", "flour", 10, 1)]
    assert set(shown(make(log(rows, "rating")).recommend("novice", top=2))) == {"stove", "lamp"}


def test_actions_first_seen_after_training_are_not_taken_for_purchases(own_copy):
    rows = [("eve", "i1", 97, "view", None), ("eve", "i2", 97, "cart", None), ("eve", "i3", 97, "rating", 1)]
    own_copy.import_data(log(rows, "type", "rating"))
    reasons = dict(own_copy.recommend("eve", top=400).select("item_id", "reason").rows())
    assert [reasons.get(item) for item in ("i1", "i2", "i3")] == ["You showed interest in this"] * 2 + [None]
    titles = own_copy.pages("eve", row_kinds=["because_you"])["row_title"]
    assert titles.str.starts_with("Because of your interest in ").all()
    assert len(titles) > 0


@pytest.mark.parametrize("top", [4, 7, 20])
def test_the_rating_scale_is_read_from_the_ratings(make, top):
    rows = [(f"u{n}", f"i{n % 9}", n / 9, 1 + n % top) for n in range(400)]
    assert make(log(rows, "rating")).train().top_rating == top


def test_a_peek_is_not_a_watch(make):
    rows = [(*row, 0.9) for row in campers()] + [("novice", "lamp", 11, 0.02)]
    listed = make(log(rows, "watch_share"), type="watch").recommend("novice")
    assert listed.filter(item_id="lamp")["reason"].to_list() == ["You showed interest in this"]


def test_a_session_that_lasts_for_weeks_is_many_visits(make):
    workspace = make(log([("ann", "tea", 7 * week, "cookie") for week in range(8)], "session_id"))
    assert workspace.recommend("ann")["reason"][0] == "You bought this 8 times"


@pytest.mark.parametrize(
    ("story", "offered"),
    [
        ([("purchase", 10, None), ("return", 1, None)], True),
        ([("purchase", 1, None), ("return", 1, None)], False),
        ([("rating", 1, 1), ("rating", 1, 5)], True),
        ([("rating", 1, 1), ("view", 1, None)], False),
        ([("thumbs_down", 1, None), ("thumbs_up", 1, None)], True),
        ([*[("purchase", 1, None)] * 3, ("thumbs_down", 1, None), ("view", 1, None)], False),
    ],
)
def test_the_users_last_word_decides(make, story, offered):
    rows = [(*row, "purchase", 1, None) for row in campers()] + [
        ("eve", "lamp", n, *event) for n, event in enumerate(story)
    ]
    assert ("lamp" in shown(make(log(rows, "type", "quantity", "rating")).recommend("eve"))) == offered


def test_what_sold_once_in_a_long_tail_is_not_trending(make):
    rows = [(f"u{n}", f"i{n}", 1) for n in range(900)] + [(f"u{n}", f"i{n % 5}", 1) for n in range(900, 920)]
    assert sorted(shown(make(log(rows)).pages("eve", row_kinds=["trending"]))) == [f"i{n}" for n in range(5)]


def test_a_catalog_may_use_any_column_name(make):
    items = catalog([("tent", "a", "x", "y"), ("lamp", "a", "x", "y")], "_product", "*", "^a.*$")
    assert shown(make(log(campers()), items).similar("tent", top=1)) == ["lamp"]


def test_words_follow_the_target(make, grocer):
    page = make(grocer.events, type="watch").pages("u1", pinned=["buy_again", "because_you"])
    assert "Watch again" in titles(page)
    assert any(title.startswith("Because you watched ") for title in titles(page))
    assert not page["reason"].str.contains("bought").any()


@pytest.fixture
def shirts(make):
    sizes = [(f"shirt-{size}", "shirt", True) for size in "SML"]
    others = [(item, None, True) for item in ("hat", "belt", "scarf")]
    sales = {"shirt-S": 4, "shirt-M": 5, "shirt-L": 3, "hat": 9, "belt": 2, "scarf": 1}
    rows = [(f"{item}{n}", item, 1) for item, count in sales.items() for n in range(count)]
    return make(log(rows), catalog(sizes + others, "group_id", "in_stock"))


def test_variants_pool_their_sales_and_appear_once(shirts):
    assert shown(shirts.recommend("a stranger")) == ["shirt-M", "hat", "belt", "scarf"]
    assert shown(shirts.recommend("shirt-L0", top=1)) == ["shirt-L"]
    assert "shirt-M" not in shown(shirts.similar("shirt-S", "together"))


def test_a_product_is_available_while_any_variant_is(shirts):
    shirts.import_data(items=catalog([("shirt-M", False), ("shirt-L", False)], "in_stock"))
    assert shown(shirts.recommend(["a stranger", "shirt-L0"], top=1)) == ["shirt-S", "shirt-S"]
    shirts.import_data(items=catalog([("shirt-S", False)], "in_stock"))
    assert shown(shirts.recommend("shirt-L0")) == ["hat", "belt", "scarf"]


def test_each_of_several_genres_counts(make):
    films = [(f"both{n}", "Action|Comedy") for n in range(3)] + [(f"drama{n}", "Drama") for n in range(3)]
    rows = [
        ("ann", "laugh", 1),
        ("bob", "bang", 1),
        *((f"u{n}", film, 0) for n, (film, _) in enumerate(films)),
    ]
    workspace = make(
        log(rows), catalog([*films, ("laugh", "Comedy"), ("bang", "Action")], "genres"), type="watch"
    )
    for user, film, genre in ("ann", "laugh", "Comedy"), ("bob", "bang", "Action"):
        both = {"both0", "both1", "both2"}
        assert set(shown(workspace.recommend(user, top=3))) == both
        assert set(shown(workspace.similar(film, top=3))) == both
        assert set(shown(workspace.pages(user, rows=1, pinned=[f"category:{genre}"]))) == both


@pytest.fixture
def cafe(make):
    """Only guests order, all at midnight, and every order pays postage."""
    orders = (
        [("pasta", "pesto")] * 6
        + [("pasta", "pesto", "wine")] * 2
        + [("tea", "milk")] * 12
        + [("penne",)] * 3
    )
    orders += [("pasta", "milk")] * 3
    rows = [(None, item, 0, f"order{n}") for n, items in enumerate(orders) for item in (*items, "POST")]
    items = [("pasta", "Pasta"), ("penne", "Pasta"), ("pesto", "Jars"), ("wine", "Drinks"), ("tea", "Drinks")]
    tables = log([*rows, ("ann", "wine", 0, "own")], "order_id"), catalog(items, "category")
    return make(*tables, config='[catalog]\nleave_out = ["POS*"]')


def test_guests_feed_popularity_and_fees_are_left_out(cafe):
    assert shown(cafe.recommend("a stranger", top=10))[0] == "milk"
    assert "POST" not in shown(cafe.recommend("a stranger", top=10)) + shown(cafe.similar("tea", "together"))


def test_substitutes_and_complements_differ(cafe):
    assert cafe.similar("pasta", "alike", top=1).select("item_id", "reason").row(0) == (
        "penne",
        "Similar to pasta",
    )
    assert cafe.similar("pasta", "together", top=1)["reason"][0] == "People bought this together with pasta"
    assert shown(cafe.similar("pasta", "together", top=1)) == ["pesto"]
    assert shown(cafe.similar(["pasta", "pesto"], "together", top=1)) == ["wine"]


def test_a_user_tilts_similar_items(trained):
    chances = trained.recommend("u1", top=400).select("item_id", chance="score")
    anyone, own = (
        trained.similar("i5", user=user, top=8).join(chances, on="item_id") for user in (None, "u1")
    )
    assert own["chance"].mean() > 1.2 * anyone["chance"].mean()


def test_an_unknown_item_is_named(trained):
    with pytest.raises(InputError, match="no item 'i5x'"):
        trained.similar(["i5", "i5x"])


def test_items_are_shown_from_publication_until_just_before_expiry(make):
    workspace = make(
        None, catalog([("story", day(1), day(3)), ("evergreen", None, None)], "published_at", "expires_at")
    )
    live = [
        when for when in (0.999, 1, 2.999, 3) if "story" in shown(workspace.recommend("ann", at=day(when)))
    ]
    assert live == [1, 2.999]
    assert shown(workspace.recommend("ann")) == ["evergreen"]


def test_a_backtest_offers_nothing_that_had_expired(make, grocer):
    best = grocer.events["item_id"].value_counts(sort=True)["item_id"][:390].to_list()
    items = grocer.items.with_columns(expires_at=pl.when(pl.col("item_id").is_in(best)).then(day(80)))
    assert make(grocer.events, items).evaluate(periods=1).sources.filter(source="all")["recall"][0] < 0.02


def test_an_unread_article_reaches_the_pages_of_its_sections_readers(make):
    events, items = news()
    now = events["timestamp"].max()
    fresh = catalog([(f"fresh{n}", f"section {n}", now) for n in range(8)], "category", "published_at")
    workspace = make(events, [items, fresh], type="view")
    workspace.train()
    favourites = (
        events.join(items, on="item_id").group_by("user_id").agg(favourite=pl.col("category").mode().min())
    )
    slots = workspace.pages(None, 2, 8, at=now).join(fresh, on="item_id").join(favourites, on="user_id")
    assert slots["user_id"].n_unique() > 200
    assert (slots["category"] == slots["favourite"]).mean() > 2 / 8


def test_expiring_news_beats_the_most_read_list(tmp_path):
    trial = news_trial(tmp_path)
    assert trial.horizon.endswith(("hour", "hours"))
    assert trial.not_live == 0
    assert trial.lead_low > 0


def test_a_shopify_shop_shows_each_product_once_and_only_what_it_can_sell(make):
    workspace = make(*(ROOT / "examples/shopify" / name for name in ("orders.csv", "products.csv")))
    offered = shown(workspace.recommend("ada@example.com", top=50))
    assert [item for item in offered if item.startswith("TEE")] == ["TEE-MOSS-M"]
    assert "00417" in offered
