"""The generator's lessons at past moments: ideal pages, and served ones with their outcomes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from shelfwise.candidates.requests import Requests
from shelfwise.core.arrays import NONE, Floats, Ints, owners_of, pair_keys
from shelfwise.engine.config import Config
from shelfwise.engine.engine import Engine
from shelfwise.evaluation.periods import Outcomes, Period
from shelfwise.networks.words import Lexicon
from shelfwise.pages.drafts import Draft
from shelfwise.pages.layout import PageConfig, ideal_gains
from shelfwise.pages.shelves import shelves_of
from shelfwise.ranking.scorer import TARGET
from shelfwise.snapshot.impressions import LABEL
from shelfwise.snapshot.snapshot import Shop
from shelfwise.training.head_examples import screens_seen
from shelfwise.training.neural.lessons import Lesson, Teaching, lesson_of
from shelfwise.training.since import Since

BATCH = 64
MOST_ROWS = MOST_COLS = 12  # of a page that is learned from
PLAIN_ROWS = ("buy_again", "category", "more_picks")
# How much of an item's worth is its outcome. The ranker's value, which is steadier, is the rest.
REALISED = 0.5


class Lessons(NamedTuple):
    ideal: list[Lesson]
    served: list[Lesson]  # as the ranker would have filled them
    logged: list[Lesson]


class Judged(NamedTuple):
    """Pages to be drafted for users whose outcomes are known."""

    draft: Draft
    grades: Floats  # by candidate
    scales: Floats  # one over the best that its user's page could have scored

    def afresh(self) -> Draft:
        return Draft(self.draft.ranking, self.draft.shelves, self.draft.layout)


def judged_pages(engine: Engine, outcomes: Outcomes, users: Ints, config: PageConfig) -> Iterator[Judged]:
    """A request may narrow the kinds of row, so every other batch has only the plainest."""
    for number, first in enumerate(range(0, len(users), BATCH)):
        requests = Requests.of(users[first : first + BATCH])
        draft = _draft(engine, requests, replace(config, row_kinds=PLAIN_ROWS) if number % 2 else config)
        slate = draft.ranking.slate
        ideal = ideal_gains(draft.layout.weights, outcomes.counts_of(requests.users))
        if draft.shelves.starts[-1]:
            yield Judged(
                draft,
                outcomes.grades_of(requests.users[slate.requests], slate.items),
                1 / ideal[slate.requests],
            )


def ideal_lesson(pages: Judged, lexicon: Lexicon, random: np.random.Generator) -> Lesson:
    """What the users went on to take, in rows, the fullest first."""
    return lesson_of(
        pages.afresh(), lexicon, Teaching(lambda row: pages.grades, lambda row: pages.grades), random
    )


def served_lesson(pages: Judged, lexicon: Lexicon, weight: float, random: np.random.Generator) -> Lesson:
    """`weight` is the target's, in the value."""
    rewards, ranking = np.where(pages.grades > 0, pages.grades, -1), pages.draft.ranking
    surprises = weight * (pages.grades - ranking.heads[TARGET])
    worths = pages.scales * (ranking.values + np.float32(REALISED) * surprises)
    return lesson_of(
        pages.afresh(), lexicon, Teaching(None, lambda row: rewards, worths.astype(np.float32)), random
    )


def logged_lessons(
    engine: Engine,
    shop: Shop,
    period: Period,
    config: Config,
    lexicon: Lexicon,
    most: int,
    random: np.random.Generator,
) -> Iterator[Lesson]:
    """The latest pages of the period that were seen, row by row, with what became of each item."""
    if shop.impressions is None:
        return
    recipe, screen = engine.model.recipe, pl.col("screen")
    value = pl.sum_horizontal(pl.col(LABEL + own) * recipe.weights[own] for own, _ in shop.plan.heads)
    seen = shop.impressions.filter(
        pl.col("asked_at").is_between(period.start, period.end, closed="left"),
        pl.any_horizontal(pl.col(LABEL + own).is_not_null() for own, _ in shop.plan.heads),
    ).drop_nulls(["row", "position"])
    seen = seen.filter(pl.col("row").n_unique().over(screen) > 1)
    seen = seen.filter(screen.is_in(seen["screen"].unique(maintain_order=True).tail(most).implode()))
    usual = seen.select(value.filter(value > 0).mean()).item() or 1
    seen = seen.with_columns(reward=pl.when(value > 0).then(value / usual).otherwise(value / usual - 1))
    since = Since(shop.log, period, engine.snapshot.clock, recipe.frozen)
    for rows, requests, starts in screens_seen(shop.plan, seen, since, BATCH):
        draft = _draft(engine, requests, config.pages)
        if draft.shelves.starts[-1]:
            yield lesson_of(
                draft, lexicon, _as_logged(draft, rows.with_columns(request=owners_of(starts))), random
            )


def _as_logged(draft: Draft, seen: pl.DataFrame) -> Teaching:
    slate = draft.ranking.slate
    logged = seen.select("row", "position", "reward").with_columns(
        key=pair_keys(seen["request"].to_numpy(), seen["item"].to_numpy())
    )
    candidates = pl.DataFrame({"key": pair_keys(slate.requests, slate.items)})
    rows, positions, rewards = (
        own.fill_null(NONE).to_numpy()
        for own in candidates.join(logged, on="key", how="left", maintain_order="left").drop("key")
    )
    return Teaching(
        lambda row: np.where(rows == row, 1 / (2 + positions), -1.0 * (rows > row)).astype(np.float32),
        lambda row: np.where(rows == row, rewards, 0).astype(np.float32),
    )


def _draft(engine: Engine, requests: Requests, config: PageConfig) -> Draft:
    rows, cols = config.shape(engine.snapshot.catalog)
    config = replace(config, rows=min(rows, MOST_ROWS), cols=min(cols, MOST_COLS))
    ranking, layout = engine.rank_for_page(requests, config), engine.layout(config)
    return Draft(ranking, shelves_of(ranking, config.row_kinds, layout), layout)
