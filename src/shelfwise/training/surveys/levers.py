"""The four levers. Each fits one or more signals, which predict an answer from what is known when ranking."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import lightgbm
import numpy as np
import polars as pl
from msgspec.structs import replace

from shelfwise.core.arrays import Floats
from shelfwise.core.events import BAD_OUTCOMES, POSITIVE_TYPES, WATCH_TIME
from shelfwise.core.questions import HIGH, LOW, NO_FAULT, Lever
from shelfwise.models.fitted import NO_ADDITIONS, Additions
from shelfwise.ranking.forest import Forest
from shelfwise.ranking.model import Recipe
from shelfwise.ranking.satisfaction import VALUED_TIME, Signal, effects_by_item
from shelfwise.ranking.scorer import TARGET
from shelfwise.snapshot.catalog import Catalog
from shelfwise.training.calibration import logistic_fit
from shelfwise.training.fitting import COMMON
from shelfwise.training.surveys.actions import action_worth
from shelfwise.training.surveys.effects import fit_effects
from shelfwise.training.surveys.examples import Answers
from shelfwise.training.trees import Tree, forest_of, trees_of

# So few rows are quicker on one thread.
SMALL_TREES = {
    "objective": "l2",
    "num_leaves": 4,
    "learning_rate": 0.08,
    "feature_fraction": 0.3,
    "num_threads": 1,
}
TREES = 40
OF_THE_USER = ("shopper.", "exposure.user_", "slot.", "context.")  # they move no item past another
PERCEPTION_SPREAD = 0.5  # how large a standardised weight is expected to be
FEWEST_FAULTS, MOST_FAULTS = 20, 8  # answers to a kind of fault, and kinds

SCORE = pl.col("score")


class Fitted(NamedTuple):
    signal: Signal
    trees: list[Tree]


class Base(NamedTuple):
    """The engagement model that the levers build on."""

    recipe: Recipe
    forest: Forest
    catalog: Catalog
    additions: Additions = NO_ADDITIONS

    @property
    def heads(self) -> list[str]:
        return [TARGET, *dict(self.recipe.plan.heads)]

    @property
    def opener(self) -> str:
        """The weakest good action, which the others follow."""
        own = [name for name in self.heads[1:] if name not in (*BAD_OUTCOMES, *POSITIVE_TYPES, WATCH_TIME)]
        return next((name for name in (*reversed(POSITIVE_TYPES), *own) if name in self.heads), TARGET)

    def log_odds(self, answers: Answers) -> Floats:
        return self.forest.log_odds([answers.features])[: len(self.heads)]

    def opinions(self, fitted: Fitted, answers: Answers) -> Floats:
        own: Floats | float = 0.0
        if fitted.trees:
            [own] = forest_of([fitted.trees], answers.features.shape[1]).log_odds([answers.features])
            own = own + effects_by_item(fitted.signal.effects, self.catalog)[answers.table["item"].to_numpy()]
        return fitted.signal.opinion(self.log_odds(answers), self.heads.index(self.opener), own)

    def centred(self, fitted: Fitted, answers: Answers) -> Fitted:
        usual = np.average(self.opinions(fitted, answers), weights=answers.column("weight"))
        return fitted._replace(signal=replace(fitted.signal, usual=round(float(usual), 5)))


class Way(NamedTuple):
    """A signal to be fitted."""

    lever: Lever
    name: str
    fit: Callable[[str, Base, Answers], Fitted]
    sign: int = 1  # -1 where it predicts something bad
    names_faults: bool = False  # which answers it learns from


def ways_for(base: Base, answers: Answers) -> list[Way]:
    faults = answers.table.filter("names_faults", pl.col("answer") != NO_FAULT)["answer"].value_counts()
    kinds = (
        faults.filter(pl.col("count") >= FEWEST_FAULTS).sort("count", "answer").tail(MOST_FAULTS)["answer"]
    )
    return [
        *[Way("value", "actions", fit_actions)] * bool(base.recipe.plan.heads),
        Way("proxy", VALUED_TIME, partial(fit_trees, SCORE >= HIGH)),
        Way("perception", "perception", fit_perception),
        Way("heads", "like", partial(fit_trees, SCORE == 1)),
        Way("heads", "dislike", partial(fit_trees, SCORE == 0), -1),
        *(
            Way("heads", f"inappropriate.{own}", partial(fit_trees, pl.col("answer") == own), -1, True)
            for own in kinds
        ),
    ]


def fit_trees(is_positive: pl.Expr, name: str, base: Base, answers: Answers) -> Fitted:
    labels = answers.table.select(is_positive.cast(pl.Float64)).to_series().to_numpy()
    weights = answers.column("weight")
    columns = [
        place
        for place, own in enumerate(base.recipe.features)
        if not (own.startswith(OF_THE_USER) or own.endswith(".user"))
    ]
    settings = COMMON | SMALL_TREES | {"min_data_in_leaf": max(len(labels) // 30, 20), "lambda_l2": 100}
    inputs = answers.features[:, columns]
    booster = lightgbm.train(settings, lightgbm.Dataset(inputs, labels, weight=weights), TREES)
    residuals = labels - booster.predict(inputs, num_threads=1)
    items, people = (answers.table[own].to_numpy() for own in ("item", "person"))
    effects = fit_effects(items, people, residuals, weights, base.catalog)
    return Fitted(Signal(name, "trees", 0.0, effects=effects), trees_of(booster.dump_model(), columns))


def fit_perception(name: str, base: Base, answers: Answers) -> Fitted:
    """High answers against low ones, from the heads' log odds alone."""
    clear = answers.where((SCORE >= HIGH) | (SCORE <= LOW))
    clear = clear if clear.table.height else answers
    log_odds = base.log_odds(clear).T.astype(np.float64)
    means, scales = log_odds.mean(axis=0), PERCEPTION_SPREAD / (log_odds.std(axis=0) + 1e-6)
    inputs = np.column_stack([np.full(len(log_odds), 10), (log_odds - means) * scales])
    labels = (clear.column("score") >= HIGH).astype(np.float32)
    level, *slopes = logistic_fit(inputs, labels, np.zeros(len(labels)), clear.column("weight"), ridge=1)
    weights = np.array(slopes) * scales
    return Fitted(
        Signal(
            name,
            "perception",
            round(10 * level - float((weights * means).sum()), 5),
            tuple(weights.round(5).tolist()),
        ),
        [],
    )


def fit_actions(name: str, base: Base, answers: Answers) -> Fitted:
    worth = dict(action_worth(answers, base.recipe.weights)["action", "worth"].rows())
    return Fitted(
        Signal(name, "actions", 0.0, tuple(round(worth.get(own, 0.0), 5) for own in base.heads)), []
    )
