"""Why a venue is listed, in a few words."""

from shelfwise.core.durations import DAY, HOUR, describe_duration
from shelfwise.venues.freshness import CLOCK_ERROR


def describe_distance(km: float) -> str:
    metres = max(round(km * 100), 1) * 10
    return f"{metres} m away" if metres < 1000 else f"{km:,.{int(km < 100)}f} km away"


def describe_age(age: int) -> str | None:
    """In hours and days gone by, since "today" depends on a time zone that is not known here."""
    if age < -CLOCK_ERROR:
        return None
    if age < HOUR:
        return "just seen"
    return f"seen {describe_duration(age - age % (HOUR if age < DAY else DAY))} ago"


def describe_preferences(met: int, asked: int) -> str | None:
    if not met:
        return None
    return "as you prefer" if met == asked else f"meets {met} of your {asked} preferences"
