"""The shape of a page, as users set it and as composers read it."""

from typing import Annotated, NamedTuple

import msgspec
import numpy as np
import polars as pl

from shelfwise.candidates.stock import Stock
from shelfwise.core.arrays import NONE, Floats, Table, new_table
from shelfwise.core.settings import Settings, require_one_of
from shelfwise.pages.row_kinds import KIND_CODES, ROW_KINDS

Side = Annotated[int, msgspec.Meta(ge=1, le=100)]
ABSENT = -2  # the key of a pinned category that the catalog lacks


class PageConfig(Settings, frozen=True):
    rows: Side = 6
    cols: Side = 8
    compose: str = "expected"
    row_kinds: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)] = tuple(ROW_KINDS)
    min_length: Side = 3
    pinned: tuple[str, ...] = ()  # the first rows: a kind, or `category:NAME`
    discovery_row: Annotated[int, msgspec.Meta(ge=0)] = 4  # counted from 1; 0 keeps no place

    def __post_init__(self) -> None:
        for kind in (
            *self.row_kinds,
            *("category" if pin.startswith("category:") else pin for pin in self.pinned),
        ):
            require_one_of(ROW_KINDS, kind, "row kind")


class Pin:
    kind: int  # NONE for a row that is free
    key: int  # NONE for the best row of the kind


class Layout(NamedTuple):
    weights: Floats  # [row, position]: how likely a slot is to be looked at
    shortest: int
    pins: Table[Pin]  # by row


def slot_weights(rows: int, cols: int) -> Floats:
    return np.asarray(1 / np.outer(np.log2(np.arange(rows) + 2), np.log2(np.arange(cols) + 2)), np.float32)


def layout_of(config: PageConfig, stock: Stock) -> Layout:
    pins = new_table(Pin, config.rows)
    pins["kind"] = pins["key"] = NONE
    for row, pin in enumerate(config.pinned[: config.rows]):
        kind, _, name = pin.partition(":")
        pins["kind"][row] = KIND_CODES[kind]
        if name:
            found = stock.catalog.token_names.select(
                pl.arg_where((pl.col("column") == kind) & (pl.col("name") == name))
            )
            pins["key"][row] = found.item() if found.height else ABSENT
    # A short page keeps its last row for discovery, but never its only one.
    discovery = max(min(config.discovery_row, config.rows) - 1, len(config.pinned))
    if config.discovery_row and discovery < config.rows and config.rows > 1:
        pins["kind"][discovery] = KIND_CODES["new_for_you"]
    shortest = min(config.min_length, config.cols, max(len(stock.popular), 1))
    return Layout(slot_weights(config.rows, config.cols), shortest, pins)
