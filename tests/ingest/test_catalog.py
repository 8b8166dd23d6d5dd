import polars as pl
import pytest

from shelfwise.core.errors import InputError
from shelfwise.store.schema import ITEM_SCHEMA, LABELS


def sales(*items):
    return "user_id,item_id,timestamp\n" + "".join(f"ann,{item},2024-03-01\n" for item in items)


def test_each_column_gets_its_type(shop):
    shop.load(
        items="ID,Name,Genres,Price,Stock,Active,Release date,Valid until,Parent ID,Taste Sweet,Tags,Pages\n"
        '007,Tea,"Drinks, Gifts",$3.50,0,yes,1971,9999-12-31,teas,0.5,hot;green,12\n'
    )

    catalog = shop.store.items()
    assert catalog.schema == {**ITEM_SCHEMA, "taste_sweet": pl.Float64, "Tags": LABELS, "Pages": LABELS}
    assert catalog.row(0, named=True) == {
        "item_id": "007",
        "title": "Tea",
        "group_id": "teas",
        "image_url": None,
        "url": None,
        "category": ["Drinks", "Gifts"],
        "price": 3.5,
        "hidden": False,
        "in_stock": False,
        "published_at": 31_536_000_000_000,
        "expires_at": 253_402_214_400_000_000,
        "taste_sweet": 0.5,
        "Tags": ["hot", "green"],
        "Pages": ["12"],
    }


def test_arrays_in_json_and_in_frames_are_lists(shop):
    from_json = shop.write('{"id": 1, "category": ["A", "B"]}\n{"id": 2, "category": "C"}', "items.jsonl")
    frame = pl.DataFrame({"id": [3], "category": [[7, 8]], "size": [{"cm": 4}]})

    shop.load(items=[from_json, frame])

    assert shop.items("category") == {"1": ["A", "B"], "2": ["C"], "3": ["7", "8"]}


def test_a_later_import_wins_for_the_columns_it_has(shop):
    shop.load(items="item_id,title,price,brand\ntea,Tea,3,Acme\nmug,Mug,5,Acme\npot,Pot,9,Acme\n")

    report = shop.load(items="item_id,price,size\ntea,,big\nmug,5,\nbag,1,\n")

    assert (report.stored, report.duplicate) == (2, 1)
    assert shop.items("title", "price", "brand", "size") == {
        "bag": (None, 1, None, None),
        "mug": ("Mug", 5, ["Acme"], None),
        "pot": ("Pot", 9, ["Acme"], None),
        "tea": ("Tea", None, ["Acme"], ["big"]),
    }


def test_the_same_catalog_and_users_again_make_no_commit(shop):
    tables = {"items": "item_id,tags\ntea,a|b\nmug,\n", "users": "id,age\n7,25-34\n"}
    shop.load(**tables)

    assert (shop.load(**tables).duplicate, shop.store.revision.number) == (3, 1)
    assert shop.store.users().rows() == [("7", ["25-34"])]


def test_repeated_ids_and_rows_that_are_no_items_are_accounted_for(shop):
    report = shop.load(items="sku,title\ntea,Old\ntea,New\nmug,Mug\nmug,Mug\nsku,title\n,Lost\nTotal,4\n")

    assert shop.items("title") == {"tea": "New", "mug": "Mug"}
    assert (report.stored, report.duplicate) == (2, 1)
    assert [row["line"] for row in shop.rejects(report)] == ["2", "6", "7", "8"]


def test_a_column_that_a_map_displaces_is_kept(shop):
    shop.load(items="item_id,category,aisle\ntea,Drinks,4\n", columns={"items.category": "aisle"})

    assert shop.items("category", "category_original") == {"tea": (["4"], ["Drinks"])}


def test_the_log_describes_only_items_with_no_catalog_row(shop):
    events = (
        "user,item,date,category,brand\n"
        "ann,tea,2024-03-01,Log,X\nann,mug,2024-03-01,,Y\nbob,mug,2024-03-01,Cups,Z\n"
    )

    report = shop.load(events, items="item_id,category\ntea,Drinks\n")

    assert shop.items("category", "brand") == {"tea": (["Drinks"], None), "mug": (["Cups"], ["Y"])}
    assert report.catalog_match == pytest.approx(1 / 3)
    assert "33.3% of the events are about an item in the catalog." in report.lines()


@pytest.mark.parametrize(
    ("events", "items", "advice"),
    [
        (sales("T1", "M1"), "item_id,ref\n1,T1\n2,M1\n", "items.item_id=ref"),
        ("user,item,date,ref\nann,T1,2024-03-01,1\n", "item_id\n1\n", "events.item_id=ref"),
        (sales("007"), "item_id\n7\n", "leading zeros"),
        (sales("tea"), "item_id\nmug\n", "such as 'tea', and the catalog such as 'mug'"),
    ],
)
def test_a_catalog_that_matches_nothing_fails_with_the_likely_fix(shop, events, items, advice):
    with pytest.raises(InputError, match=f"Only 0.0%.*{advice}"):
        shop.load(events, items=items)

    assert shop.store.revision.number == 0


def test_a_catalog_is_checked_against_the_events_already_stored(shop):
    shop.load(sales("T1"))

    with pytest.raises(InputError, match=r"items\.item_id=ref"):
        shop.load(items="item_id,ref\n1,T1\n")


def test_a_later_batch_may_be_all_about_new_items(shop):
    shop.load(sales("tea"), items="item_id\ntea\n")

    assert shop.load(sales("novelty")).catalog_match == 0
    assert shop.store.item_ids().to_list() == ["tea", "novelty"]
