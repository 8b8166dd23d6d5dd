"""Live changes to how items are sold. A feed sends them all day, so only the rows that they name are read."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from shelfwise.core.arrays import NONE
from shelfwise.core.ids import Index
from shelfwise.ingest.changes import changed_items
from shelfwise.snapshot.ledger import described_in, items_of
from shelfwise.store.entries import Entry
from shelfwise.store.schema import FROM_LOG, STOCK_COLUMNS

PATCHED = {*STOCK_COLUMNS, FROM_LOG, "_listed"}


def restocked_items(items: pl.DataFrame, ids: Index, changes: Sequence[Entry]) -> pl.DataFrame | None:
    """A ledger's items after the changes, or None if those add an item or alter what one is."""
    places = np.unique(ids.places([row["item_id"] for entry in changes for row in entry.items]))
    if NONE in places:
        return None
    old = items[places]
    new = items_of(old["item_id"], changed_items(described_in(old), old["item_id"], changes), ())
    altered = [
        column
        for column in new.drop("_product", "_left_out")
        if column.name not in old or not column.equals(old[column.name])
    ]
    if any(column.name not in PATCHED for column in altered):
        return None
    return items.with_columns(items[own.name].clone().scatter(places, own) for own in altered)
