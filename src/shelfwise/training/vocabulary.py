"""Which names get a word of their own."""

import numpy as np

from shelfwise.core.arrays import NONE, Ints, owners_of
from shelfwise.core.ids import Prints
from shelfwise.networks.words import names_in
from shelfwise.snapshot.snapshot import Shop

MOST_ITEMS, MOST_VALUES, MOST_SEGMENTS = 8000, 4000, 500
FEWEST = 10  # events behind a word, or users behind a segment


def vocabulary_of(shop: Shop, items: Ints, most_items: int = MOST_ITEMS) -> Prints:
    """`items` has the item of each event or impression."""
    names, (starts, tokens) = names_in(shop.catalog, shop.audience, shop.plan), shop.catalog.item_tokens
    by_item, segments = np.bincount(items, minlength=len(names.items)), shop.audience.segments
    counted = (
        (names.items, by_item, most_items),
        (names.values, np.bincount(tokens, by_item[owners_of(starts)]), MOST_VALUES),
        (names.segments, np.bincount(segments[segments != NONE]), MOST_SEGMENTS),
    )
    common = [
        prints[np.argsort(-counts, kind="stable")[: min(most, (counts >= FEWEST).sum())]]
        for prints, counts, most in counted
    ]
    return np.unique(np.concatenate([*common, *names.context]))
