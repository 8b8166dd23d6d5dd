"""What a live request would bring to a snapshot: the user's events since, or all of the session's."""

import numpy as np

from shelfwise.core.arrays import NONE, Ints, Longs, Ragged, Table, pair_keys
from shelfwise.core.ids import Prints
from shelfwise.core.lists import lists_at
from shelfwise.evaluation.periods import Period
from shelfwise.snapshot.clock import Clock
from shelfwise.snapshot.ledger import NO_ORDER
from shelfwise.snapshot.log import Event, Log


class Since:
    """For requests in a period, whose start the snapshot is of. If `frozen`, nothing of the period counts."""

    def __init__(self, log: Log, period: Period, clock: Clock, frozen: bool) -> None:
        log = log.before(period.start if frozen else period.end)
        [places] = (
            (log.sessions != NO_ORDER) | ((log.users != NONE) & (log.times >= period.start))
        ).nonzero()
        self._times, self._sessions = log.times[places], np.union1d(log.sessions[places], np.uint64(NO_ORDER))
        people = self.people_of(log.users[places], log.sessions[places])
        order = np.argsort(people, kind="stable")
        self._keys, self._events = pair_keys(people[order], order), log.events.take(places[order])
        self._events["age"] = clock.ages_at(self._times[order])

    def people_of(self, users: Ints, sessions: Prints) -> Longs:
        """The user, or below NONE a session that has events here."""
        places = self._sessions.searchsorted(sessions)
        is_known = self._sessions.take(places, mode="clip") == sessions
        return np.where(users == NONE, NONE - places * is_known, users)

    def events_before(self, people: Longs, moments: Longs) -> Ragged[Table[Event]]:
        ends = self._times.searchsorted(moments)
        bounds = self._keys.searchsorted(
            np.column_stack([pair_keys(people, 0 * ends), pair_keys(people, ends)])
        )
        return lists_at(Ragged(bounds.ravel(), self._events), np.arange(0, bounds.size, 2))
