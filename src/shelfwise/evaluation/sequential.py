"""Statistics for a trial that is looked at while it runs."""

import math

import numpy as np

from shelfwise.evaluation.intervals import ALPHA, Interval
from shelfwise.evaluation.totals import Doubles

TUNED_FOR = 5000  # users; the interval is at its tightest around so many
MISMATCH = 1e-4  # a tenth of the usual level for one look, since there are many


def errors_each_way(users: int, tuned_for: int = TUNED_FOR) -> float:
    """The half-width of a confidence sequence, in standard errors. It holds at every look at once."""
    spread = users * (-2 * math.log(ALPHA) + math.log(1 - 2 * math.log(ALPHA))) / tuned_for
    return math.sqrt(2 * (spread + 1) / spread * math.log(math.sqrt(spread + 1) / ALPHA))


def always_valid(control: Doubles, treated: Doubles) -> Interval:
    """Of the treated users' mean less the others'."""
    error = math.sqrt(control.var(ddof=1) / len(control) + treated.var(ddof=1) / len(treated))
    difference = float(treated.mean() - control.mean())
    reach = errors_each_way(len(control) + len(treated)) * error
    return Interval(difference, difference - reach, difference + reach)


def cuped(values: Doubles, before: Doubles) -> Doubles:
    """The values without what each user's past foretold. Give it both arms together."""
    centred = before - before.mean()
    variance = np.square(centred).sum()
    return values - centred * ((values * centred).sum() / variance) if variance else values


def ratio_mismatch(first: int, second: int) -> float:
    """The chance that an even split is at least this uneven, by chi-squared."""
    return math.erfc(abs(first - second) / math.sqrt(2 * (first + second))) if first + second else 1.0


def users_to_narrow(error: float, users: int, reach: float) -> int:
    """About how many users in all give a half-width of `reach`, where so many give this standard error."""
    needed = users
    while errors_each_way(needed) * error * math.sqrt(users / needed) > reach and needed < 10**12:
        needed = math.ceil(1.05 * needed)
    return needed
