"""Ids, which stay exact strings."""

import polars as pl

from shelfwise.ingest.values.text import LARGEST_EXACT_FLOAT, as_text, trimmed

_ROUNDED_BY_SPREADSHEET = r"^\d(?:[.,]\d+)?E\+\d\d$"
_WHOLE_FLOAT = r"^\d+\.0$"


def parse_ids(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The ids, and a flag for each that lost digits before it got here and may now name something else."""
    ids = as_text(column)
    if column.dtype.is_float():
        largest = LARGEST_EXACT_FLOAT if column.dtype == pl.Float64 else 2**24
        return ids, column.fill_nan(None).abs() >= largest

    rounded = pl.repeat(False, len(ids), eager=True)
    if column.dtype.is_integer():
        return ids, rounded
    # Nearly every column is clean, which its distinct values show at a fraction of the cost.
    distinct = ids.unique().drop_nulls()
    clean = trimmed(distinct)
    if clean.ne_missing(distinct).any():
        ids = trimmed(ids)
    if clean.str.contains(_WHOLE_FLOAT).all():
        ids = ids.str.strip_suffix(".0")  # A whole column of these is pandas writing integers with gaps.
    if clean.str.contains(_ROUNDED_BY_SPREADSHEET).any():
        rounded = ids.str.contains(_ROUNDED_BY_SPREADSHEET)
    return ids, rounded
