"""What this user has done with this item."""

import math

from shelfwise.candidates.habits import Habit, Shopper
from shelfwise.candidates.slate import Slate
from shelfwise.core.arrays import NONE, Ints, Table, new_table
from shelfwise.core.kernels import kernel
from shelfwise.snapshot.item_stats import ItemStats
from shelfwise.snapshot.sales import NEVER


class HabitFeatures:
    times: float
    last: float
    first: float
    visits_since: float
    fast_rate: float  # the share of the user's visits that took it, by each weight of a visit
    slow_rate: float
    focus_rate: float
    period_focus_rate: float
    period_order_rate: float
    rate_since_first: float  # that share since they found it, pulled towards the item's own repeat rate
    fast_share: float  # its share of the user's purchases
    slow_share: float
    settled_share: float  # the same, where a first try counts only as far as others came back
    settled_rate: float  # likewise for periods, and leaning with the item's trend
    due: float  # the time since the last, in their usual gaps, or in the item's where they took it once
    trip_focus: float  # high where they take it on small trips
    quantity: float  # per purchase
    bargain: float  # what they paid against the price now, as a logarithm
    dearer: float  # the item's usual price against the user's, as a logarithm
    interest: float
    last_interest: float


def habit_features(slate: Slate) -> Table[HabitFeatures]:
    block, features = slate.block, new_table(HabitFeatures, len(slate))
    _describe(slate.requests, slate.habit, slate.stats, block.habits.values, block.shoppers, features)
    return features


@kernel
def _describe(
    requests: Ints,
    places: Ints,
    stats: Table[ItemStats],
    habits: Table[Habit],
    shoppers: Table[Shopper],
    features: Table[HabitFeatures],
) -> None:
    for n in range(len(features)):
        out, item, shopper = features[n], stats[n], shoppers[requests[n]]
        out.last = out.first = out.visits_since = out.last_interest = NEVER
        if shopper.priced_items:
            out.dearer = item.log_price - shopper.log_prices / shopper.priced_items
        if places[n] == NONE:
            continue
        habit = habits[places[n]]
        out.interest, out.last_interest = habit.interest, habit.last_interest
        if habit.times == 0:
            continue
        out.times = habit.times
        out.last = habit.last
        out.first = habit.first
        out.visits_since = habit.last_visit
        out.fast_rate = habit.fast / (shopper.fast + 1)
        out.slow_rate = habit.slow / (shopper.slow + 1)
        out.focus_rate = habit.focus / (shopper.focus + 0.5)
        out.period_focus_rate = habit.period_focus / (shopper.period_focus + 0.3)
        out.period_order_rate = habit.period_order / (shopper.period_order + 1)
        out.rate_since_first = (habit.times - 1 + 4 * item.repeat_rate) / (habit.first_visit + 4)
        out.fast_share = habit.fast / (shopper.fast_purchases + 10)
        out.slow_share = habit.slow / (shopper.slow_purchases + 10)
        settled = (habit.times - 1 + item.loyalty) / habit.times
        out.settled_share = settled * (out.fast_share + out.slow_share)
        out.settled_rate = (
            settled * (out.period_focus_rate + out.period_order_rate) * math.sqrt(math.sqrt(item.trend))
        )
        gap = (habit.first - habit.last) / (habit.times - 1) if habit.times > 1 else item.repeat_gap
        out.due = habit.last / (gap + 0.1)
        out.trip_focus = habit.focus / habit.slow
        out.quantity = habit.quantity / habit.times
        if habit.spent > 0:
            out.bargain = math.log(habit.spent / habit.times) - item.log_price - item.price_change
