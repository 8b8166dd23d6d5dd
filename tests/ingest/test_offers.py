from pathlib import Path

import polars as pl
import pytest

from shelfwise.core.durations import DAY
from shelfwise.core.errors import InputError
from shelfwise.store.schema import LABELS, OFFER_SCHEMA
from shelfwise.store.store import Store

MAY_1 = 20_209 * DAY  # 2025


def offers(column, *values):
    """One offer for each value, each at a venue of its own."""
    rows = [f'ale,v{number:02},52.5,13.4,"{value}"\n' for number, value in enumerate(values)]
    return f"item_id,venue_id,lat,lon,{column}\n" + "".join(rows)


def test_each_column_gets_its_type(shop):
    shop.load(
        offers="SKU;Store ID;Store;Lat;Lng;Price;Confidence;Stock;Is open;Last seen;Mood;variant\n"
        "007;12;The Owl;52,520;-13.405;4,50 €;80%;12;yes;2025-05-01;quiet|dark;large\n"
    )

    stored = shop.store.offers()
    assert stored.schema == {**OFFER_SCHEMA, "Mood": LABELS, "variant_original": LABELS}
    assert stored.rows() == [
        (
            "007",
            "12",
            52.52,
            -13.405,
            "The Owl",
            4.5,
            0.8,
            "in_stock",
            True,
            MAY_1,
            ["quiet", "dark"],
            ["large"],
        )
    ]
    assert shop.store.counts().items == 0


def test_the_drinks_example_imports_whole(shop):
    drinks = Path(__file__).parents[2] / "examples/drinks"

    report = shop.load(items=drinks / "drinks.csv", offers=drinks / "offers.csv")

    assert ([file.stored for file in report.files], report.offers_match) == ([60, 150], 1)


def test_a_store_without_offers_has_an_empty_table(shop):
    assert shop.store.offers().schema == shop.store.offers(at=0).schema == OFFER_SCHEMA


def test_rows_that_make_no_sense_are_rejected_with_their_reason(shop):
    report = shop.load(
        offers="item_id,venue_id,lat,lon,price,price_confidence,availability\n"
        "ale,pole,90,-180,0,1,\n"
        "ale,south,33.9° S,18.4 E,,,unknown\n"
        "ale,a,90.1,0,,,\nale,b,0,181,,,\nale,c,,0,,,\nale,d,north,0,,,\nale,,0,0,,,\n"
        "ale,e,0,0,-1,,\nale,f,0,0,1,80,\nale,g,0,0,1,1,perhaps\n"
    )

    assert shop.offers("latitude", "longitude") == [(90, -180), (-33.9, 18.4)]
    assert (report.read, report.stored, report.rejected) == (10, 2, 8)
    assert [row["reason"] for row in shop.rejects(report)] == [
        "'lat' is not from -90 to 90",
        "'lon' is not from -180 to 180",
        "'lat' is empty",
        "'lat' is not in decimal degrees",
        "'venue_id' is empty",
        "'price' is negative",
        "'price_confidence' is not from 0 to 1",
        "'availability' is not in stock, low, sold out, yes, no or a count",
    ]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["In stock", "LOW", "sold-out", ""], ["in_stock", "low", "sold_out", None]),
        (["https://schema.org/OutOfStock", "Limited", "preorder"], ["sold_out", "low", "sold_out"]),
        (["yes", "FALSE"], ["in_stock", "sold_out"]),
        ([1, 0], ["in_stock", "sold_out"]),
        ([1, 0, 3, 4, -2], ["low", "sold_out", "low", "in_stock", "sold_out"]),
    ],
)
def test_availability_is_read_from_words_flags_and_counts(shop, values, expected):
    shop.load(offers=offers("availability", *values))

    assert shop.offers("availability") == expected


@pytest.mark.parametrize(
    ("column", "values", "stored_as", "expected"),
    [
        ("open", ["no", "1", ""], "open", [False, True, None]),
        ("closed", ["yes", "0", "closed", "open"], "open", [False, True, False, True]),
        ("Status", ["CLOSED_TEMPORARILY", "Open"], "open", [False, True]),
        ("status", ["sold out", "low"], "availability", ["sold_out", "low"]),
        ("status", ["gold", "silver"], "status", [["gold"], ["silver"]]),
    ],
)
def test_open_closed_and_status_mean_what_they_say(shop, column, values, stored_as, expected):
    shop.load(offers=offers(column, *values))

    assert shop.offers(stored_as) == expected


