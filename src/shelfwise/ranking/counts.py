"""The scorer for a log too small to learn from."""

import numpy as np

from shelfwise.candidates.slate import Slate
from shelfwise.core.arrays import Floats
from shelfwise.features.affinity import affinity_features
from shelfwise.features.habit import habit_features
from shelfwise.features.neighbour import neighbour_features
from shelfwise.ranking.scorer import TARGET

# How much each kind of evidence counts, against the user's own rate of taking the item.
AFFINITY, COMPANIONS, LOOKALIKES = 0.2, 0.1, 0.01


class Counts:
    """Adds up rates that need no fitting. The scores order items well, but are not calibrated."""

    def heads(self, slate: Slate) -> dict[str, Floats]:
        habits, neighbours = habit_features(slate), neighbour_features(slate)
        by_facet = affinity_features(slate)["expected"].reshape(len(slate), len(slate.block.plan.facets))
        rate = (
            habits["slow_rate"]
            + AFFINITY * habits["interest"]
            + AFFINITY * by_facet.max(axis=1, initial=0)
            + COMPANIONS * np.tanh(neighbours["together"] + neighbours["kindred"])
            + LOOKALIKES * neighbours["alike"]
            + AFFINITY * (slate.stats["pace"] + slate.stats["interest"] / 10)
        )
        return {TARGET: -np.expm1(-rate)}
