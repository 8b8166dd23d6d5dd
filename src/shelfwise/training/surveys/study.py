"""What a workspace's answers make of a model."""

from typing import NamedTuple

import polars as pl

from shelfwise.engine.config import Config
from shelfwise.ranking.model import Model, forest_in
from shelfwise.snapshot.snapshot import Shop
from shelfwise.training.surveys.choosing import choose
from shelfwise.training.surveys.examples import Answers
from shelfwise.training.surveys.levers import Base
from shelfwise.training.surveys.trade_off import balance


class Study(NamedTuple):
    model: Model  # with survey terms, if any help
    finding: str
    trials: pl.DataFrame
    trade_off: pl.DataFrame


def study(answers: Answers, plain: Model, shop: Shop, config: Config) -> Study:
    base, count = Base(plain.recipe, forest_in(plain), shop.catalog, plain.additions), answers.table.height
    if not config.surveys.levers:
        return Study(
            plain, "Surveys: surveys.levers is empty, so none is tried.", pl.DataFrame(), pl.DataFrame()
        )
    choice = choose(base, answers, config.surveys.levers)
    if not choice.kept:
        finding = (
            f"Surveys: {count:,} answer(s) show no lever to help. It needs about {choice.answers_needed:,}."
        )
        return Study(plain, finding, choice.trials, pl.DataFrame())
    model, curve = balance(choice, base, answers, shop, config)
    levers = ", ".join(choice.trials.filter(pl.col("slope") != 0)["lever"].unique(maintain_order=True))
    if model is None:
        return Study(
            plain, f"Surveys: {levers} would help, but not within surveys.budget.", choice.trials, curve
        )
    [(gain, loss)] = curve.filter("is_chosen")["satisfaction", "engagement"].rows()
    finding = (
        f"Surveys: {count:,} answers keep {levers}. It predicts score {gain:+.3f}, engagement {loss:+.1%}."
    )
    return Study(model, finding, choice.trials, curve)
