"""Training the heads of actions, and the sequential ranker that they may build on."""

from pathlib import Path

import numpy as np
import polars as pl
from msgspec.structs import replace

from shelfwise.core.events import WATCH_TIME
from shelfwise.core.progress import Progress
from shelfwise.core.threads import in_parallel
from shelfwise.engine.config import Config
from shelfwise.features.sequence import sequence_names
from shelfwise.networks.networks import NO_NETWORKS, Networks
from shelfwise.ranking.model import Recipe
from shelfwise.ranking.value import weights_for
from shelfwise.snapshot.impressions import LABEL
from shelfwise.snapshot.snapshot import Shop
from shelfwise.training.head_examples import HeadCut, HeadExamples, cuts_for, head_examples
from shelfwise.training.trees import Tree


def seen_examples(shop: Shop, recipe: Recipe, config: Config, progress: Progress) -> list[HeadExamples]:
    """One for each cut, oldest first."""
    cuts = cuts_for(shop, config)
    with progress.task("Replaying impressions", len(cuts)) as advance:

        def replay(cut: HeadCut) -> HeadExamples:
            examples = head_examples(shop, recipe, config.scoring.venues, cut)
            advance(1)
            return examples

        return list(in_parallel(replay, cuts))


def fit_heads(
    shop: Shop, recipe: Recipe, config: Config, progress: Progress, checkpoints: Path | None
) -> tuple[Recipe, Networks, dict[str, list[Tree]]]:
    """A sequential ranker adds to the recipe's features."""
    if not shop.plan.heads:
        return recipe, NO_NETWORKS, {}
    from shelfwise.training.head_fitting import fit_head
    from shelfwise.training.slot_effects import own_share

    parts, heads = seen_examples(shop, recipe, config, progress), {}
    seen = pl.concat(part.impressions for part in parts)
    features = np.vstack([part.features for part in parts])
    networks = NO_NETWORKS
    if "sequence" in config.training.networks and (names := sequence_names(shop.plan)):
        from shelfwise.training.neural.fitting import Run
        from shelfwise.training.neural.sequence import train_sequence

        run = Run("sequential ranker", config.training.seed, progress, checkpoints)
        sequence, log_odds = train_sequence(shop, parts, config.training, run)
        features, networks = np.hstack([features, log_odds]), Networks(sequence=sequence)
        recipe = replace(
            recipe, features=recipe.features + names, weights=weights_for(shop.plan, config.value, names)
        )
    del parts
    with progress.task("Fitting heads", len(shop.plan.heads)) as advance:
        labels = {action: seen[LABEL + action].to_numpy() for action, _ in shop.plan.heads}
        # The commonest outcome tells it best, for all of them.
        commonest = max(labels, key=lambda own: (own != WATCH_TIME) * np.nanvar(labels[own]))
        share = own_share(features, labels[commonest], recipe)
        for action in labels:
            heads[action] = fit_head(action, features, labels[action], recipe, share)
            advance(1)
    return recipe, networks, heads
