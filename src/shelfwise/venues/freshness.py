"""How far an offer can be trusted, given when it was seen."""

from typing import NamedTuple

import numpy as np

from shelfwise.core.durations import DAY
from shelfwise.core.kernels import step
from shelfwise.venues.config import VenueConfig

FRESH, RECENT, AGEING, STALE = 1.0, 0.75, 0.55, 0.0
UNKNOWN = 0.5  # What any part of the score is worth for an offer that does not say.

NEVER_SEEN = np.iinfo(np.int64).max
# A wrong time zone puts a time up to a day ahead. One further ahead says nothing, and would stay fresh.
CLOCK_ERROR = DAY


class Cutoffs(NamedTuple):
    """The times that part the grades of freshness, at one moment."""

    stale: int
    recent: int
    fresh: int
    believable: int


def cutoffs_at(moment: int, config: VenueConfig) -> Cutoffs:
    ages = (config.stale_days, config.recent_days, config.fresh_days)
    stale, recent, fresh = (int(moment) - round(days * DAY) for days in ages)
    return Cutoffs(stale, recent, fresh, int(moment) + CLOCK_ERROR)


@step
def freshness_of(seen_at: int, cutoffs: Cutoffs) -> float:
    # Sums rather than branches, which the processor could not predict.
    grade = (
        AGEING
        + (RECENT - AGEING) * (seen_at >= cutoffs.recent)
        + (FRESH - RECENT) * (seen_at >= cutoffs.fresh)
    )
    return (grade + (UNKNOWN - FRESH) * (seen_at > cutoffs.believable)) * (seen_at > cutoffs.stale)
