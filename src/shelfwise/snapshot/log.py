"""Events as kernels read them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.core.arrays import NONE, Ints, Longs, Table, blank_table
from shelfwise.core.events import NEGATIVE_TYPES
from shelfwise.core.kernels import step
from shelfwise.snapshot.plan import TICKS, Plan, counted_as, fit_top_rating

GLANCES = ("view", "click", "detail_view")
GLANCE_INTEREST = 0.25  # against a deliberate act, such as a save
OPINIONS = {"thumbs_down": -1, "dismiss": -1, "thumbs_up": 1, "two_thumbs_up": 2}
PEEK = 0.1  # someone who watched less of it has not had it
LEAST_GRADE = 0.05


class Event:
    item: int
    variant: int
    visit: int  # shared by one user's events in one tick, and in one order or session if they have it
    age: float  # in horizons, on the shop's clock; set by the snapshot
    grade: float  # up to 1 for the target action, 0 for a weaker one, -1 for one against the item
    interest: float  # what a weaker action shows, up to 1
    opinion: int  # of OPINIONS, or 0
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
    stars = (value / (plan.top_rating or fit_top_rating(events) or 1)).clip(0, 1)
    against = kind.is_in(NEGATIVE_TYPES) | ((kind == "rating") & (stars <= 0.5)).fill_null(False)
    peek = ((kind == "watch") & (value < PEEK)).fill_null(False)
    weak = (peek | ~kind.is_in(counted_as(plan.target))) & ~against
    stated = pl.when(kind == "rating").then(2 * stars - 1).when(kind.is_in(["watch", *GLANCES])).then(value)
    degree = stated.fill_null(1).clip(LEAST_GRADE, 1)
    fields = {
        "item": pl.col("item"),
        "variant": pl.col("variant"),
        "visit": _visit(plan, events["order"].is_not_null().any()),
        "grade": pl.when(against).then(-1).when(weak).then(0).otherwise(degree),
        "interest": pl.when(kind.is_in(GLANCES)).then(GLANCE_INTEREST).otherwise(1) * degree * weak,
        "opinion": pl.sum_horizontal((kind == name) * opinion for name, opinion in OPINIONS.items()),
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


def _visit(plan: Plan, has_orders: bool) -> pl.Expr:
    """Number each visit by the place of its first event, so that later events never renumber it."""
    place, order, user = pl.col("place"), pl.col("order"), pl.col("user")
    # The tick splits a session too, since some are cookies that last for months.
    occasion = pl.col("time") // (plan.horizon // TICKS) * 2**32 + user
    first = place.min().over(occasion, order) if has_orders else place.min().over(occasion)
    return pl.when(order.is_null() & (user == NONE)).then(place).otherwise(first)


@step
def visit_size(events: Table[Event], first: int, stop: int, direction: int) -> int:
    """How many events in a row, from `first` towards `stop`, belong to one visit."""
    n = first
    while n != stop and events[n].visit == events[first].visit:
        n += direction
    return abs(n - first)
