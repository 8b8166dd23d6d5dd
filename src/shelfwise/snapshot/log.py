"""Events as kernels read them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.core.arrays import NONE, Ints, Longs, Table, blank_table
from shelfwise.core.events import NEGATIVE_TYPES
from shelfwise.core.kernels import step
from shelfwise.snapshot.plan import TICKS, Plan

GLANCES = ("view", "click", "detail_view")
GLANCE_INTEREST = 0.25  # against a deliberate act, such as a save
LEAST_GRADE = 0.05


class Event:
    item: int
    variant: int
    visit: int  # shared by the events of one order or session, or else of one user in one tick
    age: float  # in horizons, on the shop's clock; set by the snapshot
    grade: float  # up to 1 for the target action, 0 for a weaker one, -1 for one against the item
    interest: float  # what a weaker action shows, up to 1
    quantity: float
    price: float  # 0 where unknown


class Log(NamedTuple):
    """In time order."""

    times: Longs
    users: Ints  # NONE for a guest
    events: Table[Event]

    def part(self, start: int, end: int) -> "Log":
        return Log(self.times[start:end], self.users[start:end], self.events[start:end])

    def before(self, moment: int) -> "Log":
        return self.part(0, int(self.times.searchsorted(moment)))


def log_of(events: pl.DataFrame, plan: Plan) -> Log:
    kind, value = pl.col("type"), pl.col("value")
    stars = (value / plan.top_rating).clip(0, 1)
    against = kind.is_in(NEGATIVE_TYPES) | ((kind == "rating") & (stars <= 0.5)).fill_null(False)
    weak = kind.is_in(plan.weaker) & ~against
    stated = pl.when(kind == "rating").then(2 * stars - 1).when(kind.is_in(["watch", *GLANCES])).then(value)
    degree = stated.fill_null(1).clip(LEAST_GRADE, 1)
    fields = {
        "item": pl.col("item"),
        "variant": pl.col("variant"),
        "visit": _visit(plan),
        "grade": pl.when(against).then(-1).when(weak).then(0).otherwise(degree),
        "interest": pl.when(kind.is_in(GLANCES)).then(GLANCE_INTEREST).otherwise(1) * degree * weak,
        "quantity": pl.col("quantity").fill_null(1).clip(0, 1e6),
        "price": pl.col("price").fill_null(0).clip(0, 1e12),
    }
    columns = (
        events.lazy()
        .filter(kind != "impression")
        .with_row_index("place")
        .select("time", "user", **fields)
        .collect()
    )
    table = blank_table(Event, columns.height)
    for name in fields:
        table[name] = columns[name].to_numpy()
    return Log(np.array(columns["time"]), np.array(columns["user"]), table)


def _visit(plan: Plan) -> pl.Expr:
    """Number each visit by the place of its first event, so that later events never renumber it."""
    place, order, user = pl.col("place"), pl.col("order").cast(pl.Int64), pl.col("user")
    occasion = pl.coalesce(2 * order + 1, 2 * (pl.col("time") // (plan.horizon // TICKS)))
    alone = order.is_null() & (user == NONE)
    return pl.when(alone).then(place).otherwise(place.min().over(occasion * 2**32 + user))


@step
def visit_size(events: Table[Event], first: int, stop: int, direction: int) -> int:
    """How many events in a row, from `first` towards `stop`, belong to one visit."""
    n = first
    while n != stop and events[n].visit == events[first].visit:
        n += direction
    return abs(n - first)
