"""The shape of a page, as users set it and as composers read it."""

from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from shelfwise.candidates.occasion import Occasion
from shelfwise.candidates.stock import Stock
from shelfwise.core.arrays import NONE, Floats, Ints, Table, new_table
from shelfwise.core.settings import Settings, require_one_of
from shelfwise.pages.row_kinds import KIND_CODES, ROW_KINDS
from shelfwise.snapshot.catalog import Catalog

Side = Annotated[int, msgspec.Meta(ge=1, le=100)]
ABSENT = -2  # the key of a pinned category that the catalog lacks
SHAPES = ((6, 8), (5, 6), (4, 6), (4, 5), (3, 4), (2, 4))
NEARBY_ROW = 2  # counted from 1


class PageConfig(Settings, frozen=True):
    rows: Side | None = None  # with neither, the largest of SHAPES that takes at most half of the catalog
    cols: Side | None = None
    compose: str = "expected"
    row_kinds: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)] = tuple(ROW_KINDS)
    min_length: Side = 3
    pinned: tuple[str, ...] = ()  # the first rows: a kind, or `category:NAME`
    discovery_row: Annotated[int, msgspec.Meta(ge=0)] = 4  # counted from 1; 0 keeps no place

    def __post_init__(self) -> None:
        pinned = ["category" if pin.startswith("category:") else pin for pin in self.pinned]
        for kind in (*self.row_kinds, *pinned):
            require_one_of(ROW_KINDS, kind, "row kind")

    def shape(self, catalog: Catalog) -> tuple[int, int]:
        if self.rows or self.cols:
            return self.rows or SHAPES[0][0], self.cols or SHAPES[0][1]
        products = catalog.availability.products
        count = np.count_nonzero(products == np.arange(len(products)))
        return next((shape for shape in SHAPES if 2 * shape[0] * shape[1] <= count), SHAPES[-1])


class Pin:
    kind: int  # NONE for a row that is free
    key: int  # NONE for the best row of the kind


class Layout(NamedTuple):
    weights: Floats  # [row, position]: how likely a slot is to be looked at
    best_slots: Ints  # of the flattened weights, the likeliest first
    shortest: int
    pins: Table[Pin]  # by row
    pinned: int  # how many of the first rows were pinned by name
    spare: int  # the kind of row that is used, again and again, only when no other is left


def ideal_gains(weights: NDArray[Any], taken: NDArray[Any]) -> NDArray[Any]:
    """For each user: the weight of the best slots, one for each item that they took."""
    best = np.sort(weights, axis=None)[::-1].cumsum()
    return np.asarray(best[np.minimum(taken, weights.size) - 1])


def slot_weights(rows: int, cols: int) -> Floats:
    return np.asarray(1 / np.outer(np.log2(np.arange(rows) + 2), np.log2(np.arange(cols) + 2)), np.float32)


def layout_of(config: PageConfig, stock: Stock, occasion: Occasion) -> Layout:
    catalog = stock.catalog
    rows, cols = config.shape(catalog)
    wanted: list[str | None] = [
        *dict.fromkeys(["top_picks"] * bool(len(occasion.policy.pins)) + [*config.pinned])
    ]
    pinned, wanted = len(wanted), (wanted + [None] * rows)[:rows]
    for kind, row in ("nearby", NEARBY_ROW * bool(occasion.place)), ("new_for_you", config.discovery_row):
        # A short page keeps its last row for it, but never its only one.
        free = [place for place in range(max(min(row, rows) - 1, 0), rows) if wanted[place] is None]
        if row and free and rows > 1 and kind not in wanted:
            wanted[free[0]] = kind
    pins = new_table(Pin, rows)
    pins["kind"] = [KIND_CODES[pin.partition(":")[0]] if pin else NONE for pin in wanted]
    pins["key"] = [
        _category(pin.partition(":")[2], catalog) if pin and ":" in pin else NONE for pin in wanted
    ]
    shortest = min(config.min_length, cols, max(len(stock.popular), 1))
    weights = slot_weights(rows, cols)
    best_slots = np.argsort(-weights.ravel(), kind="stable").astype(np.int32)
    return Layout(weights, best_slots, shortest, pins, pinned, KIND_CODES["more_picks"])


def _category(name: str, catalog: Catalog) -> int:
    found = catalog.token_names.with_row_index("token").filter(column="category", name=name)["token"]
    return found[0] if len(found) else ABSENT
