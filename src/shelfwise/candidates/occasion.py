"""What holds for a call besides its users and its model."""

from typing import Annotated, NamedTuple

import msgspec

from shelfwise.candidates.business import Policy
from shelfwise.core.settings import Settings
from shelfwise.vectors.config import IndexConfig
from shelfwise.venues.config import VenueConfig
from shelfwise.venues.offers import Offers


class FeedbackConfig(Settings, frozen=True):
    """The factor on the value of an item just like one that the user gave each verdict."""

    thumbs_down: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.2
    thumbs_up: Annotated[float, msgspec.Meta(ge=1, le=100)] = 2.0
    two_thumbs_up: Annotated[float, msgspec.Meta(ge=1, le=100)] = 4.0
    profile: Annotated[float, msgspec.Meta(ge=1, le=100)] = 3.0  # for each way that it fits a new profile


class Occasion(NamedTuple):
    moment: int
    policy: Policy = Policy()
    feedback: FeedbackConfig = FeedbackConfig()
    offers: Offers | None = None
    venues: VenueConfig = VenueConfig()
    place: tuple[float, float] | None = None  # latitude and longitude
    exploration: float = 0.0  # the share of slots that are drawn by lot, for requests with seeds
    context: tuple[tuple[str, str], ...] = ()  # names and values, in lower case
    indexing: IndexConfig = IndexConfig()
