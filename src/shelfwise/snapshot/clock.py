"""The shop's clock, which runs only while the shop is active.

Ages are counted back from the newest event. A silence counts as far as the events after it vouch for it,
so neither an old log, nor the first event after it, nor a stray date empties the recent windows.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shelfwise.core.arrays import Floats, Longs
from shelfwise.core.kernels import kernel

# Each event vouches for this many usual gaps, so a window holds at least a tenth of its usual events.
SLACK = 10
READINGS = 2**15  # of the latest events, and as many again of the earlier ones


class Clock(NamedTuple):
    """Enough of the log's times and ages to give any other time an age."""

    times: NDArray[np.float64]
    ages: NDArray[np.float64]

    @classmethod
    def of(cls, times: Longs, ages: Floats) -> "Clock":
        latest = max(len(times) - READINGS, 0)
        kept = np.append(np.arange(0, latest, latest // READINGS + 1), np.arange(latest, len(times)))
        return cls(times[kept].astype(np.float64), ages[kept].astype(np.float64))

    def ages_at(self, times: Longs) -> NDArray[np.float64]:
        """The clock stands still after the newest event, until a snapshot has read what came next."""
        return np.interp(times, self.times, self.ages) if len(self.times) else np.zeros(len(times))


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
