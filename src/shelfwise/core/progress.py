"""How long work says what it is doing."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int], None]

notices = logging.getLogger("shelfwise")


class Progress:
    """Hears about progress and shows nothing. An edge that has a screen overrides it."""

    @contextmanager
    def task(self, description: str, total: int | None = None) -> Iterator[Advance]:
        """Mark a piece of work, and yield the function that counts its finished units."""
        yield lambda units: None


class Within(Progress):
    """For work that runs side by side, as parts of one task. That task still hears that it goes on."""

    def __init__(self, advance: Advance) -> None:
        self._advance = advance

    @contextmanager
    def task(self, description: str, total: int | None = None) -> Iterator[Advance]:
        yield lambda units: self._advance(0)


SILENT = Progress()
