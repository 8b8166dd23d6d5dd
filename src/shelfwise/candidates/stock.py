"""What is on offer at one moment. It stands apart from the snapshot, so a catalog change needs no rebuild."""

from typing import NamedTuple

import numpy as np

from shelfwise.core.arrays import NONE, Flags, Ints, Ragged, kept
from shelfwise.core.kernels import best_first
from shelfwise.snapshot.catalog import Catalog
from shelfwise.snapshot.plan import Plan
from shelfwise.snapshot.snapshot import Snapshot


class Stock(NamedTuple):
    catalog: Catalog
    available: Flags  # by variant
    offered: Flags  # by item: some variant is available
    faces: Ints  # by item: its busiest available variant
    popular: Ints  # the offered items, best selling first
    arrivals: Ints  # newest first
    token_items: Ragged[Ints]
    is_category: Flags  # by token
    is_attribute: Flags
    leading_categories: Ints

    def variants_of(self, items: Ints, own: Ints) -> Ints:
        """The variant to show for each item: the user's `own` if it is available, else the item's face."""
        return np.where((own != NONE) & self.available[own], own, self.faces[items])


def stock_of(snapshot: Snapshot, plan: Plan, available: Flags) -> Stock:
    catalog = snapshot.catalog
    # An item outside the catalog is known only from its first event on.
    available = available & (catalog.availability.listed | (snapshot.variant_events > 0))
    faces = _faces(catalog.availability.products, available, snapshot.variant_events)
    offered = faces != NONE
    popular = snapshot.popular[offered[snapshot.popular]]
    arrivals = popular[snapshot.arrived[popular]]
    published = snapshot.stats["published"][arrivals]
    facets = catalog.tokens["facet"]
    is_category = (facets == 0) & (plan.facets[:1] == ("category",))
    categories = np.flatnonzero(is_category).astype(np.int32)
    return Stock(
        catalog=catalog,
        available=available,
        offered=offered,
        faces=faces,
        popular=popular,
        arrivals=arrivals[best_first(np.where(published < 0, -np.inf, -published))],
        token_items=kept(snapshot.token_items, offered.take(snapshot.token_items.values)),
        is_category=is_category,
        is_attribute=(facets != NONE) & ~is_category,
        leading_categories=categories[best_first(snapshot.token_pace[categories])],
    )


def _faces(products: Ints, available: Flags, events: Ints) -> Ints:
    variants = best_first(events)
    variants = variants[available[variants]]
    best = np.full(len(products), len(variants))
    np.minimum.at(best, products[variants], np.arange(len(variants)))
    return np.append(variants, np.int32(NONE)).take(best)
