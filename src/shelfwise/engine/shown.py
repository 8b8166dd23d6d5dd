"""What the engine answers with: filled slots, still in dense ids and codes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shelfwise.candidates.slate import field_at, places_in
from shelfwise.core.arrays import NONE, Ints, Ragged, Table, blank_table, starts_by
from shelfwise.pages.reasons import reasons_for
from shelfwise.pages.row_kinds import KIND_CODES
from shelfwise.ranking.ranking import FACTORS, Ranking

Column = NDArray[Any] | int

PART_PREFIX = "part_"


class Shown:
    """For a scorer that shows its parts, a field for each follows."""

    request: int
    row: int
    position: int
    candidate: int  # its place in the slate
    item: int
    variant: int
    score: float
    probability: float  # that this slot got this item, given the slots before it
    match: int
    times: int  # that the user has taken it
    kind: int  # of the row; NONE in a list
    key: int
    key_untaken: int  # 1 if the key is an item that the user has only shown interest in
    reason: int
    detail: int
    reasons: int  # a bit for each that is true


def shown_of(
    ranking: Ranking,
    candidates: Ints,
    probability: Column | float,
    position: Column,
    row: Column = 0,
    kind: Column = NONE,
    key: Column = NONE,
) -> Table[Shown]:
    slate = ranking.slate
    parts = (
        [*(name for name in ranking.parts if name not in FACTORS), *FACTORS]
        if ranking.scorer.shows_parts
        else []
    )
    shown = blank_table(Shown, len(candidates), tuple(PART_PREFIX + name for name in parts))
    shown["request"], shown["row"], shown["position"] = slate.requests[candidates], row, position
    shown["candidate"], shown["probability"] = candidates, probability
    shown["item"], shown["variant"] = slate.items[candidates], slate.variants[candidates]
    shown["score"], shown["match"] = ranking.values[candidates], ranking.matches(candidates).round()
    shown["times"], shown["kind"], shown["key"] = slate.times[candidates], kind, key
    shown["key_untaken"] = _key_untaken(ranking, shown)
    shown["reason"], shown["detail"], shown["reasons"] = reasons_for(slate, candidates, shown["kind"])
    for name in parts:
        shown[PART_PREFIX + name] = ranking.parts[name][candidates] if name in ranking.parts else 0
    return shown


def _key_untaken(ranking: Ranking, shown: Table[Shown]) -> NDArray[np.bool_]:
    block, anchored = ranking.slate.block, shown["kind"] == KIND_CODES["because_you"]
    if not anchored.any():
        return np.asarray(anchored)
    starts = starts_by(shown["request"][anchored], len(block))
    anchors = block.snapshot.catalog.availability.products[shown["key"][anchored]]
    habits = places_in(block.habits, Ragged(starts, anchors), block.slots)
    anchored[anchored] = field_at(block.habits, "times", habits, 0) == 0
    return np.asarray(anchored)
