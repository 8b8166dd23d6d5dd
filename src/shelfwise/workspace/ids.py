"""The ids that a caller gives, as strings."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from shelfwise.core.errors import InputError


def id_series(ids: Any) -> pl.Series:
    """Each id once. Whole numbers are taken for their digits, as they are in an import."""
    is_many = isinstance(ids, Iterable) and not isinstance(ids, str)
    series = pl.Series(list(ids) if is_many else [ids], strict=False)
    if series.has_nulls() or (len(series) and series.dtype != pl.String and not series.dtype.is_integer()):
        raise InputError(f"Ids must be strings or whole numbers, but these are {series.head(3).to_list()}.")
    return series.cast(pl.String).str.strip_chars().unique(maintain_order=True)


def one_id(given: Any) -> pl.Series:
    ids = id_series(given)
    if len(ids) != 1 or not ids[0]:
        raise InputError(f"One id is needed here, not {given!r}.")
    return ids
