"""The hard filters: the one definition of what a request may be shown."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np

from shelfwise.candidates.habits import Habit
from shelfwise.core.arrays import Flags, Ints, Longs, Ragged, Table, owners_of, pair_keys
from shelfwise.core.kernels import first_at_least, step
from shelfwise.core.lists import joined, kept

AVOIDED, HAD = "excluded by the profile", "already had"


class Eligibility(NamedTuple):
    offered: Flags  # by item, for everyone
    starts: Longs  # by request, into `barred`
    barred: Ints  # sorted within each request


def bars_of(
    habits: Ragged[Table[Habit]], avoided: Ragged[Ints], excluded: Ragged[Ints], repeats: bool
) -> dict[str, Ragged[Ints]]:
    """The filters that differ from user to user: each one's name, and the items that it bars."""

    def own(flagged: Flags) -> Ragged[Ints]:
        starts, table = kept(habits, flagged)
        return Ragged(starts, table["key"])

    bars = {AVOIDED: avoided, "disliked or returned": own(habits.values["rejected"] == 1)}
    if not repeats:
        bars[HAD] = own(habits.values["times"] > 0)
    return bars | {"shown earlier": excluded}


def eligibility_of(offered: Flags, bars: Iterable[Ragged[Ints]]) -> Eligibility:
    starts, items = reduce(joined, bars)
    by_request = np.sort(pair_keys(owners_of(starts), items))
    return Eligibility(offered, starts, by_request.astype(np.int32))


@step
def allowed(eligibility: Eligibility, request: int, item: int) -> bool:
    end = eligibility.starts[request + 1]
    place = first_at_least(eligibility.barred, eligibility.starts[request], end, item)
    offered: bool = eligibility.offered[item]
    return offered and (place == end or eligibility.barred[place] != item)
