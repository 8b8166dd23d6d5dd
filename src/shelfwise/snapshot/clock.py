"""The shop's clock, which runs only while the shop is active.

Ages are counted back from the newest event. A silence counts as far as the events after it vouch for it,
so neither an old log, nor the first event after it, nor a stray date empties the recent windows.
"""

import numpy as np

from shelfwise.core.arrays import Floats, Longs
from shelfwise.core.kernels import kernel

# Each event vouches for this many usual gaps, so a window holds at least a tenth of its usual events.
SLACK = 10


def ages_of(times: Longs, horizon: int) -> Floats:
    """The age of each of these sorted times, in horizons."""
    ages = np.zeros(len(times), np.float32)
    _count_back(times, horizon, ages)
    return ages


@kernel
def _count_back(times: Longs, horizon: int, ages: Floats) -> None:
    span = 0
    for n in range(1, len(times)):
        span += min(times[n] - times[n - 1], horizon)
    allowance = SLACK * span // max(len(times), 1) + 1
    age = credit = 0
    for n in range(len(times) - 2, -1, -1):
        credit = min(credit + allowance, horizon)
        gap = times[n + 1] - times[n]
        # A silence longer than the horizon is a break in the log, not a quiet spell.
        counted = min(gap, credit if gap <= horizon else min(allowance, credit))
        credit -= counted
        age += counted
        ages[n] = age / horizon
