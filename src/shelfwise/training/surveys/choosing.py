"""Which levers help: each is judged on answers that its fit has not seen."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.optimize import nnls

from shelfwise.core.questions import Lever
from shelfwise.evaluation.intervals import ALPHA
from shelfwise.evaluation.totals import Doubles
from shelfwise.training.surveys.examples import Answers
from shelfwise.training.surveys.levers import Base, Fitted, Way, ways_for
from shelfwise.training.surveys.others import OTHERS
from shelfwise.training.surveys.prompts import FOLDS, IS_WITHHELD

FEWEST_ANSWERS = 100  # to learn from, of one kind
FAINTEST = 0.1  # the correlation that a guess at the answers needed allows for
POWER = 0.84  # standard errors, for 80%


class Agreement(NamedTuple):
    correlation: float
    errors: float  # how many standard errors it is above 0


class Choice(NamedTuple):
    kept: list[tuple[Fitted, float]]  # each with its slope: together they predict the score
    trials: pl.DataFrame  # lever, signal, answers, correlation, errors, slope
    answers_needed: int  # in all, where none was kept


def agreement(predicted: Doubles, answers: Answers) -> Agreement:
    """With the answers' scores, weighted, and with each person's taken together."""
    weights, scores = answers.column("weight"), _centred_scores(answers)
    if len(weights) < 2:
        return Agreement(0.0, 0.0)
    predicted = predicted - np.average(predicted, weights=weights)
    products = np.bincount(answers.table["person"].to_numpy(), weights * predicted * scores)
    spread = np.sqrt((weights * predicted**2).sum() * (weights * scores**2).sum())
    if spread < 1e-6:
        return Agreement(0.0, 0.0)
    return Agreement(float(products.sum() / spread), float(products.sum() / np.sqrt((products**2).sum())))


def lead_of(predictions: Sequence[NDArray[Any]]) -> Doubles:
    """How far the first, for the answers' own items, is above the rest, for their `others`."""
    return np.asarray(predictions[0] - np.mean(predictions[1:], axis=0), np.float64)


def held_out(way: Way, base: Base, answers: Answers, share: float = 1.0) -> Doubles:
    """Each fold's leads, from a fit to this share of the other folds."""
    predicted, folds = np.zeros(answers.table.height), answers.table["fold"].to_numpy()
    for fold in range(FOLDS - 1):
        own = answers.where(pl.col("fold") == fold)
        rest = answers._replace(others=()).where(pl.col("fold") != fold)
        rest = rest.where((pl.int_range(pl.len()) * share % 1) < share)
        if own.table.height and rest.table.height > 1:
            fitted = way.fit(way.name, base, rest)
            leads = way.sign * lead_of([base.opinions(fitted, one) for one in (own, *own.others)])
            # A fold's own level would run against the others', and look like a signal's error.
            predicted[folds == fold] = leads - np.average(leads, weights=own.column("weight"))
    return predicted


def usable(answers: Answers, names_faults: bool) -> Answers:
    return answers.where(~IS_WITHHELD, pl.col("names_faults") == names_faults)


def choose(base: Base, answers: Answers, levers: tuple[Lever, ...]) -> Choice:
    """A signal is kept if its agreement is beyond the chance of any one's, and the others leave it a part."""
    ways = [own for own in ways_for(base, answers.where(~IS_WITHHELD)) if own.lever in levers]
    kept = []
    trials = []
    bar = NormalDist().inv_cdf(1 - ALPHA / max(len(ways), 1))
    for names_faults in False, True:
        own, tried = usable(answers, names_faults), [way for way in ways if way.names_faults == names_faults]
        if own.table.height < FEWEST_ANSWERS or not tried:
            continue
        predicted = np.column_stack([held_out(way, base, own) for way in tried])
        found, roots = [agreement(column, own) for column in predicted.T], np.sqrt(own.column("weight"))
        passing = predicted * [one.errors > bar for one in found]
        fitted = nnls(passing * roots[:, None], _centred_scores(own) * roots)[0]
        slopes = (fitted * (1 + 1 / OTHERS)).round(3).tolist()  # The others' own spread dilutes a lead.
        for way, one, slope in zip(tried, found, slopes, strict=True):
            trials.append((way.lever, way.name, own.table.height, *one, way.sign * slope))
            if slope:
                kept.append((base.centred(way.fit(way.name, base, own), own), way.sign * slope))
    schema = {
        "lever": str,
        "signal": str,
        "answers": int,
        "correlation": float,
        "errors": float,
        "slope": float,
    }
    table = pl.DataFrame(trials, schema, orient="row")
    likely = max([FAINTEST, *table["correlation"]])
    needed = max(((bar + POWER) / likely) ** 2 * FOLDS / (FOLDS - 1), 2 * answers.table.height)
    return Choice(kept, table, int(float(f"{needed:.2g}")))


def _centred_scores(answers: Answers) -> Doubles:
    """Questions differ in level, which says nothing about an item."""
    score, weight = pl.col("score"), pl.col("weight")
    return (
        answers.table.select(score - ((score * weight).sum() / weight.sum()).over("question"))
        .to_series()
        .to_numpy()
    )
