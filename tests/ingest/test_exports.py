"""Exports as they come: Shopify, MovieLens and the public logs."""

import os
from pathlib import Path

import polars as pl
import pytest

REPO = Path(__file__).parents[2]
SHOPIFY, MOVIES = REPO / "examples" / "shopify", REPO / "examples" / "movies"
DATA = Path(os.environ.get("SHELFWISE_SHARED", REPO.parent / "shared")) / "data"

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason=f"the public logs are not in {DATA}")


def test_shopify_orders(shop):
    report = shop.load(SHOPIFY / "orders.csv", items=SHOPIFY / "products.csv")

    assert shop.events("order_id", "user_id", "item_id", "type") == [
        ("#1001", "ada@example.com", "TEE-MOSS-M", "purchase"),
        ("#1001", "ada@example.com", "00417", "purchase"),
        ("#1002", "ben@example.com", "STOVE-1", "purchase"),
        ("#1002", "ben@example.com", "Wool Socks - L", "purchase"),
        ("#1003", "cleo@example.com", "TEE-RUST-M", "return"),
        ("#1003", "cleo@example.com", "00417", "return"),
        ("#1004", None, "STOVE-1", "purchase"),
        ("#1004", None, "00417", "purchase"),
        ("#1005", "ben@example.com", "TEE-MOSS-S", "return"),
        ("#1006", "ada@example.com", "Wool Socks - M", "purchase"),
    ]
    assert shop.events("timestamp", "quantity", "price")[1] == (1_714_655_700_000_000, 2, 12.5)
    assert report.catalog_match == 1


def test_an_order_refunded_since_the_last_export_gains_its_return(shop):
    orders = (SHOPIFY / "orders.csv").read_text(encoding="utf-8")
    shop.load(orders)

    report = shop.load(orders.replace("#1002,ben@example.com,paid", "#1002,ben@example.com,refunded"))

    assert report.stored == 2
    assert shop.events("order_id", "type")[-2:] == [("#1002", "return")] * 2


def test_shopify_products(shop):
    report = shop.load(items=SHOPIFY / "products.csv")

    assert shop.items("group_id", "title", "category", "price", "in_stock", "hidden") == {
        "TEE-MOSS-S": ("trail-tee", "Trail Tee", ["Shirts"], 24, False, False),
        "TEE-MOSS-M": ("trail-tee", "Trail Tee", ["Shirts"], 24, True, False),
        "TEE-RUST-M": ("trail-tee", "Trail Tee", ["Shirts"], 26, True, False),
        "00417": ("camp-mug", "Camp Mug", ["Mugs"], 12.5, True, False),
        "STOVE-1": ("pocket-stove", "Pocket Stove", ["Stoves"], 49, True, False),
        "Wool Socks - M": ("wool-socks", "Wool Socks", ["Socks"], 14, True, False),
        "Wool Socks - L": ("wool-socks", "Wool Socks", ["Socks"], 14, True, False),
        "LAMP-1": ("storm-lamp", "Storm Lamp", ["Lamps"], 32, True, True),
    }
    details = shop.items("Tags", "image_url")
    assert details["TEE-MOSS-M"] == (["hiking", "summer"], "https://shop.example/tee-front.jpg")
    assert details["TEE-RUST-M"][1] == "https://shop.example/tee-rust.jpg"
    assert [(row["line"], row["reason"]) for row in shop.rejects(report)] == [
        ("6", "it only adds an image to a product")
    ]


def test_shopify_products_under_their_newer_column_names(shop):
    shop.load(
        items="Title,URL handle,Status,SKU,Option1 value,Price,Inventory quantity\n"
        "Cap,cap,Active,CAP-S,S,9.00,0\n,cap,,CAP-L,L,9.50,2\n"
    )

    assert shop.items("title", "price", "in_stock") == {
        "CAP-S": ("Cap", 9, False),
        "CAP-L": ("Cap", 9.5, True),
    }


def test_shopify_products_by_handle_are_in_stock_while_any_variant_is(shop):
    shop.load(
        items="Handle,Title,Variant SKU,Variant Inventory Qty\ncap,Cap,CAP-S,2\ncap,,CAP-L,0\n",
        columns={"items.item_id": "Handle"},
    )

    assert shop.items("in_stock") == {"cap": True}


