"""The other items that an answer's item is set against.

Some people rate everything higher. A prediction that only tells them apart would agree with the answers and
improve no page. So it is judged against its predictions for like items of the same person.
"""

import numpy as np
import polars as pl

from shelfwise.core.arrays import NONE

OTHERS = 4
WHO = ["user", "key"]


def others_near(prompts: pl.DataFrame, dealings: pl.DataFrame) -> pl.Series:
    """For each prompt, the `item` and `began` of its person's dealings that are nearest to it in time."""
    key = pl.col("session").fill_null("").alias("key")
    asked = prompts.filter((pl.col("user") != NONE) | pl.col("session").is_not_null()).select(
        "user", key, "screen", own_item="item", moment="began"
    )
    dealings = (
        dealings.select("user", key, "item", "began")
        .join(asked, on=WHO, how="semi")
        .sort(*WHO, "began", pl.col("item").cast(pl.Int64) * 2654435761 % 2**32)  # ties in no telling order
        .with_columns(place=pl.int_range(pl.len()))
    )
    nearest = asked.sort("moment").join_asof(
        dealings.drop("item"),
        left_on="moment",
        right_on="began",
        by=WHO,
        strategy="nearest",
        check_sortedness=False,
    )
    around = (
        nearest.drop("began")
        .drop_nulls("place")
        .join(pl.DataFrame({"step": range(-OTHERS - 1, OTHERS + 1)}), how="cross")
        .with_columns(pl.col("place") + pl.col("step"))
        .join(dealings, on=[*WHO, "place"])
        .filter(pl.col("item") != pl.col("own_item"))
        .sort((pl.col("began") - pl.col("moment")).abs(), "step")
        .group_by("screen")
        .agg(others=pl.struct("item", "began").head(OTHERS))
    )
    return prompts.select("screen").join(around, on="screen", how="left", maintain_order="left")["others"]


def about_others(prompts: pl.DataFrame) -> list[pl.DataFrame]:
    """The prompts, had they been about each of their `others`. Without any, about other prompts' items."""
    others, random = pl.col("others"), np.random.default_rng(0)
    picks = [others.list.get(n % others.list.len()).struct for n in range(OTHERS)]
    return [
        prompts.with_columns(
            item=own.field("item").fill_null(prompts["item"].gather(random.permutation(prompts.height))),
            began=own.field("began").fill_null(pl.col("began")),
        )
        for own in picks
    ]
