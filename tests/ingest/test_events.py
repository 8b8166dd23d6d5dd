import pytest

from shelfwise.core.errors import InputError

MARCH_1 = 1_709_251_200_000_000
HOUR = 3_600_000_000


def log(columns, *rows):
    """Ann's events on one day. Each row starts with its item."""
    return f"user_id,timestamp,item_id,{columns}\n" + "".join(f"ann,2024-03-01,{row}\n" for row in rows)


def test_usual_names_are_recognised_and_printed_back(shop):
    report = shop.load(
        "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,Customer ID,Country\n"
        "5001,85A,Lantern,6,2024-03-01 01:00,2.55,17850,Wales\n"
    )

    assert shop.events("order_id", "item_id", "user_id", "timestamp", "quantity", "price") == [
        ("5001", "85A", "17850", MARCH_1 + HOUR, 6, 2.55)
    ]
    assert "user_id = Customer ID, item_id = StockCode" in "\n".join(report.lines())
    assert shop.items("title") == {"85A": "Lantern"}
    assert shop.store.users().rows() == [("17850", ["Wales"])]


def test_two_plausible_columns_need_a_map(shop):
    text = "user,product_id,sku,date\nann,1,TEA,2024-03-01\n"
    with pytest.raises(InputError, match=r"'product_id' or 'sku'.*--map events.item_id=COLUMN"):
        shop.load(text)

    shop.load(text, columns={"item_id": "SKU"})
    assert shop.events("item_id", "product_id") == [("TEA", "1")]


@pytest.mark.parametrize(
    ("columns", "finding"),
    [
        ({"sku": "item_id"}, "no role 'sku'"),
        ({"price": "cost"}, "price=cost: no file"),
        ({"items.price": "x"}, "no file"),
    ],
)
def test_a_map_that_does_nothing_is_an_error(shop, columns, finding):
    with pytest.raises(InputError, match=finding):
        shop.load(log("x", "tea,1"), columns=columns)


def test_a_log_without_users_has_to_say_so(shop):
    text = "who,item,date\nann,tea,2024-03-01\n"
    with pytest.raises(InputError, match="no user_id column among 'who', 'item', 'date'"):
        shop.load(text)

    shop.load(text, columns={"user_id": ""})
    assert shop.events("user_id", "who") == [(None, "ann")]


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        ("date,time", "2024-03-01,02:00"),
        ("Order Date,Time", "20240301,2:00 am"),
        ("date,time_ms", "20240301,1709258400000"),
    ],
)
def test_the_most_exact_time_is_used(shop, columns, cells):
    shop.load(f"user,item,{columns}\nann,tea,{cells}\n")

    assert shop.events("timestamp") == [MARCH_1 + 2 * HOUR]


@pytest.mark.parametrize("other", ["watch_time", "time"])
def test_a_time_spent_is_not_taken_for_the_moment(shop, other):
    shop.load(f"user,item,date,{other}\nann,tea,2024-03-01,95\n")

    assert shop.events("timestamp") == [MARCH_1]


def test_a_placeholder_time_is_rejected(shop):
    report = shop.load("user,item,ts\nann,tea,1709251200\nann,mug,0\nann,pot,1709251200\n")

    assert (shop.events("item_id"), report.rejected) == (["tea", "pot"], 1)


def test_the_default_type_follows_the_columns(shop):
    shop.load([log("note", "tea,x"), log("stars", "film,4.5")])
    shop.load(log("note", "news,x"), type="view")

    assert shop.events("type", "value") == [("purchase", None), ("rating", 4.5), ("view", None)]


def test_types_are_renamed_and_unknown_ones_can_follow_later(shop):
    text = log("event", "a,Add To Cart", "b,1", "c,-1", "d,Share", "e,poke")
    names = {"1": "thumbs_up", "-1": "thumbs_down"}

    report = shop.load(text, type_names=names, extra_types=("share",))
    assert shop.events("type") == ["cart", "thumbs_up", "thumbs_down", "share"]
    assert "'poke' is unknown; rename it with --map-type" in shop.rejects(report)[0]["reason"]

    again = shop.load(text, type_names=names | {"poke": "click"}, extra_types=("share",))
    assert (again.stored, again.duplicate) == (1, 4)


def test_type_fills_blanks_and_overrides_a_column_of_something_else(shop):
    shop.load([log("type", "a,click", "b,"), log("type", "c,Shirts")], type="view")

    assert shop.events("type", "type_original") == [("click", None), ("view", None), ("view", "Shirts")]


@pytest.mark.parametrize("options", [{"type": "poke"}, {"type_names": {"x": "poke"}}])
def test_our_type_must_exist(shop, options):
    with pytest.raises(InputError, match="'poke' is not an event type"):
        shop.load(log("note", "tea,x"), **options)


def test_only_what_was_kept_is_a_purchase(shop):
    rows = ["kept,2,6,paid", "back,-2,-6,paid", "credit,1,-3,paid", "off,1,3,Cancelled", "coupon,0,0,paid"]

    report = shop.load(log("qty,line_total,order_status", *rows))

    assert shop.events("item_id", "type", "quantity", "price") == [
        ("kept", "purchase", 2, 3),
        ("back", "return", 2, 3),
        ("credit", "return", 1, 3),
        ("off", "return", 1, 3),
    ]
    assert "quantity is 0" in shop.rejects(report)[0]["reason"]


TOTALS = ["tea,1,3", "tea,2,6", "tea,4,12", "mug,1,5", "mug,3,15"]


def test_a_price_that_grows_with_quantity_is_a_total_in_later_imports_too(shop):
    report = shop.load(log("amount,price", *TOTALS))
    shop.load(log("amount,price", "pot,2,20"))

    assert shop.events("price") == [3, 3, 3, 5, 5, 10]
    assert any("line's total" in line for line in report.lines())


def test_unit_prices_are_left_alone(new_shop):
    steady, declared = new_shop(), new_shop()

    steady.load(log("quantity,price", "tea,1,3", "tea,2,3", "tea,4,2.5", "mug,1,5", "mug,3,5"))
    declared.load(log("quantity,price", *TOTALS), columns={"unit_price": "price"})

    assert steady.events("price") == [3, 3, 2.5, 5, 5]
    assert declared.events("price") == [3, 6, 12, 5, 15]


def test_the_total_of_a_whole_order_is_no_price(shop):
    shop.load(log("order_id,total", *(f"{item},{order},{order}0" for order in (1, 2, 3) for item in "ab")))

    assert shop.events("price") == [None] * 6


@pytest.mark.parametrize(
    ("columns", "half", "more"),
    [
        ("value", "0.5", "1.2"),
        ("percent_watched", "50", "120"),
        ("progress", "50%", "120%"),
        ("watch_time,duration", "30,60", "90,60"),
        ("play_time_ms,runtime_minutes", "30000,1", "90000,1"),
        ("watched,length", "0:30:00,60:00", "1:30,1:00"),
    ],
)
def test_the_value_of_a_watch_is_the_share_watched(shop, columns, half, more):
    shop.load(log(columns, f"a,{half}", f"b,{more}"), type="watch")

    assert shop.events("value") == [0.5, 1]


def test_a_watch_value_that_is_no_share_is_not_guessed(shop):
    with pytest.raises(InputError, match="--map watch_percent=value"):
        shop.load(log("value", "a,45", "b,80"), type="watch")
