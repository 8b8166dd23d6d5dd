"""From a shop's log to a model."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import polars as pl
from msgspec.structs import replace

from shelfwise.core.events import WATCH_TIME
from shelfwise.core.progress import Progress
from shelfwise.engine.config import Config
from shelfwise.features.groups import feature_names
from shelfwise.features.sequence import sequence_names
from shelfwise.models.fitted import Additions
from shelfwise.ranking.blend import ranker_head_names
from shelfwise.ranking.model import Model, Recipe, forest_in, learned_model
from shelfwise.ranking.value import require_a_value, weights_for
from shelfwise.snapshot.snapshot import Shop
from shelfwise.training.examples import cuts_of
from shelfwise.training.head_examples import cuts_for
from shelfwise.training.heads import fit_heads
from shelfwise.training.horizon import FOLDS, counts_of, folded_trees, horizon_rankers, replayed, target_trees
from shelfwise.training.rankers import graduates, pupils_of
from shelfwise.training.retrievers import fit_retrievers
from shelfwise.training.trees import Tree, forest_of, with_target
from shelfwise.training.tutor import Run

if TYPE_CHECKING:
    from shelfwise.training.surveys.study import Study

NO_SEQUENCE = "sequence: it learns from impressions, and needs a head that passes `shelfwise audit`."


class Trained(NamedTuple):
    model: Model | None  # None where there were too few outcomes to learn from
    cuts: int
    examples: int
    positives: int
    surveys: "Study | None" = None
    findings: tuple[str, ...] = ()


def recipe_for(shop: Shop, config: Config) -> Recipe:
    """Before any addition is fitted."""
    plan = shop.plan
    return Recipe(
        plan,
        config.limits,
        config.training.spelt_out(),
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
    settings, plan = config.training, shop.plan
    settings.require_extras()
    recipe, cuts, run = (
        recipe_for(shop, config),
        cuts_of(shop, settings.events),
        Run("", settings.seed, progress, checkpoints),
    )
    head_cuts, pupils = cuts_for(shop, config), pupils_of(shop, settings.rankers, run)
    starts = [period.start for period, _ in (*cuts, *head_cuts)]
    starts += [] if prompts is None else prompts["began"].sort().head(1).to_list()
    fits = fit_retrievers(shop, recipe, starts, run)
    recipe = replace(recipe, features=feature_names(plan, fits.whole))

    by_cut = replayed(shop, recipe, cuts, config, progress, fits, pupils and pupils.lexicon)
    rows, positives = counts_of(by_cut)
    target = target_trees(by_cut, recipe, progress)
    folds = folded_trees(by_cut, recipe, progress) if "generator" in settings.additions else []
    of_horizon = horizon_rankers(by_cut, recipe, pupils) if pupils and target else {}
    del by_cut
    heads, sequence, of_seen = fit_heads(shop, recipe, head_cuts, config, fits, pupils, run)
    if not (target or heads):
        return Trained(None, len(cuts), rows, positives)

    rankers, about_rankers = graduates(pupils, of_horizon, of_seen, plan, positives) if pupils else ({}, [])
    findings = [
        *fits.findings,
        *about_rankers,
        *[NO_SEQUENCE] * ("sequence" in settings.additions and not sequence),
    ]
    additions = Additions(None, sequence, fits.whole.retrievers, rankers)
    side_heads = sequence_names(plan) * bool(sequence) + ranker_head_names(rankers, plan)
    require_a_value(weights := weights_for(plan, config.value, side_heads), config.value)
    recipe = replace(recipe, features=feature_names(plan, additions), weights=weights, side_heads=side_heads)
    # With too few outcomes over the horizon, the most telling head of a good action stands in for it.
    good = [trees for action, trees in heads.items() if recipe.weights[action] > 0 and action != WATCH_TIME]
    target = target or max(good, key=len, default=[Tree([], {0: 0.0})])
    model = learned_model(recipe, forest_of([target, *heads.values()], len(recipe.features)), additions)
    found = None
    if prompts is not None:
        from shelfwise.training.surveys.examples import answers_in
        from shelfwise.training.surveys.study import study

        with progress.task("Learning from surveys"):
            found = study(answers_in(prompts, shop, recipe, config, additions, fits), model, shop, config)
        model = found.model
    if folds:
        from shelfwise.training.neural.generator import train_generator

        of_fold = [with_target(model, own) if own else model for own in folds]
        earlier = [additions._replace(retrievers=fits.at(cut.period.start).retrievers) for cut in cuts]
        periods = [
            (cut.period, of_fold[n % FOLDS]._replace(additions=earlier[n])) for n, cut in enumerate(cuts)
        ]
        generator, finding = train_generator(shop, periods, config, run._replace(name="the generator"))
        model = learned_model(model.recipe, forest_in(model), additions._replace(generator=generator))
        findings.append(finding)
    return Trained(model, len(cuts), rows, positives, found, tuple(findings))
