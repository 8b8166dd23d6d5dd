"""The weights and thresholds by which venues are ranked."""

import math

import msgspec

from shelfwise.core.errors import InputError
from shelfwise.core.settings import Settings

MOST_DAYS = 36_500


class VenueWeights(Settings, frozen=True):
    """Only their ratios matter. A part with no data drops out, and the rest are scaled to sum to 1."""

    item_match: float = 0.35
    distance: float = 0.20
    availability: float = 0.15
    budget: float = 0.10
    price_confidence: float = 0.10
    freshness: float = 0.10
    preference: float = 0.15
    venue_match: float = 0.15

    def __post_init__(self) -> None:
        weights = msgspec.structs.asdict(self)
        for name, weight in weights.items():
            if not 0 <= weight < math.inf:
                raise InputError(f"The weight {name} is {weight}. It must be a finite number, 0 or more.")
        if not any(weights.values()):
            raise InputError("Every weight of the venues is 0. Raise at least one.")


class VenueConfig(Settings, frozen=True):
    weights: VenueWeights = VenueWeights()
    radius_km: float = 5.0
    fresh_days: float = 3.0
    """An offer seen up to this long ago is fully fresh."""
    recent_days: float = 7.0
    """Up to this age it counts for a little less, and after that for less again."""
    stale_days: float = 30.0
    """From this age on it is never shown, whatever the other two say."""

    def __post_init__(self) -> None:
        if not 0 < self.radius_km < math.inf:
            raise InputError(f"The radius is {self.radius_km}. It must be a number of kilometres above 0.")
        for name in ("fresh_days", "recent_days", "stale_days"):
            if not 0 < (days := getattr(self, name)) <= MOST_DAYS:
                raise InputError(f"{name} is {days}. It must be above 0, and at most {MOST_DAYS:,}.")
        if self.fresh_days > self.recent_days:
            raise InputError(
                f"fresh_days is {self.fresh_days:g}. It must be at most recent_days, {self.recent_days:g}."
            )
