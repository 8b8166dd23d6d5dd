"""A composer under a time budget, with another one behind it."""

import time
from concurrent.futures import ThreadPoolExecutor

from shelfwise.pages.composers import COMPOSERS, composer_for
from shelfwise.pages.grid import Grid
from shelfwise.pages.layout import Layout
from shelfwise.pages.shelves import Shelves
from shelfwise.ranking.ranking import Ranking
from shelfwise.serving.faults import report

# A composer that last took less of its budget runs in line: a thread would cost more than it does.
TRUSTED_SHARE = 0.1

_threads = ThreadPoolExecutor(2, "composer")
_last_seconds: dict[tuple[str, int], float] = {}  # by composer and number of slots


class Guarded:
    """The composer of one page. Afterwards it says which one made the grid, and why."""

    def __init__(self, name: str, budget_seconds: float | None) -> None:
        self.name, self._budget = name, budget_seconds
        self.fallback: str | None = None

    def __call__(self, ranking: Ranking, shelves: Shelves, layout: Layout) -> Grid:
        if (possible := composer_for(self.name, ranking.slate.block.additions)) != self.name:
            self.name, self.fallback = possible, "generator_missing"
        key = self.name, layout.weights.size
        try:
            if self._budget is None or _last_seconds.get(key, self._budget) < TRUSTED_SHARE * self._budget:
                return _timed(self.name, ranking, shelves, layout)
            running = _threads.submit(_timed, self.name, ranking, shelves, layout)
            try:
                grid = running.result(self._budget)
            finally:
                running.cancel()
            if _last_seconds[key] <= self._budget:
                return grid
            self.fallback = "composer_timeout"
        except TimeoutError:
            self.fallback = "composer_timeout"
        except Exception as error:
            report(f"The composer {self.name} failed", error)
            self.fallback = "composer_failed"
        self.name = "rule" if self.name == "expected" else "expected"
        return COMPOSERS[self.name](ranking, shelves, layout)


def _timed(name: str, ranking: Ranking, shelves: Shelves, layout: Layout) -> Grid:
    start = time.perf_counter()
    grid = COMPOSERS[name](ranking, shelves, layout)
    _last_seconds[name, layout.weights.size] = time.perf_counter() - start
    return grid
