"""A world made from nothing but a few numbers, and the catalog and the users that a shop would see of it."""

from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import polars as pl

from shelfwise.core.arrays import Floats, Ints
from shelfwise.core.errors import InputError
from shelfwise.core.settings import Settings
from shelfwise.evaluation.totals import Doubles
from shelfwise.simulation.draws import Draws, Numbers
from shelfwise.simulation.settings import Seed
from shelfwise.simulation.world import FAVOURITES, STAPLES, STYLES, Goods, People, World, drawn_styles

FAME_SPREAD, ACTIVITY_SPREAD = 1.5, 1.0  # standard deviations of the logs of sales and of trips
HUGE_USER_EVERY, HUGE_USER_ACTIVITY = 5000, 100  # such as resellers and shared accounts

DEPARTMENTS = ("Kitchen", "Garden", "Books", "Toys", "Audio", "Shoes", "Tools", "Pets", "Sports", "Bath")
ADJECTIVES = ("Classic", "Compact", "Deluxe", "Everyday", "Light", "Modern", "Rugged", "Soft", "Vintage")
NOUNS = ("set", "kit", "pack", "box", "edition", "bundle", "pair")
AGES = ("18-24", "25-34", "35-49", "50-64", "65+")
REGIONS = ("north", "east", "south", "west")


class Blueprint(Settings, frozen=True):
    """All that is needed to make the same world, and the same log, again."""

    events: Annotated[int, msgspec.Meta(ge=1, le=10**10)] = 100_000
    users: Annotated[int, msgspec.Meta(ge=1, le=10**8)] = 5_000
    items: Annotated[int, msgspec.Meta(ge=10, le=10**7)] = 2_000
    days: Annotated[int, msgspec.Meta(ge=1, le=3650)] = 91
    seed: Seed = 0

    @classmethod
    def read(cls, path: Path) -> "Blueprint":
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls)
        except msgspec.DecodeError as error:
            raise InputError(f"{path} is damaged ({error}). Generate the log again, or delete it.") from error


class Aisles:
    """Picks items in proportion to their fame. A `lot` is a number between 0 and 1."""

    def __init__(self, groups: Ints, fame: Floats) -> None:
        self._items = np.argsort(groups, kind="stable").astype(np.int32)
        weights = np.exp(FAME_SPREAD * fame.astype(np.float64))
        self._ends, self._sizes = weights[self._items].cumsum(), np.bincount(groups, weights)
        self._starts = self._sizes.cumsum() - self._sizes

    def anywhere(self, lots: Doubles) -> Ints:
        return self._at(lots * self._ends[-1])

    def within(self, groups: Numbers, lots: Doubles) -> Ints:
        return self._at(self._starts[groups] + lots * self._sizes[groups])

    def _at(self, points: Doubles) -> Ints:
        return self._items.take(self._ends.searchsorted(points), mode="clip")


def invented_world(blueprint: Blueprint) -> World:
    draws, items = Draws(blueprint.seed), np.arange(blueprint.items, dtype=np.int32)
    count = max(round(blueprint.items**0.5 / 2), FAVOURITES)
    # Categories differ in size, and the first items see to it that none is empty.
    groups = np.where(items < count, items, count * draws.uniform("group", items) ** 1.5).astype(np.int32)
    log_prices = 2.5 + 0.7 * draws.normal("group price", groups) + 0.5 * draws.normal("price", items)
    prices = (np.ceil(np.exp(log_prices)) - 0.01).round(2)
    goods = Goods.drawn(draws, _ids("item", items), prices, items, groups, draws.normal("fame", items))
    return World(draws, invented_people(draws, goods, blueprint.users), goods)


def invented_people(draws: Draws, goods: Goods, count: int) -> People:
    users, aisles = np.arange(count), Aisles(goods.groups, goods.fame)
    favourites = np.column_stack(
        [goods.groups[aisles.anywhere(draws.uniform("favourite", users, n))] for n in range(FAVOURITES)]
    )
    staples = np.column_stack(
        [
            aisles.within(favourites[:, n % FAVOURITES], draws.uniform("staple", users, n))
            for n in range(STAPLES)
        ]
    )
    activity = np.exp(ACTIVITY_SPREAD * draws.normal("activity", users))
    activity[HUGE_USER_EVERY // 5 :: HUGE_USER_EVERY] = HUGE_USER_ACTIVITY
    styles = drawn_styles(draws, "user style", users)
    return People(_ids("user", users), activity, favourites, goods.products[staples], styles)


def item_table(world: World) -> pl.DataFrame:
    """A brand hints at an item's style. Nothing tells its quality, or that it is bait."""
    goods, items = world.goods, np.arange(len(world.goods.ids))
    aisle, department = np.divmod(goods.groups, len(DEPARTMENTS))
    return pl.DataFrame(
        {
            "department": pl.Series(DEPARTMENTS).gather(department),
            "aisle": aisle + 1,
            "look": (goods.styles > 0) @ 2 ** np.arange(STYLES) + 1,
            "adjective": _any_of(ADJECTIVES, world.draws, "adjective", items),
            "noun": _any_of(NOUNS, world.draws, "noun", items),
            "number": items,
        }
    ).select(
        item_id=goods.ids,
        title=pl.format(
            "{} {} {} {}", "adjective", pl.col("department").str.to_lowercase(), "noun", "number"
        ),
        category=pl.format("{} {}", "department", "aisle"),
        brand=pl.format("Brand {}", "look"),
        price=pl.Series(goods.prices),
    )


def user_table(world: World) -> pl.DataFrame:
    """Age hints at a user's style. Region tells nothing."""
    people, users = world.people, np.arange(len(world.people.ids))
    ages = np.digitize(people.styles[:, 0] + world.draws.normal("age", users), [-1.4, -0.4, 0.5, 1.5])
    regions = _any_of(REGIONS, world.draws, "region", users)
    return pl.DataFrame({"user_id": people.ids, "age": pl.Series(AGES).gather(ages), "region": regions})


def _ids(prefix: str, numbers: Numbers) -> pl.Series:
    return f"{prefix}-" + pl.Series(numbers).cast(pl.String)


def _any_of(words: tuple[str, ...], draws: Draws, purpose: str, owners: Numbers) -> pl.Series:
    return pl.Series(words).gather(draws.below(len(words), purpose, owners))
