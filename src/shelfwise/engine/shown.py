"""What the engine answers with: filled slots, still in dense ids and codes."""

from typing import Any

from numpy.typing import NDArray

from shelfwise.candidates.slate import field_at
from shelfwise.core.arrays import NONE, Ints, Table, blank_table
from shelfwise.pages.reasons import reasons_for
from shelfwise.ranking.scorer import Ranking

Column = NDArray[Any] | int


class Shown:
    request: int
    row: int
    position: int
    item: int
    variant: int
    score: float
    sources: int
    times: int  # that the user has taken it
    kind: int  # of the row; NONE in a list
    key: int
    reason: int
    detail: int


def shown_of(
    ranking: Ranking,
    candidates: Ints,
    position: Column,
    row: Column = 0,
    kind: Column = NONE,
    key: Column = NONE,
) -> Table[Shown]:
    slate, shown = ranking.slate, blank_table(Shown, len(candidates))
    shown["request"], shown["row"], shown["position"] = slate.requests[candidates], row, position
    shown["item"], shown["score"] = slate.items[candidates], ranking.values[candidates]
    shown["sources"], shown["kind"], shown["key"] = slate.candidates["sources"][candidates], kind, key
    shown["times"] = slate.times[candidates]
    shown["variant"] = slate.block.stock.variants_of(
        shown["item"], field_at(slate.block.habits, "variant", slate.habit[candidates], NONE)
    )
    shown["reason"], shown["detail"] = reasons_for(slate, candidates, shown["kind"])
    return shown
