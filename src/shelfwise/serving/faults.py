"""Saying that something went wrong, without flooding the log or quoting anyone's data."""

import time
import traceback

from shelfwise.core.errors import ShelfwiseError
from shelfwise.core.progress import notices

QUIET_SECONDS = 60

_last_said: dict[str, float] = {}


def report(what: str, error: BaseException) -> None:
    """An unexpected error's message may hold what a user sent, so only its place is given."""
    if time.monotonic() - _last_said.get(what, -QUIET_SECONDS) >= QUIET_SECONDS:
        _last_said[what] = time.monotonic()
        place = f"{type(error).__name__} at\n{''.join(traceback.format_tb(error.__traceback__))}"
        notices.warning(f"{what}: {error if isinstance(error, ShelfwiseError | OSError) else place}")
