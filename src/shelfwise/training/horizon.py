"""Training the horizon's trees: examples at past moments, and fits to them."""

import numpy as np

from shelfwise.core.progress import Progress
from shelfwise.core.spreading import spread
from shelfwise.engine.config import Config
from shelfwise.models.fitted import Outputs
from shelfwise.networks.words import Lexicon
from shelfwise.ranking.model import Recipe
from shelfwise.snapshot.snapshot import Shop
from shelfwise.training.examples import Cut, Examples, examples_at, stacked, user_weights
from shelfwise.training.head_examples import HELD_BACK
from shelfwise.training.rankers import Pupils, Syllabus, fit_rankers
from shelfwise.training.retrievers import Fits
from shelfwise.training.trees import Tree, forest_of

FEWEST_POSITIVES = 300
FOLDS = 3


def replayed(
    shop: Shop,
    recipe: Recipe,
    cuts: list[Cut],
    config: Config,
    progress: Progress,
    fits: Fits,
    lexicon: Lexicon | None,
) -> list[list[Examples]]:
    def replay(cut: Cut) -> list[Examples]:
        return list(examples_at(shop, recipe, config.scoring.venues, cut, fits.at(cut.period.start), lexicon))

    with progress.task("Replaying the past", len(cuts)) as advance:
        return list(spread(replay, cuts, advance))


def counts_of(by_cut: list[list[Examples]]) -> tuple[int, int]:
    """Of the examples, and of the positive ones."""
    labels = [part.labels for parts in by_cut for part in parts]
    return sum(map(len, labels)), int(sum(map(np.count_nonzero, labels)))


def target_trees(by_cut: list[list[Examples]], recipe: Recipe, progress: Progress) -> list[Tree] | None:
    rows, positives = counts_of(by_cut)
    if min(positives, rows - positives) < FEWEST_POSITIVES:
        return None
    from shelfwise.training.fitting import fit_target  # LightGBM is slow to import, and only fits need it.

    with progress.task("Fitting trees", recipe.training.trees) as advance:
        return fit_target([part for parts in by_cut for part in parts], recipe, advance)


def folded_trees(by_cut: list[list[Examples]], recipe: Recipe, progress: Progress) -> list[list[Tree] | None]:
    """Trees are too sure of the periods that they learned from, so the generator is shown others'."""
    return [
        target_trees([own for n, own in enumerate(by_cut) if n % FOLDS != fold], recipe, progress)
        for fold in range(FOLDS)
    ]


def horizon_rankers(by_cut: list[list[Examples]], recipe: Recipe, pupils: Pupils) -> dict[str, Outputs]:
    held = max(round(HELD_BACK * len(by_cut)), 1)
    held_back, positives = counts_of(by_cut[:held])
    if not positives or not (trees := target_trees(by_cut[held:], recipe, pupils.run.progress)):
        return {}
    examples = stacked(
        [part for parts in by_cut[::-1] for part in parts], lambda own: np.arange(len(own.labels))
    )
    features = examples.features
    syllabus = Syllabus(
        features=features,
        words=examples.words,
        slots=np.zeros((len(features), 2), np.float32),
        labels=examples.labels[:, None],
        thinning=-np.log(examples.chances),
        weights=user_weights(examples).astype(np.float32),
        heads=np.zeros(1, np.int32),
        is_time=np.zeros(1, np.bool_),
        trees=forest_of([trees], features.shape[1]).log_odds([features[-held_back:]]).T,
    )
    return fit_rankers(pupils, syllabus)
