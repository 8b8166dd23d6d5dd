"""From a shop's log to a model."""

from typing import NamedTuple

import numpy as np

from shelfwise.core.progress import Progress
from shelfwise.core.threads import in_parallel
from shelfwise.engine.config import Config
from shelfwise.features.groups import feature_names
from shelfwise.ranking.model import Model, Recipe, learned_model
from shelfwise.snapshot.snapshot import Shop
from shelfwise.training.examples import Cut, Examples, cuts_of, examples_at

FEWEST_POSITIVES = 300


class Trained(NamedTuple):
    model: Model | None  # None where there were too few outcomes to learn from
    cuts: int
    examples: int
    positives: int


def train(shop: Shop, config: Config, progress: Progress) -> Trained:
    recipe = Recipe(shop.plan, config.limits, config.training, feature_names(shop.plan))
    cuts = cuts_of(shop, config.training.events)
    with progress.task("Replaying the past", len(cuts)) as advance:

        def replay(cut: Cut) -> list[Examples]:
            examples = list(examples_at(shop, recipe, config.scoring.venues, cut))
            advance(1)
            return examples

        parts = [part for examples in in_parallel(replay, cuts) for part in examples]
    rows = sum(len(part.labels) for part in parts)
    positives = sum(np.count_nonzero(part.labels) for part in parts)
    if min(positives, rows - positives) < FEWEST_POSITIVES:
        return Trained(None, len(cuts), rows, int(positives))

    from shelfwise.training.fitting import fit_forest  # LightGBM is slow to import, and only this needs it.

    with progress.task("Fitting trees", config.training.trees) as advance:
        return Trained(
            learned_model(recipe, fit_forest(parts, recipe, advance)), len(cuts), rows, int(positives)
        )
