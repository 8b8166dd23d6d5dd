"""Many users through the engine, in blocks, on every core."""

from collections.abc import Callable, Iterator
from typing import cast

import numpy as np

from shelfwise.candidates.requests import Requests
from shelfwise.core.arrays import Ints, Table
from shelfwise.core.threads import in_parallel
from shelfwise.engine.shown import Shown

BLOCK = 128  # large enough to spread Python's costs, small enough to stay in cache


def blocks_of(users: Ints) -> Iterator[tuple[int, Requests]]:
    """Each block of requests, with the place of its first user."""
    for first in range(0, len(users), BLOCK):
        yield first, Requests.of(users[first : first + BLOCK])


def for_all(answer: Callable[[Requests], Table[Shown]], users: Ints) -> Table[Shown]:
    """The answers, in which `request` is the user's place in `users`."""

    def answer_block(block: tuple[int, Requests]) -> Table[Shown]:
        first, requests = block
        shown = answer(requests)
        shown["request"] += first
        return shown

    parts = list(in_parallel(answer_block, blocks_of(users))) or [answer(Requests.of(users))]
    return cast(Table[Shown], np.concatenate([np.asarray(part) for part in parts]))
