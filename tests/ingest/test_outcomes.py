"""Wide logs: a row for each impression, and a column for each outcome."""

from collections import Counter

import polars as pl
import pytest

from shelfwise.store.erasures import Erasures, digest


def log(columns, *rows, users=None):
    """Row n is about item n, at minute n."""
    lines = [
        f"{users[n] if users else 'ana'},i{n},2024-05-01 10:{n:02},{cells}" for n, cells in enumerate(rows)
    ]
    return "\n".join([f"user_id,item_id,timestamp,{columns}", *lines]) + "\n"


def outcomes(shop):
    return [event for event in shop.events("item_id", "type") if event[1] != "impression"]


def account(report):
    return report.read, report.stored, report.duplicate, report.rejected


def stored_columns(shop):
    return set(shop.store.events(context=True).collect_schema())


FEED = log(
    "request_id,position,is_click,is_like,is_hate,is_follow,is_mobile,play_time_ms,duration_ms,dwell_time,pscore",
    "r1,1,1,1,0,1,1,30000,60000,9,0.5",
    "r1,2,0,0,0,0,0,0,60000,0,0.25",
    "r2,1,0,0,1,0,1,2000,0,2,1",
)


def test_a_row_is_an_impression_and_its_outcomes(shop):
    report = shop.load(FEED)

    assert shop.events("item_id", "type", "position", "value", "seconds", "probability", "is_mobile") == [
        ("i0", "impression", 1, None, None, 0.5, "1"),
        ("i0", "click", 1, None, None, None, None),
        ("i0", "thumbs_up", 1, None, None, None, None),
        ("i0", "follow", 1, None, None, None, None),
        ("i0", "watch", 1, 0.5, 30, None, None),
        ("i1", "impression", 2, None, None, 0.25, "0"),
        ("i2", "impression", 1, None, None, 1, "1"),
        ("i2", "thumbs_down", 1, None, None, None, None),
        ("i2", "watch", 1, None, 2, None, None),
    ]
    assert len(set(shop.events("user_id", "item_id", "timestamp", "request_id"))) == 3
    assert account(report) == (3, 3, 0, 0)
    assert "9 event(s): 3 impression, 2 watch, 1 click" in "\n".join(report.lines())


def test_outcome_columns_are_recorded_and_are_not_context(shop):
    shop.load(FEED)

    columns = shop.store.manifest.files[0].columns
    recorded = {role: column for role, column in columns.items() if role.startswith("outcome.")}
    assert recorded == {
        "outcome.click": "is_click",
        "outcome.thumbs_up": "is_like",
        "outcome.thumbs_down": "is_hate",
        "outcome.follow": "is_follow",
        "outcome.watch": "play_time_ms",
        "outcome.dwell_time": "dwell_time",
    }
    assert not stored_columns(shop) & {*recorded.values(), "_source_row"}


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    ("yes", "no"), [("TRUE", "FALSE"), ("yes", "no"), (" Y ", "n"), ("1", ""), ("1.0", "0.0"), ("x", "n/a")]
)
def test_flags_as_people_save_them(shop, yes, no, separator):
    text = log("Clicked?,Is Saved", f"{no},{no}", f"{yes},{no}", f"{no},{yes}")

    assert account(shop.load(text.replace(",", separator))) == (3, 3, 0, 0)
    assert outcomes(shop) == [("i1", "click"), ("i2", "save")]


@pytest.mark.parametrize("no", ["0", ""])
def test_a_log_in_which_nobody_clicked_is_wide(shop, no):
    shop.load(log("click", no, no))

    assert shop.events("type") == ["impression"] * 2


@pytest.mark.parametrize(
    ("columns", "rows", "kind"),
    [
        ("is_gift,returned", ["1,0", "0,1"], "purchase"),
        ("is_returned,liked", ["1,0", "0,1"], "purchase"),
        ("order_id,clicked", ["o1,0", "o2,1"], "purchase"),
        ("quantity,viewed", ["1,0", "2,1"], "purchase"),
        ("view", ["grid", "list"], "purchase"),
        ("click", ["1", "1"], "purchase"),
        ("is_read", ["1", "0"], "purchase"),
        ("rating,liked", ["5,1", "2,0"], "rating"),
        ("rating,viewed", ["5,1", "2,0"], "rating"),
        ("action,clicked", ["play,1", "play,0"], "watch"),
    ],
)
def test_other_logs_with_flags_are_not_wide(shop, columns, rows, kind):
    shop.load(log(columns, *rows))

    assert shop.events("type") == [kind] * 2
    assert columns.rpartition(",")[2] in stored_columns(shop)


@pytest.mark.parametrize(
    ("kind", "types"), [("impression", ["impression", "thumbs_up", "impression"]), ("view", ["view"] * 2)]
)
def test_the_type_option_decides(shop, kind, types):
    shop.load(log("liked,is_sale", "1,1", "0,1"), type=kind)

    assert shop.events("type") == types


