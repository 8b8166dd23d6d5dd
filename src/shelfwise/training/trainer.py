"""From a shop's log to a model."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from shelfwise.core.errors import InputError
from shelfwise.core.events import WATCH_TIME
from shelfwise.core.progress import Progress
from shelfwise.core.threads import in_parallel
from shelfwise.engine.config import Config
from shelfwise.features.groups import feature_names
from shelfwise.features.sequence import sequence_names
from shelfwise.networks.networks import NO_NETWORKS, Networks
from shelfwise.ranking.model import Model, Recipe, forest_in, learned_model
from shelfwise.ranking.value import weights_for
from shelfwise.snapshot.impressions import LABEL
from shelfwise.snapshot.snapshot import Shop
from shelfwise.training.examples import Cut, Examples, cuts_of, examples_at
from shelfwise.training.head_examples import HeadCut, HeadExamples, cuts_for, head_examples
from shelfwise.training.trees import Tree, forest_of, with_target

if TYPE_CHECKING:
    from shelfwise.training.surveys.study import Study

FEWEST_POSITIVES = 300
FOLDS = 3
NO_SEQUENCE = "Sequential ranker: it learns from impressions, and needs a head that passes `shelfwise audit`."


class Trained(NamedTuple):
    model: Model | None  # None where there were too few outcomes to learn from
    cuts: int
    examples: int
    positives: int
    surveys: "Study | None" = None
    findings: tuple[str, ...] = ()  # about its networks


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


def train(
    shop: Shop,
    config: Config,
    progress: Progress,
    prompts: pl.DataFrame | None = None,
    checkpoints: Path | None = None,
) -> Trained:
    if config.training.networks and not find_spec("torch"):
        raise InputError("Training a network needs torch. Install it with `pip install 'shelfwise[neural]'`.")
    recipe, cuts = recipe_for(shop, config), cuts_of(shop, config.training.events)
    by_cut = _replayed(shop, recipe, cuts, config, progress)
    rows, positives = _counts(by_cut)
    target = _fit_target(by_cut, recipe, progress)
    folds = _fit_folds(by_cut, recipe, progress) if "generator" in config.training.networks else []
    del by_cut
    recipe, networks, heads = _fit_heads(shop, recipe, config, progress, checkpoints)
    findings = [NO_SEQUENCE] * ("sequence" in config.training.networks and not networks.sequence)
    if not (target or heads):
        return Trained(None, len(cuts), rows, positives)
    # With too few outcomes over the horizon, the most telling head of a good action stands in for it.
    good = [trees for action, trees in heads.items() if recipe.weights[action] > 0 and action != WATCH_TIME]
    target = target or max(good, key=len, default=[Tree([], {0: 0.0})])
    model, found = (
        learned_model(recipe, forest_of([target, *heads.values()], len(recipe.features)), networks),
        None,
    )
    if prompts is not None:
        from shelfwise.training.surveys.examples import answers_in
        from shelfwise.training.surveys.study import study

        with progress.task("Learning from surveys"):
            found = study(answers_in(prompts, shop, recipe, config, networks), model, shop, config)
        model = found.model
    if folds:
        from shelfwise.training.neural.fitting import Run
        from shelfwise.training.neural.generator import train_generator

        rankers = [with_target(model, own) if own else model for own in folds]
        weeks = [(cut.period, rankers[n % FOLDS]) for n, cut in enumerate(cuts)]
        generator, finding = train_generator(
            shop, weeks, config, Run("generator", config.training.seed, progress, checkpoints)
        )
        model = learned_model(model.recipe, forest_in(model), networks._replace(generator=generator))
        findings.append(finding)
    return Trained(model, len(cuts), rows, positives, found, tuple(findings))


def _replayed(
    shop: Shop, recipe: Recipe, cuts: list[Cut], config: Config, progress: Progress
) -> list[list[Examples]]:
    with progress.task("Replaying the past", len(cuts)) as advance:

        def replay(cut: Cut) -> list[Examples]:
            examples = list(examples_at(shop, recipe, config.scoring.venues, cut))
            advance(1)
            return examples

        return list(in_parallel(replay, cuts))


def _counts(by_cut: list[list[Examples]]) -> tuple[int, int]:
    """Of the examples, and of the positive ones."""
    labels = [part.labels for parts in by_cut for part in parts]
    return sum(map(len, labels)), int(sum(map(np.count_nonzero, labels)))


def _fit_target(by_cut: list[list[Examples]], recipe: Recipe, progress: Progress) -> list[Tree] | None:
    rows, positives = _counts(by_cut)
    if min(positives, rows - positives) < FEWEST_POSITIVES:
        return None
    from shelfwise.training.fitting import fit_target  # LightGBM is slow to import, and only fits need it.

    with progress.task("Fitting trees", recipe.training.trees) as advance:
        return fit_target([part for parts in by_cut for part in parts], recipe, advance)


def _fit_folds(by_cut: list[list[Examples]], recipe: Recipe, progress: Progress) -> list[list[Tree] | None]:
    """Trees are too sure of the periods that they learned from, so the generator is shown others'."""
    return [
        _fit_target([own for n, own in enumerate(by_cut) if n % FOLDS != fold], recipe, progress)
        for fold in range(FOLDS)
    ]


def seen_examples(shop: Shop, recipe: Recipe, config: Config, progress: Progress) -> list[HeadExamples]:
    """One for each cut, oldest first."""
    cuts = cuts_for(shop, config)
    with progress.task("Replaying impressions", len(cuts)) as advance:

        def replay(cut: HeadCut) -> HeadExamples:
            examples = head_examples(shop, recipe, config.scoring.venues, cut)
            advance(1)
            return examples

        return list(in_parallel(replay, cuts))


def _fit_heads(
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
