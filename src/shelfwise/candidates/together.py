"""Items that other people take with the user's own."""

from shelfwise.candidates.habits import Habit
from shelfwise.candidates.proposals import Proposals, propose, room_for_proposals
from shelfwise.core.arrays import Ints, Ragged, Table
from shelfwise.core.kernels import kernel
from shelfwise.snapshot.neighbours import NEIGHBOURS, Neighbour


def companions(
    habits: Ragged[Table[Habit]], neighbours: Ragged[Table[Neighbour]], slots: Ints, anchors: int
) -> Proposals:
    """The neighbours of the items that each user liked most recently."""
    found = room_for_proposals(len(habits.starts) - 1, anchors * NEIGHBOURS)
    _follow(habits, neighbours, slots, anchors, found)
    return found


@kernel
def _follow(
    habits: Ragged[Table[Habit]],
    neighbours: Ragged[Table[Neighbour]],
    slots: Ints,
    anchors: int,
    found: Proposals,
) -> None:
    for request in range(len(habits.starts) - 1):
        start = end = found.starts[request]
        for n in range(
            habits.starts[request], min(habits.starts[request] + anchors, habits.starts[request + 1])
        ):
            habit = habits.values[n]
            if habit.rejected or habit.pull <= 0:
                continue
            for m in range(neighbours.starts[habit.key], neighbours.starts[habit.key + 1]):
                neighbour = neighbours.values[m]
                score = neighbour.closeness * min(habit.pull, 1)
                end = propose(found.values, slots, start, end, neighbour.item, score, habit.variant)
        found.starts[request + 1] = end
