"""A history boiled down to what its user does with each item. Ages are in horizons."""

import math

from shelfwise.core.arrays import NONE, Ints, Ragged, Table, blank_table, new_starts, new_table
from shelfwise.core.kernels import kernel, slot_of, step
from shelfwise.snapshot.log import GLANCE_INTEREST, Event, visit_size
from shelfwise.snapshot.sales import NEVER

FAST_HALF_LIFE = 3.0
SLOW_HALF_LIFE = 16.0
PERIOD_DECAY = 0.85


class Visit:
    """The visit in hand, and what it weighs in each decayed sum."""

    number: int  # counted back from the user's latest, which is 0
    fast: float  # by age
    slow: float
    focus: float  # slow, over the root of its size: what is bought on a small trip is what it was made for
    period: int  # the horizon that it falls in; the next two count once in each
    period_focus: float
    period_order: float  # by the periods with a visit since


class Habit:
    key: int  # the item
    variant: int  # the latest
    opinion: int  # the latest
    rejected: int  # 1 if that is against it, or if the last event is and the grades don't add up to liking
    vouched: int  # 1 once a deliberate act for it has been met, going back in time
    balance: float  # grades for it less grades against it, by quantity
    pull: float  # the same with interest, decayed slowly: how far it speaks for the user's taste
    interest: float  # weaker actions, decayed quickly
    last_interest: float  # age
    times: float  # visits that took it
    last: float  # age
    first: float  # age
    last_visit: int
    first_visit: int
    quantity: float
    spent: float  # unit prices, summed
    fast: float  # the weights of the visits that took it
    slow: float
    focus: float
    period_focus: float
    period_order: float


class Shopper:
    visits: float
    last: float  # age
    purchases: float
    fast_purchases: float
    slow_purchases: float
    items: float
    priced_items: float
    log_prices: float
    fast: float  # the weights of all visits
    slow: float
    focus: float
    period_focus: float
    period_order: float


def summarise(histories: Ragged[Table[Event]], slots: Ints) -> tuple[Ragged[Table[Habit]], Table[Shopper]]:
    """Each history's habits, most recent first, and its totals."""
    requests = len(histories.starts) - 1
    habits = Ragged(new_starts(requests), new_table(Habit, len(histories.values)))
    shoppers = new_table(Shopper, requests)
    _summarise(histories, slots, blank_table(Visit, 1), habits, shoppers)
    return Ragged(habits.starts, habits.values[: habits.starts[-1]]), shoppers


@step
def _begin_visit(visit: Visit, shopper: Shopper, events: Table[Event], newest: int, stop: int) -> None:
    age = events[newest].age
    visit.number += 1
    visit.fast, visit.slow = 0.5 ** min(age / FAST_HALF_LIFE, 60), 0.5 ** min(age / SLOW_HALF_LIFE, 60)
    visit.focus = visit.slow / math.sqrt(visit_size(events, newest, stop, -1))
    shopper.visits += 1
    shopper.last = min(shopper.last, age)
    shopper.fast += visit.fast
    shopper.slow += visit.slow
    shopper.focus += visit.focus
    if int(age) != visit.period:
        visit.period, n = int(age), newest
        while n != stop and int(events[n].age) == visit.period:
            n -= 1
        visit.period_focus = visit.slow / math.sqrt(newest - n)
        visit.period_order = visit.period_order * PERIOD_DECAY if visit.number else 1.0
        shopper.period_focus += visit.period_focus
        shopper.period_order += visit.period_order


@step
def _count_purchase(habit: Habit, shopper: Shopper, visit: Visit, event: Event) -> None:
    if habit.times == 0:
        habit.last, habit.last_visit = event.age, visit.number
        shopper.items += 1
        if event.price > 0:
            shopper.priced_items += 1
            shopper.log_prices += math.log(event.price)
    if habit.times == 0 or int(habit.first) != visit.period:
        habit.period_focus += visit.period_focus
        habit.period_order += visit.period_order
    habit.first, habit.first_visit = event.age, visit.number
    habit.times += 1
    habit.spent += event.price
    habit.fast += visit.fast
    habit.slow += visit.slow
    habit.focus += visit.focus
    habit.pull += event.grade * visit.slow
    shopper.purchases += 1
    shopper.fast_purchases += visit.fast
    shopper.slow_purchases += visit.slow


@kernel
def _summarise(
    histories: Ragged[Table[Event]],
    slots: Ints,
    visits: Table[Visit],
    habits: Ragged[Table[Habit]],
    shoppers: Table[Shopper],
) -> None:
    events, table, visit = histories.values, habits.values, visits[0]
    for request in range(len(shoppers)):
        shopper = shoppers[request]
        newest = histories.starts[request + 1] - 1
        stop = histories.starts[request] - 1
        shopper.last, visit.number, visit.period = NEVER, NONE, NONE
        start = end = habits.starts[request]
        for n in range(newest, stop, -1):
            event = events[n]
            if n == newest or event.visit != events[n + 1].visit:
                _begin_visit(visit, shopper, events, n, stop)
            slot = slot_of(event.item, slots, table, start, end)
            if slot == NONE:
                slot = slots[event.item] = end
                end += 1
                table[slot].key = event.item
                table[slot].variant = event.variant
                table[slot].last_interest = NEVER
            habit = table[slot]
            habit.balance += event.grade * event.quantity
            habit.opinion = habit.opinion or event.opinion
            if event.grade > 0:
                habit.quantity += event.quantity
                if habit.times == 0 or habit.first_visit != visit.number:
                    _count_purchase(habit, shopper, visit, event)
            elif event.grade < 0:
                habit.rejected |= habit.times == 0 and not habit.vouched
                habit.pull += event.grade * visit.slow
            else:
                habit.vouched |= event.interest > GLANCE_INTEREST
                habit.interest += event.interest * visit.fast
                habit.last_interest = min(habit.last_interest, event.age)
                habit.pull += event.interest * visit.fast
        for n in range(start, end):
            habit = table[n]
            habit.rejected = habit.opinion < 0 if habit.opinion else habit.rejected & (habit.balance <= 0)
        habits.starts[request + 1] = end
