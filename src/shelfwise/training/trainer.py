"""From a shop's log to a model."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from shelfwise.core.progress import Progress
from shelfwise.core.threads import in_parallel
from shelfwise.features.groups import feature_names
from shelfwise.ranking.model import Model, Recipe, TrainingConfig
from shelfwise.snapshot.snapshot import Shop
from shelfwise.training.examples import Cut, Examples, cuts_of, examples_at

FEWEST_POSITIVES = 300


class Trained(NamedTuple):
    model: Model
    cuts: int
    examples: int
    positives: int


def train(shop: Shop, limits: Mapping[str, int], config: TrainingConfig, progress: Progress) -> Trained:
    """With too few outcomes to learn from, the model has no forest, and scores by counts."""
    recipe = Recipe(shop.plan, dict(limits), config, feature_names(shop.plan))
    cuts = cuts_of(shop, config.events)
    with progress.task("Replaying the past", len(cuts)) as advance:

        def replay(cut: Cut) -> list[Examples]:
            examples = list(examples_at(shop, recipe, cut))
            advance(1)
            return examples

        parts = [part for examples in in_parallel(replay, cuts) for part in examples]
    rows = sum(len(part.labels) for part in parts)
    positives = sum(np.count_nonzero(part.labels) for part in parts)
    if min(positives, rows - positives) < FEWEST_POSITIVES:
        return Trained(Model(recipe, None), len(cuts), rows, int(positives))

    from shelfwise.training.fitting import fit_forest  # LightGBM is slow to import, and only this needs it.

    with progress.task("Fitting trees", config.trees) as advance:
        return Trained(Model(recipe, fit_forest(parts, recipe, advance)), len(cuts), rows, int(positives))
