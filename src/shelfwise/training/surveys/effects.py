"""What an item's attribute values, and the item itself, add to an outcome, shrunk by how little is known."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shelfwise.core.arrays import Ints, owners_of
from shelfwise.core.lists import lists_at
from shelfwise.evaluation.totals import Doubles
from shelfwise.ranking.satisfaction import ITEM, Effects
from shelfwise.snapshot.catalog import Catalog
from shelfwise.snapshot.plan import LINE

FEWEST = 3  # people behind an effect, so that a model never holds one person's answer
SLIGHT = 0.01  # of the outcome's spread


def fit_effects(
    items: Ints, people: NDArray[Any], residuals: Doubles, weights: Doubles, catalog: Catalog
) -> Effects:
    """From the coarsest column to the item, each on what those before it left."""
    starts, tokens = lists_at(catalog.item_tokens, items)
    rows, names, effects, least = owners_of(starts), catalog.token_names, {}, SLIGHT * residuals.std()
    columns = names["column"].value_counts().sort("count", "column")["column"]
    for column in [*(own for own in columns if own not in ("title", LINE)), ITEM]:
        is_own = (names["column"] == column).to_numpy()[tokens]
        owners, keys = (np.arange(len(items)), items) if column == ITEM else (rows[is_own], tokens[is_own])
        if not len(keys):
            continue
        # An item may have several values in the column, whose effects add up.
        found = shrunk_means(keys, residuals[owners], weights[owners]) * len(np.unique(owners)) / len(owners)
        voices = pl.DataFrame({"key": keys, "person": people[owners]}).unique()["key"].to_numpy()
        found = np.where((np.bincount(voices) >= FEWEST) & (np.abs(found) > least), found.round(5), 0)
        residuals = residuals - np.bincount(owners, found[keys], len(items))
        labels = catalog.labels["item_id"] if column == ITEM else names["name"]
        effects[column] = dict(
            zip(labels.gather(found.nonzero()[0]), found[found != 0].tolist(), strict=True)
        )
    return effects


def shrunk_means(keys: NDArray[Any], values: Doubles, weights: Doubles) -> Doubles:
    """By key, towards 0. Keys that differ no more than chance would have them are shrunk all the way."""
    totals = np.maximum(np.bincount(keys, weights), 1e-12)
    means = np.bincount(keys, weights * values) / totals
    sizes = totals**2 / np.maximum(np.bincount(keys, weights**2), 1e-12)
    noise, is_seen = np.average(values**2, weights=weights), np.bincount(keys) > 0
    signal = max((sizes * means**2 - noise)[is_seen].sum() / sizes.sum(), 0)
    return np.asarray(means * signal * sizes / (signal * sizes + noise + 1e-12))
