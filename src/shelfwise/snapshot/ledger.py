"""The store's contents with dense ids, before any choice about how to learn from them."""

import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from shelfwise.core.arrays import NONE, Flags
from shelfwise.core.durations import HOUR
from shelfwise.core.events import OPINIONS, SKIP
from shelfwise.core.ids import Prints, fingerprints
from shelfwise.snapshot.ordering import in_order, merged
from shelfwise.snapshot.parts import in_parts
from shelfwise.store.schema import FROM_LOG, RECEIVED_AT
from shelfwise.store.store import Store

NO_ORDER = 0
EVER, NEVER = -(2**63), 2**63 - 1


class Scope(NamedTuple):
    """What of the store is read."""

    left_out: tuple[str, ...] = ()  # patterns of item ids
    most_events: int | None = None  # the latest


EVERYTHING = Scope()
EVENT_COLUMNS = pl.Schema(
    {
        "time": pl.Int64(),
        "user": pl.Int32(),
        "item": pl.Int32(),
        "variant": pl.Int32(),
        "type": pl.Categorical(),
        "order": pl.UInt64(),
        **dict.fromkeys(["value", "quantity", "price"], pl.Float32()),
        **dict.fromkeys(["session", "venue_id"], pl.String()),
    }
)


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
    merges: pl.DataFrame  # the `user` of each `session_id` that has got one
    store: Store
    imported: Flags  # by variant: whether a file has an event of it
    since: int  # of what came before, it has only opinions, all dated just before it
    until: int  # nothing from this moment on is in it

    @classmethod
    def read(cls, store: Store, scope: Scope = EVERYTHING, until: int = NEVER) -> Self:
        items, users = read_items(store, scope.left_out), _row_for_each(store.user_ids(), store.users())
        # An Enum of a million ids takes long to set up, and is kept while its expression is.
        user, variant = dense(pl.col("user_id"), users["user_id"]), dense(pl.col("item_id"), items["item_id"])
        merges = store.merges().select("session_id", user=user)
        since = start_of_latest(store, scope.most_events, until)
        parts, imported = [], np.zeros(items.height, np.bool_)
        for part in in_parts(store, "events", lambda stored: _coded(stored, user, variant)):
            imported[part["variant"].filter(part["is_imported"]).to_numpy()] = True
            is_read = ((part["time"] >= since) | part["type"].is_in(list(OPINIONS))) & (part["time"] < until)
            part = part.drop("is_imported").filter(is_read & ~items["_left_out"].gather(part["variant"]))
            parts.append(_owned(part.with_columns(item=items["_product"].gather(part["variant"])), merges))
        events = pl.concat([EVENT_COLUMNS.to_frame(), *merged(parts)], how="diagonal")
        if since != EVER:  # So that the older opinions make no periods of their own.
            events = events.with_columns(pl.col("time").clip(since - 1))
        profiles = read_profiles(store, users["user_id"])
        return cls(events, items, users, profiles, merges, store, imported, since, until)

    def before(self, moment: int) -> Self:
        return replace(
            self, until=moment, events=self.events.head(self.events["time"].search_sorted(moment, "left"))
        )


def start_of_latest(store: Store, most_events: int | None, until: int) -> int:
    """The last hour from which there are so many events before a moment."""
    if most_events is None or store.counts().events <= most_events:
        return EVER
    earlier = store.events().filter(pl.col("timestamp") < until)
    hours = earlier.group_by(start=pl.col("timestamp") // HOUR * HOUR).len().sort("start").collect()
    return max(hours.filter(pl.col("len").cum_sum(reverse=True) >= most_events)["start"], default=EVER)


def _coded(stored: pl.LazyFrame, user: pl.Expr, variant: pl.Expr) -> pl.DataFrame:
    """Stored events as numbers, in order, without the columns that they leave empty."""
    rows = stored.filter(~pl.col("type").is_in(["impression", SKIP])).select(
        pl.col("type").cast(pl.Categorical),
        pl.col("value", "quantity", "price").cast(pl.Float32),
        "venue_id",
        time="timestamp",
        user=user,
        variant=variant,
        is_imported=pl.col(RECEIVED_AT).is_null(),
        order=pl.coalesce("order_id", "session_id"),
        session=pl.when(pl.col("user_id").is_null()).then("session_id"),
    )
    events = rows.collect()
    # An order's lines are stored together, so it is hashed once.
    runs = events["order"].rle().struct
    events = events.with_columns(order=prints_or_none(runs["value"]).repeat(runs["len"].to_numpy()))
    optional = events["value", "quantity", "price", "session", "venue_id"]
    return in_order(events.drop(column.name for column in optional if not column.count()))


def _owned(events: pl.DataFrame, merges: pl.DataFrame) -> pl.DataFrame:
    """The guest events of a merged session are its user's."""
    if "session" not in events or merges.is_empty():
        return events
    owners = events["session"].replace_strict(*merges.unique("session_id", keep="first"), default=None)
    if not owners.count():
        return events
    session = pl.when(owners.is_null()).then("session")
    return in_order(events.with_columns(user=owners.fill_null(events["user"]), session=session))


def dense(ids: pl.Expr, known: pl.Series) -> pl.Expr:
    """The place of each id among the known ones, or NONE."""
    return ids.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int32).fill_null(NONE)


def prints_or_none(texts: pl.Series) -> Prints:
    """Their fingerprints, with NO_ORDER for a null."""
    prints = np.zeros(len(texts), np.uint64)  # Pages that stay NO_ORDER take no memory.
    if texts.count():
        prints[texts.is_not_null().to_numpy()] = fingerprints(texts.drop_nulls())
    return prints


def read_profiles(store: Store, user_ids: pl.Series) -> pl.DataFrame:
    """A worker reads them, and `dense` would cost it time and memory for every user."""
    profiles = store.profiles()
    users = user_ids.to_frame().with_columns(user=pl.int_range(pl.len(), dtype=pl.Int32))
    named = users.filter(user_ids.is_in(profiles["user_id"].implode()))
    return profiles.join(named, on="user_id", how="left", maintain_order="left")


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


def described_in(items: pl.DataFrame) -> pl.DataFrame:
    """The rows of the store's catalog that `items_of` was given."""
    return items.filter("_described").drop("_product", "_described", "_listed", "_left_out")


def _row_for_each(ids: pl.Series, table: pl.DataFrame) -> pl.DataFrame:
    return ids.to_frame().join(table, on=ids.name, how="left", maintain_order="left")
