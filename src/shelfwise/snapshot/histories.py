"""A log's events by user, oldest first. All guests share a last history."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from shelfwise.core.arrays import NONE, Floats, Ints, Ragged, Table, blank_table, lengths_of, starts_of
from shelfwise.core.kernels import grouped, kernel
from shelfwise.core.lists import lists_at
from shelfwise.core.threads import in_stretches
from shelfwise.snapshot.log import Event, Log

Histories = Ragged[Table[Event]]

COPIED_AT_ONCE = 2**21


class ByUser:
    """It holds only the events' places, so that a large log need not be copied whole."""

    def __init__(self, log: Log, ages: Floats, users: int) -> None:
        self._events, self._ages = log.events, ages
        self._places = grouped(np.where(log.users == NONE, np.int32(users), log.users), users + 1)

    def all(self) -> Histories:
        return self._copied(self._places)

    def only(self, users: Ints) -> Histories:
        """Everyone else's is empty. `users` must rise."""
        lengths = lengths_of(self._places.starts)
        chosen = np.zeros_like(lengths)
        chosen[users] = lengths[users]
        return self._copied(Ragged(starts_of(chosen), lists_at(self._places, users).values))

    def in_runs(self) -> Iterator[Histories]:
        """All of them, a run of users at a time."""
        starts, places = self._places
        firsts = starts.searchsorted(np.arange(COPIED_AT_ONCE, len(places), COPIED_AT_ONCE))
        for first, stop in pairwise(np.union1d(firsts, [0, len(starts) - 1])):
            own = starts[first : stop + 1]
            yield self._copied(Ragged(own - own[0], places[own[0] : own[-1]]))

    def _copied(self, places: Ragged[Ints]) -> Histories:
        copies = blank_table(Event, len(places.values))
        in_stretches(
            lambda own: _copy(self._events, self._ages, places.values[own], copies[own]), len(copies)
        )
        return Ragged(places.starts, copies)


@kernel
def _copy(events: Table[Event], ages: Floats, places: Ints, copies: Table[Event]) -> None:
    for n in range(len(places)):
        copies[n] = events[places[n]]
        copies[n].age = ages[places[n]]
