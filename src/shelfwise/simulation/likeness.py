"""A world around a real log. Each user's hidden taste is partly their history, and partly chance."""

import numpy as np
import polars as pl

from shelfwise.core.arrays import NONE, Ints
from shelfwise.core.events import NEGATIVE_TYPES
from shelfwise.core.kernels import grouped
from shelfwise.simulation.draws import Draws
from shelfwise.simulation.invented import invented_people
from shelfwise.simulation.world import FAVOURITES, STAPLES, STYLES, Goods, People, World
from shelfwise.snapshot.ledger import Ledger

FROM_HISTORY = 0.7  # the chance that a favourite or a staple is drawn from what the user has had
TIE = 0.6  # the correlation of style with history, and of fame with sales
SPARE_GROUPS = 12  # for items with no category


def world_around(ledger: Ledger, seed: int, newcomers: int) -> World:
    """A workspace that has no users gets `newcomers`."""
    draws = Draws(seed)
    liked = ledger.events.filter(~pl.col("type").is_in(NEGATIVE_TYPES))
    goods = _goods(draws, ledger.items, liked["item"].to_numpy())
    people = invented_people(draws, goods, ledger.users.height or newcomers)
    if ledger.users.height:
        people = people._replace(ids=ledger.users["user_id"])
    if (known := liked.filter(pl.col("user") != NONE)).height:
        people = _tied(draws, people, goods, np.array(known["user"]), known["item"].to_numpy())
    return World(draws, people, goods)


def _goods(draws: Draws, items: pl.DataFrame, taken: Ints) -> Goods:
    products = items["_product"].to_numpy()
    spare = pl.Series(draws.below(SPARE_GROUPS, "group", products)).cast(pl.String)
    names = items["category"].list.first().gather(products).fill_null("\t" + spare)
    groups = (names.rank("dense") - 1).cast(pl.Int32).to_numpy()
    sales = np.log1p(np.bincount(taken, minlength=len(products)))[products]
    fame = TIE * (sales - sales.mean()) / (sales.std() or 1) + _untied(draws.normal("fame", products))
    return Goods.drawn(draws, items["item_id"], items["price"].to_numpy(), products, groups, fame)


def _tied(draws: Draws, people: People, goods: Goods, users: Ints, items: Ints) -> People:
    everyone = np.arange(len(people.ids))[:, None]
    starts, places = grouped(users, len(everyone))
    counts = np.diff(starts)[:, None]

    def partly_own(purpose: str, width: int, values: Ints, otherwise: Ints) -> Ints:
        keys = everyone, np.arange(width)
        events = places.take(starts[:-1, None] + draws.below(counts, purpose, *keys), mode="clip")
        is_own = (counts > 0) & (draws.uniform(f"{purpose} kept", *keys) < FROM_HISTORY)
        return np.where(is_own, values[items[events]], otherwise)

    sums = np.column_stack([np.bincount(users, goods.styles[items, n], len(everyone)) for n in range(STYLES)])
    lengths = np.sqrt((sums**2).mean(axis=1, keepdims=True)).clip(1e-9)
    return people._replace(
        activity=(counts[:, 0] + 1) / (np.median(counts[counts > 0]) + 1),
        favourites=partly_own("own favourite", FAVOURITES, goods.groups, people.favourites),
        staples=partly_own("own staple", STAPLES, goods.products, people.staples),
        styles=(TIE * sums / lengths + _untied(people.styles)).astype(np.float32),
    )


def _untied(noise: np.ndarray) -> np.ndarray:
    return np.asarray((1 - TIE**2) ** 0.5 * noise)
