"""From a shop's log to a model."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from shelfwise.core.events import WATCH_TIME
from shelfwise.core.progress import Progress
from shelfwise.core.threads import in_parallel
from shelfwise.engine.config import Config
from shelfwise.features.groups import feature_names
from shelfwise.ranking.model import Model, Recipe, learned_model
from shelfwise.ranking.value import weights_for
from shelfwise.snapshot.impressions import LABEL
from shelfwise.snapshot.snapshot import Shop
from shelfwise.training.examples import Cut, Examples, cuts_of, examples_at
from shelfwise.training.head_examples import HeadCut, HeadExamples, cuts_for, head_examples
from shelfwise.training.trees import Tree, forest_of

if TYPE_CHECKING:
    from shelfwise.training.surveys.study import Study

FEWEST_POSITIVES = 300


class Trained(NamedTuple):
    model: Model | None  # None where there were too few outcomes to learn from
    cuts: int
    examples: int
    positives: int
    surveys: "Study | None" = None


def recipe_for(shop: Shop, config: Config) -> Recipe:
    plan = shop.plan
    return Recipe(
        plan,
        config.limits,
        config.training,
        feature_names(plan),
        weights_for(plan, config.value),
        config.labels.frozen,
    )


def train(shop: Shop, config: Config, progress: Progress, prompts: pl.DataFrame | None = None) -> Trained:
    recipe, cuts = recipe_for(shop, config), cuts_of(shop, config.training.events)
    with progress.task("Replaying the past", len(cuts)) as advance:

        def replay(cut: Cut) -> list[Examples]:
            examples = list(examples_at(shop, recipe, config.scoring.venues, cut))
            advance(1)
            return examples

        parts = [part for examples in in_parallel(replay, cuts) for part in examples]
    rows = sum(len(part.labels) for part in parts)
    positives = int(sum(np.count_nonzero(part.labels) for part in parts))
    target = None
    if min(positives, rows - positives) >= FEWEST_POSITIVES:
        from shelfwise.training.fitting import (
            fit_target,  # LightGBM is slow to import, and only fits need it.
        )

        with progress.task("Fitting trees", config.training.trees) as advance:
            target = fit_target(parts, recipe, advance)
    del parts
    heads = _fit_heads(shop, recipe, config, progress) if shop.plan.heads else {}
    if not (target or heads):
        return Trained(None, len(cuts), rows, positives)
    # With too few outcomes over the horizon, the most telling head of a good action stands in for it.
    good = [trees for action, trees in heads.items() if recipe.weights[action] > 0 and action != WATCH_TIME]
    target = target or max(good, key=len, default=[Tree([], {0: 0.0})])
    model, found = learned_model(recipe, forest_of([target, *heads.values()], len(recipe.features))), None
    if prompts is not None:
        from shelfwise.training.surveys.examples import answers_in
        from shelfwise.training.surveys.study import study

        with progress.task("Learning from surveys"):
            found = study(answers_in(prompts, shop, recipe, config), model, shop, config)
    return Trained(found.model if found else model, len(cuts), rows, positives, found)


def seen_examples(shop: Shop, recipe: Recipe, config: Config, progress: Progress) -> list[HeadExamples]:
    """One for each cut, oldest first."""
    cuts = cuts_for(shop, config)
    with progress.task("Replaying impressions", len(cuts)) as advance:

        def replay(cut: HeadCut) -> HeadExamples:
            examples = head_examples(shop, recipe, config.scoring.venues, cut, recipe.frozen)
            advance(1)
            return examples

        return list(in_parallel(replay, cuts))


def _fit_heads(shop: Shop, recipe: Recipe, config: Config, progress: Progress) -> dict[str, list[Tree]]:
    from shelfwise.training.head_fitting import fit_head
    from shelfwise.training.slot_effects import own_share

    parts, heads = seen_examples(shop, recipe, config, progress), {}
    seen = pl.concat(part.impressions for part in parts)
    features = np.vstack([part.features for part in parts])
    del parts
    with progress.task("Fitting heads", len(shop.plan.heads)) as advance:
        labels = {action: seen[LABEL + action].to_numpy() for action, _ in shop.plan.heads}
        # The commonest outcome tells it best, for all of them.
        commonest = max(labels, key=lambda own: (own != WATCH_TIME) * np.nanvar(labels[own]))
        share = own_share(features, labels[commonest], recipe)
        for action in labels:
            heads[action] = fit_head(action, features, labels[action], recipe, share)
            advance(1)
    return heads
