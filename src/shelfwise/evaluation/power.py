"""How small a difference so many users can detect, and how many users a difference needs."""

import math
from statistics import NormalDist
from typing import NamedTuple

from shelfwise.evaluation.intervals import ALPHA, ERRORS_EACH_WAY, paired_variance, variance_of
from shelfwise.evaluation.totals import Totals

POWER = 0.8
ERRORS_TO_DETECT = ERRORS_EACH_WAY + NormalDist().inv_cdf(POWER)


class Power(NamedTuple):
    """Effects are in the metric's own units. Counts are of all users: a split gives each side half."""

    design: str
    variance: float  # of the measured difference, times the users that it was measured on

    @property
    def known(self) -> bool:
        """False if the sample was too small or too uniform to show any noise."""
        return self.variance > 0

    def smallest_effect(self, users: int) -> float:
        return ERRORS_TO_DETECT * math.sqrt(self.variance / users) if self.known and users else math.inf

    def users_needed(self, effect: float) -> int | None:
        """None if the power is not known, or if there is no effect to detect."""
        if not self.known or not abs(effect) > 0:
            return None
        return math.ceil(self.variance * (ERRORS_TO_DETECT / effect) ** 2)

    def sentence(self, users: int, effect: float) -> str:
        if not self.known:
            return "The sample shows no variation between users, so what they can detect is unknown."
        needed = self.users_needed(effect)
        need = f"needs {needed:,}" if needed else "cannot be detected"
        return (
            f"In a {self.design} design, {users:,} users can detect a difference of "
            f"{self.smallest_effect(users):.3g} ({POWER:.0%} power at the {ALPHA:.0%} level); "
            f"your effect of {effect:.3g} {need}."
        )


def paired_power(baseline: Totals, challenger: Totals) -> Power:
    """From a sample of users who were each measured on both sides."""
    return Power("paired", paired_variance(baseline, challenger) * len(baseline.numerators))


def split_power(baseline: Totals, challenger: Totals) -> Power:
    """From a sample of users for each side. Before the challenger has any, give the baseline's twice."""
    return Power(
        "split", 2 * sum(variance_of(side) * len(side.numerators) for side in (baseline, challenger))
    )
