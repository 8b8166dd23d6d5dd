"""Counting a ranking's items by brand, category or any other column."""

from collections.abc import Sequence

import numpy as np

from shelfwise.candidates.business import Cap
from shelfwise.candidates.slate import Slate
from shelfwise.core.arrays import NONE, Flags, Floats, Ints, Longs, Ragged, no_lists
from shelfwise.core.kernels import kernel
from shelfwise.core.lists import joined, kept, lists_at


def capped(slate: Slate, order: Ragged[Ints], caps: Sequence[Cap]) -> Ragged[Ints]:
    """The order without the candidates that would take a value past its cap."""
    values, limits = no_lists(len(order.values)), np.empty(0, np.int32)
    for cap in caps:
        starts, own = lists_at(cap.values, slate.variants[order.values])
        values = joined(values, Ragged(starts, own + len(limits)))
        limits = np.append(limits, np.full(own.max(initial=0) + 1, min(cap.most, len(slate)), np.int32))
    keep = np.empty(len(order.values), np.bool_)
    _keep_within(order.starts, values, limits, np.zeros(len(limits), np.int32), keep)
    return kept(order, keep)


def places_in_category(slate: Slate, order: Ragged[Ints]) -> Floats:
    """For each candidate, how many of its first category come before it."""
    catalog, places = slate.block.snapshot.catalog, np.zeros(len(slate), np.float32)
    _count_before(
        order, catalog.categories[:, 0].take(slate.items), np.zeros(len(catalog.tokens), np.int32), places
    )
    return places


@kernel
def _keep_within(starts: Longs, values: Ragged[Ints], limits: Ints, counts: Ints, keep: Flags) -> None:
    for request in range(len(starts) - 1):
        for n in range(starts[request], starts[request + 1]):
            own, keep[n] = values.values[values.starts[n] : values.starts[n + 1]], True
            for value in own:
                keep[n] &= counts[value] < limits[value]
            for value in own:
                counts[value] += keep[n]
        for value in values.values[values.starts[starts[request]] : values.starts[starts[request + 1]]]:
            counts[value] = 0


@kernel
def _count_before(order: Ragged[Ints], groups: Ints, counts: Ints, places: Floats) -> None:
    for request in range(len(order.starts) - 1):
        own = order.values[order.starts[request] : order.starts[request + 1]]
        for candidate in own:
            if groups[candidate] != NONE:
                places[candidate] = counts[groups[candidate]]
                counts[groups[candidate]] += 1
        for candidate in own:
            if groups[candidate] != NONE:
                counts[groups[candidate]] = 0
