"""Files that have been through a spreadsheet."""

from datetime import UTC, date, datetime

import polars as pl
import pytest
import xlsxwriter

from shelfwise.core.conditions import matching
from shelfwise.core.errors import InputError
from shelfwise.core.questions import SurveyQuestion
from shelfwise.ingest.importer import SurveyImport, import_tables
from shelfwise.ingest.options import ImportOptions
from shelfwise.ingest.user_list import read_user_ids
from shelfwise.ingest.vectors import read_vectors

SECOND = 10**6
MARCH_14 = int(datetime(2024, 3, 14, tzinfo=UTC).timestamp()) * SECOND
FIVE_PAST_TWO = (14 * 60 + 5) * 60 * SECOND


def test_a_decimal_comma_does_not_split_an_attribute(shop):
    shop.load(items="id;abv;shelves\na;4,5;1,2,3\nb;4;1\nc;5;2\n")
    assert shop.items("abv", "shelves")["a"] == (["4,5"], ["1", "2", "3"])


def test_a_condition_reads_an_attributes_thousands(shop):
    shop.load(items="id;grams\na;1.040,5\nb;1 040,5 g\nc;1,040.5\nd;40,5\n")
    assert matching(shop.store.items(), ["grams=1040.5..1040.5"]).to_list() == [True, True, True, False]


def test_flags_and_stock_in_a_german_file(shop):
    shop.load(items="id;stock;active\na;12,00;WAHR\nb;0,00;FALSCH\n")
    assert shop.items("in_stock", "hidden") == {"a": (True, False), "b": (False, True)}


@pytest.mark.parametrize(("mark", "many", "few"), [(";", "1.200", "2,00"), ("\t", "1,200", "2.000")])
def test_twelve_hundred_in_stock_is_not_low(shop, mark, many, few):
    rows = f"item|venue|lat|lon|stock\na|v|1|2|{many}\nb|v|1|2|{few}\n"
    shop.load(offers=rows.replace("|", mark))
    assert shop.offers("availability") == ["in_stock", "low"]


def test_the_placeholders_for_never_do_not_expire_a_catalog(shop):
    shop.load(items="id,expires_at\na,45365\nb,2958465\nc,0\n")
    last_day = int(datetime(9999, 12, 31, tzinfo=UTC).timestamp()) * SECOND
    assert shop.items("expires_at") == {"a": MARCH_14, "b": last_day, "c": None}


def test_a_zero_among_spreadsheet_days_is_a_placeholder(shop):
    report = shop.load("user,item,time\nann,tea,45365\nann,cup,0\nann,pot,45365\n")
    assert (shop.events("timestamp"), report.rejected) == ([MARCH_14] * 2, 1)


@pytest.mark.parametrize("cell", ["202403141405", "45365,586805555555", "1.7104251E+12"])
def test_times_as_numbers(shop, cell):
    shop.load(f"user;item;time\nann;tea;{cell}\n")
    assert shop.events("timestamp") == [MARCH_14 + FIVE_PAST_TWO]


@pytest.mark.parametrize(
    "row",
    [
        "ann;tea;1.71043E+12",
        "ann;tea;1,71043E+12",
        "ann;tea;14/03/2024 13:05 AM",
        "4.7102e+12;tea;2024-03-14",
    ],
)
def test_what_has_lost_its_meaning_is_rejected(shop, row):
    report = shop.load(f"user;item;time\nbob;cup;2024-03-14\n{row}\n")
    assert (shop.events("user_id"), report.rejected) == (["bob"], 1)


def test_seconds_may_stand_among_clock_times(shop):
    rows = "".join(f"ann,film,2024-03-14,{watched},3:00\n" for watched in ("1:30", "45", "long"))
    report = shop.load(f"user,item,date,watch_time,duration\n{rows}", type="watch")
    assert (shop.events("value", "seconds"), report.rejected) == ([(0.5, 90), (0.25, 45)], 1)


def test_milliseconds_spelt_out(shop):
    shop.load(
        "user,item,date,spent_milliseconds\nann,film,2024-03-14,1500\n",
        type="watch",
        columns={"watched": "spent_milliseconds"},
    )
    assert shop.events("seconds") == [1.5]


@pytest.mark.parametrize("date_1904", [False, True])
def test_a_time_of_day_joins_its_date_in_both_of_excels_calendars(shop, date_1904):
    with xlsxwriter.Workbook(path := shop.folder / "log.xlsx", {"date_1904": date_1904}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["user", "item", "date", "time"])
        sheet.write_row(1, 0, ["ann", "tea"])
        sheet.write(1, 2, datetime(2024, 3, 14), book.add_format({"num_format": "dd.mm.yyyy"}))
        sheet.write(1, 3, FIVE_PAST_TWO / (86_400 * SECOND), book.add_format({"num_format": "h:mm"}))
    shop.load(path)
    assert shop.events("timestamp") == [MARCH_14 + FIVE_PAST_TWO]


def test_a_workbooks_date_is_the_attribute_that_its_csv_gives(shop):
    pl.DataFrame({"id": ["a"], "bottled": date(2024, 3, 14)}).write_excel(path := shop.folder / "items.xlsx")
    shop.load(items=path)
    assert shop.items("bottled") == {"a": ["2024-03-14"]}


