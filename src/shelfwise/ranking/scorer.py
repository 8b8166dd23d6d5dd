"""From a slate to a ranking: heads, their value, and the order."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np

from shelfwise.candidates.slate import Slate
from shelfwise.core.arrays import Floats, Ints
from shelfwise.core.kernels import best_first

TARGET = "target"  # the head that predicts the target action within the horizon


class Scorer(Protocol):
    def heads(self, slate: Slate) -> dict[str, Floats]:
        """Named predictions, each with one finite number for each candidate."""


class Ranking(NamedTuple):
    slate: Slate
    values: Floats  # by candidate
    order: Ints  # candidates, best first within each request; ties keep the sources' order


def rank(slate: Slate, scorer: Scorer, weights: Mapping[str, float]) -> Ranking:
    heads = scorer.heads(slate)
    values = np.zeros(len(slate), np.float32)
    for name, weight in weights.items():
        values += weight * heads[name]
    return Ranking(slate, values, best_first(values, slate.requests))
