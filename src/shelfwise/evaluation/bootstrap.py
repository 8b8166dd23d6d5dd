"""95% intervals by resampling users."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shelfwise.core.arrays import Ints
from shelfwise.core.kernels import kernel, random_below
from shelfwise.core.threads import in_parallel
from shelfwise.evaluation.intervals import ALPHA, Comparison, Interval
from shelfwise.evaluation.totals import Doubles, Totals, mean_of, numbered

DRAWS = 2000
DRAWN_AT_ONCE = 80  # a thread holds a byte for each user in each of them


def paired_bootstrap(
    baseline: Mapping[str, Totals], challenger: Mapping[str, Totals], seed: int = 0
) -> dict[str, Comparison]:
    """Compare the sides on each metric. Entry n of every `Totals` is the same user."""
    drawn = _resampled([side[name] for name in baseline for side in (baseline, challenger)], seed)
    return {
        name: Comparison(
            Interval(baseline[name].value, *_bounds(before)),
            Interval(challenger[name].value, *_bounds(after)),
            Interval(challenger[name].value - baseline[name].value, *_bounds(after - before)),
        )
        for name, before, after in zip(baseline, drawn[::2], drawn[1::2], strict=True)
    }


def mean_intervals(values: Doubles, users: Ints, seed: int = 0) -> Doubles:
    """[low or high, column]: the interval of each column's mean.

    A user is drawn with all their rows, and every column sees the same draws, so differences stay paired.
    """
    user_of = numbered(users)
    drawn = _resampled([mean_of(column).by_user(user_of) for column in values.T], seed)
    return np.array([_bounds(means) for means in drawn]).T


def _resampled(metrics: Sequence[Totals], seed: int) -> Doubles:
    """[metric, draw]: its value, or NaN where the draw says nothing about it."""
    sums = np.stack([part for metric in metrics for part in metric], axis=1, dtype=np.float64)
    # Each draw has its own seed, so it does not matter which thread makes it.
    seeds = np.random.SeedSequence(seed).generate_state(DRAWS, np.uint64).reshape(-1, DRAWN_AT_ONCE)

    def draw(own_seeds: NDArray[Any]) -> Doubles:
        totals = np.zeros((sums.shape[1], len(own_seeds)))
        times_drawn = np.zeros((len(own_seeds), len(sums)), np.uint8)
        _add_up_draws(sums, own_seeds, times_drawn, np.empty(len(own_seeds)), totals)
        return totals

    totals = np.hstack(list(in_parallel(draw, seeds)))
    numerators, denominators = totals[::2], totals[1::2]
    # A lone user would give an interval of no width, and a NaN one from the draws that miss it.
    sound = np.array([metric.measured > 1 and np.isfinite(metric.value) for metric in metrics])
    usable = (denominators != 0) & sound[:, None]
    return np.asarray(numerators / np.where(usable, denominators, np.nan))


def _bounds(drawn: Doubles) -> tuple[float, float]:
    usable = drawn[~np.isnan(drawn)]
    if not len(usable):
        return np.nan, np.nan
    low, high = np.quantile(usable, [ALPHA / 2, 1 - ALPHA / 2]).tolist()
    return low, high


@kernel
def _add_up_draws(
    sums: Doubles, seeds: NDArray[np.uint64], times_drawn: NDArray[np.uint8], times: Doubles, totals: Doubles
) -> None:
    """Fill `totals[column, draw]`. BLAS would add in an order that depends on its threads."""
    for draw in range(len(seeds)):
        for pick in range(len(sums)):
            times_drawn[draw, random_below(len(sums), seeds[draw], pick)] += 1
    for user in range(len(sums)):
        for draw in range(len(seeds)):
            times[draw] = times_drawn[draw, user]
        for column in range(sums.shape[1]):
            amount = sums[user, column]
            for draw in range(len(seeds)):  # Innermost, so that it vectorises without reordering any sum.
                totals[column, draw] += times[draw] * amount
