import gzip
import io
import json
from datetime import datetime

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from shelfwise.core.errors import InputError

HEADER = "user_id,item_id,timestamp\n"
IDS = ["007", "7", "NA", "9007199254740993"]
LOG = pl.DataFrame(
    {
        "user_id": ["ann", "ann", "bob", None],
        "item_id": IDS,
        "timestamp": [datetime(2024, 3, day, 10, 30) for day in (1, 2, 3, 4)],
        "quantity": [1, 2, 1, 3],
        "price": [1 / 3, 2.5, None, 1200.0],
    }
)


def workbook(**tabs):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for name, rows in tabs.items():
            tab = book.add_worksheet(name)
            for number, row in enumerate(rows):
                tab.write_row(number, 0, row)
    return content.getvalue()


def written(write):
    content = io.BytesIO()
    write(content)
    return content.getvalue()


@pytest.mark.parametrize("gzipped", [False, True])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.csv", LOG.write_csv().encode()),
        ("log.TSV", LOG.write_csv(separator="\t", line_terminator="\r\n", include_bom=True).encode()),
        ("german.csv", LOG.write_csv(separator=";", decimal_comma=True, quote_style="always").encode()),
        ("log.jsonl", LOG.write_ndjson().encode()),
        ("log.parquet", written(LOG.write_parquet)),
        ("log.xlsx", written(LOG.write_excel)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_format_gives_the_same_events(shop, name, content, gzipped):
    shop.load(shop.write(gzip.compress(content), f"{name}.gz") if gzipped else shop.write(content, name))

    assert shop.events("item_id") == IDS
    assert shop.load(LOG).duplicate == 4


def test_numbers_become_exact_ids(new_shop):
    from_json, from_workbook, from_pandas, from_pandas_csv = (new_shop() for _ in range(4))
    ids = [9007199254740993, 2**64 + 1, "007", 7.0]
    lines = [json.dumps({"user": 1, "item": one, "ts": 1709287200, "price": float("nan")}) for one in ids]
    rows = [["user", "item", "date"], [1, 4710199010372, "2024-03-01"]]
    frame = pd.DataFrame({"user": [7, None], "item": [7, "NA"], "ts": pd.to_datetime(["2024-03-01"] * 2)})

    from_json.load(from_json.write("\n".join(lines), "log.jsonl"))
    from_workbook.load(from_workbook.write(workbook(log=rows), "log.xlsx"))
    from_pandas.load(frame.set_index("ts"))
    from_pandas_csv.load(frame.to_csv())

    assert from_json.events("item_id") == ["9007199254740993", "18446744073709551617", "007", "7"]
    assert from_workbook.events("user_id", "item_id") == [("1", "4710199010372")]
    assert from_pandas.events("user_id", "item_id") == [("7", "7"), (None, "NA")]
    assert from_pandas_csv.events("user_id", "item_id") == [("7", "7"), (None, "NA")]


def test_an_id_that_lost_digits_or_is_nested_is_rejected(shop):
    floats = pl.DataFrame({"user": "ann", "item": [7.0, 2.0**53], "ts": 1709287200})
    nested = shop.write('{"user": "ann", "item": {"id": 8}, "ts": 1709287200}', "log.jsonl")

    report = shop.load([floats, HEADER + "ann,4.7102E+12,2024-03-01\n", nested])

    assert shop.events("item_id") == ["7"]
    assert ["rounded" in row["reason"] for row in shop.rejects(report)] == [True, True, False]


def test_rejections_name_true_lines(shop):
    report = shop.load(
        "Sales report\n\n"
        "user_id,item_id,timestamp,note\n"
        'ann,tea,2024-03-01,"two\n\nmore lines"\n'
        "\n"
        "bob,tea,soon,\n"
        'bob,12" pizza,2024-03-02,\n'
        'bob,"open,2024-03-02,\n'
        "bob,mug,2024-03-02,one,too many\n"
        ",,,\n"
        'cat, "pot, big",2024-03-03\n'
        "End of report\n"
    )

    assert shop.events("item_id") == ["tea", '12" pizza', "pot, big"]
    assert shop.events("note")[0] == "two\n\nmore lines"
    assert [row["line"] for row in shop.rejects(report)] == ["8", "10", "11", "14"]
    assert (report.read, report.stored, report.rejected) == (7, 3, 4)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text('a,;"\n |', max_size=6), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_quoted_text_survives(new_shop, notes, separator):
    shop = new_shop()
    log = pl.DataFrame({"user": "ann", "item": "tea", "date": "2024-03-01", "note": notes})

    shop.load(log.write_csv(separator=separator, quote_style="always"))

    assert [note or "" for note in shop.events("note")] == notes


def test_a_bad_json_line_costs_only_itself(shop):
    good = '{"user": "ann", "item": "tea", "ts": 1709287200}'
    late_key = good.replace("}", ', "till": 3}')

    report = shop.load(shop.write("\n".join([good, "", good[:-5], "[1]", late_key]), "log.jsonl"))

    assert shop.events("till") == [None, "3"]
    assert [row["line"] for row in shop.rejects(report)] == ["3", "4"]


def test_a_workbook_gives_every_sheet_of_the_log_and_no_other(shop):
    names = ["User", "Item", "Date"]
    content = workbook(
        Notes=[["Exported on Monday"]],
        March=[[], ["March sales"], names, ["ann", "tea", "2024-03-01"], [], ["ann", "mug", "never"]],
        April=[names, ["bob", "pot", "2024-04-01"]],
    )

    report = shop.load(shop.write(content, "log.xlsx"))

    assert shop.events("item_id") == ["tea", "pot"]
    assert [row["line"] for row in shop.rejects(report)] == ["6"]


@pytest.mark.parametrize("pattern", ["logs", "logs/**/*.csv"])
def test_a_folder_or_a_pattern_gives_all_its_files(shop, pattern):
    shop.write(HEADER + "ann,tea,2024-03-01\n", "logs/a.csv")
    shop.write(HEADER + "ann,mug,2024-03-02\n", "logs/later [2]/b.csv")
    shop.write("", "logs/_SUCCESS")

    shop.load(str(shop.folder / pattern))

    assert shop.events("item_id") == ["tea", "mug"]


def test_another_encoding_is_named_not_guessed(shop):
    path = shop.write((HEADER + "ann,café,2024-03-01\n").encode("cp1252"))
    with pytest.raises(InputError, match="--encoding"):
        shop.load(path)

    shop.load(path, encoding="cp1252")
    assert shop.events("item_id") == ["café"]


@pytest.mark.parametrize(
    ("name", "content", "finding"),
    [
        ("empty.csv", lambda: b"", "is empty"),
        ("header.csv", lambda: HEADER, "no rows"),
        ("cut.csv.gz", lambda: gzip.compress(HEADER.encode())[:20], "cannot be read"),
        ("text.parquet", lambda: HEADER, "cannot be read"),
        ("text.xlsx", lambda: HEADER, "not a readable workbook"),
        ("array.json", lambda: '[{"user": 1}]', "one object to a line"),
        ("log.zip", lambda: b"PK", "not read"),
        ("wide.csv", lambda: ",".join(map(str, range(2001))), "limit is 2,000"),
        ("long.csv", lambda: HEADER + "x" * 4_000_001, "line 2: longer than"),
        ("deep.jsonl", lambda: '{"a":' * 5000 + "1" + "}" * 5000, "line 1: nested deeper"),
        ("bomb.parquet.gz", lambda: gzip.compress(bytes(2**20)) * 80, "200 times its size"),
        ("vast.xlsx", lambda: workbook(log=[["a"], *[[]] * 20_000, [None] * 16_000 + ["b"]]), "stray cells"),
    ],
)
def test_an_unusable_file_is_named_with_its_fault(shop, name, content, finding):
    with pytest.raises(InputError, match=f"(?s){name}.*{finding}"):
        shop.load(shop.write(content(), name))


def test_a_missing_file_is_named(shop):
    with pytest.raises(InputError, match=r"absent\.csv: no such file"):
        shop.load(shop.folder / "absent.csv")
