"""Running kernels side by side."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from operator import call
from typing import Any, TypeVar

import polars as pl

JobT = TypeVar("JobT")
ResultT = TypeVar("ResultT")

STRETCH = 2**18


def thread_count() -> int:
    # Polars' own count respects a container's CPU quota, which os.cpu_count() does not.
    return int(os.environ.get("SHELFWISE_THREADS") or pl.thread_pool_size())


def in_parallel(work: Callable[[JobT], ResultT], jobs: Iterable[JobT]) -> Iterator[ResultT]:
    """Results in the jobs' order. Only a few are worked ahead, which bounds the memory they take."""
    threads = thread_count()
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[ResultT]] = deque()
        for job in jobs:
            running.append(pool.submit(work, job))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def side_by_side(*works: Callable[[], Any]) -> list[Any]:
    """A thread that is one of several does them in turn, since more would only take more memory."""
    is_alone = threading.current_thread() is threading.main_thread()
    return list(in_parallel(call, works) if is_alone else map(call, works))


def in_stretches(work: Callable[[slice], object], length: int) -> None:
    """For work that fills its own stretch of a long array."""
    side_by_side(*(partial(work, slice(start, start + STRETCH)) for start in range(0, length, STRETCH)))
