"""How long a page takes."""

import time

import numpy as np

from shelfwise.candidates.requests import Requests
from shelfwise.engine.engine import Engine
from shelfwise.pages.layout import PageConfig

TIMED_PAGES = 50


def page_ms(engine: Engine, config: PageConfig) -> float:
    """The median of this thread's own time, which other work on the machine hardly moves."""
    times = []
    for user in np.linspace(-1, engine.snapshot.audience.labels.height - 1, TIMED_PAGES).astype(int).tolist():
        start = time.thread_time()
        engine.pages(Requests.one(user), config)
        times.append(time.thread_time() - start)
    return 1000 * float(np.median(times))
