import polars as pl

from shelfwise.core.durations import microseconds
from shelfwise.snapshot.impressions import LabelsConfig, impressions_of
from tests.feeds import feed
from tests.worlds import catalog, day, ledger_of, log

MINUTE = 1 / 24 / 60
END = ("someone", "tea", 10, "view", None)


def labels(workspace, *actions, before=None, **config):
    ledger = ledger_of(workspace)
    found = impressions_of(
        ledger.before(microseconds(day(before))) if before else ledger, LabelsConfig(**config)
    )
    return found, found.table.select(f"label_{action}" for action in actions).rows()


def test_an_act_labels_its_own_requests_impression_or_else_the_latest_within_its_window(make):
    rows = [("ann", "tea", 1 + n * MINUTE, "impression", f"r{n}") for n in range(3)]
    rows += [("ann", "tea", 1 + 5 * MINUTE, "click", "r0"), ("ann", "tea", 1 + 6 * MINUTE, "save", None)]
    rows += [("ann", "tea", 1.5, "purchase", None), ("ann", "tea", 1.5, "dismiss", None)]
    rows += [
        ("bob", "tea", 1 + 5 * MINUTE, "click", None),
        ("ann", "mug", 1 + 5 * MINUTE, "click", "r1"),
        END,
    ]
    found, own = labels(shop := make(log(rows, "type", "request_id")), "click", "save", "purchase", "dismiss")
    assert own == [(1, 0, 0, 0), (0, 0, 0, 0), (0, 1, 1, 0)]
    assert found.outcomes["click"] == (2, 1)
    assert labels(shop, "dismiss", windows={"dismiss": "1d"})[1] == [(0,), (0,), (1,)]


def test_an_open_window_is_not_labelled_even_with_an_outcome_and_a_cut_hides_what_came_after(make):
    rows = [
        ("ann", "tea", 9.5, "impression", "r"),
        ("ann", "tea", 9.5, "click", "r"),
        ("ann", "tea", 9.6, "purchase", "r"),
    ]
    shop = make(log([*rows, END], "type", "request_id"))
    assert labels(shop, "click", "purchase")[1] == [(1, None)]
    assert labels(shop, "click", before=9.51)[1] == [(None,)]


def test_a_variant_labels_its_product_and_a_repeated_report_counts_once(make):
    rows = [
        ("ann", "red", 1, "impression", "r"),
        ("ann", "red", 1 + MINUTE, "impression", "r"),
        ("ann", "blue", 1.01, "click", "r"),
        END,
    ]
    found, own = labels(
        make(
            log(rows, "type", "request_id"), catalog([("red", "g"), ("blue", "g"), ("tea", None)], "group_id")
        ),
        "click",
    )
    assert (own, found.repeated) == ([(1,)], 1)


def test_a_click_that_is_stamped_before_its_impression_is_not_in_its_past(make):
    rows = [("ann", "tea", 1, "click", "r"), ("ann", "tea", 1 + MINUTE, "impression", "r"), END]
    found, own = labels(make(log(rows, "type", "request_id")), "click")
    assert (own, found.table["asked_at"].item()) == ([(1,)], microseconds(day(1)))


def test_guests_clicks_keep_their_own_rows_and_dates_make_no_duplicates_and_a_stray_closes_no_window(make):
    rows = feed(2000).select("user_id", "item_id", "position", "click", pl.col("timestamp").dt.truncate("1d"))
    closed = rows.filter(pl.col("timestamp") < pl.max("timestamp"))
    stray = rows.head(4).with_columns(timestamp=pl.lit(day(300)))
    found, _ = labels(make(pl.concat([rows, stray]).drop("user_id"), columns={"user_id": ""}), "click")
    assert (found.table["label_click"].sum(), found.table["label_click"].count()) == (
        closed["click"].sum(),
        closed.height,
    )
    assert labels(make(rows), "click")[0].repeated == 0
