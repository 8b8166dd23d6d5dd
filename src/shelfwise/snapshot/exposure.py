"""How items fared when they were shown, and how each user took what they were shown.

All is measured against what the slot and the context lead one to expect, so a top slot earns nothing.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.core.arrays import NONE, Floats, Ragged, Table, blank_table, owners_of, starts_by
from shelfwise.core.events import BAD_OUTCOMES
from shelfwise.snapshot.catalog import Catalog
from shelfwise.snapshot.impressions import CONTEXT, LABEL
from shelfwise.snapshot.plan import Plan

PRIOR_IMPRESSIONS = 20
PRIOR_OUTCOMES = 2  # the least that a rate is pulled by, which matters for rare actions
LATEST_SEEN = 200  # items, for each user


class Seen:
    """It has the fields of a habit that affinities are made from."""

    key: int  # the item
    times: float
    pull: float  # the mean engagement
    last: float


class Fared(NamedTuple):
    """By item, or by user with a last entry for strangers."""

    impressions: Floats
    engagement: Floats  # summed; an impression's is the mean of its outcomes' standardised surprises
    lifts: Floats  # [n, head]: outcomes against those expected

    def padded(self, count: int) -> "Fared":
        more = (0, count - len(self.impressions))
        lifts = np.pad(self.lifts, (more, (0, 0)), constant_values=1)
        return Fared(np.pad(self.impressions, more), np.pad(self.engagement, more), lifts)


class Exposure(NamedTuple):
    items: Fared
    users: Fared
    seen: Ragged[Table[Seen]]  # by user
    tokens: Floats  # the mean engagement of the items that have each

    def with_catalog(self, catalog: Catalog) -> "Exposure":
        if not self.items.lifts.shape[1]:
            return self
        items, (starts, tokens) = self.items.padded(len(catalog.norms)), catalog.item_tokens
        impressions, engagement = (
            np.bincount(tokens, own[owners_of(starts)], len(catalog.tokens)) for own in items[:2]
        )
        return self._replace(
            items=items, tokens=(engagement / (impressions + PRIOR_IMPRESSIONS)).astype(np.float32)
        )


def exposure_of(
    impressions: pl.DataFrame | None, plan: Plan, catalog: Catalog, users: int, before: int | None
) -> Exposure:
    """An outcome counts only if its window had closed by the moment."""
    nothing = np.empty(0, np.float32)
    if not plan.heads:
        nobody = Fared(nothing, nothing, nothing.reshape(0, 0))
        return Exposure(nobody, nobody, Ragged(np.zeros(1, np.int64), blank_table(Seen, 0)), nothing)
    table = _against_expected(impressions, plan, np.iinfo(np.int64).max if before is None else before)
    seen = (
        table.filter(pl.col("user") != NONE)
        .group_by("user", key="item", maintain_order=True)
        .agg(times=pl.len(), pull=pl.mean("engagement"), latest=pl.max("time"))
        .sort("user", "latest", "key")
        .filter(pl.int_range(pl.len(), 0, -1).over("user") <= LATEST_SEEN)
    )
    records = blank_table(Seen, seen.height)
    records["key"], records["times"], records["pull"], records["last"] = (
        *(seen[name].to_numpy() for name in ("key", "times", "pull")),
        0,
    )
    by_user = _fared(table.filter(pl.col("user") != NONE), "user", users + 1, plan)
    by_item = _fared(table, "item", len(catalog.norms), plan)
    return Exposure(by_item, by_user, Ragged(starts_by(seen["user"], users), records), nothing).with_catalog(
        catalog
    )


def _against_expected(impressions: pl.DataFrame | None, plan: Plan, before: int) -> pl.DataFrame:
    """With, for each head, the label as it was known and what was expected; both 0 while it was open."""
    cell = ["row", "position", *(CONTEXT + own.name for own in plan.context)]
    if impressions is None:  # A model's heads may outlive the impressions that they learned from.
        impressions = pl.DataFrame(schema=dict.fromkeys(["time", "user", "item", *cell], pl.Int64))
    columns, surprises = {}, []
    for action, window in plan.heads:
        stored = (
            pl.col(LABEL + action)
            if LABEL + action in impressions
            else pl.repeat(0, pl.len(), dtype=pl.Float32)
        )
        label = pl.when(pl.col("time") < before - window).then(stored.cast(pl.Float64))
        expected = (label.sum().over(cell) + PRIOR_IMPRESSIONS * label.mean()) / (
            label.count().over(cell) + PRIOR_IMPRESSIONS
        )
        columns[LABEL + action] = label.fill_null(0)
        columns[f"expected_{action}"] = pl.when(label.is_not_null()).then(expected).otherwise(0)
        surprises.append(
            ((label - expected) / label.std() * (-1 if action in BAD_OUTCOMES else 1)).fill_nan(None)
        )
    closed = impressions.lazy().filter(pl.col("time") < before - min(window for _, window in plan.heads))
    return (
        closed.select("time", "user", "item", engagement=pl.mean_horizontal(surprises), **columns)
        .drop_nulls("engagement")
        .collect()
    )


def _fared(table: pl.DataFrame, key: str, count: int, plan: Plan) -> Fared:
    keys = table[key].to_numpy()

    def total(column: str) -> np.ndarray:
        return np.bincount(keys, table[column].to_numpy(), count)

    lifts = np.ones((count, len(plan.heads)), np.float32)
    for place, (action, _) in enumerate(plan.heads):
        expected = total(f"expected_{action}")
        prior = max(PRIOR_IMPRESSIONS * expected.sum() / max(len(keys), 1), PRIOR_OUTCOMES)
        lifts[:, place] = (total(LABEL + action) + prior) / (expected + prior)
    return Fared(
        np.bincount(keys, minlength=count).astype(np.float32), total("engagement").astype(np.float32), lifts
    )