def test_a_workbooks_long_id_is_kept_as_text_and_rejected_as_a_number(shop):
    with xlsxwriter.Workbook(path := shop.folder / "items.xlsx") as book:
        ids = ["id", "1234567890123456789", 1234567890123456789, 123456789012345]
        book.add_worksheet().write_column(0, 0, ids)
    [rejected] = shop.rejects(shop.load(items=path))
    assert set(shop.items("item_id")) == {"1234567890123456789", "123456789012345"}
    assert (rejected["line"], "was rounded" in rejected["reason"]) == ("3", True)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("ann\nbob\n", "Write user_id above the ids"),
        ("user_id\nann\nuser_id\nbob\n", "repeats the column names"),
        ("user_id,spend\nann,3\nTotal,3\n", "row of totals"),
    ],
)
def test_a_list_of_users_holds_only_users(shop, content, said):
    with pytest.raises(InputError, match=said):
        read_user_ids(shop.write(content), ImportOptions())


def test_padding_makes_no_second_item(shop):
    shop.load("user,item,date\nann,tea\0\0,2024-03-14\nbob,tea,2024-03-14\n")
    assert shop.events("item_id") == ["tea", "tea"]


def test_typed_answers_and_reasons_are_the_questions_words(shop):
    question = SurveyQuestion("Good?", scale=("none", "some", "all"), high_reasons=("useful",))
    path = shop.write(
        "user,item,date,question,answer,reason,text\n"
        "ann,tea,2024-03-14,good,All.,Useful.,Fine\0 tea\nbob,tea,2024-03-14,good,None,,\n"
    )
    stored = []
    surveys = SurveyImport([path], {"good": question}, lambda rows: stored.append(rows) or rows.height)
    import_tables(shop.store, surveys=surveys, options=ImportOptions(), rejects_folder=shop.folder)
    assert stored[0].select("answer", "reason", "text").rows() == [
        ("all", "useful", "Fine tea"),
        ("none", None, None),
    ]


def test_a_vector_has_no_thousands_marks(shop):
    assert read_vectors(shop.write("item_id;a;b\nx;1,375;1.125\n"))[1].tolist() == [[1.375, 1.125]]


def test_vectors_in_parquet_may_have_titles_beside_them(tmp_path):
    frame = pl.DataFrame({"item_id": ["x"], "title": "Tent", "tags": [["a", "b"]], "vector": [[1.0, 2.0]]})
    frame.write_parquet(tmp_path / "v.parquet")
    assert read_vectors(tmp_path / "v.parquet")[1].tolist() == [[1, 2]]


def test_the_files_of_a_folder_of_vectors_are_one_table(shop):
    folder = shop.write("item_id,a,b\nx,1,2\n", "vectors/1.csv").parent
    shop.write("item_id,b,a\ny,4,3\n", "vectors/2.csv")
    assert read_vectors(folder)[1].tolist() == [[1, 2], [3, 4]]
    for content, said in (
        ("item_id,a,b\nx,5,6\n", "has a vector already"),
        ("item_id,a,c\nz,5,6\n", "columns"),
    ):
        shop.write(content, "vectors/3.csv")
        with pytest.raises(InputError, match=said):
            read_vectors(folder)


def moment(*parts):
    return int(datetime(*parts, tzinfo=UTC).timestamp()) * SECOND


@pytest.mark.parametrize(
    ("cells", "early"),
    [
        (["45365", "20000", "45365"], (1954, 10, 3)),
        (["45365,0", "20000", "45365"], (1954, 10, 3)),
        (["45365", "9133,5", " 45365 "], (1925, 1, 1, 12)),
    ],
)
def test_a_day_before_1970_does_not_make_seconds_of_spreadsheet_days(shop, cells, early):
    shop.load("user;item;time\n" + "".join(f"ann;{n};{cell}\n" for n, cell in enumerate(cells)))
    assert sorted(shop.events("timestamp")) == [moment(*early), MARCH_14, MARCH_14]


def test_a_catalog_of_old_films_has_spreadsheet_days(shop):
    shop.load(items="id,release_date,expires_at\na,20000,109574\nb,9133,45365\nc,1994,45365\nd,14611,9999\n")
    assert shop.items("published_at", "expires_at") == {
        "a": (moment(1954, 10, 3), moment(2199, 12, 31)),
        "b": (moment(1925, 1, 1), MARCH_14),
        "c": (moment(1994, 1, 1), MARCH_14),
        "d": (moment(1940, 1, 1), moment(9999, 1, 1)),
    }


@pytest.mark.parametrize("fraction", ["", ",5"])
def test_numbers_that_may_be_days_or_seconds_stop_the_import(shop, fraction):
    rows = "".join(f"ann;tea;{number}{fraction}\n" for number in (45365, 45366, 20000, 9133))
    with pytest.raises(InputError, match=f"line 4: '20000{fraction}' in 'time' could be a spreadsheet's day"):
        shop.load(f"user;item;time\n{rows}")


def test_seconds_from_the_start_of_a_log_stay_seconds(shop):
    seconds = [5, 30_000, 100_000, 200_000, 400_000]
    shop.load(
        "user,item,time\n" + "".join(f"ann,{n},{n}\n" for n in seconds),
        items="id,published_at\n" + "".join(f"{n},{n}\n" for n in seconds),
    )
    assert (
        shop.events("timestamp") == list(shop.items("published_at").values()) == [n * SECOND for n in seconds]
    )


def test_a_length_of_time_as_pandas_writes_it(shop):
    rows = "ann,film,2024-03-14,0 days 00:01:30\nbob,film,2024-03-14,1 days 00:00:01\n"
    shop.load(f"user,item,date,watch_time\n{rows}", type="watch")
    assert shop.events("seconds") == [90, 86_401]
