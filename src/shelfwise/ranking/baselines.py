"""What a shop would do with no model. A backtest puts these beside the ranker."""

import numpy as np

from shelfwise.candidates.slate import Slate, field_at
from shelfwise.candidates.sources import source_of
from shelfwise.core.arrays import Floats
from shelfwise.models.fitted import Additions, FittedRetriever
from shelfwise.ranking.model import Model, Recipe
from shelfwise.ranking.scorer import TARGET, Scorer
from shelfwise.snapshot.catalog import UNMEASURED
from shelfwise.snapshot.plan import Plan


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


class RetrieverAlone(_Baseline):
    """The model's one retriever, and the best sellers for someone that it knows nothing of."""

    def heads(self, slate: Slate) -> dict[str, Floats]:
        [matches] = slate.block.matches.values()
        scores = matches.scores(slate.requests, slate.items)[:, 0]
        is_known = np.bincount(slate.requests, scores != np.float32(UNMEASURED)) > 0
        return {TARGET: np.where(is_known[slate.requests], scores, slate.stats["week"])}


BASELINES: dict[str, Scorer] = {
    "popularity": Popularity(),
    "repeat_last": RepeatLast(),
    "repeat_most": RepeatMost(),
}
# Wide enough that no baseline loses one of its own best items to a source's cut.
BASELINE_LIMITS = {"bought_before": 500, "popular": 300}


def retriever_alone(name: str, retriever: FittedRetriever, plan: Plan, top: int) -> Model:
    """For lists only: its scores are no chances, which a page needs."""
    return Model(
        name, Recipe(plan, {source_of(name): top}), RetrieverAlone(), Additions(retrievers={name: retriever})
    )
