"""Events as kernels read them. A whole log and one user's last click are read by the same code."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from shelfwise.core.arrays import NONE, Floats, Ints, Longs, Table, blank_table
from shelfwise.core.events import NEGATIVE_TYPES, OPINIONS
from shelfwise.core.ids import Prints
from shelfwise.core.kernels import kernel, mixed, step
from shelfwise.core.threads import in_stretches
from shelfwise.snapshot.ledger import NO_ORDER, prints_or_none
from shelfwise.snapshot.plan import TICKS, Plan, counted_as, fit_top_rating, ratings_in

GLANCES = ("view", "click", "detail_view")
GLANCE_INTEREST = 0.25  # against a deliberate act, such as a save
PEEK = np.float32(0.1)  # someone who watched less of it has not had it
LEAST_GRADE = np.float32(0.05)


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
    sessions: Prints  # of a guest, or NO_ORDER

    def part(self, start: int, end: int) -> "Log":
        return Log._make(column[start:end] for column in self)

    def before(self, moment: int) -> "Log":
        return self.part(0, int(self.times.searchsorted(moment)))


class Stated(NamedTuple):
    """What events say, column by column, with NaN for a number that they leave out."""

    time: Longs
    user: Ints
    item: Ints
    variant: Ints
    type: Ints  # a place in a list of types
    order: Prints  # of its order or else its session, or NO_ORDER
    value: Floats
    quantity: Floats
    price: Floats


class Meaning:
    """What a type of event means under one plan."""

    is_against: int
    is_target: int
    is_rating: int
    is_watch: int
    is_glance: int
    opinion: int


def log_of(events: pl.DataFrame, plan: Plan) -> Log:
    """Of a ledger's events."""
    types = sorted(events["type"].unique().cast(pl.String))
    codes = pl.col("type").cast(pl.Enum(types)).to_physical().cast(pl.Int32)
    plan = replace(plan, top_rating=plan.top_rating or fit_top_rating(ratings_in(events)))
    log = Log(
        np.empty(events.height, np.int64),
        np.empty(events.height, np.int32),
        blank_table(Event, events.height),
        prints_or_none(events["session"]),
    )

    def read(stretch: slice) -> None:
        columns = events[stretch].with_columns(type=codes).select(Stated._fields)
        stated = Stated(*(column.to_numpy(writable=True) for column in columns))
        part = log.part(stretch.start, stretch.stop)
        part.times[:], part.users[:] = stated.time, stated.user
        _read_into(part.events, stated, types, plan, stretch.start)

    in_stretches(read, events.height)
    return log


def events_of(stated: Stated, types: Sequence[str], plan: Plan) -> Table[Event]:
    if not plan.top_rating and "rating" in types:
        plan = replace(plan, top_rating=fit_top_rating(stated.value[stated.type == types.index("rating")]))
    _read_into(events := blank_table(Event, len(stated.time)), stated, types, plan, 0)
    return events


def _read_into(events: Table[Event], stated: Stated, types: Sequence[str], plan: Plan, start: int) -> None:
    meanings = _meanings(tuple(types), plan.target)
    _read(stated, meanings, np.float32(plan.top_rating or 1), plan.horizon // TICKS, start, events)


@lru_cache(256)
def _meanings(types: tuple[str, ...], target: str) -> Table[Meaning]:
    meanings = blank_table(Meaning, len(types))
    meanings["is_against"] = [name in NEGATIVE_TYPES for name in types]
    meanings["is_target"] = [name in counted_as(target) for name in types]
    meanings["is_rating"] = [name == "rating" for name in types]
    meanings["is_watch"] = [name == "watch" for name in types]
    meanings["is_glance"] = [name in GLANCES for name in types]
    meanings["opinion"] = [OPINIONS.get(name, 0) for name in types]
    return meanings


@step
def _within(value: float, least: float, most: float, missing: float) -> float:
    return missing if np.isnan(value) else min(max(value, least), most)


@kernel
def _read(
    stated: Stated,
    meanings: Table[Meaning],
    top_rating: np.float32,
    tick: int,
    start: int,
    events: Table[Event],
) -> None:
    for n in range(len(events)):
        event, meaning, value = events[n], meanings[stated.type[n]], stated.value[n]
        stars = value / top_rating
        said = 2 * stars - 1 if meaning.is_rating else value if meaning.is_watch or meaning.is_glance else 1
        degree = _within(said, float(LEAST_GRADE), 1, 1)
        if meaning.is_against or (meaning.is_rating and stars <= 0.5):
            event.grade, event.interest = -1, 0
        elif meaning.is_target and not (meaning.is_watch and value < PEEK):
            event.grade, event.interest = degree, 0
        else:
            event.grade, event.interest = 0, degree * (GLANCE_INTEREST if meaning.is_glance else 1)
        event.item, event.variant, event.opinion = stated.item[n], stated.variant[n], meaning.opinion
        event.quantity = _within(stated.quantity[n], 0, 1e6, 1)
        event.price = _within(stated.price[n], 0, 1e12, 0)
        # The tick splits a session too, since some are cookies that last for months.
        stands_alone = stated.user[n] == NONE and stated.order[n] == NO_ORDER
        event.visit = start + n if stands_alone else mixed(stated.order[n], stated.time[n] // tick) >> 33


@step
def visit_size(events: Table[Event], first: int, stop: int, direction: int) -> int:
    """How many events in a row, from `first` towards `stop`, belong to one visit."""
    n = first
    while n != stop and events[n].visit == events[first].visit:
        n += direction
    return abs(n - first)
