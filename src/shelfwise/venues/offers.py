"""One snapshot of offers, indexed by place."""

from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.core.arrays import NONE, Flags, Floats, Ints, Longs, Ragged, Table, blank_table, starts_of
from shelfwise.core.conditions import matching
from shelfwise.core.ids import Prints, fingerprints
from shelfwise.core.kernels import kernel, slot_of
from shelfwise.core.lists import lists_at
from shelfwise.store.schema import IN_STOCK, LOW, OFFER_DENSE_IDS, OFFER_KEY, SOLD_OUT
from shelfwise.venues.config import VenueConfig
from shelfwise.venues.freshness import NEVER_SEEN, STALE, UNKNOWN, Cutoffs, cutoffs_at, freshness_of
from shelfwise.venues.sites import Doubles, Near, Sites

AVAILABILITY = {IN_STOCK: 1.0, LOW: 0.6}
_CONDITIONS_KEPT = 128


class Reachable:
    """A product that can be had near a place."""

    key: int
    distance: float  # km to its nearest offer
    price: float  # of its cheapest offer, or 0 if none has a price
    freshness: float  # of its freshest offer, from 0 to 1


class Columns(NamedTuple):
    """The offers as kernels read them. Those of site n are `starts[n]:starts[n + 1]`."""

    starts: Longs
    venue: Ints  # by site, numbered in the order of their ids
    variant: Ints
    item: Ints
    price: Floats  # infinite where unknown, so that it is never the cheapest
    price_confidence: Floats
    availability: Floats
    seen_at: Longs


class Offers:
    """Safe to share between threads: a query changes nothing but the cache of conditions.

    `frame` is `Store.offers()` with two more columns of dense ids: `variant`, and `item` for its product.
    A site is a venue at one point. Most venues have one, but a van or a chain may have several.
    """

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = (
            frame.filter(pl.col("availability").ne_missing(SOLD_OUT), pl.col("open").ne_missing(False))
            .sort("latitude", "longitude", *OFFER_KEY)
            .rechunk()
        )
        self.columns = _columns(self.frame)
        firsts = self.frame.select("latitude", "longitude")[self.columns.starts[:-1]]
        self.sites = Sites(firsts["latitude"].to_numpy(), firsts["longitude"].to_numpy())
        self.stated = frozenset(column.name for column in self.frame if column.count())
        self.venue_count = int(self.columns.venue.max(initial=NONE)) + 1
        self._variant_count = int(self.columns.variant.max(initial=NONE)) + 1
        self._item_count = int(self.columns.item.max(initial=NONE)) + 1
        self.meeting = lru_cache(_CONDITIONS_KEPT)(partial(_meeting, self.frame.drop(OFFER_DENSE_IDS)))

    def __reduce__(self) -> tuple[type, tuple[pl.DataFrame]]:
        return Offers, (self.frame,)

    def __len__(self) -> int:
        return self.frame.height

    @cached_property
    def venue_prints(self) -> Prints:
        return fingerprints(self.frame["venue_id"].unique().sort())

    def within(
        self, places: Doubles, moment: int, config: VenueConfig, available: Flags
    ) -> Ragged[Table[Reachable]]:
        """For each latitude and longitude (NaN for none), the products on offer in reach, nearest first."""
        self.require_every_variant(len(available))
        distinct: dict[tuple[float, float], int] = {}
        which = np.full(len(places), NONE)
        for row in np.flatnonzero(~np.isnan(places).any(axis=1)) if len(self) else ():
            which[row] = distinct.setdefault(tuple(places[row].tolist()), len(distinct))

        cutoffs, slots = cutoffs_at(moment, config), np.empty(self._item_count, np.int32)
        room, lists = blank_table(Reachable, min(self._item_count, len(self))), []
        for place in distinct:
            near = self.sites.near(place, config.radius_km)
            found = room[: _gather(self.columns, near, cutoffs, available, slots, room)]
            lists.append(found.take(np.lexsort((found["key"], found["distance"]))))
        lengths = np.array([len(found) for found in lists], np.int64)
        return lists_at(Ragged(starts_of(lengths), np.concatenate([room[:0], *lists])), which)

    def require_every_variant(self, count: int) -> None:
        """Kernels do not check their bounds."""
        if count < self._variant_count:
            raise ValueError(
                f"The offers name {self._variant_count} variants, but there are values for {count}."
            )


def _columns(frame: pl.DataFrame) -> Columns:
    sites = frame.select(pl.struct("latitude", "longitude", "venue_id").rle()).to_series().struct.unnest()
    starts = starts_of(sites["len"].to_numpy())
    price = pl.col("price")
    values = frame.select(
        pl.col(OFFER_DENSE_IDS).cast(pl.Int32),
        price.cast(pl.Float32).fill_null(np.inf),
        pl.when(price.is_null())
        .then(0)
        .otherwise(pl.col("price_confidence").fill_null(UNKNOWN))
        .cast(pl.Float32)
        .alias("price_confidence"),
        pl.col("availability").replace_strict(AVAILABILITY, default=UNKNOWN, return_dtype=pl.Float32),
        pl.col("seen_at").fill_null(NEVER_SEEN),
    )
    venues = (frame["venue_id"].gather(starts[:-1]).rank("dense") - 1).cast(pl.Int32)
    # Always writable, since a read-only array would have the kernels compiled a second time.
    arrays = {column.name: column.to_numpy(writable=True) for column in (venues.alias("venue"), *values)}
    return Columns(starts, **arrays)


def _meeting(frame: pl.DataFrame, condition: str) -> Flags:
    return matching(frame, [condition]).to_numpy()


@kernel
def _gather(
    offers: Columns, near: Near, cutoffs: Cutoffs, available: Flags, slots: Ints, found: Table[Reachable]
) -> int:
    count = 0
    for place in range(len(near.sites)):
        site, distance = near.sites[place], near.distances[place]
        for offer in range(offers.starts[site], offers.starts[site + 1]):
            freshness = freshness_of(offers.seen_at[offer], cutoffs)
            if freshness == STALE or not available[offers.variant[offer]]:
                continue
            item = offers.item[offer]
            slot = slot_of(item, slots, found, 0, count)
            if slot == NONE:
                slots[item] = slot = count
                count += 1
                new = found[slot]
                new.key, new.distance, new.price, new.freshness = item, distance, np.inf, freshness
            product = found[slot]
            product.distance = min(product.distance, distance)
            product.price = min(product.price, offers.price[offer])
            product.freshness = max(product.freshness, freshness)
    for slot in range(count):
        if found[slot].price == np.inf:
            found[slot].price = 0
    return count
