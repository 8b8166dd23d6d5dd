"""Shelves: the rows that a page could have, each with all the items that it could hold.

Every composer chooses from the same shelves, so composers differ only in their choice.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from shelfwise.core.arrays import NONE, Floats, Ints, Longs, Ragged, Table, blank_table, new_starts
from shelfwise.core.kernels import kernel, slot_of
from shelfwise.pages.row_kinds import KIND_CODES, ROW_KINDS
from shelfwise.ranking.scorer import Ranking


class Shelf:
    key: int  # a category's token, an item, or 0
    kind: int
    start: int  # into `members`
    end: int


class Shelves(NamedTuple):
    starts: Longs  # by request
    table: Table[Shelf]
    members: Ints  # candidates, best first on each shelf
    values: Floats  # by candidate


def shelves_of(ranking: Ranking, kinds: Collection[str], shortest: int) -> Shelves:
    slate = ranking.slate
    keys = {KIND_CODES[name]: np.atleast_2d(ROW_KINDS[name](slate).T) for name in ROW_KINDS if name in kinds}
    codes = np.array([code for code, rows in keys.items() for _ in rows], np.int32)
    stacked = np.ascontiguousarray(np.concatenate(list(keys.values())))
    room = stacked.size
    shelves = Shelves(
        new_starts(len(slate.block)), blank_table(Shelf, room), np.empty(room, np.int32), ranking.values
    )
    _stock(Ragged(slate.starts, ranking.order), codes, stacked, shortest, slate.block.slots, shelves)
    return shelves


@kernel
def _stock(
    ranked: Ragged[Ints], kinds: Ints, keys: Ints, shortest: int, slots: Ints, shelves: Shelves
) -> None:
    """`keys[n, candidate]` is a row of kind `kinds[n]` that may hold it. One kind may have several n."""
    table, stocked = shelves.table, 0
    for request in range(len(ranked.starts) - 1):
        order = ranked.values[ranked.starts[request] : ranked.starts[request + 1]]
        end, first = shelves.starts[request], 0
        for last in range(len(kinds)):
            if last + 1 < len(kinds) and kinds[last + 1] == kinds[last]:
                continue
            start = end
            for candidate in order:
                for n in range(first, last + 1):
                    key = keys[n, candidate]
                    if key != NONE:
                        if slot_of(key, slots, table, start, end) == NONE:
                            slots[key], table[end].key, table[end].kind, table[end].end = (
                                end,
                                key,
                                kinds[n],
                                0,
                            )
                            end += 1
                        table[slots[key]].end += 1
            for s in range(start, end):
                size = table[s].end
                table[s].start = table[s].end = stocked
                stocked += size
            for candidate in order:
                for n in range(first, last + 1):
                    if keys[n, candidate] != NONE:
                        shelf = table[slots[keys[n, candidate]]]
                        shelves.members[shelf.end] = candidate
                        shelf.end += 1
            first = last + 1
        kept = shelves.starts[request]
        for s in range(kept, end):
            if table[s].end - table[s].start >= shortest:
                table[kept] = table[s]
                kept += 1
        shelves.starts[request + 1] = kept
