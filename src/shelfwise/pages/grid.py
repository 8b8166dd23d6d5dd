"""A composed page, and the filling of rows that composers share."""

from typing import NamedTuple, Protocol

import numpy as np

from shelfwise.core.arrays import NONE, Flags, Floats, Ints
from shelfwise.core.kernels import kernel, step
from shelfwise.pages.layout import Layout
from shelfwise.pages.shelves import Shelf, Shelves
from shelfwise.ranking.ranking import Ranking

USED = -np.inf


class Grid(NamedTuple):
    rows: Ints  # [request, row]: a shelf, or NONE
    slots: Ints  # [request, row, position]: a candidate, or NONE


class Composer(Protocol):
    def __call__(self, ranking: Ranking, shelves: Shelves, layout: Layout) -> Grid:
        """Rows without holes, none shorter than the layout allows, and no candidate twice."""


def empty_grid(shelves: Shelves, layout: Layout) -> Grid:
    requests, (rows, cols) = len(shelves.starts) - 1, layout.weights.shape
    return Grid(np.full((requests, rows), NONE, np.int32), np.full((requests, rows, cols), NONE, np.int32))


def fill_rows(shelves: Shelves, layout: Layout, worth: Floats, afresh: bool) -> Grid:
    """Fill pages from the top, each row from the shelf that is worth most, or from its pinned one.

    A shelf's worth is its best items' values times `worth`. With `afresh`, items already placed don't count.
    """
    grid = empty_grid(shelves, layout)
    placed = np.zeros(len(shelves.values), np.bool_)
    fill(shelves, layout, worth, afresh, placed, np.empty(shelves.starts[-1], np.float32), grid)
    return grid


def one_row(shelves: Shelves, length: int) -> Grid:
    """The first items of each request's only shelf."""
    table = shelves.table
    places = table["start"][:, None, None] + np.arange(min(length, len(shelves.members)))
    slots = np.where(
        places < table["end"][:, None, None], shelves.members.take(places, mode="clip"), np.int32(NONE)
    )
    return Grid(np.arange(len(table), dtype=np.int32)[:, None], slots)


@step
def _worth(shelves: Shelves, shelf: Shelf, worth: Floats, placed: Flags) -> float:
    total, position = 0.0, 0
    for n in range(shelf.start, shelf.end):
        if position == len(worth):
            break
        if not placed[shelves.members[n]]:
            total += worth[position] * shelves.values[shelves.members[n]]
            position += 1
    return total


@step
def standing_of(shelf: Shelf, layout: Layout, row: int) -> int:
    """A row takes a pinned shelf if there is any, and a spare one only if there is no other."""
    pin = layout.pins[row]
    is_pinned = shelf.kind == pin.kind and (pin.key == NONE or pin.key == shelf.key)
    return 3 if is_pinned else 1 if shelf.kind == layout.spare else 2


@step
def _leader(shelves: Shelves, layout: Layout, row: int, first: int, last: int, worths: Floats) -> int:
    """The unused shelf that is worth most, of those with the highest standing."""
    best, best_standing = NONE, 0
    for s in range(first, last):
        standing = standing_of(shelves.table[s], layout, row)
        if worths[s] > USED and (
            standing > best_standing or (standing == best_standing and worths[s] > worths[best])
        ):
            best, best_standing = s, standing
    return best


@kernel
def fill(
    shelves: Shelves, layout: Layout, worth: Floats, afresh: bool, placed: Flags, worths: Floats, grid: Grid
) -> None:
    """A row that the grid has a shelf for already keeps it."""
    rows, cols = layout.weights.shape
    for request in range(len(grid.rows)):
        first, last = shelves.starts[request], shelves.starts[request + 1]
        for s in range(first, last):
            worths[s] = _worth(shelves, shelves.table[s], worth, placed)
        row = 0
        while row < rows:
            settled, grid.rows[request, row] = grid.rows[request, row], NONE
            best = _leader(shelves, layout, row, first, last, worths) if settled == NONE else settled
            if best == NONE:
                break
            # Worth only falls as the page fills, so only the leader's needs to be brought up to date.
            shelf, before = shelves.table[best], worths[best]
            if afresh:
                worths[best] = _worth(shelves, shelf, worth, placed)
                if worths[best] < before and settled == NONE:
                    continue
            length = 0
            for n in range(shelf.start, shelf.end):
                if not placed[shelves.members[n]]:
                    grid.slots[request, row, length] = shelves.members[n]
                    length += 1
                    if length == cols:
                        break
            for position in range(length):
                if length < layout.shortest:
                    grid.slots[request, row, position] = NONE
                else:
                    placed[grid.slots[request, row, position]] = True
            if length < layout.shortest or shelf.kind != layout.spare:
                worths[best] = USED
            if length >= layout.shortest:
                grid.rows[request, row] = best
                row += 1
