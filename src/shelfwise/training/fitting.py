"""Fitting the horizon's trees: first the order of a user's items, then the level of their chances.

How much someone buys in a week is mostly luck, and says nothing about what they buy. The first trees are
told it, and spend themselves on the order. A few more, which see only the user, put the level back.
"""

from collections.abc import Sequence
from typing import Any

import lightgbm
import numpy as np

from shelfwise.core.progress import Advance
from shelfwise.core.threads import thread_count
from shelfwise.ranking.model import Recipe
from shelfwise.training.calibration import logistic_fit
from shelfwise.training.examples import Examples, stacked, user_weights
from shelfwise.training.trees import Tree, forest_of, trees_of

COMMON = {
    "objective": "cross_entropy",
    "max_bin": 63,
    "bin_construct_sample_cnt": 20_000,
    "use_missing": False,
    "is_enable_sparse": False,
    # Together these give the same trees on any number of threads.
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
ORDER = {"num_leaves": 63, "feature_fraction": 0.25}
LEVEL = {"num_leaves": 8, "learning_rate": 0.3, "min_data_in_leaf": 200, "lambda_l2": 10}
LEVEL_TREES = 8
LEVEL_ROWS = 60_000
TOTAL_STEP = 10.0  # the learning rate times the number of trees
VOLUME_POWER = 0.7  # a week with twice the purchases brings more new items, not twice the staples


def fit_target(parts: list[Examples], recipe: Recipe, advance: Advance) -> list[Tree]:
    every = sum(len(part.labels) for part in parts) // LEVEL_ROWS + 1
    sample = stacked(parts, lambda part: np.arange(0, len(part.labels), every))
    # A user who took none of their candidates shows no order among them.
    order = _fit_order(stacked(parts, lambda part: np.flatnonzero(part.found)), recipe, advance)
    return _calibrated(order, sample, recipe)


def _fit_order(examples: Examples, recipe: Recipe, advance: Advance) -> list[Tree]:
    rows = len(examples.labels)
    # Leaving negatives out multiplies the odds by 1 / chance. Given that, the trees learn the true odds.
    offsets = VOLUME_POWER * np.log(examples.found) - np.log(examples.chances)
    weights = user_weights(examples)
    offsets += logistic_fit(np.ones((rows, 1)), examples.labels, offsets, weights)[0]
    trees = recipe.training.trees
    settings = ORDER | {
        "learning_rate": min(TOTAL_STEP / trees, 0.3),
        "min_data_in_leaf": min(max(rows // 1500, 20), 200),
        "lambda_l2": min(max(rows / 3000, 20), 100),
        "seed": recipe.training.seed,
    }
    data = lightgbm.Dataset(examples.features, examples.labels, weight=weights, init_score=offsets)
    return _boost(settings, data, trees, range(examples.features.shape[1]), advance)


def _calibrated(order: list[Tree], examples: Examples, recipe: Recipe) -> list[Tree]:
    """The same order, as the chance that a user who takes anything in the horizon takes this."""
    features, labels, chances, *_ = examples
    [scores] = forest_of([order], features.shape[1]).log_odds([features])
    offsets = -np.log(chances)
    level, slope = logistic_fit(
        np.column_stack([np.ones(len(scores)), scores]), labels, offsets, np.ones(len(scores))
    )
    slope = max(slope, 0.1)
    columns = [place for place, name in enumerate(recipe.features) if name.startswith("shopper.")]
    data = lightgbm.Dataset(
        features.take(columns, axis=1), labels, init_score=offsets + level + slope * scores
    )
    by_user = _boost(LEVEL, data, LEVEL_TREES, columns, lambda trees: None)
    return [Tree([], {0: level}), *(tree.scaled(slope) for tree in order), *by_user]


def _boost(
    settings: dict[str, Any], data: lightgbm.Dataset, trees: int, features: Sequence[int], advance: Advance
) -> list[Tree]:
    settings = COMMON | settings | {"num_threads": thread_count()}
    booster = lightgbm.train(
        settings, data, trees, callbacks=[lambda _: advance(1)], keep_training_booster=True
    )
    return trees_of(booster.dump_model(), features)
