"""95% intervals in closed form, by the delta method. Every `Totals` here has one entry for each user."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from shelfwise.evaluation.totals import Doubles, Totals

ALPHA = 0.05
ERRORS_EACH_WAY = NormalDist().inv_cdf(1 - ALPHA / 2)


class Interval(NamedTuple):
    value: float
    low: float  # NaN, like `high`, where fewer than two users were measured
    high: float


class Comparison(NamedTuple):
    baseline: Interval
    challenger: Interval
    difference: Interval  # the challenger less the baseline


def interval_of(totals: Totals) -> Interval:
    return _around(totals.value, variance_of(totals))


def paired_comparison(baseline: Totals, challenger: Totals) -> Comparison:
    """Both sides were measured on the same users, in the same order."""
    difference = _around(challenger.value - baseline.value, paired_variance(baseline, challenger))
    return Comparison(interval_of(baseline), interval_of(challenger), difference)


def split_comparison(baseline: Totals, challenger: Totals) -> Comparison:
    """Each side has users of its own."""
    difference = _around(challenger.value - baseline.value, variance_of(baseline) + variance_of(challenger))
    return Comparison(interval_of(baseline), interval_of(challenger), difference)


def variance_of(totals: Totals) -> float:
    """The squared standard error of the metric."""
    return _variance_of_sum(_pulls(totals)) if totals.measured > 1 else np.nan


def paired_variance(baseline: Totals, challenger: Totals) -> float:
    """The squared standard error of the difference."""
    if min(baseline.measured, challenger.measured) < 2:
        return np.nan
    return _variance_of_sum(_pulls(challenger) - _pulls(baseline))


def _pulls(totals: Totals) -> Doubles:
    """How far each user moves the metric. They sum to 0."""
    return np.asarray((totals.numerators - totals.value * totals.denominators) / totals.denominators.sum())


def _variance_of_sum(pulls: Doubles) -> float:
    return float(len(pulls) * pulls.var(ddof=1))


def _around(value: float, variance: float) -> Interval:
    reach = ERRORS_EACH_WAY * variance**0.5
    return Interval(value, value - reach, value + reach)
