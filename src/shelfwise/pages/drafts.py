"""A block of pages in the making, a row at a time. What may come next is the generator's mask."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shelfwise.core.arrays import (
    NONE,
    Flags,
    Floats,
    Ints,
    Longs,
    Ragged,
    Table,
    blank_table,
    pair_keys,
)
from shelfwise.core.kernels import keep_best, kernel, step
from shelfwise.pages.dealing import finished_worths
from shelfwise.pages.grid import Grid, empty_grid, standing_of
from shelfwise.pages.layout import Layout
from shelfwise.pages.shelves import Shelf, Shelves
from shelfwise.ranking.ranking import Ranking

TINY = 1e-9
TRIED = 6  # shelves for each row, from which the page is finished to see what it comes to
FAR_SHORT = 0.1  # of the best such page


class RowFigures:
    """Of a shelf, given the page so far. Shares are of the best worth that any shelf has left."""

    score: float  # its worth, standardised over the shelves that may come next
    worth: float
    outlook: float  # how far the finished page would fall short of the best that was tried
    is_best: float
    first: float  # the value of its best item
    last: float  # and of the last that would fit
    taken: float  # the values that earlier rows have had from it
    beyond: float  # those of as many again as fit, which it would leave
    length: float
    size: float
    repeats: float  # the share of its worth that the user has had before
    covered: float  # the share in categories that the page has already
    scale: float  # the logarithm of the best worth
    page_worth: float
    rows_left: float


class Options(NamedTuple):
    """The shelves that may come next."""

    shelves: Ragged[Ints]
    figures: Table[RowFigures]
    tried: Ints  # [request, n]: the places of those with the most worth, then NONE


class Marks(NamedTuple):
    used: Flags  # by shelf
    placed: Flags  # by candidate
    is_repeat: Flags
    groups: Ints  # by candidate: shared by those of one request and category
    covered: Flags  # by group


class Draft:
    def __init__(self, ranking: Ranking, shelves: Shelves, layout: Layout) -> None:
        self.ranking, self.shelves, self.layout, slate = ranking, shelves, layout, ranking.slate
        self.grid, self.row = empty_grid(shelves, layout), -1
        categories = slate.block.snapshot.catalog.categories[slate.items, 0]
        keys = pair_keys(slate.requests, categories + 1)
        groups = np.sort(keys).searchsorted(keys).astype(np.int32)
        used, placed, covered = (np.zeros(n, np.bool_) for n in (shelves.starts[-1], len(slate), len(slate)))
        self.marks = Marks(used, placed, slate.times > 0, groups, covered)
        self._room = blank_table(RowFigures, len(used))

    def next_row(self) -> Options:
        """Its figures hold until the next call."""
        self.row += 1
        options = _find(self.shelves, self.layout, self.grid, self.row, self.marks, self._room)
        _add_outlooks(options, self.finished(options, self.shelves.values))
        return options

    def finished(self, options: Options, worths: Floats) -> Floats:
        """[request, n]: what the page comes to with each option that is tried, if `expected` finishes it."""
        rows, shelves = self.grid.rows, options.shelves.values
        return finished_worths(self.shelves, self.layout, rows, self.row, shelves, options.tried, worths)

    def choose(self, options: Options, scores: Floats) -> None:
        """Give each page its best option, if it has any."""
        _choose(options.shelves, scores, self.row, self.shelves, self.layout, self.marks, self.grid)

    def open_items(self) -> Ragged[Ints]:
        """The candidates that this row may still take, best first."""
        return Ragged(*_open(self.shelves, self.grid.rows, self.row, self.marks.placed))

    def place(self, items: Ragged[Ints], scores: Floats | None, start: int, end: int) -> None:
        """Fill these positions of the row, by the scores or else in order. Pinned items lead in any case."""
        scores = np.zeros(len(items.values), np.float32) if scores is None else scores
        if self._is_pinned is not None:
            scores = np.where(self._is_pinned[items.values], np.float32(np.inf), scores)
        _place(
            items, scores, self.marks, self.grid.slots, self.row, start, min(end, self.grid.slots.shape[2])
        )

    @cached_property
    def _is_pinned(self) -> Flags | None:
        slate = self.ranking.slate
        return slate.pin_places != NONE if len(slate.block.occasion.policy.pins) else None


@kernel
def _find(
    shelves: Shelves, layout: Layout, grid: Grid, row: int, marks: Marks, figures: Table[RowFigures]
) -> Options:
    found = Ragged(np.zeros(len(grid.rows) + 1, np.int64), np.empty(len(figures), np.int32))
    tried, best = np.full((len(grid.rows), TRIED), NONE, np.int32), np.empty(TRIED, np.float32)
    for request in range(len(grid.rows)):
        start = end = found.starts[request]
        highest, page_worth = 0, 0.0
        for above in range(row):
            for position, candidate in enumerate(grid.slots[request, above]):
                if candidate != NONE:
                    page_worth += layout.weights[above, position] * shelves.values[candidate]
        for s in range(shelves.starts[request], shelves.starts[request + 1]):
            standing = standing_of(shelves.table[s], layout, row)
            if marks.used[s] or standing < highest:
                continue
            _measure(shelves, shelves.table[s], layout, marks, figures[end])
            if figures[end].length >= layout.shortest:
                if standing > highest:
                    figures[start] = figures[end]
                    highest, end = standing, start
                found.values[end] = s
                end += 1
        held = 0
        for n in range(start, end):
            held = keep_best(tried[request], best, held, n, figures[n].worth)
        _compare(figures[start:end], page_worth, len(layout.weights) - row, layout.weights.shape[1])
        found.starts[request + 1] = end
    count = found.starts[-1]
    return Options(Ragged(found.starts, found.values[:count]), figures[:count], tried)


@step
def _measure(shelves: Shelves, shelf: Shelf, layout: Layout, marks: Marks, out: RowFigures) -> None:
    cols, position, worth = layout.weights.shape[1], 0, 0.0
    out.first = out.last = out.taken = out.beyond = out.repeats = out.covered = 0
    for candidate in shelves.members[shelf.start : shelf.end]:
        value = shelves.values[candidate]
        if marks.placed[candidate]:
            out.taken += value
            continue
        if position >= 2 * cols:
            break
        if position >= cols:
            out.beyond += value
        else:
            gain = layout.weights[0, position] * value
            worth += gain
            out.repeats += gain * marks.is_repeat[candidate]
            out.covered += gain * marks.covered[marks.groups[candidate]]
            out.first, out.last = max(out.first, value), value
        position += 1
    out.worth, out.length, out.size = worth, min(position, cols), math.log(shelf.end - shelf.start)


@step
def _compare(figures: Table[RowFigures], page_worth: float, rows_left: int, cols: int) -> None:
    best, total, squares = TINY, 0.0, 0.0
    for n in range(len(figures)):
        worth = float(figures[n].worth)
        best, total, squares = max(best, worth), total + worth, squares + worth**2
    mean = total / max(len(figures), 1)
    spread = math.sqrt(max(squares / max(len(figures), 1) - mean**2, 0)) + TINY
    for n in range(len(figures)):
        own = figures[n]
        own.score = (own.worth - mean) / spread
        own.repeats /= own.worth + TINY
        own.covered /= own.worth + TINY
        own.worth, own.first, own.last = own.worth / best, own.first / best, own.last / best
        own.taken, own.beyond = math.log1p(own.taken / best), own.beyond / best
        own.length /= cols
        own.scale, own.page_worth = math.log(best + 1e-4), math.log1p(page_worth / (best + 1e-4))
        own.rows_left, own.outlook, own.is_best = math.log(rows_left), _outlook_of(FAR_SHORT), 0


@step
def _outlook_of(shortfall: float) -> float:
    """A thousandth is a near miss."""
    return -math.asinh(1000 * min(shortfall, FAR_SHORT))


@kernel
def _add_outlooks(options: Options, finished: Floats) -> None:
    for request in range(len(finished)):
        best = finished[request].max()
        for n, place in enumerate(options.tried[request]):
            if place != NONE:
                own, shortfall = options.figures[place], (best - finished[request, n]) / (best + TINY)
                own.outlook, own.is_best = _outlook_of(shortfall), shortfall == 0


@kernel
def _choose(
    options: Ragged[Ints],
    scores: Floats,
    row: int,
    shelves: Shelves,
    layout: Layout,
    marks: Marks,
    grid: Grid,
) -> None:
    for request in range(len(grid.rows)):
        start, end = options.starts[request], options.starts[request + 1]
        if start < end:
            s = grid.rows[request, row] = options.values[start + scores[start:end].argmax()]
            marks.used[s] = shelves.table[s].kind != layout.spare


@kernel
def _open(shelves: Shelves, rows: Ints, row: int, placed: Flags) -> tuple[Longs, Ints]:
    starts, found, end = np.zeros(len(rows) + 1, np.int64), np.empty(len(placed), np.int32), 0
    for request in range(len(rows)):
        if rows[request, row] != NONE:
            shelf = shelves.table[rows[request, row]]
            for candidate in shelves.members[shelf.start : shelf.end]:
                if not placed[candidate]:
                    found[end] = candidate
                    end += 1
        starts[request + 1] = end
    return starts, found[:end]


@kernel
def _place(
    items: Ragged[Ints], scores: Floats, marks: Marks, slots: Ints, row: int, start: int, end: int
) -> None:
    best = np.empty(max(end - start, 0), np.float32)
    for request in range(len(slots)):
        own, held = slots[request, row][start:end], 0
        for n in range(items.starts[request], items.starts[request + 1]):
            held = keep_best(own, best, held, items.values[n], scores[n])
        for candidate in own[:held]:
            marks.placed[candidate] = marks.covered[marks.groups[candidate]] = True
