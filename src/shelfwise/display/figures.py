"""Values as a table or an axis shows them."""

import math
from typing import Any

DIGITS = 4  # one fewer with a unit


def figure(value: Any, unit: str = "") -> str:
    """A `unit` of % takes a share."""
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(figure, value))
    if not isinstance(value, int | float):
        return str(value)
    number = 100 * value if unit == "%" else value
    places = min(max(DIGITS - bool(unit) - 1 - math.floor(math.log10(abs(number) or 1)), 0), 6)
    written = f"{round(number, places) + 0:,.{places}f}"
    return (written.rstrip("0").rstrip(".") if places else written).replace("-", "\N{MINUS SIGN}") + unit
