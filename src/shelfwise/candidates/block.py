"""A block of requests, and what the stages know about the people making them."""

from typing import NamedTuple

import numpy as np

from shelfwise.candidates.affinities import affinities_of
from shelfwise.candidates.alike import Reach, lookalikes
from shelfwise.candidates.eligibility import eligibility_of
from shelfwise.candidates.habits import summarise
from shelfwise.candidates.stock import Stock
from shelfwise.candidates.together import companions
from shelfwise.core.arrays import (
    Ints,
    Ragged,
    Table,
    blank_table,
    joined,
    lists_at,
    new_starts,
    no_lists,
)
from shelfwise.snapshot.log import Event
from shelfwise.snapshot.plan import Plan
from shelfwise.snapshot.snapshot import Snapshot

COMPANION_ANCHORS = 30
PAGE_REACH = Reach(anchors=5, tokens=2, best_sellers=10, newest=4)


class Requests(NamedTuple):
    users: Ints  # NONE for someone that the snapshot does not know
    later: Ragged[Table[Event]]  # their events since the snapshot, oldest first
    excluded: Ragged[Ints]

    @classmethod
    def of(cls, users: Ints) -> "Requests":
        return cls(users, Ragged(new_starts(len(users)), blank_table(Event, 0)), no_lists(len(users)))


class Block:
    """Each history is read once, here, for sources, features, rows and reasons alike."""

    def __init__(self, snapshot: Snapshot, plan: Plan, stock: Stock, requests: Requests) -> None:
        self.snapshot, self.plan, self.stock, self.users = snapshot, plan, stock, requests.users
        catalog = snapshot.catalog
        # Scratch space for `slot_of`, by item or by token.
        self.slots = np.empty(max(len(catalog.norms), len(catalog.tokens), 1), np.int32)
        histories = joined(lists_at(snapshot.histories, requests.users), requests.later)
        self.habits, self.shoppers = summarise(histories, self.slots)
        self.affinities = affinities_of(self.habits, catalog.item_tokens, self.slots)
        self.eligibility = eligibility_of(stock.offered, requests.excluded, self.habits, plan.repeats)
        self.together = companions(self.habits, snapshot.together, self.slots, COMPANION_ANCHORS)
        self.kindred = companions(self.habits, snapshot.kindred, self.slots, COMPANION_ANCHORS)
        self.alike = lookalikes(self.habits, stock, self.eligibility, self.slots, PAGE_REACH)

    def __len__(self) -> int:
        return len(self.users)
