"""A file of item vectors: an id, and either one column of lists or a column for each number."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from shelfwise.core.arrays import Floats
from shelfwise.core.errors import InputError
from shelfwise.ingest.columns import ColumnMap
from shelfwise.ingest.fields import Fields
from shelfwise.ingest.options import ImportOptions
from shelfwise.ingest.reading import read_source
from shelfwise.ingest.rejects import summarise

MOST_NUMBERS = 8192
# What pandas and the reader call the index that a frame was saved with.
ROW_NUMBERS = re.compile(r"index|column_\d|unnamed: 0", re.IGNORECASE)


def read_vectors(path: Path) -> tuple[pl.Series, Floats]:
    """No row is dropped in silence."""
    column_map, options, ids, vectors = ColumnMap({}, {}), ImportOptions(), [], []
    for sheet in read_source(path, "items", partial(column_map.header_score, "items"), options.encoding):
        fields = Fields(sheet, {"item_id": column_map.recognise(sheet, "items")["item_id"]}, options)
        ids.append(fields.require("item_id", fields.ids("item_id")))
        vectors.append(_numbers(fields))
        sheet.reject(
            pl.Series(np.isfinite(vectors[-1]).sum(axis=1)) < vectors[-1].shape[1],
            "a number of the vector is missing",
        )
        sheet.reject(~ids[-1].is_first_distinct(), "the item has a vector already")
        if problems := summarise(sheet.rejections()):
            raise InputError("\n  ".join([f"{sheet.name} has rows that can't be used.", *problems]))
    if len({own.shape[1] for own in vectors}) > 1:
        raise InputError(f"{path}: the files' vectors are of different lengths.")
    return pl.concat(ids), np.vstack(vectors)


def _numbers(fields: Fields) -> Floats:
    sheet, others = fields.sheet, fields.others(["item_id"], ()).values()
    columns = [own for own in others if not _is_index(own, sheet.cells.columns[0])]
    lists = columns if len(columns) == 1 else list(filter(_holds_lists, columns))
    if len(lists) == 1:
        columns = _spread(lists[0])
    if not (sheet.cells.height and 2 <= len(columns) <= MOST_NUMBERS):
        raise InputError(
            f"{sheet.name} needs rows with an item_id and from 2 to {MOST_NUMBERS:,} numbers: "
            "a column for each, or one column of lists."
        )
    return np.column_stack([fields.numbers(own).cast(pl.Float32).to_numpy() for own in columns])


def _is_index(column: pl.Series, first: str) -> bool:
    if column.name == first and ROW_NUMBERS.fullmatch(first):
        return bool(column.cast(pl.String).str.contains(r"^\s*\d+\s*$").all())
    return column.name.startswith("__index_level_")


def _holds_lists(column: pl.Series) -> bool:
    if column.dtype == pl.String:
        return bool(column.str.contains(r"^\s*\[\s*[-+.\d]").any())
    return isinstance(column.dtype, pl.List | pl.Array) and column.dtype.inner.is_numeric()


def _spread(lists: pl.Series) -> list[pl.Series]:
    """Text such as `[0.1, 0.2]` is a list too."""
    if lists.dtype == pl.String:
        lists = lists.str.extract_all(r"[^\s,;|\[\](){}\"']+")
    elif isinstance(lists.dtype, pl.Array):
        lists = lists.arr.to_list()
    if not isinstance(lists.dtype, pl.List):
        return []
    longest = int(lists.list.len().fill_null(0).to_numpy().max(initial=0))
    return [lists.list.get(n, null_on_oob=True) for n in range(min(longest, MOST_NUMBERS + 1))]
