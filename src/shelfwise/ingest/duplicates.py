"""Which events are new. The key is the event's id or, without one, its content and occurrence number."""

from collections.abc import Sequence

import polars as pl

from shelfwise.store.schema import RECEIVED_AT, STORED_EVENT_SCHEMA
from shelfwise.store.segments import time_range
from shelfwise.store.store import Store

# Two overlapping exports may differ in `price`, which is inferred, and in `row`, if that counts their lines.
# They may also differ in whether they have `probability` and `seconds`.
_CONTENT = [
    name
    for name in STORED_EVENT_SCHEMA
    if name not in ("event_id", "occurrence", "price", "row", "probability", "seconds", RECEIVED_AT)
]
# With the item in the key, an order number under the name of an event id loses none of its lines.
_ID_KEY = ["event_id", "item_id"]
# An app and an export rarely agree on an event's id or time, but they do on what an order held.
_ORDER_KEY = ["order_id", "item_id"]
_IS_ORDERED = (pl.col("type") == "purchase") & pl.col("order_id").is_not_null()
_IS_LIVE = pl.col(RECEIVED_AT).is_not_null()
_COMPARED_DECIMALS = 6  # Workbooks and CSV writers round the last digits.


def with_occurrences(events: pl.DataFrame) -> pl.DataFrame:
    """Number the identical rows of one file from 0, so that each is an event of its own."""
    content = events.select(_rounded([name for name in _CONTENT if name in events]))
    occurrence = pl.zeros(events.height, pl.UInt32, eager=True)
    suspects = _maybe_repeated(content)
    if len(suspects):
        numbers = content[suspects].select(pl.int_range(pl.len(), dtype=pl.UInt32).over(content.columns))
        occurrence.scatter(suspects, numbers.to_series())
    return events.with_columns(occurrence=occurrence)


def find_new(store: Store, files: Sequence[pl.DataFrame]) -> list[pl.Series]:
    """For each file, one flag per event: true unless the store or an earlier row already has it."""
    stored_columns = [file.select(name for name in STORED_EVENT_SCHEMA if name in file) for file in files]
    events = pl.concat([STORED_EVENT_SCHEMA.to_frame(), *stored_columns], how="diagonal").with_row_index()
    has_id = pl.col("event_id").is_not_null()
    is_new = pl.repeat(True, events.height, eager=True)

    if (with_id := events.filter(has_id)).height:
        # A resent event may carry a later time, so ids are looked for in every segment.
        is_new.scatter(_repeats(with_id, _ID_KEY), False)
        is_new.scatter(_found_in(store.events().filter(has_id), with_id, _ID_KEY), False)
    if (without_id := events.filter(~has_id, ~_IS_LIVE)).height:
        key = [*_CONTENT, "occurrence"]
        if len(files) > 1:
            is_new.scatter(_repeats(without_id, key), False)
        first, last = time_range(without_id)
        if any(segment.overlaps(first, last) for segment in store.segments("events")):
            is_new.scatter(_found_in(store.events(between=(first, last)), without_id, key), False)
    for own, other in (_IS_LIVE, ~_IS_LIVE), (~_IS_LIVE, _IS_LIVE):
        if store.counts().events and (ordered := events.filter(_IS_ORDERED, own)).height:
            others = store.events().filter(_IS_ORDERED, other)
            is_new.scatter(_found_in(others, ordered, _ORDER_KEY), False)

    flags, start = [], 0
    for file in files:
        flags.append(is_new.slice(start, file.height))
        start += file.height
    return flags


def _rounded(names: Sequence[str]) -> list[pl.Expr]:
    return [
        pl.col(name).round(_COMPARED_DECIMALS) if STORED_EVENT_SCHEMA[name].is_float() else pl.col(name)
        for name in names
    ]


def _maybe_repeated(keys: pl.DataFrame) -> pl.Series:
    """The few rows worth an exact comparison. The hash only narrows the search, and is never stored."""
    hashes = keys.hash_rows()
    ordered = hashes.sort()
    repeated = ordered[1:].filter(ordered[1:] == ordered[:-1])
    return hashes.is_in(repeated.implode()).arg_true()


def _repeats(events: pl.DataFrame, key: Sequence[str]) -> pl.Series:
    """The indexes of the events whose key an earlier one has."""
    keys = events.select(_rounded(key))
    suspects = _maybe_repeated(keys)
    return events["index"][suspects].filter(~keys[suspects].to_struct().is_first_distinct())


def _found_in(stored: pl.LazyFrame, events: pl.DataFrame, key: Sequence[str]) -> pl.Series:
    """The indexes of the events whose key is in `stored`."""
    # Most logs leave half of the key's columns empty, and a filter on those is cheaper than a join.
    empty = [name for name in key if not events[name].count()]
    key = [name for name in key if name not in empty]
    stored = stored.filter(True, *(pl.col(name).is_null() for name in empty))
    incoming = events.lazy().select("index", *_rounded(key))
    found = incoming.join(stored.select(_rounded(key)), on=key, how="semi", nulls_equal=True)
    return found.select("index").collect().to_series()