def test_a_later_batch_of_clicked_rows_is_read_like_the_history(shop):
    shop.load(log("click", "0"))
    shop.load(log("click", "1", users=["ben"]))

    assert shop.events("type") == ["impression", "impression", "click"]


def test_any_column_can_be_named_as_an_outcome(shop):
    report = shop.load(log("opens,poked", "3,1", "0,0"), type_names={"opens": "click", "poked": "click"})

    assert outcomes(shop) == [("i0", "click")]
    assert report.files[0].columns["outcome.click.2"] == "poked"


def test_money_belongs_to_the_purchase(shop):
    rows = "1,1,o1,2,4.5,9,paid", "0,0,,0,3,0,", "1,1,o2,1,2,2,refunded"
    report = shop.load(log("click,purchased,order_id,quantity,unit_price,revenue,status", *rows))

    events = shop.events("type", "order_id", "quantity", "price")
    assert [event for event in events if any(event[1:])] == [
        ("purchase", "o1", 2, 4.5),
        ("return", "o2", 1, 2),
    ]
    assert not stored_columns(shop) & {"revenue", "status"}
    assert account(report) == (3, 3, 0, 0)


def test_an_order_or_a_rating_on_some_rows_is_an_outcome(shop):
    shop.load(log("click,order_id,rating", "0,,0", "0,o1,", "0,,4"))

    assert outcomes(shop) == [("i1", "purchase"), ("i2", "rating")]
    assert shop.events("value")[-2:] == [None, 4]


def test_a_rating_on_every_impression_is_the_items(shop):
    shop.load(log("click,rating", "0,4.3", "1,3.9"), type="impression")

    assert outcomes(shop) == [("i1", "click")]
    assert shop.events("rating") == ["4.3", "3.9", None]


def test_watched_may_be_a_flag(shop):
    shop.load(log("click,watched", "0,no", "0,yes"))

    assert outcomes(shop) == [("i1", "watch")]
    assert not any(shop.events("seconds"))


def test_each_event_has_an_id_of_its_own(shop):
    text = log("event_id,click,like", "e1,1,1", "e2,0,0", ",1,0")
    shop.load(text)

    assert shop.events("event_id") == ["e1", "e1:click", "e1:thumbs_up", "e2", None, None]
    assert account(shop.load(text)) == (3, 0, 3, 0)


def test_identical_rows_are_kept_and_the_same_file_adds_nothing(shop):
    text = FEED + FEED.splitlines()[1] + "\n"

    assert account(shop.load(text)) == (4, 4, 0, 0)
    assert account(shop.load(text)) == (4, 0, 4, 0)
    assert len(shop.events("type")) == 14


def test_a_late_click_makes_its_row_stored(shop):
    shop.load(log("click,like", "0,0", "1,0"))

    assert account(shop.load(log("click,like", "1,1", "1,0"))) == (2, 1, 1, 0)
    assert Counter(shop.events("type")) == {"impression": 2, "click": 2, "thumbs_up": 1}


@pytest.mark.parametrize("bad", ["maybe,5,1", "1,long,1", "1,5,0", "1,5,1.5", "1,5,-0.1", "1,5,high"])
def test_a_rejected_row_makes_no_event(shop, bad):
    report = shop.load(log("click,watch_time,propensity", bad, "0,0,", "0,0,0.1"))

    assert account(report) == (3, 2, 0, 1)
    assert shop.events("item_id") == ["i1", "i2"]


def test_rows_of_erased_users_are_counted_as_rows(shop):
    Erasures({digest("user_id", "ben"): 2**62}).write(shop.store.folder)

    report = shop.load(log("click,like", "0,0", "1,1", users=["ana", "ben"]))

    assert account(report) == (2, 1, 1, 0)
    assert "1 row(s) are of erased users, and are left out." in report.files[0].notes


def test_only_impressions_have_a_probability(shop):
    shop.load(log("type,propensity", "impression,0.2", "click,0"))
    shop.load(log("propensity", "high"))

    assert shop.events("probability", "propensity") == [(0.2, None), (None, None), (None, "high")]


def test_every_watch_keeps_its_seconds(shop):
    shop.load(log("type,watch_minutes", "play,1.5", "click,2", "play,unknown"))

    assert shop.events("value", "seconds") == [(None, 90), (None, None), (None, None)]


def test_seconds_and_probability_do_not_make_an_event_new(shop):
    shop.load(log("type", "watch", "impression"))

    assert shop.load(log("type,watch_time,pscore", "watch,30,", "impression,,0.5")).stored == 0


def test_a_frame_with_booleans_and_gaps(shop):
    rows = {"user_id": "ana", "item_id": ["a", "b"], "timestamp": "2024-05-01"}

    shop.load(pl.DataFrame(rows | {"click": [None, True], "like": [float("nan"), 1.0], "cart": None}))

    assert outcomes(shop) == [("b", "click"), ("b", "thumbs_up")]
