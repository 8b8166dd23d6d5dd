"""A draft as the generator reads it: the tokens of its rows and items, and the items' statistics."""

import numpy as np

from shelfwise.candidates.slate import field_at
from shelfwise.core.arrays import NONE, Flags, Floats, Ints, Ragged, Table, blank_table, new_starts
from shelfwise.core.kernels import kernel
from shelfwise.networks.words import (
    KIND,
    LEVELS,
    NOTHING,
    POSITION,
    ROW,
    TIMES,
    Lexicon,
    Token,
    tokens_of,
)
from shelfwise.pages.drafts import Draft
from shelfwise.pages.grid import Grid
from shelfwise.pages.row_kinds import KIND_CODES
from shelfwise.pages.shelves import Shelves
from shelfwise.ranking.ranking import Ranking

ONE_BY_ONE = 2  # items of a row. The rest are the best of one distribution.
HEADING = -1
READ_ITEMS = 8  # of a row; the generator is not told those after them


def steps_of(cols: int) -> list[tuple[int, int]]:
    """The positions that are filled together."""
    return [(n, n + 1 if n < ONE_BY_ONE else cols) for n in range(min(cols, ONE_BY_ONE + 1))]


def shelf_tokens(shelves: Shelves, lexicon: Lexicon) -> Table[Token]:
    table = shelves.table[: shelves.starts[-1]]
    kinds, keys = table["kind"], table["key"]
    anchors = np.where(kinds == KIND_CODES["because_you"], keys, NONE)
    categories = lexicon.values[np.where(kinds == KIND_CODES["category"], keys, NONE)]
    return tokens_of(len(table), anchors, KIND + kinds, categories)


def page_tokens(draft: Draft, shelves: Table[Token], start: int, end: int) -> Ragged[Table[Token]]:
    """Of the row in hand, between these positions. Before its first, at HEADING, is the row's own token."""
    requests, end = len(draft.grid.rows), min(end, READ_ITEMS, draft.grid.slots.shape[2])
    tokens = Ragged(new_starts(requests), blank_table(Token, requests * (end - start)))
    _write(
        draft.grid, draft.row, start, end, shelves, draft.ranking.slate.items, draft.marks.is_repeat, tokens
    )
    return Ragged(tokens.starts, tokens.values[: tokens.starts[-1]])


@kernel
def _write(
    grid: Grid,
    row: int,
    start: int,
    end: int,
    shelves: Table[Token],
    items: Ints,
    is_repeat: Flags,
    tokens: Ragged[Table[Token]],
) -> None:
    for request in range(len(grid.rows)):
        n = tokens.starts[request]
        if start == HEADING and grid.rows[request, row] != NONE:
            tokens.values[n] = shelves[grid.rows[request, row]]
            tokens.values[n].third = ROW + min(row, LEVELS - 1)
            n += 1
        for position in range(max(start, 0), end):
            candidate = grid.slots[request, row, position]
            if candidate != NONE:
                token = tokens.values[n]
                token.item, token.first = items[candidate], POSITION + position
                token.second, token.third = TIMES + is_repeat[candidate], NOTHING
                n += 1
        tokens.starts[request + 1] = n


def item_figures(ranking: Ranking) -> Floats:
    """[candidate, n]: the ranker's value, and the counts that say most beside it."""
    slate, values = ranking.slate, ranking.values
    habits = [
        field_at(slate.block.habits, name, slate.habit, 0) for name in ("times", "last", "fast", "interest")
    ]
    shares = [1e4 * slate.stats[name] for name in ("day", "week", "quarter")]
    figures: Floats = np.column_stack([1e4 * values, *habits, *shares, slate.stats["repeat_rate"]])
    return np.arcsinh(figures, out=figures)
