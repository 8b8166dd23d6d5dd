"""What a catalog says of how an item tastes, what it costs, who it suits and how good it is."""

from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.core.arrays import Floats
from shelfwise.core.conditions import numbers_in
from shelfwise.store.schema import TASTE_PREFIX

LEVELS = {"beginner": 0.0, "intermediate": 0.5, "advanced": 0.75, "expert": 1.0}
EXPERIENCE_COLUMNS = ("experience", "experience_level", "difficulty")
QUALITY_COLUMNS = ("quality", "rating", "average_rating", "avg_rating")


class Traits(NamedTuple):
    """By item, with NaN where the catalog doesn't say."""

    tastes: Floats  # [item, taste], of length 1; all 0 for an item with none
    prices: Floats
    experience: Floats  # from 0, for beginners, to 1
    quality: Floats  # from 0 to 1


class TasteScale(NamedTuple):
    """Tastes are measured from the catalog's mean. On a scale of 0 to 5, all raw vectors point one way."""

    names: list[str]
    means: Floats
    spreads: Floats

    @classmethod
    def of(cls, items: pl.DataFrame) -> "TasteScale":
        columns = sorted(items.select(pl.selectors.starts_with(TASTE_PREFIX) & pl.selectors.float()).columns)
        means = [items[name].mean() or 0 for name in columns]
        spreads = [items[name].std(ddof=0) or 1 for name in columns]
        names = [name.removeprefix(TASTE_PREFIX) for name in columns]
        return cls(names, np.array(means, np.float32), np.array(spreads, np.float32))

    def vectors(self, table: pl.DataFrame) -> Floats:
        """The direction of each row's `taste_*` values. One that is missing counts as the mean."""
        raw = np.empty((table.height, len(self.names)), np.float32)
        for place, name in enumerate(self.names):
            raw[:, place] = table[TASTE_PREFIX + name].to_numpy()
        return unit_length(np.nan_to_num((raw - self.means) / self.spreads))


def unit_length(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9), np.float32)


def traits_of(items: pl.DataFrame) -> Traits:
    experience, quality = (_first_of(items, names) for names in (EXPERIENCE_COLUMNS, QUALITY_COLUMNS))
    named_level = experience.str.to_lowercase().replace_strict(LEVELS, default=None, return_dtype=pl.Float64)
    level, stars = numbers_in(experience), numbers_in(quality)
    columns = items.select(
        prices=pl.when(pl.col("price") > 0).then("price"),
        experience=named_level.fill_null((level - level.min()) / (level.max() - level.min())),
        quality=(stars / stars.max()).clip(0, 1),
    )
    return Traits(TasteScale.of(items).vectors(items), *(np.array(column, np.float32) for column in columns))


def trait_columns(items: pl.DataFrame) -> list[str]:
    """Attributes that grade an item, and say nothing of what it is like."""
    return _columns_called(items, (*EXPERIENCE_COLUMNS, *QUALITY_COLUMNS))


def _columns_called(items: pl.DataFrame, usual_names: tuple[str, ...]) -> list[str]:
    attributes = {"_".join(name.lower().split()): name for name in items.select(pl.selectors.list()).columns}
    return [attributes[name] for name in usual_names if name in attributes]


def _first_of(items: pl.DataFrame, usual_names: tuple[str, ...]) -> pl.Expr:
    found = _columns_called(items, usual_names)
    return pl.col(found[0]).list.first() if found else pl.repeat(None, pl.len(), dtype=pl.String)
