"""Intervals by resampling users."""

import numpy as np
from numpy.typing import NDArray

from shelfwise.core.arrays import Ints

DRAWS = 2000
DRAWN_AT_ONCE = 50


def mean_intervals(values: NDArray[np.float64], users: Ints, seed: int = 0) -> NDArray[np.float64]:
    """[low or high, column]: the 95% interval of each column's mean.

    A user is drawn with all their rows, and every column sees the same draws, so differences stay paired.
    """
    _, user_of = np.unique(users, return_inverse=True)
    sums = np.column_stack([*(np.bincount(user_of, column) for column in values.T), np.bincount(user_of)])
    random, count, totals = np.random.default_rng(seed), len(sums), []
    for _ in range(DRAWS // DRAWN_AT_ONCE):
        times_drawn = [
            np.bincount(random.integers(count, size=count), minlength=count) for _ in range(DRAWN_AT_ONCE)
        ]
        totals.append(np.array(times_drawn, np.float64) @ sums)
    drawn = np.concatenate(totals)
    return np.quantile(drawn[:, :-1] / drawn[:, -1:], [0.025, 0.975], axis=0)
