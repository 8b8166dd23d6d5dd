"""What a canary's users say so far. It may be asked as often as one likes."""

import math
from typing import Literal, NamedTuple

import numpy as np

from shelfwise.core.arrays import Flags
from shelfwise.evaluation.intervals import Interval
from shelfwise.evaluation.sequential import (
    MISMATCH,
    always_valid,
    cuped,
    errors_each_way,
    ratio_mismatch,
    users_to_narrow,
)
from shelfwise.evaluation.totals import Doubles
from shelfwise.folder.config_file import ReleaseConfig

# The intervals are asymptotic, so they are not drawn from fewer.
FEWEST_USERS, FEWEST_ACTIVE = 100, 30
LARGE_SHARE, LARGE_SLICE, SLICE_MARGINS = 0.3, 0.1, 1.5
Outcome = Literal["broken", "harm", "not enough data", "safe", "win"]


class Enrolled(NamedTuple):
    """By user, in the arm that they were assigned to."""

    is_treated: Flags
    is_new: Flags
    engagement: Doubles
    engagement_before: Doubles
    dismissals: Doubles
    dismissals_before: Doubles


class Verdict(NamedTuple):
    outcome: Outcome
    findings: list[str]
    users: int
    users_needed: int | None = None  # to tell a release that changes nothing from one that loses the margin
    engagement: Interval | None = None  # as shares of the control's
    margins: float = math.inf  # the largest loss that is not ruled out, of any measure, in its margins

    @property
    def passes(self) -> bool:
        return self.outcome in ("safe", "win")

    @property
    def stops(self) -> bool:
        return self.outcome in ("broken", "harm")

    def allows(self, share: float) -> bool:
        """A small step needs only to show no harm. The way to a large one must rule out twice the margins."""
        return not self.stops and (share < LARGE_SHARE or self.margins < 2)


def verdict_of(users: Enrolled, config: ReleaseConfig, budget: float = 0.0) -> Verdict:
    count, treated = len(users.is_treated), int(users.is_treated.sum())
    if ratio_mismatch(treated, count - treated) < MISMATCH:
        return Verdict(
            "broken", [f"The split is broken: {treated:,} users against {count - treated:,}."], count
        )
    everyone = np.ones(count, np.bool_)
    engagement = _change(users, users.engagement, users.engagement_before, everyone)
    if engagement is None:
        return Verdict(
            "not enough data", [f"Each arm needs {FEWEST_USERS} users, and {FEWEST_ACTIVE} must act."], count
        )
    findings, harms = [f"Engagement: {_described(engagement)}."], []
    if engagement.high < -budget:
        harms.append("Engagement has fallen.")
    # A rare action can't be judged against its own level, so the margin is the same number of events.
    dismissals = _change(users, users.dismissals, users.dismissals_before, everyone)
    if dismissals:
        findings.append(f"Dismissals, as a share of engagement: {_described(dismissals)}.")
        if dismissals.low > config.margin / 5:
            harms.append("Dismissals have risen.")
    margins = max(-engagement.low, dismissals.high if dismissals else 0) / config.margin
    for name, members in ("new", users.is_new), ("returning", ~users.is_new):
        if own := _change(users, users.engagement, users.engagement_before, members):
            findings.append(f"Engagement of {name} users: {_described(own)}.")
            harms += [f"It hurts {name} users."] * (own.high < -config.margin)
        # An early win must wait for each large slice, whose interval is wider by the root of its size.
        if members.mean() >= LARGE_SLICE and users.engagement[members].any():
            margin = SLICE_MARGINS * config.margin / members.mean() ** 0.5
            margins = max(margins, -own.low / margin if own else math.inf)
    outcome: Outcome = (
        "harm" if harms else "not enough data" if margins >= 1 else "win" if engagement.low > 0 else "safe"
    )
    error = (engagement.high - engagement.value) / errors_each_way(count)
    needed = users_to_narrow(error, count, config.margin) if outcome == "not enough data" else None
    return Verdict(outcome, harms + findings, count, needed, engagement, margins)


def _change(users: Enrolled, values: Doubles, before: Doubles, members: Flags) -> Interval | None:
    """As a share of the engagement of the members in the control."""
    is_treated, values = users.is_treated[members], values[members]
    if min(is_treated.sum(), (~is_treated).sum()) < FEWEST_USERS or np.count_nonzero(values) < FEWEST_ACTIVE:
        return None
    adjusted = cuped(values, before[members])
    level = users.engagement[members][~is_treated].mean() or users.engagement[members].mean()
    return (
        Interval(*(float(own / level) for own in always_valid(adjusted[~is_treated], adjusted[is_treated])))
        if level
        else None
    )


def _described(change: Interval) -> str:
    return f"{change.value:+.1%} [{change.low:+.1%}, {change.high:+.1%}]"
