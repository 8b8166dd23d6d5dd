from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shelfwise.core.errors import InputError
from shelfwise.store.store import Store

HEADER = "user_id,item_id,timestamp\n"
TEA = "ann,tea,2024-03-01\n"


def test_identical_lines_are_two_events_and_a_retry_adds_nothing(shop):
    first, retry = shop.load(HEADER + TEA * 2), shop.load(HEADER + TEA * 2)

    assert (first.stored, retry.stored, retry.duplicate, shop.store.revision.number) == (2, 0, 2, 1)
    assert retry.lines()[-1].startswith("Nothing new")
    assert shop.load(HEADER + TEA * 3).stored == 1


def test_other_names_and_extra_context_do_not_hide_a_duplicate(shop):
    shop.load(HEADER + TEA)

    assert shop.load("Till,Date,SKU,Customer\n4,1 Mar 2024,tea,ann\n").duplicate == 1


def test_a_row_that_lacks_a_stored_rows_order_is_another_event(shop):
    shop.load(f"order_id,{HEADER}1,{TEA}")

    assert shop.load(HEADER + TEA).stored == 1


ROWS = st.tuples(st.sampled_from(["ann", ""]), st.sampled_from(["tea", "mug", ""]), st.integers(1, 4))


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(st.lists(ROWS, max_size=25), st.booleans())
def test_overlapping_exports_add_up_to_the_whole_log(new_shop, rows, together):
    shop, rows = new_shop(), [*rows, ("ann", "tea", 2)]
    exports = [
        HEADER + "".join(f"{user},{item},2024-03-0{day}\n" for user, item, day in rows if day in days)
        for days in ((1, 2, 3), (2, 3, 4))
    ]

    reports = [shop.load(exports)] if together else [shop.load(export) for export in exports]

    assert Counter(shop.events("user_id", "item_id")) == Counter(
        (user or None, item) for user, item, _ in rows if item
    )
    assert sum(report.stored for report in reports) == shop.store.counts().events
    for file, export in zip([file for report in reports for file in report.files], exports, strict=True):
        assert file.stored + file.duplicate + file.rejected == file.read == export.count("\n") - 1
        assert file.rejected == export.count(",,")


def test_an_event_id_is_the_key_whatever_the_time(shop):
    header = "event_id," + HEADER
    first = shop.load(header + f"e1,{TEA}e1,{TEA}e2,{TEA},{TEA}")
    resent = shop.load(header + "e1,ann,tea,2025-01-01\n")

    assert (first.stored, first.duplicate, resent.duplicate) == (3, 1, 1)


@pytest.mark.parametrize("name", ["id", "transaction_id", "order_id", "event_id"])
def test_an_id_shared_by_the_lines_of_an_order_loses_none(shop, name):
    shop.load(f"{name},{HEADER}1,{TEA}1,ann,mug,2024-03-01\n")

    assert shop.events("item_id") == ["tea", "mug"]


def test_an_id_that_restarts_in_each_export_loses_nothing(shop):
    shop.load(f"id,{HEADER}1,{TEA}")

    assert shop.load(f"id,{HEADER}1,bob,tea,2024-03-02\n").stored == 1


def test_duplicates_are_looked_for_in_what_another_writer_added(shop):
    behind = Store.open(shop.store.folder)
    shop.load(HEADER + TEA)
    shop.store = behind

    assert shop.load(HEADER + TEA).duplicate == 1


def test_a_table_with_no_usable_row_fails_the_whole_import(shop):
    with pytest.raises(InputError, match=r"(?s)no usable row.*'timestamp' is not a date.*line 2.*soon"):
        shop.load(HEADER + "ann,tea,soon\n", items="item_id\ntea\n")

    assert Store.open(shop.store.folder).revision.number == 0
    assert not (shop.folder / "rejects").exists()


def test_the_rejects_file_holds_no_formula(shop):
    report = shop.load(HEADER + TEA + "=1+1,tea,soon\n")

    [row] = shop.rejects(report)
    assert (row["line"], row["row"]) == ("3", "'=1+1,tea,soon")
    assert row["file"] == report.files[0].name


def test_a_commit_records_what_it_read_and_its_time_range(shop):
    report = shop.load(HEADER + TEA + "ann,tea,2024-03-02\n")

    store = Store.open(shop.store.folder)
    assert [(file.name, file.stored) for file in store.manifest.files] == [(report.files[0].name, 2)]
    assert store.segments("events")[0].span == (1_709_251_200_000_000, 1_709_337_600_000_000)
