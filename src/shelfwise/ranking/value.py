"""The value formula: V is the sum of each head's prediction times its weight."""

from collections.abc import Mapping, Sequence

from shelfwise.core.errors import InputError
from shelfwise.core.events import WATCH_TIME
from shelfwise.ranking.scorer import TARGET
from shelfwise.snapshot.plan import Plan

DEFAULT_WEIGHTS = {
    TARGET: 1.0,
    "purchase": 1.0,
    "two_thumbs_up": 1.0,
    "thumbs_up": 0.5,
    "cart": 0.5,
    "save": 0.5,
    "watch": 0.2,
    "detail_view": 0.2,
    "click": 0.2,
    "view": 0.1,
    WATCH_TIME: 0.002,  # for each second
    "skip": -0.1,
    "dismiss": -0.5,
    "thumbs_down": -1.0,
}


def weights_for(
    plan: Plan, configured: Mapping[str, float], side_heads: Sequence[str] = ()
) -> dict[str, float]:
    """An action of your own may be good or bad, so like a side head it has no weight but the config's."""
    return {
        name: float(configured.get(name, DEFAULT_WEIGHTS.get(name, 0)))
        for name in (TARGET, *dict(plan.heads), *(own for own in side_heads if own in configured))
    }


def require_a_value(weights: Mapping[str, float], configured: Mapping[str, float]) -> None:
    if not any(weights.values()):
        absent = [name for name, weight in configured.items() if weight and name not in weights]
        cause = f" It lacks {', '.join(absent)}: name what gives that in training.with." if absent else ""
        raise InputError(
            f"Under [value], every head of this model weighs 0, so it would rank nothing.{cause}"
        )
