"""Categories and attributes, where one cell may hold several values."""

import polars as pl

from shelfwise.ingest.values.text import per_distinct, select, tidied
from shelfwise.store.schema import LABELS

_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_ELEMENT = rf"{_QUOTED}|-?[\d.]+|true|false|null"
_ARRAY = rf"^\[\s*(?:(?:{_ELEMENT})\s*,?\s*)*\]$"
_NO_LABEL = ("", "(no genres listed)")


def parse_labels(column: pl.Series, *, is_plural: bool = False, is_prose: bool = False) -> pl.Series:
    """A list of distinct labels for each cell, or null for none.

    An array or a bar always makes a list. A comma or a semicolon does so in a column whose name is plural,
    or whose parts are also whole values: "Action, Comedy" is two genres, "Fruit, dried" one category.
    """
    if column.dtype == pl.List:
        return _distinct(column)

    def parse(cells: pl.Series) -> pl.Series:
        text = tidied(cells)
        if is_prose:
            return _distinct(text.cast(LABELS))
        is_array = text.str.contains(_ARRAY)
        delimited = text.set(is_array, None)
        for mark in ",;":
            if is_plural or _parts_stand_alone(delimited, mark):
                delimited = delimited.str.replace_all(mark, "|", literal=True)
        return _distinct(delimited.str.split("|").fill_null(_parse_arrays(text.set(~is_array, None))))

    return per_distinct(column, parse)


def _parts_stand_alone(text: pl.Series, mark: str) -> bool:
    lists = text.filter(text.str.contains(mark, literal=True))
    parts = lists.str.split(mark).explode().str.strip_chars().unique()
    return len(parts) > 0 and parts.is_in(text.implode()).sum() >= len(parts) / 2


def _parse_arrays(text: pl.Series) -> pl.Series:
    """JSON arrays, and Python's spelling of them, which pandas writes to CSV."""
    element = pl.element()
    decoded = pl.when(element.str.starts_with("'")).then(element.str.strip_chars("'"))
    return text.str.extract_all(_ELEMENT).list.eval(decoded.otherwise(element.str.json_path_match("$")))


def _distinct(lists: pl.Series) -> pl.Series:
    label = pl.element().str.normalize("NFC").str.strip_chars()
    labels = lists.list.eval(label.filter(~label.is_in(_NO_LABEL))).list.unique(maintain_order=True)
    return select(labels, pl.when(pl.first().list.len() > 0).then(pl.first()))
