"""How far each user leans to each category, attribute value and title word."""

from typing import Any

from shelfwise.candidates.habits import Habit
from shelfwise.core.arrays import NONE, Ints, Ragged, Table, blank_table, new_starts
from shelfwise.core.kernels import kernel, slot_of, step
from shelfwise.snapshot.sales import NEVER


class Affinity:
    key: int  # the token
    pull: float  # of the user's items that have it, summed
    last: float  # the age of their latest purchase with it
    items: float


def affinities_of(
    habits: Ragged[Table[Any]],
    item_tokens: Ragged[Ints],
    chosen: Ragged[Ints],
    chosen_pull: float,
    slots: Ints,
) -> Ragged[Table[Affinity]]:
    """Of habits, or of what was seen. `chosen` has the tokens that each user's profile names."""
    room = _token_count(habits.values, item_tokens) + len(chosen.values)
    affinities = Ragged(new_starts(len(habits.starts) - 1), blank_table(Affinity, room))
    _pool(habits, item_tokens, chosen, chosen_pull, slots, affinities)
    return affinities


@kernel
def _token_count(habits: Table[Habit], item_tokens: Ragged[Ints]) -> int:
    count = 0
    for n in range(len(habits)):
        count += item_tokens.starts[habits[n].key + 1] - item_tokens.starts[habits[n].key]
    return count


@step
def _add(
    table: Table[Affinity], slots: Ints, start: int, end: int, token: int, pull: float, last: float
) -> int:
    slot = slot_of(token, slots, table, start, end)
    if slot == NONE:
        slot = slots[token] = end
        end += 1
        table[slot].key, table[slot].last, table[slot].pull, table[slot].items = token, NEVER, 0, 0
    affinity = table[slot]
    affinity.pull += pull
    affinity.last = min(affinity.last, last)
    affinity.items += 1
    return end


@kernel
def _pool(
    habits: Ragged[Table[Habit]],
    item_tokens: Ragged[Ints],
    chosen: Ragged[Ints],
    chosen_pull: float,
    slots: Ints,
    affinities: Ragged[Table[Affinity]],
) -> None:
    table = affinities.values
    for request in range(len(habits.starts) - 1):
        start = end = affinities.starts[request]
        for n in range(habits.starts[request], habits.starts[request + 1]):
            habit = habits.values[n]
            last = habit.last if habit.times else NEVER
            for m in range(item_tokens.starts[habit.key], item_tokens.starts[habit.key + 1]):
                end = _add(table, slots, start, end, item_tokens.values[m], float(habit.pull), last)
        for m in range(chosen.starts[request], chosen.starts[request + 1]):
            end = _add(table, slots, start, end, chosen.values[m], chosen_pull, 1.0)
        affinities.starts[request + 1] = end
