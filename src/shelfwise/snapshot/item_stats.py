"""What the ranker knows about an item, whoever is asking.

An item with few sales borrows from its kin: its product line, or else its category.
"""

import math

import numpy as np

from shelfwise.core.arrays import Floats, Ints, Table, blank_table, new_table
from shelfwise.core.kernels import kernel, step
from shelfwise.snapshot.sales import Sales


class ItemStats:
    # Shares of the shop's sales in each window, so that a busy week reads like a quiet one.
    day: float
    three_days: float
    week: float
    fortnight: float
    month: float
    quarter: float
    pace: float
    interest: float  # its share of weaker actions lately
    surge: float  # three days' share against the fortnight's
    trend: float  # the week's against the quarter's
    kin_spike: float  # the day's against the month's
    kin_surge: float
    kin_trend: float
    youth: float  # the month's part of all its sales
    first_sold: float  # age, or -1
    last_sold: float
    published: float  # age, or -1
    approval: float  # the mean grade
    repeat_rate: float  # the chance that a buyer's later visit takes it again
    loyalty: float  # the share of buyers who came back for it
    repeat_gap: float  # the usual time between repeats
    week_repeats: float  # the share of the week's sales that were repeats
    units: float  # per sale
    focus: float  # high for what is bought on its own
    log_price: float
    price_spread: float  # its standard deviation
    price_change: float  # the last days' prices against the usual one, as a logarithm
    kin_price_change: float
    kin_week_price_change: float


def item_stats(sales: Table[Sales], kin: Ints, published: Floats) -> Table[ItemStats]:
    stats = blank_table(ItemStats, len(sales))
    groups = new_table(Sales, int(kin.max(initial=0)) + 1)
    shop = new_table(Sales, 1)
    _pool(_columns(sales), kin, _columns(groups))
    _columns(shop)[0] = _columns(groups).sum(axis=0, dtype=np.float64)
    _describe(sales, kin, groups, shop, stats)
    stats["published"] = published
    return stats


def _columns(sales: Table[Sales]) -> Floats:
    return np.asarray(sales).view((np.float32, len(Sales.__annotations__)))


@kernel
def _pool(sales: Floats, kin: Ints, groups: Floats) -> None:
    for item in range(len(sales)):
        for field in range(sales.shape[1]):
            groups[kin[item], field] += sales[item, field]


@step
def _against(short: float, long: float, shop_short: float, shop_long: float) -> float:
    """A short window's sales against what a long one's predict."""
    return (short + 2) / (long * shop_short / max(shop_long, 1) + 2)


@step
def _shrunk(parts: tuple[float, float, float], wholes: tuple[float, float, float], strength: float) -> float:
    """The item's ratio, pulled towards its kin's, which is pulled towards the shop's."""
    kin = (parts[1] + strength * parts[2] / max(wholes[2], 1)) / (wholes[1] + strength)
    return (parts[0] + strength * kin) / (wholes[0] + strength)


@kernel
def _describe(
    sales: Table[Sales], kin_of: Ints, groups: Table[Sales], shops: Table[Sales], stats: Table[ItemStats]
) -> None:
    shop = shops[0]
    for n in range(len(sales)):
        item, kin, out = sales[n], groups[kin_of[n]], stats[n]
        out.day = item.day / max(shop.day, 1)
        out.three_days = item.three_days / max(shop.three_days, 1)
        out.week = item.week / max(shop.week, 1)
        out.fortnight = item.fortnight / max(shop.fortnight, 1)
        out.month = item.month / max(shop.month, 1)
        out.quarter = item.quarter / max(shop.quarter, 1)
        out.pace = item.pace / max(shop.pace, 1)
        out.interest = item.interest / max(shop.interest, 1)
        out.surge = _against(item.three_days, item.fortnight, shop.three_days, shop.fortnight)
        out.trend = _against(item.week, item.quarter, shop.week, shop.quarter)
        out.kin_spike = _against(kin.day, kin.month, shop.day, shop.month)
        out.kin_surge = _against(kin.three_days, kin.fortnight, shop.three_days, shop.fortnight)
        out.kin_trend = _against(kin.week, kin.quarter, shop.week, shop.quarter)
        out.youth = (item.month + 1) / (item.ever + 4)
        out.first_sold, out.last_sold = item.first if item.ever else -1, item.last

        sold, repeats = (item.ever, kin.ever, shop.ever), (item.repeats, kin.repeats, shop.repeats)
        out.approval = _shrunk(
            (item.grades, kin.grades, shop.grades), (item.graded, kin.graded, shop.graded), 5.0
        )
        out.repeat_rate = _shrunk(
            repeats, (item.second_chances, kin.second_chances, shop.second_chances), 100.0
        )
        out.loyalty = _shrunk(
            (item.loyal_buyers, kin.loyal_buyers, shop.loyal_buyers),
            (item.buyers, kin.buyers, shop.buyers),
            5.0,
        )
        out.repeat_gap = _shrunk((item.repeat_gaps, kin.repeat_gaps, shop.repeat_gaps), repeats, 2.0)
        out.week_repeats = _shrunk(
            (item.week_repeats, kin.week_repeats, shop.week_repeats), (item.week, kin.week, shop.week), 3.0
        )
        out.units = _shrunk((item.units, kin.units, shop.units), sold, 3.0)
        out.focus = _shrunk((item.focus, kin.focus, shop.focus), sold, 3.0)

        out.log_price = item.log_prices / max(item.priced, 1)
        out.price_spread = math.sqrt(max(item.squared_log_prices / max(item.priced, 1) - out.log_price**2, 0))
        out.price_change = item.fresh_log_prices / (item.fresh_priced + 1e-3)
        out.kin_price_change = kin.fresh_log_prices / (kin.fresh_priced + 1)
        out.kin_week_price_change = kin.week_log_prices / (kin.week_priced + 1)
