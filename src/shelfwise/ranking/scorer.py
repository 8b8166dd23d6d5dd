"""What a scorer is."""

from typing import Protocol

from shelfwise.candidates.slate import Slate
from shelfwise.core.arrays import Floats

TARGET = "target"  # the head, from 0 to 1, that says how likely the user is to want the item


class Scorer(Protocol):
    @property
    def match_power(self) -> float:
        """The power that spreads its TARGET head over the scale of % match."""

    @property
    def shows_parts(self) -> bool:
        """Whether results carry each head's contribution."""

    def heads(self, slate: Slate) -> dict[str, Floats]:
        """Named predictions, each with one finite number for each candidate."""
