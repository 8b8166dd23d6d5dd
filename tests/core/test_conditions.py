import polars as pl
import pytest

from shelfwise import InputError
from shelfwise.core.conditions import matching

TABLE = pl.DataFrame(
    {
        "item_id": ["a", "A", "c", "d"],
        "price": [5.0, 10.0, 20.0, None],
        "Allergens": [["Nuts", "milk"], ["milk"], None, ["soy"]],
        "abv": [[".5 %"], ["0"], ["0,500"], ["1,200"]],
        "published_at": [0, 1, 86_400_000_000, 2**50],
        "in_stock": [True, False, None, True],
    }
)


@pytest.mark.parametrize(
    ("condition", "met"),
    [
        ("allergens=nuts", "a"),
        (" allergens = NUTS | soy ", "ad"),
        ("allergens!=milk", "cd"),
        ("item_id=A", "A"),
        ("price=10", "A"),
        ("price<10", "a"),
        ("price>=10", "Ac"),
        ("price=5..10", "aA"),
        ("abv>0", "acd"),
        ("abv=0.4..5", "ac"),
        ("abv>1000", "d"),
        ("abv<1", "aAc"),
        ("in_stock=Yes", "ad"),
        ("published_at>=1970-01-02", "cd"),
    ],
)
def test_a_condition_finds_its_rows(condition, met):
    assert "".join(TABLE.filter(matching(TABLE, [condition]))["item_id"]) == met


@pytest.mark.parametrize(
    ("condition", "message"),
    [("nuts", "not a condition"), ("alergens=nuts", "no column"), ("price<cheap", "not one")],
)
def test_a_mistake_is_named(condition, message):
    with pytest.raises(InputError, match=message):
        matching(TABLE, [condition])
