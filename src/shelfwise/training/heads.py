"""Training the heads of actions, the sequential ranker that they build on, and the rankers beside them."""

from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from shelfwise.core.arrays import Floats
from shelfwise.core.events import WATCH_TIME
from shelfwise.core.progress import Progress
from shelfwise.core.spreading import spread
from shelfwise.engine.config import Config
from shelfwise.features.sequence import sequence_names
from shelfwise.models.fitted import Outputs
from shelfwise.networks.networks import Network, Sequence
from shelfwise.networks.words import Lexicon
from shelfwise.ranking.blend import slot_inputs
from shelfwise.ranking.model import Recipe
from shelfwise.snapshot.impressions import LABEL
from shelfwise.snapshot.snapshot import Shop
from shelfwise.training.head_examples import HELD_BACK, HeadCut, HeadExamples, head_examples
from shelfwise.training.rankers import Pupils, Syllabus, fit_rankers
from shelfwise.training.retrievers import Fits
from shelfwise.training.trees import Tree, forest_of
from shelfwise.training.tutor import Run

LONGEST_WATCH = 0.99  # a quantile; a tab that was left open says little


class Heads(NamedTuple):
    trees: dict[str, list[Tree]]
    sequence: Network[Sequence] | None
    rankers: dict[str, Outputs]


def seen_examples(
    shop: Shop,
    recipe: Recipe,
    cuts: list[HeadCut],
    config: Config,
    progress: Progress,
    fits: Fits,
    lexicon: Lexicon | None,
) -> list[HeadExamples]:
    """One for each cut, oldest first."""

    def replay(cut: HeadCut) -> HeadExamples:
        return head_examples(shop, recipe, config.scoring.venues, cut, fits.at(cut.period.start), lexicon)

    with progress.task("Replaying impressions", len(cuts)) as advance:
        return list(spread(replay, cuts, advance))


def fit_heads(
    shop: Shop,
    recipe: Recipe,
    cuts: list[HeadCut],
    config: Config,
    fits: Fits,
    pupils: Pupils | None,
    run: Run,
) -> Heads:
    if not shop.plan.heads:
        return Heads({}, None, {})
    from shelfwise.training.head_fitting import fit_head
    from shelfwise.training.slot_effects import own_share, slot_columns

    parts = seen_examples(shop, recipe, cuts, config, run.progress, fits, pupils and pupils.lexicon)
    seen = pl.concat(part.impressions for part in parts)
    features, words = np.vstack([own.features for own in parts]), np.vstack([own.words for own in parts])
    sequence, heads = None, {}
    if "sequence" in config.training.additions and (names := sequence_names(shop.plan)):
        from shelfwise.training.neural.sequence import train_sequence

        sequence, log_odds = train_sequence(
            shop, parts, config.training, run._replace(name="the sequential ranker")
        )
        features, recipe = np.hstack([features, log_odds]), replace(recipe, features=recipe.features + names)
    del parts
    with run.progress.task("Fitting heads", len(shop.plan.heads)) as advance:
        labels = {action: _labels(seen, action) for action, _ in shop.plan.heads}
        # The commonest outcome tells it best, for all of them.
        commonest = max(labels, key=lambda own: (own != WATCH_TIME) * np.nanvar(labels[own]))
        share = own_share(features, labels[commonest], recipe)
        for action in labels:
            heads[action] = fit_head(action, features, labels[action], recipe, share)
            advance(1)
    if not pupils:
        return Heads(heads, sequence, {})
    held_back = features[int((1 - HELD_BACK) * len(features)) :]
    syllabus = Syllabus(
        features=features,
        words=words,
        slots=slot_inputs(*(seen[name].fill_null(0).to_numpy() for name in ("row", "position"))),
        labels=np.column_stack(list(labels.values())),
        thinning=np.zeros(len(features), np.float32),
        weights=np.ones(len(features), np.float32),
        heads=np.arange(1, len(heads) + 1, dtype=np.int32),
        is_time=np.array([action == WATCH_TIME for action in heads]),
        trees=forest_of(list(heads.values()), features.shape[1]).log_odds([held_back]).T,
        unread=slot_columns(recipe)[0],
    )
    return Heads(heads, sequence, fit_rankers(pupils, syllabus))


def _labels(seen: pl.DataFrame, action: str) -> Floats:
    labels = seen[LABEL + action].to_numpy()
    return (
        np.minimum(labels, np.quantile(labels[labels > 0], LONGEST_WATCH)) if action == WATCH_TIME else labels
    )
