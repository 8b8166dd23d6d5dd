"""Shelves: the rows that a page could have, each with all the items that it could hold.

Every composer chooses from the same shelves, so composers differ only in their choice.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from shelfwise.core.arrays import NONE, Floats, Ints, Longs, Ragged, Table, blank_table, new_starts
from shelfwise.core.kernels import kernel, slot_of
from shelfwise.pages.layout import Layout
from shelfwise.pages.row_kinds import KIND_CODES, ROW_KINDS
from shelfwise.ranking.ranking import Ranking


class Shelf:
    key: int  # a category's token, an item, or 0
    kind: int
    start: int  # into `members`
    end: int


class Shelves(NamedTuple):
    starts: Longs  # by request
    table: Table[Shelf]
    members: Ints  # candidates, best first on each shelf
    values: Floats  # by candidate; none below 0, or a row would gain by being short


def shelves_of(ranking: Ranking, kinds: Collection[str], layout: Layout) -> Shelves:
    """Pinned rows are stocked whatever the `kinds`."""
    slate = ranking.slate
    wanted = {*layout.pins["kind"][: layout.pinned].tolist(), *(KIND_CODES[name] for name in kinds)}
    codes: list[int] = []
    columns: list[Ints] = []
    for code, kind in enumerate(ROW_KINDS.values()):
        if code in wanted and (own := kind(slate)) is not None:
            columns += [own] if own.ndim == 1 else list(own.T)
            codes += [code] * (len(columns) - len(codes))
    keys = np.array(columns, np.int32).reshape(len(codes), len(slate))
    if len(slate.block.occasion.policy.pins):
        # Pinned items lead the top picks, and no other row may take away those that fit there.
        starts, order = ranking.order
        leading = order[np.arange(len(order)) - starts[slate.requests[order]] < layout.weights.shape[1]]
        keys[
            np.ix_(np.array(codes) != KIND_CODES["top_picks"], leading[slate.pin_places[leading] != NONE])
        ] = NONE
    table, members = blank_table(Shelf, keys.size), np.empty(keys.size, np.int32)
    shelves = Shelves(new_starts(len(slate.block)), table, members, np.maximum(ranking.values, 0))
    _stock(ranking.order, np.array(codes, np.int32), keys, layout.shortest, slate.block.slots, shelves)
    return shelves


def one_shelf(ranking: Ranking) -> Shelves:
    """For each request, all of its candidates."""
    starts, order = ranking.order
    table = blank_table(Shelf, len(starts) - 1)
    table["start"], table["end"] = starts[:-1], starts[1:]
    return Shelves(np.arange(len(starts)), table, order, ranking.values)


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
                            slots[key], shelf = end, table[end]
                            shelf.key, shelf.kind, shelf.end = key, kinds[n], 0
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
