"""Fitting one head: trees that stop when later impressions gain no more, calibrated on those impressions."""

import lightgbm
import numpy as np

from shelfwise.core.arrays import Flags, Floats
from shelfwise.core.events import WATCH_TIME
from shelfwise.core.threads import thread_count
from shelfwise.ranking.model import Recipe
from shelfwise.training.calibration import calibration
from shelfwise.training.fitting import COMMON
from shelfwise.training.head_examples import HELD_BACK
from shelfwise.training.slot_effects import raw_effect, slot_columns
from shelfwise.training.trees import Tree, trees_of

HEAD = {
    "num_leaves": 15,
    "learning_rate": 0.08,
    "feature_fraction": 0.4,
    "lambda_l2": 50,
    "min_data_in_leaf": 100,
}
MOST_TREES = 150
PATIENCE = 15
SLOPES = (0.5, 1.5)


def fit_head(action: str, features: Floats, labels: Floats, recipe: Recipe, slot_share: float) -> list[Tree]:
    """The examples are in time order, and a label is NaN where its window is open."""
    known: Flags = ~np.isnan(labels)
    features, labels = (features, labels) if known.all() else (features[known], labels[known])
    is_time, split = action == WATCH_TIME, int((1 - HELD_BACK) * len(labels))
    slot, rest = slot_columns(recipe)
    objective = {"objective": "poisson" if is_time else "cross_entropy", "poisson_max_delta_step": 0.1}
    settings = COMMON | HEAD | objective | {"seed": recipe.training.seed, "num_threads": thread_count()}
    # The slot has trees of its own. So its effect adds to the score, and holding it still moves no item.
    by_slot = raw_effect(features[:split, slot], labels[:split], objective)
    raw = np.asarray(by_slot.predict(features[:, slot], raw_score=True, num_threads=thread_count()))
    usual, others = (1 - slot_share) * float(raw.mean()), features[:, rest]
    start = usual + slot_share * raw
    earlier = lightgbm.Dataset(others[:split], labels[:split], init_score=start[:split])
    later = lightgbm.Dataset(others[split:], labels[split:], init_score=start[split:], reference=earlier)
    stop = lightgbm.early_stopping(PATIENCE, verbose=False)
    booster = lightgbm.train(settings, earlier, MOST_TREES, valid_sets=[later], callbacks=[stop])
    scores = start[split:] + booster.predict(others[split:], raw_score=True, num_threads=thread_count())
    trees = [own.scaled(slot_share) for own in trees_of(by_slot.dump_model(), slot)] + trees_of(
        booster.dump_model(), rest
    )
    level, slope = calibration(scores, labels[split:], is_time, 0, SLOPES)
    return [Tree([], {0: level + slope * usual}), *(tree.scaled(slope) for tree in trees)]
