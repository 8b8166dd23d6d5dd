"""The store's contents with dense ids, before any choice about how to learn from them."""

import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from shelfwise.core.arrays import NONE, Flags
from shelfwise.core.events import NEGATIVE_TYPES, SKIP
from shelfwise.core.ids import Prints, fingerprints
from shelfwise.store.schema import FROM_LOG, RECEIVED_AT
from shelfwise.store.store import Store

NO_ORDER = 0


@dataclass(frozen=True)
class Ledger:
    """`events` is in time order, without impressions and skips.

    `items` and `users` have a row for every id, at its dense number.

    The variants of one product stand together as the first of them: that is an event's `item`, and an item's
    `_product`. The event's own variant is its `variant`.
    Its `order` is a fingerprint, and only a guest's has a `session`.
    """

    events: pl.DataFrame
    items: pl.DataFrame
    users: pl.DataFrame
    profiles: pl.DataFrame
    store: Store
    imported: Flags  # by variant: whether a file has an event of it
    until: int = 2**63 - 1  # nothing from this moment on is in it

    @classmethod
    def read(cls, store: Store, left_out: Sequence[str] = ()) -> Self:
        items = read_items(store, left_out)
        users = _row_for_each(store.user_ids(), store.users())
        events = (
            store.owned_events()
            .filter(~pl.col("type").is_in(["impression", SKIP]))
            .select(
                dense(pl.col("user_id"), users["user_id"]).alias("user"),
                dense(pl.col("item_id"), items["item_id"]).alias("variant"),
                pl.col("type").cast(pl.Categorical),
                pl.col("value", "quantity", "price").cast(pl.Float32),
                "venue_id",
                time="timestamp",
                is_imported=pl.col(RECEIVED_AT).is_null(),
                order=pl.coalesce("order_id", "session_id"),
                session=pl.when(pl.col("user_id").is_null()).then("session_id"),
                # A refund may carry its order's own time, and must still come after it.
                undoes=pl.col("type").is_in(NEGATIVE_TYPES),
            )
        )
        rows = events.collect()
        imported = (
            np.bincount(rows["variant"].filter(rows.drop_in_place("is_imported")), minlength=items.height) > 0
        )
        orders = rows["order"].drop_nulls().unique().sort()
        rows = rows.with_columns(
            item=items["_product"].gather(rows["variant"]), order=dense(pl.col("order"), orders)
        )
        rows = rows.filter(~items["_left_out"].gather(rows["variant"]))
        rows = rows.sort("time", "user", "order", "undoes", "variant").drop("undoes")
        rows = rows.with_columns(order=np.append(fingerprints(orders), np.uint64(NO_ORDER))[rows["order"]])
        return cls(rows, items, users, read_profiles(store, users["user_id"]), store, imported)

    def before(self, moment: int) -> Self:
        return replace(
            self, until=moment, events=self.events.head(self.events["time"].search_sorted(moment, "left"))
        )


def dense(ids: pl.Expr, known: pl.Series) -> pl.Expr:
    """The place of each id among the known ones, or NONE."""
    return ids.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int32).fill_null(NONE)


def prints_or_none(texts: pl.Series) -> Prints:
    """Their fingerprints, with NO_ORDER for a null."""
    prints = np.full(len(texts), NO_ORDER, np.uint64)
    if texts.count():
        prints[texts.is_not_null().to_numpy()] = fingerprints(texts.drop_nulls())
    return prints


def read_profiles(store: Store, user_ids: pl.Series) -> pl.DataFrame:
    return store.profiles().with_columns(user=dense(pl.col("user_id"), user_ids))


def read_items(store: Store, left_out: Sequence[str]) -> pl.DataFrame:
    return items_of(store.item_ids(), store.items(), left_out)


def items_of(ids: pl.Series, described: pl.DataFrame, left_out: Sequence[str]) -> pl.DataFrame:
    place = pl.col("_product").cast(pl.Int32)
    matches = re.compile("|".join(map(fnmatch.translate, left_out))).match
    unwanted = [item for item in ids if matches(item)] if left_out else []
    # An item that only its events describe was unknown before the first of them.
    listed = ~pl.col(FROM_LOG).fill_null(False) if FROM_LOG in described else pl.lit(True)
    return (
        _row_for_each(ids, described.with_columns(_listed=listed))
        .with_row_index("_product")
        .with_columns(
            _product=pl.when(pl.col("group_id").is_null())
            .then(place)
            .otherwise(place.min().over("group_id")),
            _described=pl.col("_listed").is_not_null(),
            _listed=pl.col("_listed").fill_null(False),
            _left_out=pl.col("item_id").is_in(unwanted),
        )
    )


def _row_for_each(ids: pl.Series, table: pl.DataFrame) -> pl.DataFrame:
    return ids.to_frame().join(table, on=ids.name, how="left", maintain_order="left")
