"""The last horizons of a log, and what each user took in them."""

from typing import NamedTuple

import numpy as np

from shelfwise.core.arrays import NONE, Floats, Ints, Longs, pair_keys
from shelfwise.core.kernels import first_at_least, kernel
from shelfwise.snapshot.clock import ages_of
from shelfwise.snapshot.log import Log


class Period(NamedTuple):
    number: int  # 0 is the latest
    start: int
    end: int  # just after it


class Outcomes(NamedTuple):
    users: Ints  # everyone who took something
    pairs: Longs  # sorted, from `pair_keys`
    grades: Floats  # of each pair, above 0 and up to 1

    def counts_of(self, users: Ints) -> Longs:
        """How many items each user took."""
        return np.diff(self.pairs.searchsorted(np.add.outer(users.astype(np.int64), [0, 1]) << 32)).ravel()

    def grades_of(self, users: Ints, items: Ints) -> Floats:
        """0 for what the user did not take."""
        grades = np.zeros(len(items), np.float32)
        _look_up(self.pairs, self.grades, users, np.ascontiguousarray(items), grades)
        return grades


def last_periods(times: Longs, horizon: int, count: int) -> list[Period]:
    """Up to `count` horizons on the shop's clock, latest first, with half a horizon left before them."""
    ages = ages_of(times, horizon)
    whole = min(count, int(ages.max(initial=0) - 0.5))
    firsts = [int((ages >= number + 1).sum()) for number in range(whole)]
    edges = [int(times[-1]) + 1, *times[firsts].tolist()] if firsts else []
    return [Period(number, edges[number + 1], edges[number]) for number in range(len(firsts))]


def outcomes_in(log: Log, period: Period) -> Outcomes:
    part = log.part(*log.times.searchsorted([period.start, period.end]))
    known = part.users != NONE
    pairs, pair_of = np.unique(pair_keys(part.users, part.events["item"])[known], return_inverse=True)
    # What was taken and sent back does not count.
    grades = np.bincount(pair_of, (part.events["grade"] * part.events["quantity"].clip(1))[known]).astype(
        np.float32
    )
    pairs = pairs[grades > 0]
    return Outcomes(np.unique(pairs >> 32).astype(np.int32), pairs, np.minimum(grades[grades > 0], 1))


@kernel
def _look_up(pairs: Longs, pair_grades: Floats, users: Ints, items: Ints, grades: Floats) -> None:
    """A user's items come in a run, so their few pairs are found once and then searched alone."""
    start = end = 0
    for n in range(len(items)):
        user = np.int64(users[n]) << 32
        if n == 0 or users[n] != users[n - 1]:
            start = first_at_least(pairs, 0, len(pairs), user)
            end = first_at_least(pairs, 0, len(pairs), user + (1 << 32))
        place = first_at_least(pairs, start, end, user | items[n])
        if place < end and pairs[place] == user | items[n]:
            grades[n] = pair_grades[place]
