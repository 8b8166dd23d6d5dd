"""Answers about the made-up feed, with planted opinions. Bait is clicked most and liked least."""

import numpy as np
import polars as pl

from tests.feeds import BAIT, FEED_CONFIG, feed
from tests.worlds import FEW_TREES

SURVEY_CONFIG = FEED_CONFIG + FEW_TREES + "[surveys]\nbudget = 0.5\n"


def clicks_only(screens=5000):
    """Nothing that people do gives the bait away."""
    return feed(screens).drop("is_hate", "play_time")


def answers_about(rows, seed=0, *, noise=False, question="worth_time"):
    """A prompt for each click. The annoyed answer three times as often. `truth` is what all would say."""
    asked, random = rows.filter("click"), np.random.default_rng(seed)
    liked = np.where(BAIT[asked["item_id"]] & (not noise), 0.15, 0.75)
    stars = 1 + random.binomial(4, liked)
    is_answered = random.random(len(stars)) < np.where(stars <= 2, 0.6, 0.2)
    return asked.select(
        "user_id",
        "item_id",
        pl.col("timestamp") + pl.duration(minutes=1),
        question=pl.lit(question),
        answer=pl.when(pl.Series(is_answered)).then(pl.Series(stars)),
        truth=pl.Series(stars),
    )


def bait_share(shop, **asking):
    return BAIT[shop.recommend(list(range(50)), 4, **asking)["item_id"].cast(int)].mean()
