"""What users have said about themselves, as arrays."""

from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.core.arrays import NONE, Floats, Ints, Longs, Ragged, starts_by, starts_of
from shelfwise.core.conditions import matching
from shelfwise.snapshot.catalog import Catalog
from shelfwise.snapshot.traits import TasteScale
from shelfwise.store.schema import TASTE_PREFIX


class Profiles(NamedTuple):
    """A last, empty profile is the one that NONE finds."""

    of_user: Ints  # each user's profile, or NONE; with a last entry for unknown users
    updated: Longs
    tastes: Floats  # [profile, taste], of length 1 or 0
    budgets: Floats  # NaN where not given
    experience: Floats
    categories: Ragged[Ints]  # tokens
    exclusions: Ints  # which list of `excluded`; people who avoid the same things share one
    excluded: Ragged[Ints]  # items

    def before(self, moment: int) -> "Profiles":
        return self._replace(
            of_user=np.where(self.updated[self.of_user] < moment, self.of_user, np.int32(NONE))
        )


def profiles_of(stated: pl.DataFrame, users: int, items: pl.DataFrame, catalog: Catalog) -> Profiles:
    """`stated` and `items` are as a ledger has them."""
    table = pl.concat([stated, stated.clear(1)])
    of_user = np.full(users + 1, NONE, np.int32)
    of_user[stated["user"].to_numpy()] = np.arange(stated.height)
    avoided = table["exclusions"].fill_null([]).list.sort().list.join("\n")
    lists = avoided.unique().sort()
    excluded = [_products_meeting_any(items, conditions.splitlines()) for conditions in lists]
    return Profiles(
        of_user=of_user,
        updated=np.array(table["updated_at"].fill_null(0)),
        tastes=_tastes(table["taste"], TasteScale.of(items)),
        budgets=np.array(table["budget"], np.float32),
        experience=np.array(table["experience"], np.float32),
        categories=_category_tokens(table["categories"], catalog),
        exclusions=np.array(lists.search_sorted(avoided), np.int32),
        excluded=Ragged(starts_of(np.array([len(own) for own in excluded])), np.concatenate(excluded)),
    )


def _products_meeting_any(items: pl.DataFrame, conditions: list[str]) -> Ints:
    """One variant that meets a condition rules out its whole product."""
    met = np.zeros(items.height, np.bool_)
    for condition in conditions:
        met |= matching(items, [condition], broadly=True).to_numpy()
    return np.unique(items["_product"].to_numpy()[met])


def _tastes(stated: pl.Series, scale: TasteScale) -> Floats:
    def value_of(name: str) -> pl.Expr:
        taste = pl.element().struct
        return pl.first().list.eval(taste.field("value").filter(taste.field("name") == name)).list.first()

    return scale.vectors(
        stated.to_frame().with_columns(**{TASTE_PREFIX + name: value_of(name) for name in scale.names})
    )


def _category_tokens(names: pl.Series, catalog: Catalog) -> Ragged[Ints]:
    known = catalog.token_names.with_row_index("token").filter(column="category")
    pairs = names.rename("name").to_frame().with_row_index("profile").explode("name")
    pairs = pairs.join(known, on="name").sort("profile", "token")
    return Ragged(starts_by(pairs["profile"], len(names)), np.array(pairs["token"], np.int32))