def test_movielens_csv(shop):
    shop.load(MOVIES / "ratings.csv", items=MOVIES / "movies.csv")

    assert shop.events("user_id", "item_id", "type", "value")[2] == ("1", "2", "rating", 1.5)
    films = shop.items("title", "category")
    assert films["2"] == ("Last Tram to Orrow, The (2004)", ["Action", "Thriller"])
    assert films["6"][1] is None


def test_movielens_dat(shop):
    report = shop.load(
        shop.write("1::5::4::978300760\n1::5\n", "ratings.dat"),
        items=shop.write('5::Café "Perdu": Two, Too (2009)::Drama|Romance\n'.encode("latin-1"), "movies.dat"),
        users=shop.write("1::F::25::10::01234\n", "users.dat"),
        encoding="latin-1",
    )

    assert shop.events("user_id", "item_id", "value", "timestamp") == [("1", "5", 4, 978_300_760_000_000)]
    assert shop.items("title", "category") == {"5": ('Café "Perdu": Two, Too (2009)', ["Drama", "Romance"])}
    assert shop.store.users()["zip_code"].to_list() == [["01234"]]
    assert report.rejected == 1


@needs_data
def test_ta_feng_goes_in_as_it_is(shop):
    path = DATA / "ta_feng" / "transactions.parquet"
    log = pl.read_parquet(path)

    shop.load(path)

    events = shop.store.events().collect()
    assert events["user_id"].equals(log["CUSTOMER_ID"])
    assert (events["price"] - log["SALES_PRICE"] / log["AMOUNT"]).abs().max() < 1e-9
    assert shop.store.items()["category"].count() == log["PRODUCT_ID"].n_unique()
    assert shop.store.users().columns == ["user_id", "AGE_GROUP", "PIN_CODE"]


@needs_data
def test_complete_journey_goes_in_as_it_is(shop):
    names = ("transactions", "products", "demographics")
    paths = [DATA / "complete_journey" / f"{name}.parquet" for name in names]

    events, items, users = shop.load(*paths).files

    assert events.rejected == (pl.read_parquet(paths[0], columns=["quantity"])["quantity"] == 0).sum()
    assert (events.columns["order_id"], events.columns["total"]) == ("basket_id", "sales_value")
    assert (items.columns["category"], users.columns["user_id"]) == ("product_category", "household_id")


@needs_data
def test_kuairand_clicks_go_in_as_views(shop):
    clicks = pl.read_parquet(DATA / "kuairand_pure" / "log.parquet").filter(is_click=1)

    shop.load(clicks, type="view")

    assert shop.store.events().collect()["timestamp"].equals(clicks["time_ms"] * 1000)


@needs_data
def test_kuairand_goes_in_as_it_comes(shop):
    folder = DATA / "kuairand_pure"
    log = pl.read_parquet(folder / "log.parquet")

    report = shop.load(
        folder / "log.parquet", folder / "item_features.parquet", folder / "user_features.parquet"
    )

    events = shop.store.events(context=True).collect()
    flags = {"thumbs_up": "is_like", "thumbs_down": "is_hate", "long_view": "long_view"}
    flags |= {kind: f"is_{kind}" for kind in ("click", "follow", "comment", "forward", "profile_enter")}
    assert dict(events["type"].value_counts().rows()) == {
        "impression": log.height,
        "watch": (log["play_time_ms"] > 0).sum(),
        **{kind: log[column].sum() for kind, column in flags.items()},
    }
    assert report.files[0].stored == log.height
    assert events["seconds"].sum() == pytest.approx(log["play_time_ms"].sum() / 1000)
    assert set(events.columns) & set(log.columns) == {
        "user_id",
        *("date", "hourmin", "duration_ms", "is_rand", "tab"),
    }


@needs_data
@pytest.mark.parametrize("campaign", ["all", "men", "women"])
@pytest.mark.parametrize("policy", ["bts", "random"])
def test_open_bandit_keeps_its_propensities(shop, policy, campaign):
    path = DATA / "open_bandit" / f"{policy}_{campaign}.parquet"
    log = pl.read_parquet(path)

    shop.load(path, columns={"user_id": ""})

    events = shop.store.events().collect()
    assert events.filter(type="impression")["probability"].equals(log["propensity_score"])
    assert events.filter(type="click")["position"].to_list() == log.filter(click=1)["position"].to_list()