def test_a_venue_described_on_one_row_is_described_on_all(shop):
    shop.load(offers="item_id,venue_id,lat,lon,venue_name,open\nale,v,1,1,Owl,no\ngin,v,1,1,,\nale,w,1,1,,\n")

    assert shop.offers("venue_name", "open") == [("Owl", False), ("Owl", False), (None, None)]


def test_the_row_seen_last_wins_within_and_across_files(shop):
    head = "item_id,venue_id,lat,lon,price,seen_at\n"
    first = head + "ale,v,1,1,3,2025-05-03\nale,v,1,1,2,2025-05-02\ngin,v,1,1,7,2025-05-02\n"
    second = head + "ale,v,1,1,1,2025-05-01\ngin,v,1,1,8,2025-05-02\ngin,v,1,1,8,2025-05-02\n"

    report = shop.load(offers=[first, second])

    assert shop.offers("item_id", "price") == [("ale", 3), ("gin", 8)]
    assert [(file.stored, file.duplicate, file.rejected) for file in report.files] == [(1, 1, 1), (1, 2, 0)]


def test_a_snapshot_replaces_the_last_and_the_same_one_changes_nothing(shop):
    shop.load(offers=offers("price", 1, 2, 3))
    shop.load(offers=offers("price", 4, 5))
    shuffled = pl.read_csv(offers("price", 4, 5).encode()).reverse()

    report = shop.load(offers=shuffled, now=DAY)

    assert (report.stored, report.duplicate, shop.store.revision.number) == (0, 2, 2)
    assert Store.open(shop.store.folder).offers()["price"].to_list() == [4, 5]


def test_a_past_moment_gets_the_snapshot_of_its_time(shop):
    shop.load(offers=offers("seen_at", "2025-04-01", "2025-05-01", "2099-01-01"), now=MAY_1 + 5 * DAY)
    shop.load(offers=offers("price", 9), now=MAY_1 + 10 * DAY)

    assert shop.offers("seen_at", at=MAY_1 - 1) == [None] * 3
    assert shop.offers("seen_at", at=MAY_1)[1] == MAY_1
    assert shop.offers("price", at=MAY_1 + 10 * DAY - 1) == [None] * 3
    assert shop.offers("price", at=MAY_1 + 10 * DAY) == shop.offers("price") == [9]


def test_offers_about_other_items_than_the_catalog_name_the_column_that_fits(shop):
    shop.load(items="item_id\nB1\nB2\n")
    text = "item_id,venue_id,lat,lon,ref\n1,v,0,0,B1\n2,v,0,0,B9\n"

    with pytest.raises(InputError, match=r"of the offers.*--map \"offers.item_id=ref\""):
        shop.load(offers=text)
    assert shop.load(offers=text, columns={"offers.item_id": "ref"}).offers_match == 0.5


@pytest.mark.parametrize(
    ("text", "message"),
    [("item_id,venue_id,x,y\nale,v,1,1\n", "--map latitude="), ("1::2::3\n", "no column names")],
)
def test_a_file_without_places_says_what_is_missing(shop, text, message):
    with pytest.raises(InputError, match=message):
        shop.load(offers=text)


@pytest.mark.parametrize("name", ["^x$", "*"])
@pytest.mark.parametrize("writer", ["csv", "ndjson", "parquet"])
@pytest.mark.parametrize("table", ["events", "items", "users", "offers"])
def test_a_column_named_like_a_pattern_is_an_ordinary_one(shop, name, writer, table):
    row = {"user_id": "u", "item_id": "i", "timestamp": "2025-05-01", "venue_id": "v", "lat": 1, "lon": 1}
    path = shop.folder / f"rows.{writer}"
    getattr(pl.DataFrame([row | {name: "kept"}]), f"write_{writer}")(path)

    shop.load(**{table: path})

    stored = shop.store.events(context=True).collect() if table == "events" else getattr(shop.store, table)()
    assert stored[f"{name}'"].to_list() in (["kept"], [["kept"]])
