from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shelfwise.core.errors import InputError
from shelfwise.ingest.options import ImportOptions
from shelfwise.ingest.values.labels import parse_labels
from shelfwise.ingest.values.numbers import parse_flags, parse_numbers
from shelfwise.ingest.values.text import AmbiguousValueError
from shelfwise.ingest.values.times import parse_times


def utc(*parts):
    return (datetime(*parts, tzinfo=UTC) - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)


def times(cells, **options):
    return parse_times(pl.Series(cells), ImportOptions(**options)).to_list()


SPELLINGS = [
    "2024-03-14T14:05:00",
    "2024-03-14 14:05",
    "2024-03-14T14:05:00Z",
    "2024-03-14T19:35:00+05:30",
    "2024-03-14 10:05:00 -0400",
    "2024-03-14 15:05:00+01",
    "2024-03-14 14:05:00 UTC",
    "2024/3/14 14:05",
    "14.03.2024 14:05",
    "14/03/24 14:05",
    "14-Mar-2024 14:05",
    "March 14th, 2024 at 2:05 PM",
    "Thu, 14 Mar 2024 14:05:00 GMT",
    " 1710425100 ",
    "1710425100000",
    "1710425100000000",
    "1710425100000000000",
]


@pytest.mark.parametrize(
    "cell", [*SPELLINGS, "3/14/2024 2:05 pm", 20240314140500, 1710425100.0, 45365.586805555555]
)
def test_each_spelling_of_a_time(cell):
    assert times([cell]) == [utc(2024, 3, 14, 14, 5)]


def test_spellings_may_be_mixed_in_a_column():
    assert set(times(SPELLINGS)) == {utc(2024, 3, 14, 14, 5)}


@pytest.mark.parametrize(
    "cell", ["2024-03-14", "20240314", 20240314, date(2024, 3, 14), "3/14/2024 12:00 AM"]
)
def test_a_date_is_its_midnight(cell):
    assert times([cell]) == [utc(2024, 3, 14)]


@pytest.mark.parametrize(
    "cell", ["2024-02-30", "2024-03-14 25:00", "2024-03-14 10:00 XYZ", "0001-01-01", "1e30", "inf"]
)
def test_an_impossible_time_is_null(cell):
    assert times([cell]) == [None]


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.integers(utc(1980, 1, 1), utc(2100, 1, 1)))
def test_microseconds_survive(micros):
    moment = datetime(1970, 1, 1) + timedelta(microseconds=micros)
    cells = [moment.isoformat(), f"{moment:%d %b %Y %H:%M:%S.%f}", str(micros), str(micros * 1000 + 999)]
    cells.append(f"{micros // 10**6}.{micros % 10**6:06}")

    assert times(cells) == [micros] * 5


def test_the_timezone_applies_only_to_times_without_one():
    cells = [
        "2024-07-01 12:00",
        "2024-01-01 12:00",
        "2024-07-01T12:00:00Z",
        "2024-03-31 02:30",
        "2024-10-27 02:30",
    ]

    assert times(cells, timezone="Europe/Berlin") == [
        utc(2024, 7, 1, 10),
        utc(2024, 1, 1, 11),
        utc(2024, 7, 1, 12),
        utc(2024, 3, 31, 1, 30),
        utc(2024, 10, 27, 0, 30),
    ]


def test_day_and_month_are_settled_by_the_column_or_the_option():
    assert times(["03/04/2024", "13/04/2024"])[0] == utc(2024, 4, 3)
    assert times(["03/04/2024", "04/13/2024"])[0] == utc(2024, 3, 4)
    assert times(["03/04/2024"], date_order="mdy") == [utc(2024, 3, 4)]
    with pytest.raises(AmbiguousValueError, match="--date-order"):
        times(["13/04/2024", "04/13/2024"])


def test_an_ambiguous_value_names_its_line_and_the_option(shop):
    with pytest.raises(InputError, match=r"line 3: '03/04/2024' in 'date'.*--date-order"):
        shop.load("user,item,date\nann,tea,01/01/2024\nann,tea,03/04/2024\n")
    with pytest.raises(InputError, match=r"line 2: '1.234' in 'price'.*--decimal"):
        shop.load("user;item;date;price\nann;tea;2024-03-01;1.234\n")


@pytest.mark.parametrize(
    ("cells", "decimal", "numbers"),
    [
        (["1,234.5", "$3", "4 USD", "(2)", "2-", "\N{MINUS SIGN}2"], None, [1234.5, 3, 4, -2, -2, -2]),
        (["1.234,5", "1.234", "12,5 €", "1 234,5"], None, [1234.5, 1234, 12.5, 1234.5]),
        (["1,234", "2.50"], None, [1234, 2.5]),
        (["1,234"], ",", [1.234]),
        (["1,234"], ".", [1234]),
        (["1.234", "1e3", "85%"], None, [1.234, 1000, 0.85]),
        (["about 3", "3k", "inf", "1,2,3", ""], None, [None] * 5),
    ],
)
def test_numbers(cells, decimal, numbers):
    assert parse_numbers(pl.Series(cells), decimal).to_list() == numbers


def test_a_lone_comma_before_three_digits_is_not_guessed():
    with pytest.raises(AmbiguousValueError, match="--decimal"):
        parse_numbers(pl.Series(["1,234", "5"]))


def test_flags():
    cells = ["TRUE", "no", "In Stock", "out_of_stock", "12", "0", "-3", "perhaps"]

    assert parse_flags(pl.Series(cells)).to_list() == [True, False, True, False, True, False, False, None]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["A|B", " A | A ", "", None, "n/a", "NA"], [["A", "B"], ["A"], None, None, None, ["NA"]]),
        (['["A", "B|\\"C"]', "['A', 'D']", "[]", "[1,2]"], [["A", 'B|"C'], ["A", "D"], None, ["1", "2"]]),
        ([["A", "B", None], [], None], [["A", "B"], None, None]),
        (["[30,60)", "Fruit, dried"], [["[30,60)"], ["Fruit, dried"]]),
        (["Action, Comedy", "Action"], [["Action", "Comedy"], ["Action"]]),
        (["KITCHEN", "Kitchen", "Kitchen"], [["Kitchen"]] * 3),
        (["Caf\u00e9", "Cafe\u0301"], [["Caf\u00e9"]] * 2),
        ([3.0, 2.5, None], [["3"], ["2.5"], None]),
        ([None, None], [None, None]),
    ],
)
def test_labels(cells, labels):
    assert parse_labels(pl.Series(cells)).to_list() == labels


@pytest.mark.parametrize(
    "option", [{"timezone": "Mars/Base"}, {"encoding": "rot13"}, {"decimal": ";"}, {"date_order": "x"}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match="--" + next(iter(option)).replace("_", "-")):
        ImportOptions(**option)
