"""The composers, which choose a page's rows from its shelves."""

import numpy as np

from shelfwise.core.arrays import NONE, Flags, Ints
from shelfwise.core.kernels import kernel
from shelfwise.pages.grid import Composer, Grid, fill_rows
from shelfwise.pages.layout import Layout
from shelfwise.pages.shelves import Shelves

RULE_ITEMS = 8


def rule(shelves: Shelves, layout: Layout) -> Grid:
    """Rows ordered once, by the sum of their best scores."""
    return fill_rows(shelves, layout, np.ones(RULE_ITEMS, np.float32), afresh=False)


def expected(shelves: Shelves, layout: Layout) -> Grid:
    """The greatest sum of value times the chance of being looked at.

    Rows are chosen one by one for what they add. Then the items are dealt again, best slot first,
    since the start of a low row is seen more than the end of a high one.
    """
    grid = fill_rows(shelves, layout, layout.weights[0], afresh=True)
    best_slots = np.argsort(-layout.weights.ravel(), kind="stable").astype(np.int32)
    _deal_again(shelves, layout, best_slots, np.zeros(len(shelves.values), np.bool_), grid)
    return grid


@kernel
def _deal_again(shelves: Shelves, layout: Layout, best_slots: Ints, placed: Flags, grid: Grid) -> None:
    rows, cols = layout.weights.shape
    dealt, next_member = np.empty((rows, cols), np.int32), np.empty(rows, np.int32)
    for request in range(len(grid.rows)):
        gain, too_short = 0.0, False
        for slot in best_slots:
            row, position = divmod(slot, cols)
            dealt[row, position] = NONE
            if grid.rows[request, row] == NONE:
                continue
            shelf = shelves.table[grid.rows[request, row]]
            n = next_member[row] if position else shelf.start
            while n < shelf.end and placed[shelves.members[n]]:
                n += 1
            next_member[row] = n
            if n < shelf.end:
                dealt[row, position] = shelves.members[n]
                placed[shelves.members[n]] = True
                gain += layout.weights[row, position] * shelves.values[shelves.members[n]]
            elif position < layout.shortest:
                too_short = True
            if grid.slots[request, row, position] != NONE:
                gain -= layout.weights[row, position] * shelves.values[grid.slots[request, row, position]]
        if gain > 0 and not too_short:
            for slot in best_slots:
                grid.slots[request, slot // cols, slot % cols] = dealt[slot // cols, slot % cols]


COMPOSERS: dict[str, Composer] = {"rule": rule, "expected": expected}
