"""The kinds of row, and which candidates each may hold."""

from collections.abc import Callable

import numpy as np

from shelfwise.candidates.eligibility import AVOIDED
from shelfwise.candidates.slate import Slate
from shelfwise.core.arrays import NONE, Flags, Ints, lengths_of

# For each candidate, the key of each row of this kind that may hold it, or NONE.
# None where there is no call for the kind.
RowKind = Callable[[Slate], Ints | None]


def _single_row(holds: Flags) -> Ints:
    return np.subtract(holds, 1, dtype=np.int32)


def top_picks(slate: Slate) -> Ints:
    return np.zeros(len(slate), np.int32)


def buy_again(slate: Slate) -> Ints:
    return _single_row(slate.times > 0)


def category(slate: Slate) -> Ints:
    return slate.block.snapshot.catalog.categories.take(slate.items, axis=0)


def new_for_you(slate: Slate) -> Ints:
    return _single_row(slate.habit == NONE)


def because_you(slate: Slate) -> Ints:
    return np.where(slate.habit == NONE, slate.anchors, np.int32(NONE))


def trending(slate: Slate) -> Ints:
    return _single_row(slate.block.snapshot.charts.trending.take(slate.items))


def new_arrivals(slate: Slate) -> Ints:
    return _single_row(slate.block.snapshot.charts.arrived.take(slate.items))


def nearby(slate: Slate) -> Ints | None:
    return _single_row(slate.nearby != NONE) if slate.block.occasion.place else None


def more_picks(slate: Slate) -> Ints | None:
    """Fills a page that a filter or the lack of categories has left with too few rows."""
    block = slate.block
    if block.stock.is_narrowed or not block.stock.is_category.any():
        return top_picks(slate)
    avoids = lengths_of(block.bars[AVOIDED].starts) > 0
    return _single_row(avoids[slate.requests]) if avoids.any() else None


# Of two rows with the same value, the earlier kind wins.
ROW_KINDS: dict[str, RowKind] = {
    "top_picks": top_picks,
    "buy_again": buy_again,
    "category": category,
    "trending": trending,
    "new_arrivals": new_arrivals,
    "because_you": because_you,
    "new_for_you": new_for_you,
    "nearby": nearby,
    "more_picks": more_picks,
}
KIND_CODES = {name: code for code, name in enumerate(ROW_KINDS)}
