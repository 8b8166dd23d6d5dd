"""Training the generator: lessons from the earlier periods, and lambda from the latest."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from shelfwise.core.arrays import Floats, Ints
from shelfwise.core.threads import in_parallel
from shelfwise.engine.config import Config
from shelfwise.evaluation.periods import Outcomes, Period, outcomes_in
from shelfwise.networks.networks import Generator, Network
from shelfwise.networks.words import Lexicon, lexicon_of
from shelfwise.pages.composers import hybrid
from shelfwise.ranking.model import Model
from shelfwise.ranking.scorer import TARGET
from shelfwise.snapshot.snapshot import Shop
from shelfwise.training.examples import engine_at
from shelfwise.training.neural.curriculum import (
    Judged,
    Lessons,
    ideal_lesson,
    judged_pages,
    logged_lessons,
    served_lesson,
)
from shelfwise.training.neural.fitting import Stage, fit
from shelfwise.training.neural.generator_module import GeneratorModule
from shelfwise.training.neural.lessons import Lesson, page_values
from shelfwise.training.tutor import Run
from shelfwise.training.vocabulary import vocabulary_of

VALIDATION_USERS = 4000
TRUSTS = (64, 16, 4, 1, 0.25, 0)  # of two that score the same, the first is taken
RATE = 1e-2


class Horizon(NamedTuple):
    period: Period
    ranker: Model  # whose trees have not learned from the period
    outcomes: Outcomes
    users: Ints


def train_generator(
    shop: Shop, rankers: Sequence[tuple[Period, Model]], config: Config, run: Run
) -> tuple[Network[Generator] | None, str]:
    """`rankers` has the latest period first. Return a finding too."""
    validation, training = _split(shop, rankers, config)
    vocabulary = vocabulary_of(shop, shop.log.events["item"])
    lexicon = lexicon_of(vocabulary, shop.catalog, shop.audience, shop.plan)
    with run.progress.task("Drafting pages to learn from", len(training)) as advance:
        lessons = Lessons([], [], [])
        for found in in_parallel(partial(_lessons, shop, config, lexicon, len(training)), training):
            for kept, own in zip(lessons, found, strict=True):
                kept += own
            advance(1)
    if not lessons.served:
        return (
            None,
            "Generator: there are no pages to learn from. It needs two horizons, and a past before them.",
        )
    weights = _fitted(vocabulary, lexicon, lessons, config, run)
    with run.progress.task("Choosing lambda"):
        scores = sum(_scores(shop, config, Network(weights), horizon) for horizon in validation)
    weights.trust[0] = trust = TRUSTS[int(np.argmax(scores))]
    served, logged = (sum(len(own.tokens) for own in part) for part in lessons[1:])
    finding = f"Generator: learned from {served:,} drafted and {logged:,} logged pages. Lambda is {trust:g}."
    return Network(weights), finding


def _split(shop: Shop, rankers: Sequence[tuple[Period, Model]], config: Config) -> list[list[Horizon]]:
    random, horizons = np.random.default_rng(config.training.seed), []
    for period, ranker in rankers:
        if len((outcomes := outcomes_in(shop.log, period)).users):
            horizons.append(Horizon(period, ranker, outcomes, random.permutation(outcomes.users)))
    enough = int(np.cumsum([len(own.users) for own in horizons]).searchsorted(VALIDATION_USERS)) + 1
    held_out = min(enough, max(len(horizons) // 4, 1))
    parts = []
    for part, wanted in (horizons[:held_out], VALIDATION_USERS), (horizons[held_out:], config.training.pages):
        share = wanted / max(sum(len(own.users) for own in part), 1)
        parts.append([own._replace(users=own.users[: int(share * len(own.users)) + 1]) for own in part])
    return parts


def _lessons(shop: Shop, config: Config, lexicon: Lexicon, horizons: int, horizon: Horizon) -> Lessons:
    engine = engine_at(shop, horizon.ranker, config.scoring.venues, horizon.period.start)
    lessons = Lessons([], [], [])
    random = np.random.default_rng([config.training.seed, horizon.period.number])
    for pages in judged_pages(engine, horizon.outcomes, horizon.users, config.pages):
        lessons.ideal.append(ideal_lesson(pages, lexicon, random))
        lessons.served.append(served_lesson(pages, lexicon, horizon.ranker.recipe.weights[TARGET], random))
    most = config.training.pages // horizons
    lessons.logged.extend(logged_lessons(engine, shop, horizon.period, config, lexicon, most, random))
    return lessons


def _fitted(
    vocabulary: np.ndarray, lexicon: Lexicon, lessons: Lessons, config: Config, run: Run
) -> Generator:
    settings = config.training
    torch.manual_seed(settings.seed)
    samples = [_sample(lessons.served, part, settings.side_channel) for part in ("rows", "items")]
    module = GeneratorModule(vocabulary, lexicon.items, settings.width, settings.layers, samples)
    spread = float(np.sqrt(np.mean([np.square(own.gains).mean() for own in lessons.served]))) + 1e-9
    outcome_loss = partial(module.outcome_loss, spread=spread)
    stages = [
        Stage(module.next_token_loss, lessons.ideal, 1, RATE),
        Stage(outcome_loss, lessons.served + lessons.logged, settings.epochs, RATE),
    ]
    fit(module, stages, run)
    return module.exported()


def _sample(lessons: list[Lesson], part: str, side_channel: bool) -> Floats:
    choices = [getattr(own, part) for own in lessons[:: len(lessons) // 20 + 1]]
    figures = np.vstack([own.figures[own.is_present] for own in choices]).astype(np.float32)
    return figures if side_channel else figures[:, :0]


def _scores(shop: Shop, config: Config, network: Network[Generator], horizon: Horizon) -> Floats:
    """For each of TRUSTS, the sum of the users' page nDCG."""
    ranker = horizon.ranker._replace(additions=horizon.ranker.additions._replace(generator=network))
    engine = engine_at(shop, ranker, config.scoring.venues, horizon.period.start)

    def scored(pages: Judged) -> list[float]:
        draft, worths = pages.draft, pages.scales * pages.grades
        grids = (hybrid(draft.ranking, draft.shelves, draft.layout, trust) for trust in TRUSTS)
        return [float(page_values(grid, draft.layout.weights, worths).sum()) for grid in grids]

    found = in_parallel(scored, judged_pages(engine, horizon.outcomes, horizon.users, config.pages))
    return np.asarray(np.sum([[0.0] * len(TRUSTS), *found], axis=0))
