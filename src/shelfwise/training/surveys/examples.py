"""Prompts as examples: what the engine knew when it showed the item, and what the user did about it."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.core.arrays import Floats
from shelfwise.core.durations import DAY
from shelfwise.core.threads import in_parallel
from shelfwise.engine.config import Config
from shelfwise.evaluation.totals import Doubles
from shelfwise.models.fitted import NO_ADDITIONS, Additions
from shelfwise.ranking.model import Recipe
from shelfwise.snapshot.impressions import CONTEXT
from shelfwise.snapshot.snapshot import Shop
from shelfwise.training.head_examples import equal_cuts, head_examples
from shelfwise.training.retrievers import Fits
from shelfwise.training.surveys.others import about_others, others_near
from shelfwise.training.surveys.prompts import DID
from shelfwise.training.surveys.weights import answer_weights


class Answers(NamedTuple):
    """`table` has each one's question, score, weight, person, fold, item and slot, and what they did."""

    table: pl.DataFrame
    features: Floats
    others: tuple["Answers", ...] = ()  # row for row: the same people with other items

    def where(self, *conditions: pl.Expr) -> "Answers":
        return self._chosen(self.table.select(pl.all_horizontal(conditions).fill_null(False)).to_series())

    def column(self, name: str) -> Doubles:
        return np.asarray(self.table[name].to_numpy(), np.float64)

    def _chosen(self, flags: pl.Series) -> "Answers":
        others = tuple(own._chosen(flags) for own in self.others)
        return Answers(self.table.filter(flags), self.features[flags.to_numpy()], others)


def answers_in(
    prompts: pl.DataFrame,
    shop: Shop,
    recipe: Recipe,
    config: Config,
    additions: Additions = NO_ADDITIONS,
    fits: Fits | None = None,
) -> Answers:
    """Those that were answered, each weighted by one over its chance of being asked and answered.

    With `fits`, each has the scores of retrievers that ended before it.
    """

    def additions_at(moment: int) -> Additions:
        return additions._replace(retrievers=fits.at(moment).retrievers) if fits else additions

    is_answered = prompts["score"].is_not_null()
    answered = prompts.filter(is_answered)
    if shop.impressions is not None:
        shown = others_near(answered, shop.impressions.with_columns(began="asked_at"))
        answered = answered.with_columns(pl.col("others").fill_null(shown))
    asked, *others = _with_features([prompts, *about_others(answered)], shop, recipe, config, additions_at)
    acts = asked.table.select(pl.selectors.starts_with(DID), pl.col("question").rank("dense"))
    chance = pl.col("probability")
    weights = answer_weights(
        np.hstack([asked.features, acts.cast(pl.Float32).to_numpy()]),
        is_answered.to_numpy(),
        [prompts["person"].to_numpy(), prompts["item"].to_numpy()],
        prompts.select(chance.fill_null(chance.mean()).fill_null(1)).to_series().to_numpy(),
    )
    table, features, _ = asked.where(pl.col("score").is_not_null())
    others = [own._replace(table=own.table.select("item")) for own in others]
    return Answers(table.with_columns(weight=weights), features, tuple(others))


def _with_features(
    tables: list[pl.DataFrame],
    shop: Shop,
    recipe: Recipe,
    config: Config,
    additions_at: Callable[[int], Additions],
) -> list[Answers]:
    """All in one replay of the past."""
    rows = pl.concat(tables).drop("others").with_columns(screen=pl.int_range(pl.len()))
    cuts = equal_cuts(_as_shown(rows, shop).sort("asked_at", "screen"))
    parts = list(
        in_parallel(
            lambda cut: head_examples(
                shop, recipe, config.scoring.venues, cut, additions_at(cut.period.start)
            ),
            cuts,
        )
    )
    table = pl.concat(own.impressions for own in parts)
    order = table["screen"].arg_sort().to_numpy()
    table, features = table[order], np.vstack([own.features for own in parts])[order]
    edges = np.cumsum([0, *(own.height for own in tables)]).tolist()
    return [Answers(table[start:end], features[start:end]) for start, end in pairwise(edges)]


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
