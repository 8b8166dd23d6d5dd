"""What a source puts forward: items with a score, and the user's own item that led to each."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shelfwise.candidates.eligibility import Eligibility, allowed
from shelfwise.core.arrays import NONE, Ints, Longs, Ragged, Table, blank_table, new_starts
from shelfwise.core.kernels import keep_best, kernel, slot_of, step


class Proposal:
    key: int  # the item
    score: float  # summed over the ways that the source found it
    anchor: int  # the user's item that gave most of it, or NONE
    best: float  # what that one gave


Proposals = Ragged[Table[Proposal]]


def room_for_proposals(requests: int, each: int) -> Proposals:
    return Ragged(new_starts(requests), blank_table(Proposal, requests * each))


@cache
def no_proposals(requests: int) -> Proposals:
    return room_for_proposals(requests, 0)


def proposals_of(starts: Longs, items: Ints, scores: NDArray[Any]) -> Proposals:
    table = blank_table(Proposal, len(items))
    table["key"], table["score"], table["anchor"] = items, scores, NONE
    return Ragged(starts, table)


@step
def propose(
    table: Table[Proposal], slots: Ints, start: int, end: int, item: int, score: float, anchor: int
) -> int:
    """Add to an item's score in `table[start:end]`, and return the new end."""
    slot = slot_of(item, slots, table, start, end)
    if slot == NONE:
        slot = slots[item] = end
        end += 1
        table[slot].key, table[slot].score, table[slot].best = item, 0, -1
    proposal = table[slot]
    proposal.score += score
    if score > proposal.best:
        proposal.anchor, proposal.best = anchor, score
    return end


def best_of(proposals: Proposals, eligibility: Eligibility, limit: int) -> Ints:
    """[request, place]: the best eligible items, then NONE."""
    picks = np.full((len(proposals.starts) - 1, limit), NONE, np.int32)
    pick(proposals, eligibility, limit, picks)
    return picks


@kernel
def pick(proposals: Proposals, eligibility: Eligibility, limit: int, picks: Ints) -> None:
    scores = np.empty(limit, np.float32)
    for request in range(len(picks)):
        items, held = picks[request][:limit], 0
        for n in range(proposals.starts[request], proposals.starts[request + 1]):
            proposal = proposals.values[n]
            if (held < limit or proposal.score > scores[-1]) and allowed(eligibility, request, proposal.key):
                held = keep_best(items, scores, held, proposal.key, float(proposal.score))
