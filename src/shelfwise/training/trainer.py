"""From a shop's log to a model."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from shelfwise.core.errors import InputError
from shelfwise.core.events import WATCH_TIME
from shelfwise.core.progress import Progress
from shelfwise.engine.config import Config
from shelfwise.features.groups import feature_names
from shelfwise.ranking.model import Model, Recipe, forest_in, learned_model
from shelfwise.ranking.value import weights_for
from shelfwise.snapshot.snapshot import Shop
from shelfwise.training.examples import cuts_of
from shelfwise.training.heads import fit_heads
from shelfwise.training.horizon import FOLDS, counts_of, folded_trees, replayed, target_trees
from shelfwise.training.trees import Tree, forest_of, with_target

if TYPE_CHECKING:
    from shelfwise.training.surveys.study import Study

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
        raise InputError('Training a network needs torch. In a clone, run: pip install ".[neural]"')
    recipe, cuts = recipe_for(shop, config), cuts_of(shop, config.training.events)
    by_cut = replayed(shop, recipe, cuts, config, progress)
    rows, positives = counts_of(by_cut)
    target = target_trees(by_cut, recipe, progress)
    folds = folded_trees(by_cut, recipe, progress) if "generator" in config.training.networks else []
    del by_cut
    recipe, networks, heads = fit_heads(shop, recipe, config, progress, checkpoints)
    findings = [NO_SEQUENCE] * ("sequence" in config.training.networks and not networks.sequence)
    if not (target or heads):
        return Trained(None, len(cuts), rows, positives)
    # With too few outcomes over the horizon, the most telling head of a good action stands in for it.
    good = [trees for action, trees in heads.items() if recipe.weights[action] > 0 and action != WATCH_TIME]
    target = target or max(good, key=len, default=[Tree([], {0: 0.0})])
    model = learned_model(recipe, forest_of([target, *heads.values()], len(recipe.features)), networks)
    found = None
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
        periods = [(cut.period, rankers[n % FOLDS]) for n, cut in enumerate(cuts)]
        run = Run("generator", config.training.seed, progress, checkpoints)
        generator, finding = train_generator(shop, periods, config, run)
        model = learned_model(model.recipe, forest_in(model), networks._replace(generator=generator))
        findings.append(finding)
    return Trained(model, len(cuts), rows, positives, found, tuple(findings))
