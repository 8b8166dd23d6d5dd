"""What a virtual user does with a page: the chances, and one draw from them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.core.arrays import Flags, Longs
from shelfwise.core.durations import SECOND
from shelfwise.evaluation.totals import Doubles
from shelfwise.simulation.draws import Draws, Numbers
from shelfwise.simulation.world import World

# Not the composers' own slot weights, which would favour a composer for assuming them.
NEXT_ROW, NEXT_POSITION = 0.75, 0.8


class FollowUp(NamedTuple):
    chance: Callable[[Doubles], Doubles]  # after a click, given the satisfaction
    delay: int  # seconds after the impression


FOLLOW_UPS = {
    "detail_view": FollowUp(lambda felt: 0.3 + 0.5 * felt, 10),
    "save": FollowUp(lambda felt: 0.15 * felt, 40),
    "purchase": FollowUp(lambda felt: 0.4 * felt**2, 600),
    "thumbs_up": FollowUp(lambda felt: 0.2 * felt**2, 900),
    "dismiss": FollowUp(lambda felt: 0.3 * (1 - felt) ** 2, 1200),
}
DELAYS = {"impression": 0, "click": 5} | {name: own.delay for name, own in FOLLOW_UPS.items()}
ENGAGING = ("click", "detail_view", "save", "purchase", "thumbs_up")


class Reactions(NamedTuple):
    """By slot."""

    chances: dict[str, Doubles]  # of each type of event, position bias included
    happened: dict[str, Flags]
    satisfaction: Doubles


def look_chances(slots: pl.DataFrame) -> Doubles:
    return np.asarray(NEXT_ROW ** slots["row"].to_numpy() * NEXT_POSITION ** slots["position"].to_numpy())


def react(world: World, draws: Draws, day: int, users: Numbers, items: Numbers, looks: Doubles) -> Reactions:
    """No draw depends on the slot, so an item that two pages share meets the same luck on both."""
    appeal, satisfaction = world.opinions(users, items)
    keys = users, day, world.goods.products[items]
    chances = {"impression": looks, "click": looks * appeal}
    happened = {"impression": draws.uniform("impression", *keys) < looks}
    happened["click"] = happened["impression"] & (draws.uniform("click", *keys) < appeal)
    for name, follow_up in FOLLOW_UPS.items():
        chance = follow_up.chance(satisfaction)
        chances[name] = chances["click"] * chance
        happened[name] = happened["click"] & (draws.uniform(name, *keys) < chance)
    return Reactions(chances, happened, satisfaction)


def as_events(slots: pl.DataFrame, reactions: Reactions, asked_at: Longs) -> pl.DataFrame:
    """In time order, as an app would log them. `slots` also has `user_id` and `price`."""
    timed = slots.with_columns(
        seen_at=pl.lit(pl.Series(asked_at)) + (pl.col("row").cast(pl.Int64) + 1) * SECOND
    )
    parts = [
        timed.filter(flags).select(
            "user_id",
            "item_id",
            "request_id",
            "row",
            "position",
            timestamp=(pl.col("seen_at") + DELAYS[name] * SECOND).cast(pl.Datetime("us", "UTC")),
            type=pl.lit(name),
            probability=pl.when(name == "impression").then("probability"),
            price=pl.when(name == "purchase").then("price"),
        )
        for name, flags in reactions.happened.items()
    ]
    return pl.concat(parts).sort("timestamp", maintain_order=True)
