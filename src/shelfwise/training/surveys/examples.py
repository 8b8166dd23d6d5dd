"""Prompts as examples: what the engine knew when it showed the item, and what the user did about it."""

from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.core.arrays import Floats
from shelfwise.core.durations import DAY
from shelfwise.core.threads import in_parallel
from shelfwise.engine.config import Config
from shelfwise.evaluation.totals import Doubles
from shelfwise.ranking.model import Recipe
from shelfwise.snapshot.impressions import CONTEXT
from shelfwise.snapshot.snapshot import Shop
from shelfwise.training.head_examples import equal_cuts, head_examples
from shelfwise.training.surveys.prompts import DID
from shelfwise.training.surveys.weights import answer_weights


class Answers(NamedTuple):
    """`table` has each one's question, score, weight, person, fold, item and slot, and what they did."""

    table: pl.DataFrame
    features: Floats

    def where(self, *conditions: pl.Expr) -> "Answers":
        chosen = self.table.select(pl.all_horizontal(conditions).fill_null(False)).to_series()
        return Answers(self.table.filter(chosen), self.features[chosen.to_numpy()])

    def column(self, name: str) -> Doubles:
        return np.asarray(self.table[name].to_numpy(), np.float64)


def answers_in(prompts: pl.DataFrame, shop: Shop, recipe: Recipe, config: Config) -> Answers:
    """Those that were answered, each weighted by one over its chance of being asked and answered."""
    cuts = equal_cuts(_as_shown(prompts, shop).sort("asked_at", "screen"))
    parts = list(
        in_parallel(lambda cut: head_examples(shop, recipe, config.scoring.venues, cut, recipe.frozen), cuts)
    )
    table, features = pl.concat(own.impressions for own in parts), np.vstack([own.features for own in parts])
    acts = (
        table.select(pl.selectors.starts_with(DID), pl.col("question").rank("dense"))
        .cast(pl.Float32)
        .to_numpy()
    )
    is_answered, chance = table["score"].is_not_null().to_numpy(), pl.col("probability")
    weights = answer_weights(
        np.hstack([features, acts]),
        is_answered,
        [table["person"].to_numpy(), table["item"].to_numpy()],
        table.select(chance.fill_null(chance.mean()).fill_null(1)).to_series().to_numpy(),
    )
    return Answers(table.filter(is_answered).with_columns(weight=weights), features[is_answered])


def _as_shown(prompts: pl.DataFrame, shop: Shop) -> pl.DataFrame:
    """With the moment, the slot and the context of the impression, if there was one."""
    context, keys = [CONTEXT + own.name for own in shop.plan.context], ["user", "session", "item"]
    schema = {
        **prompts.select(keys).schema,
        "asked_at": pl.Int64(),
        "row": pl.Int32(),
        "position": pl.Int32(),
    }
    shown = pl.DataFrame(schema=schema | dict.fromkeys(context, pl.String()))
    if shop.impressions is not None:
        shown = shop.impressions.select(shown.columns).join(prompts, on=keys, how="semi", nulls_equal=True)
    alone = pl.col("session").fill_null("")
    rows = (
        prompts.with_columns(key=alone)
        .sort("began")
        .join_asof(
            shown.with_columns(key=alone).drop("session").sort("asked_at", "row", "position"),
            left_on="began",
            right_on="asked_at",
            by=["user", "key", "item"],
            tolerance=DAY,
            check_sortedness=False,
        )
    )
    # Features are those of the first slot, as when ranking. The real one is only controlled for.
    return rows.with_columns(
        asked_at=pl.coalesce("asked_at", "began"),
        shown_row=pl.col("row").fill_null(0),
        shown_position=pl.col("position").fill_null(0),
        row=0,
        position=0,
    )
