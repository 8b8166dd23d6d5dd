"""The mean reward that a new policy would have earned, from logs of another, with its 95% interval."""

from shelfwise.evaluation.intervals import Interval, interval_of
from shelfwise.evaluation.support import Logs, Refusal, refusal_of
from shelfwise.evaluation.totals import Doubles, mean_of


def ips(logs: Logs) -> Interval | Refusal:
    """Each reward, weighted by how much likelier the new policy is to take its action. Unbiased."""
    return refusal_of(logs) or interval_of(logs.clustered(mean_of(logs.weights * logs.rewards)))


def snips(logs: Logs) -> Interval | Refusal:
    """IPS over the mean weight: slightly biased, often steadier, and never outside the rewards' range."""
    return refusal_of(logs) or interval_of(logs.clustered(mean_of(logs.rewards, logs.weights)))


def doubly_robust(logs: Logs, logged_q: Doubles, expected_q: Doubles) -> Interval | Refusal:
    """A reward model's estimate, corrected by IPS on its errors.

    `logged_q` is its reward for each row's logged action, and `expected_q` its mean over the new policy's
    actions. A model that was fitted to a row's own reward makes the interval too narrow.
    """
    if refusal := refusal_of(logs):
        return refusal
    return interval_of(logs.clustered(mean_of(expected_q + logs.weights * (logs.rewards - logged_q))))
