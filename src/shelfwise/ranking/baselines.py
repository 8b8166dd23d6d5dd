"""What a shop would do with no model. A backtest puts these beside the ranker."""

import numpy as np

from shelfwise.candidates.slate import Slate, field_at
from shelfwise.core.arrays import Floats
from shelfwise.ranking.scorer import TARGET, Scorer


class _Baseline:
    match_power = 1.0
    shows_parts = False


class Popularity(_Baseline):
    """The best sellers of the last horizon."""

    def heads(self, slate: Slate) -> dict[str, Floats]:
        return {TARGET: slate.stats["week"].copy()}


class RepeatLast(_Baseline):
    """The user's own items, latest first, and then the best sellers."""

    def heads(self, slate: Slate) -> dict[str, Floats]:
        visits_since = field_at(slate.block.habits, "last_visit", slate.habit, 0)
        # Within one visit, what they take most often comes first.
        own = 1 + 1 / (1 + visits_since + 1 / (1 + slate.times))
        return {TARGET: np.where(slate.times > 0, own, slate.stats["week"]).astype(np.float32)}


class RepeatMost(_Baseline):
    """The user's own items, most often taken first, and then the best sellers."""

    def heads(self, slate: Slate) -> dict[str, Floats]:
        latest = RepeatLast().heads(slate)[TARGET]
        return {TARGET: (slate.times + latest / 2).astype(np.float32)}


BASELINES: dict[str, Scorer] = {
    "popularity": Popularity(),
    "repeat_last": RepeatLast(),
    "repeat_most": RepeatMost(),
}
# Wide enough that no baseline loses one of its own best items to a source's cut.
BASELINE_LIMITS = {"bought_before": 500, "popular": 300}
