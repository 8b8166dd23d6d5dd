"""How far each user leans to each category, attribute value and title word."""

from shelfwise.candidates.habits import Habit
from shelfwise.core.arrays import NONE, Ints, Ragged, Table, blank_table, new_starts
from shelfwise.core.kernels import kernel, slot_of
from shelfwise.snapshot.sales import NEVER


class Affinity:
    key: int  # the token
    pull: float  # of the user's items that have it, summed
    last: float  # the age of their latest purchase with it
    items: float


def affinities_of(
    habits: Ragged[Table[Habit]], item_tokens: Ragged[Ints], slots: Ints
) -> Ragged[Table[Affinity]]:
    items = habits.values["key"]
    room = int((item_tokens.starts[1:][items] - item_tokens.starts[items]).sum())
    affinities = Ragged(new_starts(len(habits.starts) - 1), blank_table(Affinity, room))
    _pool(habits, item_tokens, slots, affinities)
    return affinities


@kernel
def _pool(
    habits: Ragged[Table[Habit]], item_tokens: Ragged[Ints], slots: Ints, affinities: Ragged[Table[Affinity]]
) -> None:
    table = affinities.values
    for request in range(len(habits.starts) - 1):
        start = end = affinities.starts[request]
        for n in range(habits.starts[request], habits.starts[request + 1]):
            habit = habits.values[n]
            for m in range(item_tokens.starts[habit.key], item_tokens.starts[habit.key + 1]):
                token = item_tokens.values[m]
                slot = slot_of(token, slots, table, start, end)
                if slot == NONE:
                    slot = slots[token] = end
                    end += 1
                    table[slot].key, table[slot].last = token, NEVER
                    table[slot].pull = table[slot].items = 0
                affinity = table[slot]
                affinity.pull += habit.pull
                affinity.last = min(affinity.last, habit.last if habit.times else NEVER)
                affinity.items += 1
        affinities.starts[request + 1] = end
