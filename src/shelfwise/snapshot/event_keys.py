"""The keys of stored events, by which a worker knows a retry long after the first try was folded in."""

from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.core.arrays import Flags
from shelfwise.core.ids import Prints
from shelfwise.store.entries import LiveEvent
from shelfwise.store.store import Store

_BY_ID, _BY_ORDER = "e{}\x1f{}", "o{}\x1f{}"


def id_key(event: LiveEvent) -> str | None:
    return event.event_id and _BY_ID.format(event.event_id, event.item_id)


def order_key(event: LiveEvent) -> str | None:
    return (
        _BY_ORDER.format(event.order_id, event.item_id)
        if event.order_id and event.type == "purchase"
        else None
    )


class EventKeys(NamedTuple):
    """Polars hashes millions in a moment. They change with its version, which the cache's name holds."""

    prints: Prints  # rising

    @classmethod
    def of(cls, store: Store) -> "EventKeys":
        events = store.events()
        keys = [
            events.select(key=pl.format(_BY_ID, "event_id", "item_id")),
            events.filter(type="purchase").select(key=pl.format(_BY_ORDER, "order_id", "item_id")),
        ]
        prints = pl.concat(keys).drop_nulls().select(pl.col("key").hash()).collect(engine="streaming")
        return cls(np.sort(prints.to_series().to_numpy()))

    def holds(self, keys: list[str]) -> Flags:
        if not keys or not len(self.prints):
            return np.zeros(len(keys), np.bool_)
        wanted = pl.Series(keys).hash().to_numpy()
        return np.asarray(self.prints.take(self.prints.searchsorted(wanted), mode="clip") == wanted)
