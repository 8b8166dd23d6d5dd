"""Lengths of time, in microseconds."""

import time
from datetime import UTC, datetime, timedelta
from typing import Annotated

import msgspec

EPOCH = datetime.fromtimestamp(0, UTC)

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

_ROUND = {SECOND: (5, 15, 30), MINUTE: (1, 2, 5, 15, 30), HOUR: (1, 3, 6, 12), DAY: (1, 2, 7)}
STEPS = [count * unit for unit, counts in _ROUND.items() for count in counts]
UNITS = {"d": (DAY, "day"), "h": (HOUR, "hour"), "m": (MINUTE, "minute")}
Duration = Annotated[str, msgspec.Meta(pattern=r"^[1-9][0-9]{0,6}[dhm]$")]


def microseconds(moment: datetime) -> int:
    """Since 1970. A moment with no zone is in UTC."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // timedelta(microseconds=1)


def now() -> int:
    return time.time_ns() // 1000


def iso(moment: int) -> str:
    return (EPOCH + timedelta(microseconds=moment)).isoformat(timespec="seconds")


def parse_duration(text: str) -> int:
    """`7d`, `12h` or `30m`."""
    return int(text[:-1]) * UNITS[text[-1]][0]


def step_for(span: int, most_steps: int) -> int:
    """The shortest round length of time that covers the span in so many steps."""
    return next((own for own in STEPS if own * most_steps >= span), -(-span // (most_steps * WEEK)) * WEEK)


def describe_duration(duration: int) -> str:
    size, name = next(unit for unit in UNITS.values() if duration % unit[0] == 0)
    return f"1 {name}" if duration == size else f"{duration // size} {name}s"


def describe_roughly(duration: float) -> str:
    size = next((size for size, _ in UNITS.values() if duration >= 2 * size), MINUTE)
    return describe_duration(max(round(duration / size), 1) * size)
