"""The one encoding that rankers read: the trees' features by their ranks, and words for who and what."""

from typing import NamedTuple

import numpy as np

from shelfwise.core.arrays import Floats
from shelfwise.core.kernels import kernel
from shelfwise.models.net import Array
from shelfwise.networks.words import BAG

HISTORY = 20
CATEGORY, FIRST_LIKED, FIRST_LEANING, FIRST_OF_PROFILE = (
    BAG,
    BAG + 1,
    BAG + 1 + HISTORY,
    BAG + 1 + 2 * HISTORY,
)
LEVELS = np.linspace(-3, 3, 25, dtype=np.float32)  # of a normal distribution
KNOT_ROWS = 50_000


class Inputs(NamedTuple):
    """Each is [candidate, n]. Word 0 stands for nothing. A user has no id, so a new one needs no training."""

    numbers: Array  # about normal
    words: Array
    slots: Array  # where it was shown; 0 for one that is being ranked

    @property
    def item(self) -> Array:
        """Its id, which the rarest items share."""
        return self.words[:, :1]

    @property
    def content(self) -> Array:
        """Its attribute values and title words."""
        return self.words[:, 1:CATEGORY]

    @property
    def category(self) -> Array:
        return self.words[:, CATEGORY:FIRST_LIKED]

    @property
    def liked(self) -> Array:
        """The ids of the user's latest items."""
        return self.words[:, FIRST_LIKED:FIRST_LEANING]

    @property
    def leanings(self) -> Array:
        """The categories of those."""
        return self.words[:, FIRST_LEANING:FIRST_OF_PROFILE]

    @property
    def profile(self) -> Array:
        """The user's attributes, and the request's context."""
        return self.words[:, FIRST_OF_PROFILE:]

    @property
    def fields(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in ("item", "content", "liked", "leanings", "profile")}


class Lesson(NamedTuple):
    """Examples. The last three are [example, output]."""

    inputs: Inputs
    offsets: Array  # to add to the log odds: the usual level, and the thinning of negatives
    for_: Array  # the example's weight as a positive
    against: Array  # and as a negative; both are 0 where the outcome is not known yet

    def at(self, rows: Array) -> "Lesson":
        return Lesson(Inputs(*(own[rows] for own in self.inputs)), *(own[rows] for own in self[1:]))


class Scales(NamedTuple):
    """[feature, knot]: rising values, and the level that each is given."""

    knots: Floats
    levels: Floats

    @classmethod
    def of(cls, features: Floats) -> "Scales":
        from scipy.special import ndtr

        sample = features[:: len(features) // KNOT_ROWS + 1]
        knots = np.quantile(sample, ndtr(LEVELS), axis=0, method="nearest").T
        is_tied = knots[:, :, None] == knots[:, None, :]
        levels = (is_tied * LEVELS).sum(axis=2) / is_tied.sum(axis=2)
        return cls(np.ascontiguousarray(knots), np.ascontiguousarray(levels, np.float32))

    def numbers(self, features: Floats) -> Floats:
        """Of the first features. Counts have long tails, and their ranks don't."""
        return _interpolated(features, self.knots, self.levels)


@kernel
def _interpolated(features: Floats, knots: Floats, levels: Floats) -> Floats:
    numbers = np.empty((len(features), len(knots)), np.float32)
    for row in range(len(features)):
        for column in range(len(knots)):
            value, reached = features[row, column], 0
            for n in range(1, knots.shape[1]):  # Counting has no branch to guess, as a search has.
                reached += knots[column, n] <= value
            following = min(reached + 1, knots.shape[1] - 1)
            low, high = knots[column, reached], knots[column, following]
            share = (value - low) / (high - low) if low < value < high else 0
            numbers[row, column] = (1 - share) * levels[column, reached] + share * levels[column, following]
    return numbers
