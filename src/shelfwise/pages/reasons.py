"""Why an item is shown, as a code and a detail. Only what the data bears out is claimed."""

from enum import IntEnum

import numpy as np

from shelfwise.candidates.slate import SOURCE_BITS, Slate
from shelfwise.core.arrays import NONE, Ints
from shelfwise.pages.row_kinds import KIND_CODES


class Reason(IntEnum):
    IN_CATALOG = 0
    HAD_ONCE = 1
    HAD_OFTEN = 2  # detail: how many times
    TOGETHER = 3  # detail: an item
    SAME_BUYERS = 4  # detail: an item
    ALIKE = 5  # detail: an item
    TRENDING = 6
    NEW = 7
    POPULAR_IN = 8  # detail: a category's token
    FITS_TASTE = 9
    POPULAR = 10
    SHOWED_INTEREST = 11


def reasons_for(slate: Slate, shown: Ints, kinds: Ints) -> tuple[Ints, Ints]:
    """The reason and detail for these candidates, in rows of these kinds. The first that holds is given."""
    snapshot, items = slate.block.snapshot, slate.items[shown]
    times, anchors, sources = (
        slate.times[shown].astype(np.int32),
        slate.anchors[shown],
        slate.candidates["sources"][shown],
    )
    sold = slate.stats["quarter"][shown] > 0
    categories = snapshot.catalog.categories[items]
    # With several categories, the source may have found the item in any of them.
    only_category = np.where((categories[:, 1:] == NONE).all(axis=1), categories[:, 0], NONE)

    def found_by(source: str) -> np.ndarray:
        return np.asarray(sources & SOURCE_BITS[source] > 0)

    rules = [
        (times == 1, Reason.HAD_ONCE, NONE),
        (times > 1, Reason.HAD_OFTEN, times),
        (slate.habit[shown] != NONE, Reason.SHOWED_INTEREST, NONE),
        (kinds == KIND_CODES["trending"], Reason.TRENDING, NONE),
        (kinds == KIND_CODES["new_arrivals"], Reason.NEW, NONE),
        (slate.together[shown] != NONE, Reason.TOGETHER, anchors),
        (slate.kindred[shown] != NONE, Reason.SAME_BUYERS, anchors),
        (slate.alike[shown] != NONE, Reason.ALIKE, anchors),
        (found_by("in_categories") & sold & (only_category != NONE), Reason.POPULAR_IN, only_category),
        (snapshot.trending[items], Reason.TRENDING, NONE),
        (snapshot.arrived[items], Reason.NEW, NONE),
        (found_by("in_attributes"), Reason.FITS_TASTE, NONE),
        (sold, Reason.POPULAR, NONE),
    ]
    holds, reasons, details = zip(*rules, strict=True)
    return np.select(holds, reasons, Reason.IN_CATALOG).astype(np.int32), np.select(
        holds, details, NONE
    ).astype(np.int32)
