"""What is true of virtual users and of items. No engine is ever given any of it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shelfwise.core.arrays import Flags, Floats, Ints
from shelfwise.evaluation.totals import Doubles
from shelfwise.simulation.draws import Draws, Numbers

STYLES, FAVOURITES, STAPLES = 4, 3, 4
BAIT_SHARE = 0.08

# All of these are in log odds.
FAVOURITE_PULL, STYLE_PULL, STAPLE_PULL, QUIRK_PULL = 1.2, 0.7, 1.5, 0.5
USUAL_APPEAL, FAME_PULL, BAIT_LURE = -3.6, 0.5, 1.5
USUAL_SATISFACTION, QUALITY_PULL, BAIT_LETDOWN = -0.8, 0.7, 3.0


class Goods(NamedTuple):
    """By item. The variants of a product differ only in id and price."""

    ids: pl.Series
    prices: Doubles  # NaN where unknown
    products: Ints  # the item that stands for it
    groups: Ints  # its category
    fame: Floats  # this and the next two are about standard normal
    quality: Floats
    styles: Floats  # [item, STYLES]
    is_bait: Flags

    @classmethod
    def drawn(
        cls, draws: Draws, ids: pl.Series, prices: Doubles, products: Ints, groups: Ints, fame: Doubles
    ) -> "Goods":
        return cls(
            ids,
            prices,
            products,
            groups,
            fame.astype(np.float32),
            quality=draws.normal("quality", products).astype(np.float32),
            styles=drawn_styles(draws, "item style", products),
            is_bait=draws.uniform("bait", products) < BAIT_SHARE,
        )


class People(NamedTuple):
    """By user."""

    ids: pl.Series
    activity: Doubles  # 1 for a typical user
    favourites: Ints  # [user, FAVOURITES]: groups
    staples: Ints  # [user, STAPLES]: products
    styles: Floats  # [user, STYLES]


class Opinions(NamedTuple):
    appeal: Doubles  # the chance of a click, once the item is looked at
    satisfaction: Doubles  # from 0 to 1, and felt only after the click


@dataclass(frozen=True)
class World:
    """Users and items are numbered by their places in `people` and `goods`."""

    draws: Draws
    people: People
    goods: Goods

    def opinions(self, users: Numbers, items: Numbers) -> Opinions:
        liking, goods = self._liking(users, items), self.goods
        fame, quality, is_bait = goods.fame[items], goods.quality[items], goods.is_bait[items]
        return Opinions(
            chance_of(USUAL_APPEAL + liking + FAME_PULL * fame + BAIT_LURE * is_bait),
            chance_of(USUAL_SATISFACTION + liking + QUALITY_PULL * quality - BAIT_LETDOWN * is_bait),
        )

    def _liking(self, users: Numbers, items: Numbers) -> Doubles:
        people, goods, products = self.people, self.goods, self.goods.products[items]
        style = np.einsum("ij,ij->i", people.styles.take(users, 0), goods.styles.take(items, 0))
        quirk = (self.draws.uniform("quirk", users, products) - 0.5) * 12**0.5
        return np.asarray(
            FAVOURITE_PULL * _is_among(goods.groups[items], people.favourites.take(users, 0))
            + STAPLE_PULL * _is_among(products, people.staples.take(users, 0))
            + STYLE_PULL * style / STYLES**0.5
            + QUIRK_PULL * quirk
        )


def drawn_styles(draws: Draws, purpose: str, owners: Numbers) -> Floats:
    return np.column_stack([draws.normal(purpose, owners, n).astype(np.float32) for n in range(STYLES)])


def chance_of(log_odds: NDArray[np.floating]) -> Doubles:
    return np.asarray(1 / (1 + np.exp(-log_odds)))


def _is_among(values: Ints, rows: Ints) -> Flags:
    return np.asarray(np.logical_or.reduce([column == values for column in rows.T]))
