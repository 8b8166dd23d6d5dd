"""Where virtual users get their pages. Only ids and ordinary events pass, so no hidden value can."""

from typing import NamedTuple, Protocol

import polars as pl

from shelfwise.core.arrays import Longs

SLOT_SCHEMA = pl.Schema(
    {
        "visit": pl.Int32(),  # a place in the Visits
        "request_id": pl.String(),
        "item_id": pl.String(),
        "row": pl.Int32(),
        "position": pl.Int32(),
        "probability": pl.Float64(),  # null where the storefront does not tell
    }
)


class Visits(NamedTuple):
    user_ids: pl.Series
    times: Longs
    seeds: Longs  # for exploration


class Storefront(Protocol):
    @property
    def origin(self) -> str:
        """Where its pages come from, in words."""

    def pages(self, visits: Visits) -> pl.DataFrame:
        """A row of SLOT_SCHEMA for each slot."""

    def record(self, events: pl.DataFrame) -> None:
        """Take in what its visitors did, in time order."""
