import polars as pl
import pytest

from shelfwise import InputError
from shelfwise.core.conditions import matching

TABLE = pl.DataFrame(
    {
        "item_id": ["a", "A", "c", "d"],
        "price": [5.0, 10.0, 20.0, None],
        "Allergens": [["Nuts", "milk"], ["milk"], None, ["soy"]],
        "abv": [["4.5 %"], ["0"], ["0,5"], ["1,200"]],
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
        ("in_stock=true", "ad"),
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
