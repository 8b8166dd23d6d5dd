"""Business rules. They belong to no model, so they act at once, on every source and row."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
import polars as pl

from shelfwise.core.arrays import Flags, Floats, Ints, Ragged, starts_by
from shelfwise.core.conditions import column_named, matching
from shelfwise.core.durations import microseconds
from shelfwise.core.settings import Settings

Conditions = Annotated[tuple[str, ...], msgspec.Meta(max_length=1000)]
BOOST_RANGE = (1e-6, 1e6)


class Boost(Settings, frozen=True):
    where: Conditions
    factor: Annotated[float, msgspec.Meta(gt=0, le=1000)]


class Window(Settings, frozen=True):
    """Items that meet the conditions are offered from `start` until just before `end`."""

    where: Conditions
    start: datetime | None = None
    end: datetime | None = None

    def is_open(self, moment: int) -> bool:
        started = self.start is None or microseconds(self.start) <= moment
        return started and (self.end is None or moment < microseconds(self.end))


class BusinessConfig(Settings, frozen=True):
    only: Conditions = ()  # an item must meet all of these
    hide: Conditions = ()  # and none of these
    exclude: Annotated[tuple[str, ...], msgspec.Meta(max_length=100_000)] = ()  # item or group ids
    pins: Annotated[tuple[str, ...], msgspec.Meta(max_length=100)] = ()  # item ids, shown first
    caps: dict[str, Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]] = {}
    boosts: Annotated[tuple[Boost, ...], msgspec.Meta(max_length=1000)] = ()
    windows: Annotated[tuple[Window, ...], msgspec.Meta(max_length=1000)] = ()


class Cap(NamedTuple):
    most: int  # items with one value
    values: Ragged[Ints]  # by variant, numbered


class Policy(NamedTuple):
    """Business rules, worked out for one catalog at one moment."""

    gates: tuple[tuple[str, Flags], ...] = ()  # each filter's name, and the variants that pass it
    boosts: Floats | None = None  # by variant
    pins: Ints = np.empty(0, np.int32)  # variants
    caps: tuple[Cap, ...] = ()

    def plus(self, other: "Policy") -> "Policy":
        """Both hold. Each keeps its own gates and caps, so neither can loosen the other."""
        boosts = other.boosts if self.boosts is None else self.boosts
        if self.boosts is not None and other.boosts is not None:
            boosts = (self.boosts * other.boosts).clip(*BOOST_RANGE)
        return Policy(
            self.gates + other.gates, boosts, np.append(self.pins, other.pins), self.caps + other.caps
        )


def policy_of(rules: BusinessConfig, catalog: Callable[[], pl.DataFrame], moment: int) -> Policy:
    """`catalog` gives a ledger's items. It is not read where there are no rules."""
    if rules == BusinessConfig():
        return Policy()
    items = catalog()

    def meeting(*conditions: str) -> Flags:
        return matching(items, conditions).to_numpy()

    gates = [(f"only {condition}", meeting(condition)) for condition in rules.only]
    gates += [(f"hide {condition}", ~meeting(condition)) for condition in rules.hide]
    if rules.windows:
        covered = np.array([meeting(*window.where) for window in rules.windows])
        is_open = [window.is_open(moment) for window in rules.windows]
        gates.append(("outside its windows", np.asarray(~covered.any(axis=0) | covered[is_open].any(axis=0))))
    if rules.exclude:
        products = items.filter(pl.any_horizontal(pl.col("item_id", "group_id").is_in(rules.exclude)))[
            "_product"
        ]
        gates.append(("excluded", ~items["_product"].is_in(products.implode()).to_numpy()))
    boosts = np.ones(items.height, np.float32)
    for boost in rules.boosts:
        boosts[meeting(*boost.where)] *= boost.factor
    pins = [place for item in rules.pins if (place := items["item_id"].index_of(item)) is not None]
    caps = tuple(_cap(items, column_named(name, items.schema), most) for name, most in rules.caps.items())
    return Policy(
        tuple(gates), boosts.clip(*BOOST_RANGE) if rules.boosts else None, np.array(pins, np.int32), caps
    )


def _cap(items: pl.DataFrame, column: str, most: int) -> Cap:
    pairs = items[column].to_frame("value").with_row_index("variant")
    pairs = (
        (pairs.explode("value") if items.schema[column] == pl.List else pairs)
        .drop_nulls()
        .unique()
        .sort("variant")
    )
    starts = starts_by(pairs["variant"], items.height)
    return Cap(most, Ragged(starts, np.array(pairs["value"].rank("dense"), np.int32)))
