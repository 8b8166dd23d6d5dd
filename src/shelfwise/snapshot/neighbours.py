"""Items that go together, from the baskets or the histories that they share."""

import math
from typing import NamedTuple

import numpy as np

from shelfwise.core.arrays import NONE, Ints, Ragged, Table, blank_table, new_starts, owners_of
from shelfwise.core.kernels import grouped, keep_best, kernel
from shelfwise.snapshot.log import Event

NEIGHBOURS = 20
OLDEST = 13.0  # horizons
LARGEST_GROUP = 40  # pairs grow with its square, and a huge basket says little about any of them
FEWEST_SHARED = 2
SHRINK = 10.0


class Neighbour:
    item: int
    closeness: float  # cosine, shrunk where it rests on few groups


class Groups(NamedTuple):
    """Baskets, or users' tastes, as sets of items."""

    members: Ragged[Ints]  # by group
    memberships: Ragged[Ints]  # by item


def groups_in(
    histories: Ragged[Table[Event]],
    items: int,
    by_visit: bool,
    oldest: float = OLDEST,
    largest: int = LARGEST_GROUP,
) -> Groups:
    """What each visit took, or all that each user liked: the latest `largest` items of it."""
    members = Ragged(np.empty(len(histories.values) + 1, np.int64), np.empty(len(histories.values), np.int32))
    count = _group_latest(histories, by_visit, oldest, largest, np.full(items, NONE, np.int32), members)
    members = Ragged(members.starts[: count + 1], members.values[: members.starts[count]])
    places = grouped(members.values, items)
    return Groups(members, Ragged(places.starts, owners_of(members.starts).take(places.values)))


def neighbours_in(groups: Groups) -> Ragged[Table[Neighbour]]:
    """Each item's closest companions, closest first."""
    members, memberships = groups
    sizes = np.diff(memberships.starts).astype(np.int32)
    items = len(sizes)
    found = Ragged(
        new_starts(items), blank_table(Neighbour, NEIGHBOURS * int((sizes >= FEWEST_SHARED).sum()))
    )
    _closest(members, memberships, sizes, np.zeros(items, np.int32), np.empty(items + 1, np.int32), found)
    return Ragged(found.starts, found.values[: found.starts[-1]])


@kernel
def _group_latest(
    histories: Ragged[Table[Event]],
    by_visit: bool,
    oldest: float,
    largest: int,
    seen_in: Ints,
    members: Ragged[Ints],
) -> int:
    """Write the distinct items of each group, and return the number of groups."""
    starts, events = histories
    group = end = members.starts[0] = 0
    for user in range(len(starts) - 1):
        for n in range(starts[user + 1] - 1, starts[user] - 1, -1):
            event = events[n]
            if event.age > oldest:
                break
            if n == starts[user + 1] - 1 or (by_visit and event.visit != events[n + 1].visit):
                group += 1
                members.starts[group] = end
            if seen_in[event.item] == group or (by_visit and event.grade == 0):
                continue
            # Going back in time, a return is met first, and keeps its purchase out.
            seen_in[event.item] = group
            if event.grade >= 0 and end - members.starts[group - 1] < largest:
                members.values[end] = event.item
                end = members.starts[group] = end + 1
    return group


@kernel
def _closest(
    members: Ragged[Ints],
    memberships: Ragged[Ints],
    sizes: Ints,
    shared: Ints,
    met: Ints,
    found: Ragged[Table[Neighbour]],
) -> None:
    best, closeness = np.empty(NEIGHBOURS, np.int32), np.empty(NEIGHBOURS, np.float32)
    for item in range(len(sizes)):
        held = count = 0
        if sizes[item] >= FEWEST_SHARED:
            for n in range(memberships.starts[item], memberships.starts[item + 1]):
                group = memberships.values[n]
                for m in range(members.starts[group], members.starts[group + 1]):
                    other = members.values[m]
                    met[count] = other
                    count += shared[other] == 0
                    shared[other] += 1
        for n in range(count):
            other = met[n]
            if shared[other] >= FEWEST_SHARED and other != item:
                cosine = shared[other] / (math.sqrt(float(sizes[item]) * sizes[other]) + SHRINK)
                held = keep_best(best, closeness, held, other, cosine)
            shared[other] = 0
        for n in range(held):
            neighbour = found.values[found.starts[item] + n]
            neighbour.item, neighbour.closeness = best[n], closeness[n]
        found.starts[item + 1] = found.starts[item] + held
