"""The hard filters: the one definition of what a request may be shown."""

from typing import NamedTuple

import numpy as np

from shelfwise.candidates.habits import Habit
from shelfwise.core.arrays import Flags, Ints, Longs, Ragged, Table, joined, kept, owners_of
from shelfwise.core.kernels import first_at_least, step


class Eligibility(NamedTuple):
    offered: Flags  # by item, for everyone
    starts: Longs  # by request, into `barred`
    barred: Ints  # sorted within each request


def eligibility_of(
    offered: Flags, excluded: Ragged[Ints], habits: Ragged[Table[Habit]], repeats: bool
) -> Eligibility:
    """Bar what the caller excludes, what the user turned against and, without repeats, all they have had."""
    unwanted = habits.values["rejected"] == 1
    if not repeats:
        unwanted |= habits.values["times"] > 0
    own = kept(habits, unwanted)
    starts, items = joined(Ragged(own.starts, own.values["key"]), excluded)
    by_request = np.sort(owners_of(starts).astype(np.int64) << 32 | items)
    return Eligibility(offered, starts, by_request.astype(np.int32))


@step
def allowed(eligibility: Eligibility, request: int, item: int) -> bool:
    end = eligibility.starts[request + 1]
    place = first_at_least(eligibility.barred, eligibility.starts[request], end, item)
    offered: bool = eligibility.offered[item]
    return offered and (place == end or eligibility.barred[place] != item)
