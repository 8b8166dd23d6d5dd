"""Who is asking, and what the snapshot does not know about them yet."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shelfwise.core.arrays import (
    NONE,
    Floats,
    Ints,
    Longs,
    Ragged,
    Table,
    blank_table,
    new_starts,
    no_lists,
    owners_of,
)
from shelfwise.core.kernels import best_first
from shelfwise.core.lists import joined, lists_at, lists_of
from shelfwise.snapshot.log import Event
from shelfwise.snapshot.profiles import Profiles
from shelfwise.snapshot.snapshot import Snapshot


class Requests(NamedTuple):
    users: Ints  # NONE for someone that the snapshot does not know
    later: Ragged[Table[Event]]  # their events that are not in their history in the snapshot, oldest first
    excluded: Ragged[Ints]
    profiles: Profiles | None = None  # in place of the snapshot's; request n is its user n
    seeds: Longs | None = None  # for exploration, which is off without them
    context: Floats | None = None  # [request, n]: codes of the plan's context, in place of the occasion's
    may_repeat: bool = False  # whatever the plan says, as when the caller has named the items

    @classmethod
    def of(cls, users: Ints) -> "Requests":
        return cls(users, Ragged(new_starts(len(users)), blank_table(Event, 0)), no_lists(len(users)))

    @classmethod
    def one(cls, user: int | None) -> "Requests":
        return cls.of(np.array([NONE if user is None else user], np.int32))

    @classmethod
    def stacked(cls, singles: Sequence["Requests"]) -> "Requests":
        """Requests of one each, with seeds. One that has its own profile must be alone."""
        if len(singles) == 1:
            return singles[0]
        return cls(
            np.concatenate([own.users for own in singles]),
            lists_of([own.later.values for own in singles]),
            lists_of([own.excluded.values for own in singles]),
            seeds=np.concatenate([own.seeds for own in singles if own.seeds is not None]),
        )

    def without(self, items: Ragged[Ints]) -> "Requests":
        return self._replace(excluded=joined(self.excluded, items))

    def histories(self, snapshot: Snapshot) -> Ragged[Table[Event]]:
        starts, events = joined(lists_at(snapshot.histories, self.users), self.later)
        if len(self.later.values) and self.later.values["age"].any():  # Some arrived late.
            events = events.take(best_first(events["age"], owners_of(starts)))
        return Ragged(starts, events)
